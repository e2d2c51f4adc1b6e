"""Lookup mode: with no answer from a model, a turn ends with what it had done, a skill, silence, or an honest no."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from app.skills.library import Library
from app.skills.linked import linked_skills
from app.skills.missing import was_moved
from app.skills.view import SkillView
from app.turn import prompt, remarks
from app.turn.help import help_answer
from app.turn.history import Question
from app.turn.lookup import selection
from app.turn.lookup.follow_up import FollowUp, follow_up, written
from app.turn.lookup.headings import by_heading
from app.turn.lookup.pages import Page, open_page
from app.turn.lookup.wording import is_question
from app.turn.outcomes import QUIET, Answer, NoAnswer
from app.turn.progress import Turn
from app.turn.triggers import ChosenSkill, Clicked
from skills_store.guard import mask
from skills_store.markdown.outline import PATH_MARK
from skills_store.names import nearest
from skills_store.search.index import Match
from skills_store.search.index.query import ends
from skills_store.search.words import stems_in
from state.db.database import Database

_SO_FAR = "I got as far as this; please check whether it is all."
_NO_SUBJECT = "Tell me the problem whenever you need a runbook."
_READ_SHOWN = 3
_BRIEF_WORDS = 2


class Lookup:
    def __init__(
        self,
        library: Library,
        command: str,
        secrets: Sequence[str],
        *,
        has_model: bool,
        database: Database | None = None,
    ) -> None:
        self._library = library
        self._database = database
        self._command = command
        self._secrets = secrets
        self._has_model = has_model

    async def answer(self, turn: Turn, view: SkillView, question: Question, *rest: Any) -> Answer:
        progress, cause = turn.progress, rest[-1]
        if progress.saved_a_skill or progress.held_changes or (progress.outputs and not (progress.read or cause.stuck)):
            answer = Answer(f"{cause.why}. {_SO_FAR}", "failed")
        else:
            answer = await self._skills(turn, view, question, cause)
        return replace(answer, text=remarks.before(progress.steps, answer.text))

    async def chosen(self, turn: Turn, view: SkillView, chosen: ChosenSkill) -> Answer:
        name, wanted, source = chosen.name, chosen.scope, view.source_of(chosen.name)
        if wanted and not (source and source.scope and source.scope.key == wanted):
            return Answer(f"That channel has no `{name}` that you can read here any more.", "failed")
        if name not in view.skills and (moved := await self._library.moved(view, name)):
            turn.progress.notes["moved"], name = was_moved(name, moved[1]), moved[1] or name
        if page := await self._open(view, name):
            return Answer(
                page.give(turn.progress, await page.whole() or await page.at_anchor(chosen.section)), "lookup"
            )
        return Answer(f"There is no skill called `{name}` here any more.", "failed")

    def help(self, view: SkillView) -> Answer:
        return help_answer(self._command, len(view.skills), has_model=self._has_model)

    async def _skills(self, turn: Turn, view: SkillView, question: Question, cause: NoAnswer) -> Answer:
        """The answer that gives skills: those named, the best match, or what the model had read if it chose well."""
        why, named, read = f"{cause.why} (lookup mode)", question.named, list(turn.progress.read)[-_READ_SHOWN:]
        found, asked = Match(), question.text
        if not (named or (read and not cause.stuck)):
            found = await self._match(view, asked)
            if not (read or turn.progress.outputs) and (
                answer := await self._in_thread(turn, view, question, found, why)
            ):
                return answer
            found, asked = await self._match_with_thread(view, question, found)
        chosen = dict.fromkeys([*named, *filter(None, [found.given]), *read])
        pages = [page for name in chosen if (page := await self._open(view, name))]
        shown = [page.give(turn.progress, await self._selected(turn, page, question, asked)) for page in pages]
        unknown = [name for name in named if name not in view.skills]
        missing = [await self._library.no_such_skill(view, name) for name in unknown]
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
        if not (stems_in(ends(asked)) or question.files):
            return self.help(view) if is_question(asked) or not asked else Answer(_NO_SUBJECT, "help")
        if not question.text and not found.is_alert:
            return self.help(view)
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
        safe = {
            name: (anchor, label) for name, (anchor, label) in places.items() if mask(label, self._secrets) == label
        }
        return Answer(text, "lookup", close=tuple(close), close_sections=safe)

    async def _match(self, view: SkillView, text: str) -> Match:
        found = await view.match(text, await linked_skills(self._library, view, text))
        return await asyncio.to_thread(by_heading, found, text, await view.indexes())

    async def _match_with_thread(self, view: SkillView, question: Question, own: Match) -> tuple[Match, str]:
        """The message's `own` match or, until a skill has been given, a better one by the thread; and by which text."""
        by_message, others = (own, question.text), [each for each in question.history if each.speaker]
        first_answer = len(others) == len(question.history)
        if own.exact or own.is_alert or not others or question.thread_skill:
            return by_message
        if not (first_answer or own.given or question.addressed):
            return by_message
        subject = prompt.subject(question.history, question.text).strip()
        thread, _ = by_thread = await self._match(view, subject), subject
        # The skill that an alert names beats one that shares a word with "is there a runbook for this?".
        if thread.exact:
            return by_thread if first_answer or not own.given else by_message
        if own.given and thread.is_alert:  # words that only repeat the alert must not match it by likeness
            alike = [hit.name for hit in await view.search(prompt.subject(question.history, "").strip(), 1)]
            return (Match(None, (own.given, *own.close)), question.text) if alike == [own.given] else by_message
        is_enough = own.given or (own.close and not (thread.given or thread.close or thread.is_alert))
        return by_message if is_enough else by_thread

    async def _in_thread(
        self, turn: Turn, view: SkillView, question: Question, found: Match, why: str
    ) -> Answer | None:
        """Silence, or an answer from the thread's skill. None if the message is a question of its own."""
        name, anchor = question.thread_skill, question.thread_section
        if name and name not in view.skills and (moved := await self._library.moved(view, name)):
            name = moved[1]
        page = await self._open(view, name) if name else None
        stays = page and await asyncio.to_thread(follow_up, question.text, found, page, anchor, await view.meaning())
        if question.optional and not (is_question(question.text) or found.is_plain() or (stays and stays.is_sure)):
            return QUIET
        if not (page and stays):
            return None
        if question.text and not (stems_in(ends(question.text)) or is_question(question.text) or question.files):
            return Answer(_NO_SUBJECT, "help")
        others = [] if stays.is_sure else [each for each in (found.given, *found.close) if each and each != name]
        return self._offering(await self._followed(turn, question, page, stays, why), others, found)

    async def _followed(self, turn: Turn, question: Question, page: Page, stays: FollowUp, why: str) -> str:
        if stays.parts:
            page.cite(turn.progress, stays.section)
            return f"_{why}, so here is the part that fits best._\n\n{await asyncio.to_thread(written, page, stays)}"
        if stays.moves:
            what = "so here is the section that fits best"
            chosen = await (page.at(stays.section) if stays.section else page.for_message(question.text))
        elif question.history and question.only_on_a_card and not question.thread_section:
            what = "so here is the alert's runbook"
            chosen = await page.for_message(prompt.subject(question.history[:1], "").strip())
        else:
            what = "and I cannot tell if this thread's runbook answers that. Here it is"
            chosen = await page.whole() or await page.at(stays.section)
        return f"_{why}, {what}._\n\n{page.give(turn.progress, chosen)}"

    async def _open(self, view: SkillView, name: str) -> Page | None:
        return await open_page(self._library, view, name, self._secrets)

    def _nothing(self, turn: Turn, view: SkillView, found: Match) -> str:
        if found.is_alert and view.skills:
            tie = "If one is its runbook, add the alert's name to that skill's `metadata.finds`."
            return f"no skill here matches that alert. An alert is matched only by its name or its link. {tie}"
        if view.skills:
            return f"no skill here matches that. `{self._command} list` shows them all."
        if turn.access.reads:
            return f"there are no skills here yet. `{self._command} new` or an uploaded `.md` file adds one."
        return "skills are switched off (`skills.enabled`)."


def _place(path: Sequence[str]) -> str:
    """A section's heading. A brief one, such as `Possible causes`, says little without the one above it."""
    return PATH_MARK.join(path[-2:] if len(path[-1].split()) <= _BRIEF_WORDS else path[-1:])
