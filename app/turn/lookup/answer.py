"""Lookup mode: with no answer from a model, a turn ends with what it had done, a skill, silence, or an honest no."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from app.chat.commands import is_bare, is_help
from app.chat.vocabulary import Message
from app.skills.library import Library
from app.skills.missing import was_moved
from app.skills.view import SkillView
from app.turn import prompt, remarks
from app.turn.help import help_answer
from app.turn.history import Question
from app.turn.lookup import selection
from app.turn.lookup.colleagues import Colleagues
from app.turn.lookup.follow_up import FollowUp, follow_up, surely_matches
from app.turn.lookup.matching import match_of, with_thread
from app.turn.lookup.pages import Page, open_page
from app.turn.lookup.wording import is_question, names_a_runbook, says_show, sounds_asked, steps_named, words_of
from app.turn.outcomes import QUIET, Answer, NoAnswer
from app.turn.progress import Turn
from app.turn.triggers import ChosenSkill, Clicked
from skills_store.guard import mask
from skills_store.markdown.outline import PATH_MARK
from skills_store.names import nearest
from skills_store.search.index import Match
from state.db.database import Database
from state.records import posts

_SO_FAR = "I got as far as this; please check whether it is all."
_INVITATION = "Tell me the problem whenever you need a runbook."
_ONLY_LOOKS_UP = "so I can only look things up. Ask me more, or press Show for this thread's runbook"
_DM_MEMORY_S = 24 * 3600
_READ_SHOWN = 3
_BRIEF_WORDS = 2
_GLANCE_CHARS = 800  # of a runbook that is so short that it may as well be posted again


@dataclass(repr=False)
class Lookup:
    library: Library
    command: str
    secrets: Sequence[str]
    has_model: bool
    database: Database
    colleagues: Colleagues

    async def answer(self, turn: Turn, view: SkillView, question: Question, cause: NoAnswer) -> Answer:
        progress = turn.progress
        has_acted = progress.saved_a_skill or progress.held_changes or progress.started
        if has_acted or (progress.outputs and not (progress.read or cause.stuck)):
            answer = Answer(f"{cause.why}. {_SO_FAR}", "failed")
        else:
            answer = await self._skills(turn, view, question, cause)
        return replace(answer, text=remarks.before(progress.steps, answer.text))

    async def chosen(self, turn: Turn, view: SkillView, chosen: ChosenSkill) -> Answer:
        name, wanted, source = chosen.name, chosen.scope, view.source_of(chosen.name)
        if wanted and not (source and source.scope and source.scope.key == wanted):
            return Answer(f"That channel has no `{name}` that you can read here any more.", "failed")
        if name not in view.skills and (moved := await self.library.moved(view, name)):
            turn.progress.notes["moved"], name = was_moved(name, moved[1]), moved[1] or name
        if page := await self._open(view, name):
            selected = await page.whole() or await page.at_anchor(chosen.section)
            return Answer(await page.give(turn.progress, selected), "lookup")
        return Answer(f"There is no skill called `{name}` here any more.", "failed")

    def help(self, view: SkillView) -> Answer:
        return help_answer(self.command, len(view.skills), has_model=self.has_model)

    async def _skills(self, turn: Turn, view: SkillView, question: Question, cause: NoAnswer) -> Answer:
        """The answer that gives skills: those named, the best match, or what the model had read if it chose well."""
        why, named, read = f"{cause.why} (lookup mode)", question.named, list(turn.progress.read)[-_READ_SHOWN:]
        found, asked = Match(), question.text
        if not (named or (read and not cause.stuck)):
            found = await match_of(self.library, view, asked)
            is_begun = read or turn.progress.outputs
            if not is_begun and (answer := await self._in_thread(turn, view, question, found, why)):
                return answer
            found, asked = await with_thread(self.library, view, question, found)
        chosen = dict.fromkeys([*named, *filter(None, [found.given]), *read])
        pages = [page for name in chosen if (page := await self._open(view, name))]
        shown = [await page.give(turn.progress, await self._selected(turn, page, question, asked)) for page in pages]
        unknown = [name for name in named if name not in view.skills]
        missing = [await self.library.no_such_skill(view, name) for name in unknown]
        near = nearest(unknown[0], view.skills) if unknown else found.close
        close = [name for name in near if name not in chosen]
        if shown:
            best = "section that fits best" if turn.progress.read[pages[0].name].section else "best-matching skill"
            what = "what you asked for" if named else f"the {best}" if found.given else "what I had read"
            return self._offering("\n\n".join([*missing, f"_{why}, so here is {what}._", *shown]), close, found)
        if missing:
            return self._offering(" ".join([*missing, f"_{why}._"]), close, found)
        if turn.progress.outputs:
            return Answer(f"{cause.why}. {_SO_FAR}", "failed")
        if close:
            return self._offering(f"{why}, and I am not sure that any skill here fits.", close, found)
        only_calls = isinstance(turn.trigger, Message) and (is_help(turn.trigger) or is_bare(turn.trigger))
        if only_calls and not (question.files or found.is_alert):
            return self.help(view)
        if not (words_of(asked) or question.files):
            is_remark = question.text and not is_question(question.text)
            return Answer(f"{why}. {_INVITATION if is_remark else self.help(view).text}", "help")
        return Answer(f"{why}, and {self._nothing(turn, view, found)}", "lookup", gap=True)

    async def _selected(self, turn: Turn, page: Page, question: Question, asked: str) -> selection.Selection:
        """The section that the model had read or that a card gave, or else what fits the text that was `asked`."""
        cited = turn.progress.read.get(page.name)
        if anchor := question.sections.get(page.name) or (cited and cited.anchor):
            return await page.at_anchor(anchor)
        if isinstance(turn.trigger, Clicked):  # its question is our own prompt
            asked = prompt.subject(question.history, "").strip()
        return await page.for_message(asked, named=page.name in question.named)

    def _offering(self, text: str, close: Sequence[str], found: Match) -> Answer:
        """An answer with a button for each close skill. That of a long one leads to the section that fits."""
        places = {hit.name: (hit.anchor, _place(hit.path)) for hit in found.hits if hit.name in close and hit.path}
        safe = {name: (anchor, label) for name, (anchor, label) in places.items() if mask(label, self.secrets) == label}
        return Answer(text, "lookup", close=tuple(close), close_sections=safe)

    async def _in_thread(self, turn: Turn, view: SkillView, asked: Question, found: Match, why: str) -> Answer | None:
        """Silence, or an answer from the thread's skill. None if the message is a question of its own."""
        text, meaning = asked.text, await view.meaning()
        page, anchor = await self._thread_page(turn, view, asked, found)
        stays = await asyncio.to_thread(follow_up, text, found, page, anchor, meaning) if page else None
        # After a colleague's message, a line that only sounds like a question is more likely for them.
        is_our_turn = all(each.speaker in (None, turn.access.actor.name) for each in asked.history[-1:])
        asks = is_question(text) or (is_our_turn and await asyncio.to_thread(sounds_asked, text, meaning))
        if asked.optional:
            if asked.has_a_run and not asked.goes_on(turn.access.actor.name):  # they are talking the run over
                return QUIET
            is_due = asks or surely_matches(text, found, view, stays)
            speakers = [each.speaker for each in asked.history if each.speaker and not each.by_bot]
            if not is_due or await self.colleagues.are_called(text, turn.trigger.channel, speakers):
                return QUIET
        if not (page and stays):
            return None
        what, shown = await self._part(turn, page, anchor, asked, stays, asks=asks)
        answer = self._offering(f"_{why}, {what}._\n\n{shown}".strip(), stays.others, found)
        return replace(answer, only_points=not shown)

    async def _part(
        self, turn: Turn, page: Page, anchor: str, asked: Question, stays: FollowUp, *, asks: bool
    ) -> tuple[str, str]:
        """What is given of the thread's skill: the words that say so, and its text."""
        if stays.pointed:
            page.cite(turn.progress, stays.section, in_part=True)
            first = stays.pointed.parts[0]
            await page.offer_run(turn.progress, first.section if first.step is not None or "`" in first.text else None)
            part = await asyncio.to_thread(stays.pointed.written, page.name, page.outline)
            return "so here is the part that fits best", part
        if stays.moves:
            chosen = await (page.at(stays.section) if stays.section else page.for_message(asked.text))
            return "so here is the section that fits best", await page.give(turn.progress, chosen)
        if asked.history and asked.only_on_a_card:
            alert = prompt.subject(asked.history[:1], "").strip()
            chosen = await (page.at_anchor(anchor) if anchor else page.for_message(alert))
            return "so here is the alert's runbook", await page.give(turn.progress, chosen)
        chosen = await page.whole(asked_for=stays.wants_all) or await page.at(stays.section)
        if stays.wants_all:
            return "so here is this thread's runbook again", await page.give(turn.progress, chosen)
        doubt = "cannot tell which step that is" if stays.is_sure else "am not sure that any part fits that"
        # Where the model gave the earlier answers, the thread has not seen the runbook itself.
        is_welcome = self.has_model or len(chosen.text) <= _GLANCE_CHARS
        if is_welcome and (stays.is_sure or (asks and not stays.is_rivalled)):
            return f"so here is this thread's runbook again. I {doubt}", await page.give(turn.progress, chosen)
        page.cite(turn.progress, stays.section, in_part=True)
        return f"and I {doubt}. Show opens this thread's runbook" if asks or stays.is_sure else _ONLY_LOOKS_UP, ""

    async def _thread_page(
        self, turn: Turn, view: SkillView, question: Question, found: Match
    ) -> tuple[Page | None, str]:
        """The skill that the thread was last given, under its name of today, and the anchor of its section."""
        name, anchor = question.thread_skill, question.thread_section
        # In a DM's main box each message starts a thread, but these can only be about the last answer.
        text = question.text
        looks_back = steps_named(text) or (says_show(text) and names_a_runbook(text) and not found.given)
        if turn.access.channel.kind == "dm" and not question.history and looks_back:
            since = f"{float(turn.trigger.ts) - _DM_MEMORY_S:.6f}"
            given = await self.database.read(posts.last_given, turn.trigger.channel, since)
            name, anchor = next(iter(given.names), None), next(iter(given.sections), "")
        now = name and await self.library.name_now(view, name)
        return await self._open(view, now) if now else None, anchor

    async def _open(self, view: SkillView, name: str) -> Page | None:
        return await open_page(self.library, view, name, self.secrets)

    def _nothing(self, turn: Turn, view: SkillView, found: Match) -> str:
        if found.is_alert and view.skills:
            tie = "If one is its runbook, add the alert's name to that skill's `metadata.finds`."
            return f"no skill here matches that alert. An alert is matched only by its name or its link. {tie}"
        if view.skills:
            return f"no skill here matches that. `{self.command} list` shows them all."
        if turn.access.reads:
            share = f" `{self.command} setup` brings in another channel's." * (turn.access.channel.kind == "channel")
            return f"there are no skills here yet. `{self.command} new` or an uploaded `.md` file adds one.{share}"
        return "skills are switched off (`skills.enabled`)."


def _place(path: Sequence[str]) -> str:
    """A section's heading. A brief one, such as `Possible causes`, says little without the one above it."""
    return PATH_MARK.join(path[-2:] if len(path[-1].split()) <= _BRIEF_WORDS else path[-1:])
