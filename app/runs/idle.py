"""Reminds the owner of an idle run once, and abandons the run after a week."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from sqlalchemy import Connection

from app.access.permissions import DeniedError
from app.access.resolver import AccessResolver
from app.chat.layout import Card, ChannelLink, Link, line
from app.chat.vocabulary import Place
from app.review import cards
from app.runs import lines
from app.runs.calls import end_outdated
from app.runs.redraw import Redraws
from app.work.intake import Intake
from app.work.job import Job
from app.work.outbox import Outbox
from skills_store.phrases import counted
from state.db.database import Database
from state.records import inbox, runs
from state.records.inbox import Ticket
from state.records.run_types import Run, id_from

LOOK_S = 30.0
REMIND_S = 8 * 3600  # a shift
ABANDON_S = 7 * 86_400  # no longer than the inbox keeps the key of the reminder, or there would be a second


@dataclass(frozen=True, slots=True)
class IdleRun:
    run: str
    since: float
    abandons: bool
    kind: Literal["run_idle"] = "run_idle"

    @property
    def key(self) -> str:
        return f"{'abandon' if self.abandons else 'remind'}:{self.run}:{self.since}"

    def holds_for(self, run: Run) -> bool:
        return run.is_open and run.active_at == self.since


@dataclass(repr=False)
class IdleRuns:
    database: Database
    resolver: AccessResolver
    intake: Intake
    outbox: Outbox
    redraws: Redraws

    async def look(self) -> None:
        """Stores what is due in each run's own lane, behind any click that came in time."""
        for idle in await self.database.read(_due, time.time()):
            await self.intake.add(idle.key, Place(runs.LANE, idle.run), idle)

    async def perform(self, job: Job, idle: IdleRun) -> None:
        if idle.abandons:
            await self.intake.write(partial(self._abandon, job, idle))
            # They are told only if the bot was down when their reminder was due.
            if await self.database.read(inbox.is_known, replace(idle, abandons=False).key):
                return
        run = await self.database.read(runs.get, idle.run)
        if run and (run.event(id_from(job.key)) if idle.abandons else idle.holds_for(run)):
            with suppress(DeniedError):  # they may no longer see its channel
                access = await self.resolver.resolve_named(run.owner, run.channel, vouched=False, fresh=True)
                place = Place(await self.resolver.directory.dm_with(run.owner))
                await self.outbox.post(job, "idle", place, self._news(run, access.channel.id, idle.since))

    def _abandon(self, job: Job, idle: IdleRun, connection: Connection) -> Ticket | None:
        inbox.check(connection, job.claim)
        run = runs.locked(connection, idle.run)
        if run is None or not idle.holds_for(run):
            return None
        runs.abandon(connection, run, job.key, job.claim.stored_at)
        end_outdated(connection, runs.get(connection, run.id) or run)
        return self.redraws.store(connection, run.id, job.key)

    def _news(self, run: Run, channel: str, since: float) -> Card:
        """It has no text of the steps, which a purge could not reach here."""
        summary, last = f"Your run of {run.name} is {'still open' if run.is_open else 'abandoned'}", cards.when(since)
        said = f". Nothing has happened in it since {last} ({lines.tally(run)}). "
        if run.is_open:
            said += f"Go on with it or finish it, or I will abandon it on {cards.when(since + ABANDON_S)}. "
        said += f"Its {counted(len(run.to_dos), 'open to-do')} will stay on your Home tab. " if run.to_dos else ""
        link = [Link(self.outbox.link(run.post), "See the run")] if run.post else []
        return Card(summary, (line(f"{summary} in ", ChannelLink(channel), said, *link),))


def _due(connection: Connection, now: float) -> list[IdleRun]:
    found = runs.idle(connection, now - REMIND_S)
    idle = [IdleRun(run_id, since, now - since >= ABANDON_S) for run_id, since in found.items()]
    return [each for each in idle if not inbox.is_known(connection, each.key)]
