"""What a message's author is told of work that it did not stop. Code says it, since a model may promise otherwise."""

from collections.abc import Sequence

from app.chat.commands import stop_in
from app.chat.vocabulary import Chat, Message
from state.records.approval_kinds import HeldCall, StepCall

REST_UNREAD = "I took that as a stop, and did nothing with the rest of it. If it asks something, please send it again."
_NOTHING_TO_STOP = "Nothing of yours is running in this thread, so there is nothing to stop."
_NOT_THEIRS = "Nothing was withdrawn: a call still waits here. Its asker can withdraw it, or an approver reject it."
_STILL_WAITS = "Your call of {} still waits, and runs if it is approved. To withdraw it, start a message with “stop”."


def nothing_stopped(message: Message, waiting: Sequence[HeldCall], chat: Chat) -> str:
    """The answer to a bare "stop" that found no work of its author's. `waiting` are the channel's calls."""
    if reminder := still_waits(message, waiting):
        return reminder
    if thread := next((call.thread for call in waiting if call.author == message.author), None):
        link = chat.link(message.channel, thread, None)
        return f"Nothing is running here, but [a call of yours]({link}) still waits. Withdraw it on its card."
    return _NOTHING_TO_STOP


def still_waits(message: Message, waiting: Sequence[HeldCall]) -> str | None:
    """The reminder, if one is due, for a reply whose author may think that it has called something off."""
    here = [call for call in waiting if call.thread == message.thread]
    if not (message.addressed or stop_in(message)):  # under a run's card, their words are for each other
        here = [call for call in here if not isinstance(call, StepCall)]
    if own := dict.fromkeys(call.tool for call in here if call.author == message.author):
        return _STILL_WAITS.format(" and of ".join(own))
    return _NOT_THEIRS if here and stop_in(message) else None
