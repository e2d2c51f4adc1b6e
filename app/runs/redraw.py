"""Keeps each run's card true to its record. A change only asks for a redraw, so many changes can share one."""

import asyncio
import uuid
from dataclasses import dataclass, field
from typing import Literal

from sqlalchemy import Connection

from app.chat.layout import Card, notice
from app.chat.vocabulary import Chat, ChatRefusedError, Place
from app.runs import card
from app.runs.access import RunAccess
from app.runs.commands import StepCommands
from app.work.intake import Intake
from app.work.job import Job, retrying
from app.work.kinds import encode
from app.work.outbox import Outbox
from app.work.rate import RateLimit
from state.db.database import Database
from state.errors import SupersededError
from state.records import inbox, runs
from state.records.inbox import Ticket
from state.records.posts import GivenSkills, Post
from state.records.run_types import Drift, Run, id_from

BURST, PER_MINUTE = 5, 40  # Slack allows 50 updates a minute in a workspace, and approvals need some
_LANE = "run-cards"
_LOST = ("message_not_found", "cant_update_message", "edit_window_closed")


@dataclass(frozen=True, slots=True)
class Redraw:
    run: str
    kind: Literal["run_redraw"] = "run_redraw"


@dataclass(repr=False)
class Redraws:
    database: Database
    chat: Chat
    intake: Intake
    outbox: Outbox
    access: RunAccess
    commands: StepCommands
    _limit: RateLimit = field(default_factory=lambda: RateLimit(BURST, PER_MINUTE))

    def store(self, connection: Connection, run_id: str, cause: str) -> Ticket | None:
        """Asks for a redraw, once for each cause. Call it in `Intake.write`, with the change that it is to show."""
        runs.touch(connection, run_id)  # even if nothing has changed, since the card may be out of date
        return self._queue(connection, run_id, cause)

    async def ask(self, run_id: str, cause: str) -> None:
        await self.intake.write(lambda connection: self.store(connection, run_id, cause))

    async def catch_up(self) -> None:
        """Asks for the redraws that no click has: a skill has changed, a card was deleted, or a command has run."""

        def due(connection: Connection) -> list[str]:
            return [each for each in runs.undrawn(connection) if not inbox.is_busy(connection, _LANE, each)]

        def store(connection: Connection) -> list[Ticket | None]:
            for run_id, drift in runs.drifted(connection).items():
                runs.touch(connection, run_id, drift=drift)
            return [self._queue(connection, each, uuid.uuid4().hex) for each in due(connection)]

        if await self.database.read(lambda connection: due(connection) or runs.drifted(connection)):
            await self.intake.write(store)

    async def perform(self, job: Job, redraw: Redraw) -> None:
        run = await self.database.read(runs.get, redraw.run)
        if run is None or run.drawn == run.version:
            return
        if run.timeline and run.drift == Drift.PURGED:
            erased = notice(f"{run.name} has been purged, and the timeline of this run with it.")
            await self._wait_for_a_turn()
            await self.outbox.update(Post(run.channel, None, run.timeline), erased)
        if run.card is None:
            await self._post(job, run)
        if run.card or job.resumed:  # a post that was found again may be of an earlier version
            await self._wait_for_a_turn()
            await self._update(job, run.id)

    async def give_up(self, _: Job, redraw: Redraw) -> None:
        """Leaves the card until the next change, or `catch_up` would ask again for ever."""
        if run := await self.database.read(runs.get, redraw.run):
            await self.database.write(runs.set_drawn, run.id, run.version)

    async def _wait_for_a_turn(self) -> None:
        while wait := self._limit.wait(_LANE):
            await asyncio.sleep(wait)

    def _queue(self, connection: Connection, run_id: str, cause: str) -> Ticket | None:
        key = f"draw:{id_from(run_id + cause)}"
        return self.intake.store(connection, key, Place(_LANE, run_id), encode(Redraw(run_id)))

    async def _post(self, job: Job, run: Run) -> None:
        if not run.is_open and not job.resumed:  # an earlier try may have posted a card that still has its buttons
            return await self._record(job, run.id, run.version)
        place, given = Place(run.channel, run.thread), GivenSkills((run.name,), is_card=True, sections=(run.section,))
        try:
            post = await self.outbox.post(job, "card", place, await self._card(run), given=given)
        except ChatRefusedError as error:
            await self.database.write(_unposted, run.id, job.claim.stored_at)
            why = f"Slack did not let me post the card of your run of {run.name} ({error})."
            return await self.outbox.post_ephemeral(place, run.owner, notice(why))
        return await self._record(job, run.id, -1 if job.resumed else run.version, card=post.ts)

    async def _update(self, job: Job, run_id: str) -> None:
        run = await self.database.read(runs.get, run_id)
        if run is None or (ts := run.card) is None:
            return

        def lose(connection: Connection) -> Ticket | None:
            runs.lose_card(connection, run.channel, ts)
            return self._queue(connection, run.id, job.key)

        try:
            await self.chat.update(self.intake.aliases.current(run.channel), ts, await self._card(run))
        except ChatRefusedError as error:
            if error.code in _LOST:
                await self.intake.write(lose)
                return
            await self._record(job, run.id, run.version)
            raise
        await self._record(job, run.id, run.version)

    async def _record(self, job: Job, run_id: str, version: int, **values: str) -> None:
        """Records what the card shows. Work that was taken over may have drawn over a newer card, so it asks again."""

        def record(connection: Connection) -> None:
            try:
                inbox.check(connection, job.claim, lock=True)
            except SupersededError:
                return runs.touch(connection, run_id)
            return runs.set_drawn(connection, run_id, version, **values)

        await retrying(lambda: self.database.write(record))

    async def _card(self, run: Run) -> Card:
        run = await self.access.to_post(run)
        under = await self.commands.parts(run) if run.current else []
        return await self.outbox.fitting(card.sizes(run, under))


def _unposted(connection: Connection, run_id: str, at: float) -> None:
    """Stops trying to post the card. A run that never had one is abandoned, since no one can work it."""
    if (run := runs.locked(connection, run_id)) and not run.drawn:
        runs.abandon(connection, run, f"{run.id}/unposted", at)
    if run := runs.get(connection, run_id):
        runs.set_drawn(connection, run.id, run.version)
