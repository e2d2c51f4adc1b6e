"""Works out a turn's answer: from an upload, from the model, or in lookup mode."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from app.access.permissions import Permissions
from app.access.resolver import Access
from app.chat.chatter import is_chatter
from app.chat.vocabulary import ChosenSkill, Investigation, Message, SaveThread
from app.settings import Settings, WritePolicy
from app.skills.catalog import Catalog
from app.skills.library import Library
from app.skills.view import SkillView
from app.turn import misses, prompt
from app.turn.attachments import note_all_unread
from app.turn.change_wording import change_asked
from app.turn.help import asks_for_help
from app.turn.history import History, Question, answers_to_bots
from app.turn.lookup.answer import Lookup
from app.turn.loop import Loop
from app.turn.outcomes import QUIET, Answer, NoAnswer
from app.turn.progress import Turn
from app.turn.save.thread_saver import ThreadSaver
from app.turn.save.upload_wording import could_be_saved, save_asked
from app.turn.save.uploads import HOW_TO_SAVE, Uploads
from app.turn.tools.skill_tools import named_in

OnCatalog = Callable[[Access, Catalog], None]

ANSWERS_TO_BOTS = 5  # in a row, in one thread


class EchoError(Exception):
    """Two bots are answering each other. Saying so again would only keep them going."""


@dataclass(repr=False)
class Responder:
    _settings: Settings
    _permissions: Permissions
    _library: Library
    _history: History
    _uploads: Uploads
    _thread_saver: ThreadSaver
    _lookup: Lookup
    _loop: Loop | None  # none without a model
    _on_catalog: OnCatalog | None

    async def respond(self, turn: Turn) -> Answer:
        view = await self._library.view_to_answer(turn.access, turn.job.changes)
        turn.progress.untrusted |= not await self._is_trusted(turn, view)
        if turn.access.caveat:
            turn.progress.notes["reach"] = turn.access.caveat
        match turn.trigger:
            case SaveThread():
                return await self._draft_thread(turn, view)
            case ChosenSkill(name=name):
                return await self._lookup.chosen(turn, view, name)
            case Investigation(names=names):
                return await self._investigate(turn, view, names)
            case Message() as message if save := save_asked(message):
                return await self._uploads.save(turn, view, message.files, save)
            case Message() as message:
                return await self._answer(turn, view, message)

    async def _answer(self, turn: Turn, view: SkillView, message: Message) -> Answer:
        progress = turn.progress
        history = await turn.job.unless_stopped(self._history.read(turn))
        if message.bot_ids and (answered := answers_to_bots(history)) >= ANSWERS_TO_BOTS - 1:
            if answered >= ANSWERS_TO_BOTS:
                raise EchoError
            progress.notes["echo"] = "I will answer no more bots in this thread until a person speaks."
        text = await self._history.spelled(message.text)
        named, change = await named_in(turn, message.text, view, self._library), change_asked(message.text, view.skills)
        optional = not (message.addressed or message.thread == message.ts or message.files or named or change)
        question = Question(text, history, message.files, named, message.addressed, optional)
        if not progress.steps and (reply := self._small_talk(turn, view, message, question)):
            return reply
        catalog = await self._catalog(turn, view, prompt.subject(history, text))

        answer = await self._ask_model(turn, view, catalog, question)
        if isinstance(answer, NoAnswer):
            answer = await self._lookup.answer(turn, view, question, change, answer)
            # Whatever was asked, a model that failed may have been on its way to a change.
            answer = replace(answer, change_expected=bool(change or self._loop))
            if answer.form == "":
                await self._thread_saver.keep_typed(turn, view, question)
        else:
            answer = replace(answer, change_expected=bool(change))

        if not catalog.complete and not progress.read and answer.outcome == "answered":
            left_out = f"The catalog left out {catalog.omitted} of {len(view.skills)} skills."
            progress.notes["catalog"] = f"{left_out} I can search them, and $name loads one."
        if could_be_saved(message) and not (progress.saved_a_skill or progress.drafts or answer.held):
            progress.notes["how to save"] = HOW_TO_SAVE
        return answer if change else replace(answer, missed=await misses.missed(turn, question, message.text, answer))

    def _small_talk(self, turn: Turn, view: SkillView, message: Message, question: Question) -> Answer | None:
        """Silence or help, which need no model."""
        colleagues = {each.speaker for each in question.history if each.speaker} - {turn.access.actor.name}
        if question.optional and is_chatter(message.text, colleagues, after_question=question.after_question):
            return QUIET
        # In someone else's thread, it may be a call for help with what is there.
        about_us = not question.history or (question.text and question.thread_skill)
        return self._lookup.help(view) if asks_for_help(question.text) and about_us and not message.files else None

    async def _investigate(self, turn: Turn, view: SkillView, names: tuple[str, ...]) -> Answer:
        history = await turn.job.unless_stopped(self._history.read(turn, whole=True))
        turn.progress.notes["asked by"] = f"@{turn.access.actor.id} pressed Investigate."
        question = Question(prompt.INVESTIGATE, history, named=[name for name in names if name in view.skills])
        answer = await self._ask_model(
            turn, view, await self._catalog(turn, view, prompt.subject(history, "")), question
        )
        return await self._lookup.answer(turn, view, question, None, answer) if isinstance(answer, NoAnswer) else answer

    async def _draft_thread(self, turn: Turn, view: SkillView) -> Answer:
        history = await turn.job.unless_stopped(self._history.read(turn, whole=True, capped=False))

        async def ask_model(turn: Turn) -> Answer | NoAnswer:
            catalog = await self._catalog(turn, view, prompt.subject(history, ""))
            return await self._ask_model(turn, view, catalog, Question(prompt.SAVE_THREAD, history))

        return await self._thread_saver.save(turn, view, history, ask_model)

    async def _catalog(self, turn: Turn, view: SkillView, subject: str) -> Catalog:
        if not (self._loop or self._on_catalog):  # no one would read it
            return Catalog("", complete=True, omitted=0)
        catalog = await view.catalog(subject, self._settings.skills.catalog_chars)
        if self._on_catalog:
            self._on_catalog(turn.access, catalog)
        return catalog

    async def _ask_model(self, turn: Turn, view: SkillView, catalog: Catalog, question: Question) -> Answer | NoAnswer:
        loop = self._loop
        answer = await loop.run(turn, view, catalog, question) if loop else NoAnswer("No model is configured")
        if isinstance(answer, NoAnswer) and not turn.progress.steps:
            note_all_unread(turn.progress, question)
        return misses.without_mark(answer) if isinstance(answer, Answer) else answer

    async def _is_trusted(self, turn: Turn, view: SkillView) -> bool:
        trigger, rules = turn.trigger, self._permissions.rules
        if turn.job.thread.untrusted or isinstance(trigger, Investigation):
            return False
        if isinstance(trigger, Message) and (trigger.foreign or trigger.bot_ids):
            return False
        if any(rules(scope).policy is WritePolicy.AUTO for scope in view.scopes):
            return False
        return await self._permissions.surely_approves(turn.access.actor.id, rules(turn.access.own).approvers)
