"""Finds runs across channels: for the operator, for a person's Home tab, and for the clock."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from sqlalchemy import Connection, select, text, union

from state.db.tables import OPEN_TO_DO, run_events, runs
from state.records.run_types import Run
from state.records.runs import OPEN, matching

_BATCH = 100
_TO_DOS = select(run_events.c.run, run_events.c.by).where(text(OPEN_TO_DO)).subquery()
HAS_TO_DO = runs.c.id.in_(select(_TO_DOS.c.run))
_OWED = union(
    select(runs.c.owner, runs.c.id, runs.c.version).where(OPEN),
    select(runs.c.owner, runs.c.id, runs.c.version).where(HAS_TO_DO),
    select(_TO_DOS.c.by, runs.c.id, runs.c.version).join_from(_TO_DOS, runs, runs.c.id == _TO_DOS.c.run),
)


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
    return matching(connection, runs.c.id.in_(ids))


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
