"""One exchange with a running bot, for tests that care about what came of it."""

import re
from dataclasses import dataclass

from adapters.sandbox import SandboxMessage
from tests.support.model import calls


@dataclass(frozen=True)
class Exchange:
    asked: SandboxMessage
    posts: list  # the bot's, in the thread, since the question
    requests: list  # what the model received

    @property
    def text(self):
        return "\n".join(post.text for post in self.posts)

    @property
    def buttons(self):
        return [label for post in self.posts for label in post.buttons]

    @property
    def results(self):
        return self.requests[-1].tool_results

    @property
    def catalog(self):
        """The names that the model was shown, in order."""
        return names_in(self.requests[0], "skill_catalog") or names_in(self.requests[0], "skill_matches")

    @property
    def matches(self):
        """Those that came after the thread, but for the names that only fill the room."""
        return re.findall(r"^- ([\w.-]+)", self.requests[0].text.partition("<skill_matches>")[2], re.M)


def names_in(request, tag):
    listed = request.text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0]
    return [described or bare for described, bare in re.findall(r"^(?:- ([\w.-]+)|([\w.-]+)$)", listed, re.M)]


async def ask(bot, text="please", *script, **where):
    """Mentions the bot and waits until it is done. The model follows `script`, and then says OK."""
    before = len(bot.model.requests)
    bot.model.script(*script)
    asked = await bot.slack.mention(text, **where)
    await bot.idle()
    return Exchange(asked, bot.slack.answers(asked), bot.model.requests[before:])


def writes(name, content="Run it.", description="How it is done."):
    return calls("skill_write", name=name, description=description, content=content)


def reads(name):
    return calls("skill_read", name=name)


def patches(name, old, new, **more):
    return calls("skill_patch", name=name, old_text=old, new_text=new, **more)


def deletes(name):
    return calls("skill_delete", name=name)


def bundle(bot, name, text):
    path = bot.folder / "agent" / "skills" / name / "SKILL.md"
    path.parent.mkdir(parents=True)
    path.write_text(text)
    return path
