"""What runs the inbox, and how one process does it with asyncio alone.

procrastinate runs only on PostgreSQL, so on SQLite the inbox's row is the job.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Coroutine
from typing import Protocol

from sqlalchemy import Connection

from state.db.database import Database
from state.queue.slots import Sender, Slots
from state.records import inbox
from state.records.inbox import Ticket

# Takes an inbox id and how often it was handed out before, and returns once that work is finished.
Handler = Callable[[int, int], Coroutine[None, None, None]]
Lane = tuple[str, str]


class Queue(Protocol):
    """Runs a thread's tickets in order, and threads side by side."""

    def add(self, connection: Connection, ticket: Ticket) -> None:
        """Called inside the transaction that stores the work."""

    def stored(self, ticket: Ticket) -> None:
        """Called once that transaction is committed."""

    async def start(self, handler: Handler) -> None: ...

    async def drain(self) -> None: ...


class LocalQueue:
    def __init__(self, database: Database, slots: int, drain_s: float) -> None:
        self._database = database
        self._slots = Slots(slots)
        self._drain_s = drain_s
        self._handler: Handler | None = None
        self._lanes: dict[Lane, deque[Ticket]] = {}
        self._ready: dict[Sender, deque[Lane]] = {}  # in the order in which senders take turns
        self._running: set[asyncio.Task[None]] = set()

    def add(self, connection: Connection, ticket: Ticket) -> None:
        """The inbox row is the job."""

    def stored(self, ticket: Ticket) -> None:
        lane = (ticket.channel, ticket.thread)
        is_free = lane not in self._lanes
        self._lanes.setdefault(lane, deque()).append(ticket)
        if is_free:
            self._make_ready(lane)
        self._fill()

    async def start(self, handler: Handler) -> None:
        owed = set(await self._database.read(inbox.waiting))
        # What came in before the start takes its place behind the older work.
        owed |= {ticket for tickets in self._lanes.values() for ticket in tickets}
        self._lanes, self._ready = {}, {}
        for ticket in sorted(owed, key=lambda ticket: ticket.id):
            self.stored(ticket)
        self._handler = handler
        self._fill()

    async def drain(self) -> None:
        """Works on until nothing is owed or time is up. What is left is resumed at the next start."""
        deadline = asyncio.get_running_loop().time() + self._drain_s
        while self._running and (left := deadline - asyncio.get_running_loop().time()) > 0:
            await asyncio.wait(self._running, timeout=left)
        self._handler = None
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    def _make_ready(self, lane: Lane) -> None:
        first = self._lanes[lane][0]
        self._ready.setdefault(Sender(first.channel, first.asker), deque()).append(lane)

    def _fill(self) -> None:
        while self._handler and (ranks := self._slots.next_up(self._ready)):
            sender = ranks[0][0]
            lanes = self._ready.pop(sender)
            self._begin(self._handler, sender, lanes.popleft())
            if lanes:
                self._ready[sender] = lanes

    def _begin(self, handler: Handler, sender: Sender, lane: Lane) -> None:
        task = asyncio.create_task(handler(self._lanes[lane].popleft().id, 0))
        self._running.add(task)
        self._slots.acquire(sender)
        task.add_done_callback(lambda _: self._end(task, sender, lane))

    def _end(self, task: asyncio.Task[None], sender: Sender, lane: Lane) -> None:
        self._running.discard(task)
        self._slots.release(sender)
        if self._lanes[lane]:
            self._make_ready(lane)
        else:
            del self._lanes[lane]
        self._fill()
