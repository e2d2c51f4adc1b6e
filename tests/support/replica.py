"""A queue with a stand-in for the turn. Run as a program, it is a replica that can be paused or killed."""

import asyncio
import sys
import uuid
from functools import partial
from pathlib import Path

from app.work.job import retrying
from state.db.database import Database
from state.errors import SupersededError
from state.queue.local import LocalQueue
from state.queue.shared import SharedQueue
from state.records import inbox


class Replica:
    """Work whose key starts with "slow" goes on until `go` is set."""

    def __init__(self, database, *, slots=4, drain_s=0.1, takeover_s=30, events=None):
        self.database = database
        self.queue = (
            SharedQueue(database, slots, drain_s, takeover_s)
            if database.shared
            else LocalQueue(database, slots, drain_s)
        )
        self.events = [] if events is None else events
        self.go = asyncio.Event()

    async def start(self):
        await self.queue.start(self._handle)
        return self

    async def send(self, key, channel="C1", thread=None, asker=None):
        def store(connection):
            ticket = inbox.store(connection, key, channel, thread or key, "text", asker)
            self.queue.add(connection, ticket)
            return ticket

        self.queue.stored(await self.database.write_in_order(store))

    def keys(self, event):
        return [key for kind, key in self.events if kind == event]

    async def _handle(self, item, rank):
        held = await retrying(partial(self.database.write, inbox.claim, item, uuid.uuid4().hex, rank, fresh=True))
        if held is None:
            return
        self.events.append(("began", held.key))
        await (self.go.wait() if held.key.startswith("slow") else asyncio.sleep(0.01))
        try:
            await retrying(partial(self.database.write, inbox.finish, held, "done"))
            self.events.append(("ended", held.key))
        except SupersededError:
            self.events.append(("lost", held.key))


async def until(condition, seconds=60):
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(0.02)


class Printed(list):
    def append(self, event):
        print("event", *event, flush=True)


async def main(url, takeover_s):
    database = Database.open(url, Path(), takeover_s=takeover_s)
    replica = await Replica(database, slots=1, takeover_s=takeover_s, events=Printed()).start()
    await asyncio.to_thread(sys.stdin.readline)
    replica.go.set()
    await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], float(sys.argv[2])))
