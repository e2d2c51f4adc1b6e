"""One piece of work while this process holds it."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from typing import TypeVar

from app.chat.vocabulary import Place
from state.cleanup import erasure
from state.db.database import Database
from state.errors import DatabaseError, StoppedError
from state.records import inbox
from state.records.inbox import Claim
from state.records.threads import ThreadState
from state.records.usage import Usage

T = TypeVar("T")

DONE, CONFIRMED = "done", "confirmed"  # outcomes of work that is no turn
GAVE_UP = "I failed five times on this, and have given up. Please try again."


@dataclass(frozen=True, slots=True)
class JobResult:
    """How a piece of work ended. It is stored in the transaction that finishes the work."""

    outcome: str = DONE
    thread: ThreadState | None = None
    usage: Usage | None = None


def message_key(channel: str, ts: str) -> str:
    # Slack sends a mention twice, under two event ids, so the key is channel and ts.
    return f"{channel}:{ts}"


async def retrying(attempt: Callable[[], Awaitable[T]]) -> T:
    """Waits out a database that is down, for a step whose result exists only in memory."""
    while True:
        try:
            return await attempt()
        except DatabaseError:
            await asyncio.sleep(0.5)


async def finished(database: Database, key: str, within_s: float) -> bool:
    """Whether work that any replica may hold is finished within that time."""
    deadline = time.monotonic() + within_s
    while await database.read(inbox.is_owed, key):
        if time.monotonic() > deadline:
            return False
        await asyncio.sleep(0.1)
    return True


class Job:
    def __init__(self, database: Database, claim: Claim, thread: ThreadState, changes: int, *, resumed: bool) -> None:
        self._database = database
        self.claim = claim
        self.key = claim.key
        self.place = Place(claim.channel, claim.thread)
        self.thread = thread
        self.changes = changes  # to skills, when it was claimed
        self.resumed = resumed  # so a post may already have been made
        self.stopped: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        if claim.stopped:
            self.stopped.set_result(claim.stopped)

    async def save(self, checkpoint: str, *, flush: bool = True) -> None:
        write = self._database.write if flush else self._database.write_unflushed
        await retrying(lambda: write(inbox.save, self.claim, checkpoint))

    async def record_quotes(self, timestamps: list[str]) -> None:
        """Notes the messages that this work quotes, so that deleting one erases what was made of it."""
        keys = [message_key(self.claim.channel, ts) for ts in timestamps]
        await self._database.write(erasure.note_quotes, self.key, keys)

    async def unless_stopped(self, step: Coroutine[None, None, T], *, by_hand: bool = False) -> T:
        """Runs the step, and cuts it off if the work is stopped. With `by_hand`, an erasure does not cut it off."""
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
