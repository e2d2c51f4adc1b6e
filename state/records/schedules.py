"""Schedules, and what came of each time that one was due. Change one only while `locked` holds it."""

import time
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass
from enum import StrEnum

from sqlalchemy import ColumnElement, Connection, func, insert, select, update

from state.db.database import upsert
from state.db.tables import channels, firings, heads, revisions, schedules
from state.records import audit

LANE = "schedules"  # in the inbox, in place of a channel, with its id as the thread
REQUESTS_LANE = "schedule-requests"  # likewise, for commands and clicks
CHECK_WORK = "schedule-check:"  # how the keys of a check's work start


class State(StrEnum):
    LIVE = "live"
    SUSPENDED = "suspended"  # by a restore
    STOPPED = "stopped"  # by the bot
    ENDED = "ended"  # by a person


class Outcome(StrEnum):
    RUN = "run"
    CHECK = "check"
    SKIPPED = "skipped"
    MISSED = "missed"


@dataclass(frozen=True, kw_only=True)
class Schedule:
    id: str
    channel: str  # its first id
    maker: str
    scope: str  # this and the next: where its skill was last seen
    name: str
    revision_id: int | None  # which leads to the skill wherever it has gone since; none for a bundled one
    section: str  # a key, or empty for the whole skill
    times: str  # such as `monday 09:00 UTC`
    is_check: bool
    look_for: str  # what a check is to look for, if its maker said
    at: float  # when it was made, or last changed its state
    due_at: float  # the first time that has no outcome yet
    wake_at: float | None  # when to look at it next
    state: str = State.LIVE
    run: str | None = None  # the last one that it started

    @property
    def stands(self) -> bool:
        return self.state in (State.LIVE, State.SUSPENDED)


STANDS = schedules.c.state.in_((State.LIVE, State.SUSPENDED))
_IS_THERE = (heads.c.scope == revisions.c.scope) & (heads.c.name == revisions.c.name) & heads.c.digest.is_not(None)
_ITS_SKILL = select(revisions.c.id).join(heads, _IS_THERE).where(revisions.c.id == schedules.c.revision_id)
_ORPHANED = (schedules.c.state == State.LIVE) & schedules.c.revision_id.is_not(None) & ~_ITS_SKILL.exists()
MISSED = (firings.c.schedule == schedules.c.id) & (firings.c.outcome == Outcome.MISSED) & STANDS


def add(connection: Connection, schedule: Schedule) -> None:
    connection.execute(insert(schedules), asdict(schedule))
    _audit(connection, schedule, "made", schedule.maker)


def matching(connection: Connection, *conditions: ColumnElement[bool]) -> list[Schedule]:
    rows = connection.execute(select(schedules).where(*conditions).order_by(schedules.c.due_at, schedules.c.id))
    return [Schedule(**row._asdict()) for row in rows]


def get(connection: Connection, schedule_id: str) -> Schedule | None:
    return next(iter(matching(connection, schedules.c.id == schedule_id)), None)


def locked(connection: Connection, schedule_id: str) -> Schedule | None:
    connection.execute(select(schedules.c.id).where(schedules.c.id == schedule_id).with_for_update())
    return get(connection, schedule_id)


def in_channel(connection: Connection, channel: str, *, lock: bool = False) -> list[Schedule]:
    """Those that stand, the next one first. With `lock`, no one else adds one until the transaction ends."""
    if lock:
        connection.execute(select(channels.c.id).where(channels.c.id == channel).with_for_update())
    return matching(connection, schedules.c.channel == channel, STANDS)


def awake(connection: Connection, now: float) -> list[str]:
    return sorted(connection.scalars(select(schedules.c.id).where(schedules.c.wake_at <= now)))


def orphaned(connection: Connection) -> list[str]:
    """The live ones whose skills were deleted or purged."""
    return sorted(connection.scalars(select(schedules.c.id).where(_ORPHANED)))


def change(connection: Connection, /, schedule_id: str, **values: object) -> None:
    connection.execute(update(schedules).where(schedules.c.id == schedule_id).values(**values))


def set_state(connection: Connection, schedule: Schedule, state: State, by: str | None, **values: object) -> None:
    change(connection, schedule.id, **{"state": state, "at": time.time(), "wake_at": None} | values)
    _audit(connection, schedule, "resumed" if state is State.LIVE else state, by)


def erase_texts(connection: Connection, revision_ids: Collection[int]) -> None:
    """Erases what these revisions' schedules may hold of a purged skill."""
    connection.execute(
        update(schedules).where(schedules.c.revision_id.in_(revision_ids)).values(section="", look_for="")
    )


def settle(connection: Connection, schedule_id: str, times: Iterable[float], outcome: Outcome) -> None:
    """Records what came of these due times."""
    new = upsert(connection, firings).on_conflict_do_update(
        index_elements=["schedule", "at"], set_={"outcome": outcome}
    )
    for at in times:
        connection.execute(new, {"schedule": schedule_id, "at": at, "outcome": outcome})


def last_outcome(connection: Connection, schedule_id: str) -> tuple[float, str] | None:
    its = select(firings.c.at, firings.c.outcome).where(firings.c.schedule == schedule_id)
    row = connection.execute(its.order_by(firings.c.at.desc()).limit(1)).first()
    return None if row is None else (row.at, row.outcome)


def misses(connection: Connection, channel: str | None, since: float) -> list[tuple[Schedule, int, float]]:
    """The channel's, or anyone's, that were missed since then or when last due, each with how often and when last."""
    counts = select(schedules.c.id, func.count(), func.max(firings.c.at)).where(MISSED).group_by(schedules.c.id)
    rows = connection.execute(counts.where(schedules.c.channel == channel) if channel else counts).all()
    found = {
        it: (count, at) for it, count, at in rows if at >= since or last_outcome(connection, it) == (at, Outcome.MISSED)
    }
    return [(each, *found[each.id]) for each in matching(connection, schedules.c.id.in_(found))]


def _audit(connection: Connection, schedule: Schedule, what: str, by: str | None) -> None:
    detail = f"{'check' if schedule.is_check else 'run'} {schedule.times} in {schedule.channel}"
    audit.record(connection, f"schedule {what}", by, scope=schedule.scope, name=schedule.name, detail=detail)
