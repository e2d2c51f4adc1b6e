"""Works out a turn's answer: from an upload, from the model, or in lookup mode."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from app.access.permissions import Permissions
from app.chat.commands import Save, is_bare, is_help, save_in
from app.chat.vocabulary import Channel, Message
from app.settings import WritePolicy
from app.skills.library import Library
from app.skills.view import SkillView
from app.turn import misses, remarks
from app.turn.asker import Asker
from app.turn.history import History, Question, answers_to_bots, starts_thread
from app.turn.lookup.answer import Lookup
from app.turn.outcomes import QUIET, Answer, NoAnswer
from app.turn.progress import Turn
from app.turn.save.thread_saver import ThreadSaver
from app.turn.save.uploads import HOW_TO_SAVE, Uploads, could_be_saved
from app.turn.tools.skill_tools import named_in
from app.turn.triggers import Clicked

ClickAnswers = Mapping[type[Clicked], Callable[[Turn, SkillView, Any], Awaitable[Answer]]]
PatternOffer = Callable[[Channel], Awaitable[Sequence[object]]]  # empty unless the name fits a pattern that is off

ANSWERS_TO_BOTS = 5  # in a row, in one thread
_NOT_READ = "{}, so I did nothing with your last reply in the thread. If it was for me, send it again with a mention."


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
    pattern_offer: PatternOffer | None  # none if the settings have no pattern

    async def respond(self, turn: Turn) -> Answer:
        view = await self.library.view_to_answer(turn.access, turn.job.changes)
        turn.progress.untrusted |= not await self._is_trusted(turn, view)
        if turn.access.caveat:
            turn.progress.notes["reach"] = turn.access.caveat
        if isinstance(trigger := turn.trigger, Clicked):
            return await self.clicked[type(trigger)](turn, view, trigger)
        if trigger.for_others and trigger.thread != trigger.ts:  # stored only since its author's call waits
            return QUIET
        if upload := await self.uploads.asked(turn, trigger):
            return await self.uploads.save(turn, view, trigger.files, upload.name)
        return await self._answer(turn, view, trigger)

    async def _answer(self, turn: Turn, view: SkillView, message: Message) -> Answer:
        progress, channel = turn.progress, turn.access.channel
        history = [] if starts_thread(turn) else await turn.job.unless_stopped(self.history.read(turn))
        if message.bot_ids and (answered := answers_to_bots(history)) >= ANSWERS_TO_BOTS - 1:
            if answered >= ANSWERS_TO_BOTS:
                raise EchoError
            progress.notes["echo"] = "I will answer no more bots in this thread until a person speaks."
        text = await self.history.spelled(message.text)
        named, save = await named_in(turn, message.text, view, self.library), save_in(message)
        optional = not (message.addressed or message.thread == message.ts or named or save or is_help(message))
        question = Question(text, history, message.files, named, message.addressed, optional)
        if not progress.steps and _asks_for_help(message, question):
            return self.lookup.help(view)

        answer = await self.asker.ask(turn, view, question)
        if isinstance(answer, NoAnswer):
            if save and turn.access.reads and not (message.files or progress.steps):
                return await self._form_to_save(turn, view, question, save, answer)
            cause = answer
            answer = await self._with_form(turn, view, question, await self.lookup.answer(turn, view, question, cause))
            if answer.outcome == QUIET.outcome:  # lookup can only guess, where they counted on a model to read it
                return replace(
                    QUIET, text=_NOT_READ.format(cause.why) if self.asker.loop and not message.bot_ids else ""
                )
        elif remarks.is_no_reply(answer.text):  # to someone who called the bot, and must not be left waiting
            answer = replace(answer, text="I have nothing to add.")
        acted = progress.saved_a_skill or progress.held_changes or answer.held
        if any(map(could_be_saved, message.files)) and not acted:
            progress.notes["how to save"] = HOW_TO_SAVE
        is_empty = message.addressed and channel.kind == "channel" and not progress.read
        if is_empty and self.pattern_offer and await self.pattern_offer(channel):
            until = f"until an approver presses Turn on in {self.lookup.command} setup"
            progress.notes["pattern"] = f"The skills or tools that this channel's name gives it are off {until}."
        missed = None if save else await misses.missed(turn, view, question, message.text, answer)
        return replace(answer, missed=missed)

    async def _form_to_save(
        self, turn: Turn, view: SkillView, question: Question, save: Save, cause: NoAnswer
    ) -> Answer:
        typed = replace(question, text=await self.history.spelled(save.rest))
        await self.thread_saver.keep_typed(turn, view, typed, save.name)
        text = f"Nothing was saved, but the button below opens a form that needs no model. {cause.why} (lookup mode)."
        return Answer(text, "lookup", form="")

    async def _with_form(self, turn: Turn, view: SkillView, question: Question, answer: Answer) -> Answer:
        """Lookup's answer with the form to edit its skill or write one, as the message may have asked for that."""
        if answer.outcome != "lookup" or question.named or not turn.access.reads:
            return answer
        access, read = turn.access, turn.progress.read
        open_ones = {scope.key for scope in access.changes if self.permissions.rules(scope).takes_changes}
        if read:
            return replace(answer, form=next((name for name in read if read[name].scope in open_ones), None))
        if (access.propose_to or access.own).key not in open_ones:
            return replace(answer, gap=False)
        if self.asker.loop and access.channel.kind == "channel":  # they counted on a model; a DM is not kept
            await self.thread_saver.keep_typed(turn, view, question)
        return replace(answer, form="")

    async def _is_trusted(self, turn: Turn, view: SkillView) -> bool:
        trigger, rules = turn.trigger, self.permissions.rules
        if turn.job.thread.untrusted or (isinstance(trigger, Clicked) and not trigger.trusted):
            return False
        if isinstance(trigger, Message) and (trigger.foreign or trigger.bot_ids):
            return False
        if any(rules(scope).policy is WritePolicy.AUTO for scope in view.scopes):
            return False
        return await self.permissions.surely_approves(turn.access.actor.id, rules(turn.access.own).approvers)


def _asks_for_help(message: Message, question: Question) -> bool:
    """Whether it asks what the bot can do. Under someone else's message, it may be a call for help with that."""
    if question.history:
        return is_help(message) and question.thread_skill is not None and not message.files
    return (is_help(message) or is_bare(message)) and not message.files
