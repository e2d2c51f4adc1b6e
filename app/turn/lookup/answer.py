"""Lookup mode: with no answer from a model, a turn ends with what it had done, a form, a skill, or an honest no."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from app.chat.chatter import is_pleasantry, is_status, seeks_help
from app.skills.library import Library, LoadedSkill
from app.skills.missing import was_moved
from app.skills.view import SkillView
from app.turn import prompt, remarks
from app.turn.change_wording import ChangeAsked
from app.turn.help import asks_for_help, help_answer
from app.turn.history import Question
from app.turn.lookup.follow_up import FollowUp, follow_up
from app.turn.outcomes import QUIET, Answer, NoAnswer
from app.turn.progress import Turn
from app.turn.triggers import ChosenSkill
from skills_store.format.document import Document, decode, parse
from skills_store.guard.masking import start_of
from skills_store.markdown.cuts import opening
from skills_store.markdown.fences import close_fence
from skills_store.markdown.parts import Part
from skills_store.markdown.pictures import without_pictures
from skills_store.phrases import counted
from skills_store.problems import UnusableError
from skills_store.search.index import Match

SHOWN_CHARS = 10_000
_SO_FAR = "I got as far as this; please check whether it is all."
_READ_SHOWN = 3
_HEADINGS_SHOWN = 12


class _Opened(NamedTuple):
    file: LoadedSkill
    document: Document
    links: dict[str, str]


class Lookup:
    def __init__(self, library: Library, command: str, *, has_model: bool) -> None:
        self._library = library
        self._command = command
        self._has_model = has_model

    async def answer(
        self, turn: Turn, view: SkillView, question: Question, change: ChangeAsked | None, cause: NoAnswer
    ) -> Answer:
        answer = await self._without_model(turn, view, question, change, cause)
        return replace(answer, text=remarks.before(turn.progress.steps, answer.text))

    async def _without_model(
        self, turn: Turn, view: SkillView, question: Question, change: ChangeAsked | None, cause: NoAnswer
    ) -> Answer:
        progress, why, form = turn.progress, cause.why, None
        if progress.saved_a_skill or progress.held_changes:
            return Answer(f"{why}. {_SO_FAR}", "failed")
        if change and turn.access.reads:
            form = change.name or ""
            why = f"Nothing was saved or changed, but the button below opens a form that needs no model. {why}"
        if progress.outputs and not (progress.read or cause.stuck):
            return Answer(f"{why}. {_SO_FAR}", "failed", form=form)
        if form is not None and change and change.plainly and not progress.read:  # a match would pass for the answer
            return Answer(f"{why} (lookup mode).", "lookup", form=form)
        return replace(await self._skills(turn, view, question, replace(cause, why=why)), form=form)

    async def chosen(self, turn: Turn, view: SkillView, chosen: ChosenSkill) -> Answer:
        name, wanted, source = chosen.name, chosen.scope, view.source_of(chosen.name)
        if wanted and not (source and source.scope and source.scope.key == wanted):
            return Answer(f"That channel has no `{name}` that you can read here any more.", "failed")
        if name not in view.skills and (moved := await self._library.moved(view, name)):
            turn.progress.notes["moved"], name = was_moved(name, moved[1]), moved[1] or name
        if text := await self._whole(turn, view, name):
            return Answer(text, "lookup")
        return Answer(f"There is no skill called `{name}` here any more.", "failed")

    def help(self, view: SkillView) -> Answer:
        return help_answer(self._command, len(view.skills), has_model=self._has_model)

    async def _skills(self, turn: Turn, view: SkillView, question: Question, cause: NoAnswer) -> Answer:
        """The answer that gives skills: those named, the best match, or what the model had read if it chose well."""
        why, named, read = f"{cause.why} (lookup mode)", question.named, list(turn.progress.read)[-_READ_SHOWN:]
        found = Match()
        if not (named or (read and not cause.stuck)):
            found = await self._match(view, question)
            if not read and (answer := await self._in_conversation(turn, view, question, found, why)):
                return answer
        chosen = dict.fromkeys([*named, *filter(None, [found.given]), *read])
        shown = [text for name in chosen if (text := await self._whole(turn, view, name))]
        close = tuple(name for name in found.close if name not in chosen)
        if shown:
            what = "what you asked for" if named else "the best-matching skill" if found.given else "what I had read"
            return Answer("\n\n".join([f"_{why}, so here is {what}._", *shown]), "lookup", close=close)
        if turn.progress.outputs:
            return Answer(f"{cause.why}. {_SO_FAR}", "failed")
        if close:
            return Answer(f"{why}, and I am not sure that any skill here fits.", "lookup", close=close)
        return Answer(f"{why}, and {self._nothing(turn, view, found)}", "lookup", gap=True)

    async def _match(self, view: SkillView, question: Question) -> Match:
        """The skill that fits, by the message and, until a skill has been given, by the thread."""
        own = Match() if asks_for_help(question.text) else await view.match(question.text)
        others = [each for each in question.history if each.speaker]
        if own.exact or own.is_alert or not others or question.thread_skill:
            return own
        first_answer = len(others) == len(question.history)
        if not (first_answer or own.given or question.addressed):
            return own
        thread = await view.match(prompt.subject(question.history, question.text).strip())
        # The skill that an alert names beats one that shares a word with "is there a runbook for this?".
        if thread.exact:
            return thread if first_answer or not own.given else own
        if own.given and thread.is_alert:  # words that only repeat the alert must not match it by likeness
            alike = [hit.name for hit in await view.search(prompt.subject(question.history, "").strip(), 1)]
            return Match(None, (own.given, *own.close)) if alike == [own.given] else own
        return own if own.given or (own.close and not (thread.given or thread.close or thread.is_alert)) else thread

    async def _in_conversation(
        self, turn: Turn, view: SkillView, question: Question, found: Match, why: str
    ) -> Answer | None:
        """Silence, help, or a part of the thread's skill. None if the message is a question of its own."""
        name = question.thread_skill
        if asks_for_help(question.text) and not found.given and not question.files:
            return self.help(view)
        if is_pleasantry(question.text) and not (found.given or question.files or question.optional):
            return Answer("Noted. Ask me whenever you need a runbook.", "help")
        opened = await self._open(view, name) if name else None
        stays = None
        if name and opened:
            last_post = next(each.text for each in reversed(question.history) if each.read)
            skill = (name, opened.document.description, opened.document.body)
            stays = await asyncio.to_thread(follow_up, question.text, found, *skill, last_post, await view.meaning())
        # With a model that has failed, even "restart it" needs to be told so.
        if question.optional and not self._has_model and not seeks_help(question.text):
            has_news = not (stays or is_status(question.text)) and (found.given or (found.close and not name))
            return None if has_news else QUIET
        if not (name and opened and stays):
            return None
        turn.progress.cite(name, opened.file, opened.links)
        close = tuple(each for each in [found.given] if each and each != name)
        if not stays.parts and question.only_on_a_card:
            whole = await self._shown(turn, name, opened.document)
            return Answer(f"_{why}, so here is the alert's runbook._\n\n{whole}", "lookup", close=close)
        if not stays.parts:
            return Answer(f"_{why}._\n\n{_no_part(name, stays)}", "lookup", close=close)
        parts = [await self._fitted(turn, name, _labelled(name, part)) for part in stays.parts]
        return Answer("\n\n".join([f"_{why}, so here is the part that fits best._", *parts]), "lookup", close=close)

    async def _open(self, view: SkillView, name: str) -> _Opened | None:
        with suppress(UnusableError):
            if file := await self._library.open(view, name):
                document = parse(decode(without_pictures(file.raw)))
                return _Opened(file, document, await self._library.links(view, name, document.body))
        return None

    async def _whole(self, turn: Turn, view: SkillView, name: str) -> str | None:
        if (opened := await self._open(view, name)) is None:
            return None
        turn.progress.cite(name, opened.file, opened.links)
        return await self._shown(turn, name, opened.document)

    async def _shown(self, turn: Turn, name: str, document: Document) -> str:
        body = await self._fitted(turn, name, document.body.strip())
        description = " ".join(document.description.split())
        is_its_opening = description in (" ".join(each.split()) for each in body.split("\n\n", 2)[:2])
        return f"**{name}**:{'' if is_its_opening else ' ' + description}\n\n{body}"

    async def _fitted(self, turn: Turn, name: str, text: str) -> str:
        if len(text) > SHOWN_CHARS:
            text = start_of(text, len(await asyncio.to_thread(opening, text, SHOWN_CHARS)))
            turn.progress.notes[name] = f"{name} is longer than this. {self._command} show {name} has all of it."
        return await asyncio.to_thread(close_fence, text)

    def _nothing(self, turn: Turn, view: SkillView, found: Match) -> str:
        if found.is_alert and view.skills:
            tie = "If one is its runbook, add the alert's name to that skill's `metadata.finds`."
            return f"no skill here matches that alert. An alert is matched only by its name or its link. {tie}"
        if view.skills:
            return f"no skill here matches that. `{self._command} list` shows them all."
        if turn.access.reads:
            return f"there are no skills here yet. `{self._command} new` or an uploaded `.md` file adds one."
        return "skills are switched off (`skills.enabled`)."


def _labelled(name: str, part: Part) -> str:
    where = ", ".join(filter(None, [f"**{name}**", part.heading, f"step {part.step}" if part.step else ""]))
    return f"{where}:\n\n{part.text}"


def _no_part(name: str, stays: FollowUp) -> str:
    headings = list(dict.fromkeys(part.heading for part in stays.outline if part.heading))[:_HEADINGS_SHOWN]
    steps = max((part.step or 0 for part in stays.outline), default=0)
    has = f" It has {counted(steps, 'step')}." if steps else ""
    has = f" Its sections are: {'; '.join(headings)}." if len(headings) > 1 else has
    return f"No one part of **{name}** answers that.{has} Ask about one, or send `${name}` to see all of it again."
