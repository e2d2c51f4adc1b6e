"""Stores and finds runs. Change one only while `locked` holds it. Every change makes its card due for a redraw."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import asdict, fields, replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, case, func, insert, select, text, union, update

from state.db.tables import OPEN_TO_DO, heads, revisions, run_events, runs
from state.records.run_types import Drift, Event, Kind, Run, RunStatus, Step, id_from

LANE = "runs"  # in the inbox, in place of a channel, with its id as the thread
OPEN = runs.c.status == RunStatus.OPEN

_EVENTS = select(run_events.c.run, *(run_events.c[each.name] for each in fields(Event)))
_BATCH = 100
_THREADS = bindparam("threads", expanding=True, type_=runs.c.thread.type)
_IN_THREADS = select(runs.c.id).where(  # built once, since every turn asks
    runs.c.channel == bindparam("channel"),
    func.coalesce(runs.c.thread, runs.c.card).in_(_THREADS) | runs.c.timeline.in_(_THREADS),
)
_TO_DOS = select(run_events.c.run, run_events.c.by).where(text(OPEN_TO_DO)).subquery()
HAS_TO_DO = runs.c.id.in_(select(_TO_DOS.c.run))
_OWED = union(
    select(runs.c.owner, runs.c.id, runs.c.version).where(OPEN),
    select(runs.c.owner, runs.c.id, runs.c.version).where(HAS_TO_DO),
    select(_TO_DOS.c.by, runs.c.id, runs.c.version).join_from(_TO_DOS, runs, runs.c.id == _TO_DOS.c.run),
)


def add(connection: Connection, run: Run) -> None:
    row = {column.name: getattr(run, column.name) for column in runs.c}
    connection.execute(insert(runs), row | {"steps": json.dumps(list(map(asdict, run.steps)))})
    events = [{"run": run.id, "number": at, **asdict(each)} for at, each in enumerate(run.events, 1)]
    connection.execute(insert(run_events), events)


def matching(connection: Connection, *conditions: ColumnElement[bool], most: int | None = None) -> list[Run]:
    """Those that meet the conditions, the latest first."""
    chosen = select(runs).where(*conditions).order_by(runs.c.at.desc(), runs.c.id).limit(most)
    rows, events = connection.execute(chosen).all(), defaultdict(list)
    theirs = _EVENTS.where(run_events.c.run.in_(chosen.with_only_columns(runs.c.id))).order_by(run_events.c.number)
    for run_id, *values in connection.execute(theirs) if rows else ():
        events[run_id].append(Event(*values))
    return [_from_row(row, events[row.id]) for row in rows]


def get(connection: Connection, run_id: str) -> Run | None:
    return next(iter(matching(connection, runs.c.id == run_id)), None)


def locked(connection: Connection, run_id: str) -> Run | None:
    """The run, which no one else can change until the transaction ends."""
    connection.execute(select(runs.c.id).where(runs.c.id == run_id).with_for_update())
    return get(connection, run_id)


def in_threads(connection: Connection, channel: str, threads: Collection[str]) -> list[Run]:
    """The runs whose cards are in these threads or start them. With its card gone, a timeline may start one."""
    ids = connection.scalars(_IN_THREADS, {"channel": channel, "threads": list(threads)}).all()
    return with_ids(connection, ids)


def listed(
    connection: Connection, since: float, keys: Collection[str], skill: str | None, status: str | None
) -> Iterator[Run]:
    """The runs that began since then, oldest first. Each of `keys`, if there are any, is a channel or a scope."""
    ids = select(runs.c.id).where(runs.c.at >= since).order_by(runs.c.at, runs.c.id.desc())
    ids = ids.where(runs.c.channel.in_(keys) | runs.c.scope.in_(keys)) if keys else ids
    ids = ids.where(runs.c.name == skill) if skill else ids
    ids = ids.where(runs.c.status == status) if status else ids
    for batch in connection.scalars(ids).partitions(_BATCH):
        yield from reversed(with_ids(connection, batch))


def with_ids(connection: Connection, ids: Collection[str]) -> list[Run]:
    return matching(connection, runs.c.id.in_(ids)) if ids else []


def owed(connection: Connection) -> dict[str, dict[str, int]]:
    """For each person, the versions by id of the open runs that they own, and of those with a to-do of theirs."""
    found: dict[str, dict[str, int]] = defaultdict(dict)
    for user, run_id, version in connection.execute(_OWED):
        found[user][run_id] = version
    return dict(found)


def idle(connection: Connection, since: float) -> dict[str, float]:
    """The open runs in which nothing has happened since then, each with the time when something last did."""
    rows = connection.execute(select(runs.c.id, runs.c.active_at).where(OPEN, runs.c.active_at <= since))
    return {row.id: row.active_at for row in rows}


def is_card(connection: Connection, channel: str, ts: str) -> bool:
    return connection.scalar(select(runs.c.id).where(runs.c.channel == channel, runs.c.card == ts)) is not None


def touch(connection: Connection, /, run_id: str, **values: object) -> None:
    """Sets these columns, if any, and has the card drawn again."""
    connection.execute(update(runs).where(runs.c.id == run_id).values(version=runs.c.version + 1, **values))


def touch_open(connection: Connection, channel: str) -> None:
    connection.execute(update(runs).where(OPEN, runs.c.channel == channel).values(version=runs.c.version + 1))


def record(connection: Connection, run: Run, event: Event) -> None:
    """Adds the event, unless the run has it already."""
    if run.event(event.id):
        return
    last = connection.scalar(select(func.max(run_events.c.number)).where(run_events.c.run == run.id)) or 0
    connection.execute(insert(run_events), {"run": run.id, "number": last + 1, **asdict(event)})
    values: dict[str, object] = {"active_at": max(event.at, run.active_at)}
    if event.kind == Kind.TAKEN_OVER:
        values["owner"] = event.by
    elif event.kind in (Kind.FINISHED, Kind.ABANDONED):
        values |= {"status": RunStatus(event.kind), "ended_at": event.at}
    touch(connection, run.id, **values)


def abandon(connection: Connection, run: Run, key: str, at: float) -> None:
    record(connection, run, Event(id_from(key), at, Kind.ABANDONED, None))


def close(connection: Connection, run: Run, event: Event, by: str, at: float) -> None:
    """Takes a tick back, or ticks a to-do off."""
    its = update(run_events).where(run_events.c.run == run.id, run_events.c.id == event.id)
    connection.execute(its.values(closed_by=by, closed_at=at))
    touch(connection, run.id, active_at=max(at, run.active_at))


def set_drawn(connection: Connection, /, run_id: str, version: int, **values: object) -> None:
    """Records what the card shows."""
    connection.execute(update(runs).where(runs.c.id == run_id).values(drawn=version, **values))


def set_timeline(connection: Connection, run_id: str, ts: str) -> None:
    """Records that post, which a redraw erases once the skill is purged. It may have been, since it was written."""
    version = runs.c.version + case((runs.c.drift == Drift.PURGED, 1), else_=0)
    connection.execute(update(runs).where(runs.c.id == run_id).values(timeline=ts, version=version))


def lose_card(connection: Connection, channel: str, ts: str) -> None:
    """Notes that a message is gone, if it was a run's card."""
    its = update(runs).where(runs.c.channel == channel, runs.c.card == ts)
    connection.execute(its.values(card=None, version=runs.c.version + 1))


