"""Stores work in the inbox, which comes before Slack gets its ack, and hands it to the queue."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeVar

from sqlalchemy import Connection

from app.chat.aliases import Aliases
from app.chat.vocabulary import Place
from app.work.job import message_key
from app.work.kinds import Work, encode
from state.cleanup import erasure
from state.db.database import Database
from state.queue.local import Queue
from state.records import approvals, channels, handovers, inbox
from state.records.inbox import Ticket

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Settled:
    """A proposal or call no longer waits, and its cards and thread are to say so."""

    approval: str
    kind: Literal["settled"] = "settled"


@dataclass(repr=False)
class Intake:
    database: Database
    queue: Queue
    aliases: Aliases

    async def add(self, key: str, lane: Place, work: Work, asker: str | None = None) -> bool:
        """Stores the work, and says whether its key is new."""
        return await self.write(lambda connection: self.store(connection, key, lane, encode(work), asker)) is not None

    async def write(self, transaction: Callable[[Connection], T]) -> T:
        """Runs a transaction that calls `store`, and wakes the queue for each ticket among what it gives."""
        result = await self.database.write_in_order(transaction)
        for each in result if isinstance(result, list | tuple) else [result]:
            if isinstance(each, Ticket):
                self.queue.stored(each)
        return result

    def store(
        self, connection: Connection, key: str, lane: Place, work: str, asker: str | None = None
    ) -> Ticket | None:
        """Stores encoded work, and gives its ticket, or None if its key is known."""
        ticket = inbox.store(connection, key, self.aliases.first(lane.channel), lane.thread or "", work, asker)
        if ticket:
            self.queue.add(connection, ticket)
        return ticket

    async def deleted(self, channel: str, ts: str) -> None:
        def erase(connection: Connection) -> bool:
            self.aliases.load(connection)
            return erasure.erase_message(connection, message_key(self.aliases.first(channel), ts))

        if await self.database.write_in_order(erase):
            await self.announce()

    async def channel_moved(self, old_id: str, new_id: str) -> None:
        await self.database.write(channels.add_alias, old_id, new_id)
        await self.database.read(self.aliases.load)

    async def announce(self) -> None:
        """Queues the news of every approval that has stopped waiting, whoever or whatever ended it."""

        def queue(connection: Connection) -> list[Ticket | None]:
            news = approvals.take_unannounced(connection)
            return [self.store(connection, it.news_key, approval_lane(it.id), encode(Settled(it.id))) for it in news]

        if await self.database.read(approvals.unannounced):
            await self.write(queue)

    async def take_handovers(self) -> None:
        def queue(connection: Connection) -> list[Ticket | None]:
            return [self.store(connection, key, Place(*lane), work) for key, *lane, work in handovers.take(connection)]

        if await self.database.read(handovers.waiting):
            await self.write(queue)


def approval_lane(approval: str) -> Place:
    """The lane of all work on one approval, so that a click does not wait behind its thread's running turn."""
    return Place(approvals.LANE, approval)
