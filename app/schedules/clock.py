"""Gives each time that a schedule is due one outcome: a run, a check, a skip or a miss.

The work only says which schedule to look at. What is due is read from its record, which moves on with the outcome.
"""

import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from typing import Literal

import structlog
from sqlalchemy import Connection

from app.access.permissions import DeniedError, UnverifiedError
from app.access.resolver import Access
from app.chat.vocabulary import ChatRefusedError, Place, Role
from app.runs.start import RunRequest
from app.schedules.keeper import Keeper, times_of
from app.schedules.news import Newsroom, What
from app.skills.owners import MOST_OWNERS, owners_of
from app.work.intake import Intake
from app.work.job import Job
from app.work.kinds import encode
from state.cleanup import retention
from state.db.database import Database
from state.records import inbox, revisions, runs, schedules
from state.records.inbox import Ticket
from state.records.run_types import id_from
from state.records.schedules import Outcome, Schedule, State

log = structlog.get_logger()

LATE_S = 3600
AGAIN_S = 30  # until the next try, if this one comes to nothing
CHECK_ASKER = "schedules"  # so that checks share the slots for turns, and use up no one's limit


@dataclass(frozen=True, slots=True)
class Look:
    schedule: str
    kind: Literal["schedule_look"] = "schedule_look"


@dataclass(frozen=True, slots=True)
class DueCheck:
    """A check that is due. It takes a turn, so that feature performs it."""

    schedule: str
    due_at: float
    kind: Literal["schedule_check"] = "schedule_check"


