"""What the bot says that it can do."""

import re

from app.turn.outcomes import Answer

_ASKS = re.compile(
    r"\W*(?:(?:(?:hi|hello|hey|please)\W+)?(?:help(?: me)?|usage|commands|who are you|what (?:can|do) you do"
    r"|what can i ask(?: you)?|how do (?:i use you|you work))(?:\W+please)?\W*)?",
    re.IGNORECASE,
)


def asks_for_help(text: str) -> bool:
    """Whether it asks what the bot can do, as a bare mention does."""
    return len(text) < 40 and _ASKS.fullmatch(text) is not None


def help_answer(command: str, skills: int, *, has_model: bool) -> Answer:
    teach = "Tell me to save or change a skill, or use" if has_model else "Use"
    lines = [
        f"I keep the team's runbooks, which I call skills, and have {skills or 'none'} here. This is what I can do:",
        "- **Find one.** Mention me with the problem or the alert. I give the skill that fits, or say that none does.",
        "- **Follow up.** Ask more in the thread, such as “what was step 2?”.",
        f"- **Show one.** Send me `$name`. `{command} list` has all the names.",
        f"- **Learn one.** {teach} `{command} new`, an uploaded `.md` file, or the shortcut “Save as a skill”.",
        f"\n`{command} help` lists every command.",
    ]
    return Answer("\n".join(lines), "help")
