"""What runs the inbox, and how one process does it with asyncio alone."""

import asyncio
from collections import Counter, deque
from collections.abc import Callable, Coroutine
from typing import Protocol

from sqlalchemy import Connection

from state import inbox
from state.database import Database
from state.inbox import Ticket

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


def channel_share(slots: int) -> int:
    """The most slots that one channel may take, so that a storm in it leaves room for the others."""
    return max(1, slots - max(1, slots // 4))


class LocalQueue:
    def __init__(self, database: Database, slots: int, drain_s: float) -> None:
        self._database = database
        self._slots = slots
        self._drain_s = drain_s
        self._handler: Handler | None = None
        self._lanes: dict[Lane, deque[int]] = {}
        self._ready: dict[str, deque[Lane]] = {}  # by channel, in the order in which channels take turns
        self._running: set[asyncio.Task[None]] = set()
        self._taken: Counter[str] = Counter()

    def add(self, connection: Connection, ticket: Ticket) -> None:
        """The inbox row is the job."""

    def stored(self, ticket: Ticket) -> None:
        lane = (ticket.channel, ticket.thread)
        if lane not in self._lanes:
            self._lanes[lane] = deque()
            self._ready.setdefault(ticket.channel, deque()).append(lane)
        self._lanes[lane].append(ticket.id)
        self._fill()

    async def start(self, handler: Handler) -> None:
        owed = set(await self._database.read(inbox.waiting))
        # What came in before the start takes its place behind the older work.
        owed |= {Ticket(item, *lane) for lane, items in self._lanes.items() for item in items}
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

    def _fill(self) -> None:
        share = channel_share(self._slots)
        while self._handler and len(self._running) < self._slots:
            channel = next((channel for channel in self._ready if self._taken[channel] < share), None)
            if channel is None:
                return
            lanes = self._ready.pop(channel)
            self._begin(self._handler, lanes.popleft())
            if lanes:
                self._ready[channel] = lanes

    def _begin(self, handler: Handler, lane: Lane) -> None:
        task = asyncio.create_task(handler(self._lanes[lane].popleft(), 0))
        self._running.add(task)
        self._taken[lane[0]] += 1
        task.add_done_callback(lambda _: self._end(task, lane))

    def _end(self, task: asyncio.Task[None], lane: Lane) -> None:
        self._running.discard(task)
        self._taken -= Counter([lane[0]])
        if self._lanes[lane]:
            self._ready.setdefault(lane[0], deque()).append(lane)
        else:
            del self._lanes[lane]
        self._fill()
