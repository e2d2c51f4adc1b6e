"""Works out a turn's answer: from an upload, from the model, or in lookup mode."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from app.access.permissions import Permissions
from app.chat.chatter import is_chatter
from app.chat.vocabulary import Message
from app.settings import WritePolicy
from app.skills.library import Library
from app.skills.view import SkillView
from app.turn import misses
from app.turn.asker import Asker
from app.turn.change_wording import change_asked
from app.turn.help import asks_for_help
from app.turn.history import History, Question, answers_to_bots
from app.turn.lookup.answer import Lookup
from app.turn.outcomes import QUIET, Answer, NoAnswer
from app.turn.progress import Turn
from app.turn.save.thread_saver import ThreadSaver
from app.turn.save.upload_wording import could_be_saved, save_asked
from app.turn.save.uploads import HOW_TO_SAVE, Uploads
from app.turn.tools.skill_tools import named_in
from app.turn.triggers import Clicked

ClickAnswers = Mapping[type[Clicked], Callable[[Turn, SkillView, Any], Awaitable[Answer]]]

ANSWERS_TO_BOTS = 5  # in a row, in one thread


class EchoError(Exception):
    """Two bots are answering each other. Saying so again would only keep them going."""


@dataclass(repr=False)
class Responder:
    permissions: Permissions
    library: Library
    history: History
    uploads: Uploads
    thread_saver: ThreadSaver
    lookup: Lookup
    asker: Asker
    clicked: ClickAnswers

    async def respond(self, turn: Turn) -> Answer:
        view = await self.library.view_to_answer(turn.access, turn.job.changes)
        turn.progress.untrusted |= not await self._is_trusted(turn, view)
        if turn.access.caveat:
            turn.progress.notes["reach"] = turn.access.caveat
        if isinstance(trigger := turn.trigger, Clicked):
            return await self.clicked[type(trigger)](turn, view, trigger)
        if save := save_asked(trigger):
            return await self.uploads.save(turn, view, trigger.files, save)
        return await self._answer(turn, view, trigger)

    async def _answer(self, turn: Turn, view: SkillView, message: Message) -> Answer:
        progress = turn.progress
        history = await turn.job.unless_stopped(self.history.read(turn))
        if message.bot_ids and (answered := answers_to_bots(history)) >= ANSWERS_TO_BOTS - 1:
            if answered >= ANSWERS_TO_BOTS:
                raise EchoError
            progress.notes["echo"] = "I will answer no more bots in this thread until a person speaks."
        text = await self.history.spelled(message.text)
        named, change = await named_in(turn, message.text, view, self.library), change_asked(message.text, view.skills)
        optional = not (message.addressed or message.thread == message.ts or message.files or named or change)
        question = Question(text, history, message.files, named, message.addressed, optional)
        if not progress.steps and (reply := self._small_talk(turn, view, message, question)):
            return reply
        answer = await self.asker.ask(turn, view, question)
        if isinstance(answer, NoAnswer):
            answer = await self.lookup.answer(turn, view, question, change, answer)
            if answer.form == "":
                await self.thread_saver.keep_typed(turn, view, question)

        if could_be_saved(message) and not (progress.saved_a_skill or progress.held_changes or answer.held):
            progress.notes["how to save"] = HOW_TO_SAVE
        return answer if change else replace(answer, missed=await misses.missed(turn, question, message.text, answer))

    def _small_talk(self, turn: Turn, view: SkillView, message: Message, question: Question) -> Answer | None:
        """Silence or help, which need no model."""
        colleagues = {each.speaker for each in question.history if each.speaker} - {turn.access.actor.name}
        if question.optional and is_chatter(message.text, colleagues, after_question=question.after_question):
            return QUIET
        # In someone else's thread, it may be a call for help with what is there.
        about_us = not question.history or (question.text and question.thread_skill)
        return self.lookup.help(view) if asks_for_help(question.text) and about_us and not message.files else None

    async def _is_trusted(self, turn: Turn, view: SkillView) -> bool:
        trigger, rules = turn.trigger, self.permissions.rules
        if turn.job.thread.untrusted or (isinstance(trigger, Clicked) and not trigger.trusted):
            return False
        if isinstance(trigger, Message) and (trigger.foreign or trigger.bot_ids):
            return False
        if any(rules(scope).policy is WritePolicy.AUTO for scope in view.scopes):
            return False
        return await self.permissions.surely_approves(turn.access.actor.id, rules(turn.access.own).approvers)