@dataclass(repr=False)
class Clock:
    database: Database
    intake: Intake
    keeper: Keeper
    news: Newsroom

    async def wake_due(self) -> None:
        await self._wake(partial(schedules.awake, now=time.time()))

    async def wake_orphaned(self) -> None:
        await self._wake(schedules.orphaned)

    async def perform(self, job: Job, look: Look) -> None:
        found = await self.intake.write(partial(self._catch_up, job, look.schedule))
        if not isinstance(found, Schedule):
            return
        skill = await self.database.read(revisions.by_id, found.revision_id or 0)
        try:
            await self._fire(job, *await self.keeper.verified(found))
        except UnverifiedError as error:  # it is woken again, until it is too late
            log.warning("schedule_delayed", schedule=found.id, cause=str(error))
        except DeniedError as denial:
            if skill == await self.database.read(revisions.by_id, found.revision_id or 0):  # or it has just moved
                await self.intake.write(partial(self._stop, job, found, str(denial)))

    async def _wake(self, which: Callable[[Connection], list[str]]) -> None:
        def store(connection: Connection) -> list[Ticket | None]:
            tickets = []
            for each in which(connection):
                if (it := schedules.locked(connection, each)) and it.wake_at is not None:
                    schedules.change(connection, each, wake_at=time.time() + AGAIN_S)
                    if not inbox.is_busy(connection, schedules.LANE, each):
                        key, lane = f"schedule:{uuid.uuid4().hex}", Place(schedules.LANE, each)
                        tickets.append(self.intake.store(connection, key, lane, encode(Look(each))))
            return tickets

        if await self.database.read(which):
            await self.intake.write(store)

    def _catch_up(self, job: Job, schedule_id: str, connection: Connection) -> Schedule | Ticket | None:
        """Records what needs no lookup. Gives the schedule if it is live, or the ticket of the news that it is not."""
        inbox.check(connection, job.claim, lock=True)
        if (it := schedules.locked(connection, schedule_id)) is None:
            return None
        too_late, when, due_at = time.time() - LATE_S, times_of(it.times), it.due_at
        if run := runs.get(connection, id_from(_key(it))):  # an earlier try was cut off just after it had started
            due_at = _settle(connection, it, Outcome.RUN, run=run.id)
        if it.wake_at is None:
            return None
        if it.state == State.SUSPENDED:
            schedules.change(connection, it.id, wake_at=None)
            return self.news.store(connection, it, What.SUSPENDED)
        if due_at <= too_late:
            later = (each.timestamp() for each in when.after(max(due_at, too_late - retention.USAGE)))
            schedules.settle(connection, it.id, [due_at, *takewhile(lambda at: at <= too_late, later)], Outcome.MISSED)
            schedules.change(connection, it.id, due_at=when.next(too_late))
            log.warning("schedule_missed", schedule=it.id, channel=it.channel)
        return schedules.get(connection, it.id)

    async def _fire(self, job: Job, schedule: Schedule, access: Access) -> None:
        last = await self.database.read(runs.get, schedule.run or "")
        is_due, started = 0 <= time.time() - schedule.due_at <= LATE_S, None
        if is_due and not schedule.is_check and not (last and last.is_open):
            owner = await self._owner(schedule, access)
            request = RunRequest(owner, Place(access.channel.id), schedule.name, schedule.section, times=schedule.times)
            still_live = partial(_check_live, schedule.id)
            started = (await self.keeper.starter.start(job, access, request, _key(schedule), still_live)).id

        def record(connection: Connection) -> Ticket | None:
            inbox.check(connection, job.claim, lock=True)
            now = schedules.locked(connection, schedule.id)
            if started and now:
                _settle(connection, now, Outcome.RUN, run=started)
            if now is None or now.state != State.LIVE:
                return None
            schedules.change(connection, now.id, scope=schedule.scope, name=schedule.name)
            if not is_due:
                schedules.change(connection, now.id, wake_at=now.due_at)
            return self._check_or_skip(connection, now) if is_due and not started else None

        await self.intake.write(record)

    def _check_or_skip(self, connection: Connection, it: Schedule) -> Ticket | None:
        lane = schedules.CHECK_WORK + it.id  # in its channel, under which a turn's records are kept
        if it.is_check and not inbox.is_busy(connection, it.channel, lane):
            _settle(connection, it, Outcome.CHECK)
            key, check = f"{schedules.CHECK_WORK}{it.id}:{it.due_at:.0f}", DueCheck(it.id, it.due_at)
            return self.intake.store(connection, key, Place(it.channel, lane), encode(check), CHECK_ASKER)
        _settle(connection, it, Outcome.SKIPPED)
        return self.news.store(connection, it, What.SKIPPED)

    def _stop(self, job: Job, it: Schedule, why: str, connection: Connection) -> Ticket | None:
        inbox.check(connection, job.claim, lock=True)
        if (ticket := self.keeper.turn(connection, it, What.STOPPED, None, why)) and it.due_at <= time.time():
            schedules.settle(connection, it.id, [it.due_at], Outcome.SKIPPED)
        return ticket

    async def _owner(self, schedule: Schedule, access: Access) -> str:
        """The first of its skill's owners who can work a run here, or else its maker."""
        library, resolver = self.keeper.library, self.keeper.resolver
        named = await owners_of(library, resolver.directory, await library.view(access), schedule.name)
        with suppress(ChatRefusedError):
            present = await resolver.directory.members(access.channel.id) if named else frozenset()
            for user in sorted(present.intersection(named), key=lambda it: (it != schedule.maker, it))[:MOST_OWNERS]:
                with suppress(DeniedError):
                    if (await resolver.permissions.admit(user)).role is not Role.BOT:
                        return user
        return schedule.maker


def _check_live(schedule_id: str, connection: Connection) -> None:
    if (it := schedules.locked(connection, schedule_id)) is None or it.state != State.LIVE:
        raise DeniedError("It was ended while its run was starting.")


def _key(schedule: Schedule) -> str:
    """What the id of its next run is made from."""
    return f"schedule:{schedule.id}:{schedule.due_at:.0f}"


def _settle(connection: Connection, it: Schedule, outcome: Outcome, **values: str) -> float:
    """Records what came of its due time, and gives the next."""
    schedules.settle(connection, it.id, [it.due_at], outcome)
    due_at = times_of(it.times).next(it.due_at)
    schedules.change(
        connection, it.id, due_at=due_at, wake_at=due_at if it.state == State.LIVE else it.wake_at, **values
    )
    return due_at
