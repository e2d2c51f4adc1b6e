"""What the inbox holds, and the hold that a process has on one piece of it."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from typing import Annotated, Literal, TypeVar

from pydantic import Field, TypeAdapter, ValidationError

from app.changes.edits import Delete, Patch, Write
from app.chat import Message, Place
from state import erasing, inbox
from state.database import Database
from state.errors import DatabaseError, StoppedError
from state.inbox import Claim
from state.threads import Marks
from state.usage import Usage

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Move:
    name: str
    to_name: str
    to_channel: str | None = None
    kind: Literal["move"] = "move"


@dataclass(frozen=True, slots=True)
class Revert:
    """Goes back to a revision, or with `undo` to the one before it."""

    revision: int
    undo: bool
    kind: Literal["revert"] = "revert"


@dataclass(frozen=True, slots=True)
class Request:
    """A change asked for with no model: by a form, a command or a button."""

    user: str
    place: Place
    change: Annotated[Write | Patch | Delete | Move | Revert, Field(discriminator="kind")]
    reason: str | None = None
    from_view: bool = False  # so Slack does not vouch that they can see the channel
    kind: Literal["request"] = "request"


@dataclass(frozen=True, slots=True)
class Decision:
    approval: str
    user: str
    place: Place | None
    approve: bool
    reason: str | None = None
    asks_first: bool = False  # a click on Reject, which only opens the form that rejects
    kind: Literal["decision"] = "decision"


@dataclass(frozen=True, slots=True)
class Withdrawal:
    approval: str
    user: str
    place: Place | None
    kind: Literal["withdrawal"] = "withdrawal"


@dataclass(frozen=True, slots=True)
class RejectionReason:
    """Only the first release stored these: it rejected at the click, and asked why afterwards."""

    approval: str
    user: str
    text: str
    kind: Literal["reason"] = "reason"


@dataclass(frozen=True, slots=True)
class Settled:
    """A proposal or call no longer waits, and its cards and thread are to say so."""

    approval: str
    kind: Literal["settled"] = "settled"


@dataclass(frozen=True, slots=True)
class ApprovedCall:
    approval: str
    kind: Literal["call"] = "call"


@dataclass(frozen=True, slots=True)
class Complaint:
    turn: str
    user: str
    place: Place
    ts: str
    kind: Literal["complaint"] = "complaint"


@dataclass(frozen=True, slots=True)
class Invitation:
    channel: str
    inviter: str
    kind: Literal["invitation"] = "invitation"


Work = Message | Request | Decision | Withdrawal | RejectionReason | Settled | ApprovedCall | Complaint | Invitation
WORK: TypeAdapter[Work] = TypeAdapter(Annotated[Work, Field(discriminator="kind")])


@dataclass(frozen=True, slots=True)
class Done:
    """Stored in the same transaction that finishes the work."""

    outcome: str = "done"
    marks: Marks | None = None
    usage: Usage | None = None


def is_unknown(payload: str) -> bool:
    """Whether it is of a kind, or asks for a kind of change, that only a newer release has."""
    try:
        WORK.validate_json(payload)
    except ValidationError as error:
        return any(each["type"] == "union_tag_invalid" for each in error.errors())
    return False


def message_key(channel: str, ts: str) -> str:
    # Slack sends a mention twice, under two event ids, so the key is channel and ts.
    return f"{channel}:{ts}"


async def persistently(attempt: Callable[[], Awaitable[T]]) -> T:
    """Waits out a database that is down, for a step whose result exists only in memory."""
    while True:
        try:
            return await attempt()
        except DatabaseError:
            await asyncio.sleep(0.5)


class Job:
    def __init__(self, database: Database, claim: Claim, marks: Marks, *, resumed: bool) -> None:
        self._database = database
        self.claim = claim
        self.key = claim.key
        self.marks = marks
        self.resumed = resumed  # so a post may already have been made
        self.stopped: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        if claim.stopped:
            self.stopped.set_result(claim.stopped)

    async def save(self, checkpoint: str) -> None:
        await persistently(lambda: self._database.write(inbox.save, self.claim, checkpoint))

    async def quotes(self, timestamps: list[str]) -> None:
        """From here on, deleting one of these messages erases what this work has made of them."""
        keys = [message_key(self.claim.channel, ts) for ts in timestamps]
        await self._database.write(erasing.note_quotes, self.key, keys)

    async def unless_stopped(self, step: Coroutine[None, None, T], *, by_hand: bool = False) -> T:
        """With `by_hand`, only "stop" cuts the step off, and not the erasure of a text."""
        task = asyncio.create_task(step)
        try:
            if not self.stopped.done():
                await asyncio.wait([task, self.stopped], return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
            if not task.done() and (not by_hand or self.stopped.result() == inbox.STOPPED):
                raise StoppedError(self.stopped.result())
            return await task
        finally:
            if task.cancel():
                await asyncio.wait([task])
