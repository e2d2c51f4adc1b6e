"""Lookup mode: with no answer from a model, a turn ends with what it had done, a form, or the best-matching skill."""

import asyncio
import re
from contextlib import suppress
from dataclasses import replace

from app.skills.library import Library, SkillView
from app.turn import prompt
from app.turn.change_wording import ChangeAsked
from app.turn.history import HistoryMessage, Question
from app.turn.outcomes import Answer, NoAnswer
from app.turn.progress import Turn
from skills_store.document import decode, parse
from skills_store.guard.masking import start_of
from skills_store.index import Hit
from skills_store.markdown import close_fence
from skills_store.problems import UnusableError

SHOWN_CHARS = 10_000
_SO_FAR = "I got as far as this; please check whether it is all."
_OTHERS = 3
_READ_SHOWN = 3


class Lookup:
    def __init__(self, library: Library, command: str) -> None:
        self._library = library
        self._command = command

    async def answer(
        self, turn: Turn, view: SkillView, question: Question, change: ChangeAsked | None, cause: NoAnswer
    ) -> Answer:
        progress, why, form = turn.progress, cause.why, None
        if progress.saved_a_skill or progress.drafts:
            return Answer(f"{why}. {_SO_FAR}", "failed")
        if change and turn.access.reads:
            form = change.name or ""
            why = f"Nothing was saved or changed, but the button below opens a form that needs no model. {why}"
        if progress.outputs and not (progress.read or cause.stuck):
            return Answer(f"{why}. {_SO_FAR}", "failed", form=form)
        if form is not None and change and change.plainly and not progress.read:  # a match would pass for the answer
            return Answer(f"{why} (lookup mode).", "lookup", form=form)
        return replace(await self._skills(turn, view, question, replace(cause, why=why)), form=form)

    async def _skills(self, turn: Turn, view: SkillView, question: Question, cause: NoAnswer) -> Answer:
        """What the model had read is shown, if it chose well."""
        why, named, read = cause.why, question.named, list(turn.progress.read)[-_READ_SHOWN:]
        found = [] if named or (read and not cause.stuck) else await self._best(view, question)
        chosen = dict.fromkeys([*named, *found[:1], *read])
        shown = [text for name in chosen if (text := await self._text(turn, view, name))]
        if not shown and turn.progress.outputs:
            return Answer(f"{why}. {_SO_FAR}", "failed")
        if not shown:
            return Answer(f"{why} (lookup mode), and {self._nothing(turn, view)}", "lookup")
        what = "what you asked for" if named else "the best-matching skill" if found else "what I had read"
        if close := [name for name in found if name not in chosen]:
            shown.append(f"Also close: {', '.join(f'`{name}`' for name in close)}. Send `${close[0]}` to see it.")
        return Answer("\n\n".join([f"_{why} (lookup mode), so here is {what}._", *shown]), "lookup")

    async def _best(self, view: SkillView, question: Question) -> list[str]:
        asked, history = question.text, question.history
        hits = await self._matches(view, asked)
        first_answer = all(each.speaker for each in history)
        if history and (first_answer or (question.addressed and not hits)):
            thread = await self._matches(view, prompt.subject(history, asked))
            if thread and _was_shown(thread[0].name, history):  # the thread's subject is dealt with
                thread = []
            # The skill that an alert names beats one that shares a word with "is there a runbook for this?".
            hits = sorted([*hits, *(hit for hit in thread if hit.exact or not hits)], key=lambda hit: not hit.exact)
        return list(dict.fromkeys(hit.name for hit in hits))[: 1 + _OTHERS]

    async def _matches(self, view: SkillView, text: str) -> list[Hit]:
        return [hit for hit in await view.search(text, 1 + _OTHERS) if hit.confident]

    async def _text(self, turn: Turn, view: SkillView, name: str) -> str | None:
        with suppress(UnusableError):
            if opened := await self._library.open(view, name):
                document = parse(decode(opened.raw))
                turn.progress.cite(name, opened)
                body = document.body.strip()
                if len(body) > SHOWN_CHARS:
                    body = body[:SHOWN_CHARS].rpartition("\n")[0] or start_of(body, SHOWN_CHARS)
                    rest = f"{self._command} show {name} has all of it."
                    turn.progress.notes[name] = f"{name} is longer than this. {rest}"
                body = await asyncio.to_thread(close_fence, body)
                return f"**{name}**: {' '.join(document.description.split())}\n\n{body}"
        return None

    def _nothing(self, turn: Turn, view: SkillView) -> str:
        add = f"`{self._command} new` or an uploaded `.md` file adds one."
        if view.skills:
            return f"no skill here matches that. `{self._command} list` shows them all, and {add}"
        if turn.access.reads:
            return f"there are no skills here yet. {add}"
        return "skills are switched off (`skills.enabled`)."


def _was_shown(name: str, history: list[HistoryMessage]) -> bool:
    cited = re.compile(rf"(?<![\w.-]){re.escape(name)}\W{{0,2}}:")
    return any(each.speaker is None and "(lookup mode)" in each.text and cited.search(each.text) for each in history)