def undrawn(connection: Connection) -> list[str]:
    """The next two whose cards are out of date. Hundreds at once, as after a purge, would keep a click's waiting."""
    due = select(runs.c.id).where(runs.c.version != runs.c.drawn)
    return list(connection.scalars(due.order_by(~OPEN, runs.c.active_at.desc(), runs.c.id).limit(2)))


def drifted(connection: Connection) -> dict[str, Drift]:
    """The open runs whose skills are not as they say, each with what it should say."""
    then = select(runs.c.id, runs.c.drift, runs.c.scope == revisions.c.scope, revisions.c.digest, heads.c.digest)
    then = then.join_from(runs, revisions, revisions.c.id == runs.c.revision_id)
    then = then.outerjoin(heads, (heads.c.scope == revisions.c.scope) & (heads.c.name == revisions.c.name))
    found: dict[str, Drift] = {}
    for run_id, said, has_stayed, digest, latest in connection.execute(then.where(OPEN)):
        drift = Drift.GONE
        if has_stayed and latest:
            drift = Drift.NONE if latest == digest else Drift.CHANGED
        if drift != said:
            found[run_id] = drift
    return found


def _from_row(row: Row[Any], events: list[Event]) -> Run:
    steps = tuple(Step(**each) for each in json.loads(row.steps))
    return replace(Run(**row._asdict()), steps=steps, events=tuple(events))
