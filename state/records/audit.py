"""Who did what, and who agreed. It holds no text of a message or a skill, and is never pruned."""

import time
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from sqlalchemy import Connection, insert, select, update

from state.db.tables import audit


@dataclass(frozen=True, slots=True)
class AuditRecord:
    at: float
    event: str
    actor: str | None
    approver: str | None
    scope: str | None  # for a call of a tool, its channel
    name: str | None
    detail: str | None


_RECORDS = select(*(audit.c[field] for field in AuditRecord.__slots__)).order_by(audit.c.id)


def record(
    connection: Connection,
    event: str,
    actor: str | None,
    *,
    approver: str | None = None,
    scope: str | None = None,
    name: str | None = None,
    detail: str | None = None,
) -> None:
    row = {"event": event, "actor": actor, "approver": approver, "scope": scope, "name": name, "detail": detail}
    connection.execute(insert(audit), {"at": time.time(), **row})


def record_all(connection: Connection, event: str, actor: str, scope: str, names: Iterable[str], detail: str) -> None:
    shared = {"at": time.time(), "event": event, "actor": actor, "scope": scope, "detail": detail}
    connection.execute(insert(audit), [shared | {"name": name} for name in names])


def erase_commands(connection: Connection, commands: Collection[str]) -> None:
    """Keeps who called which tool, and how that ended."""
    if commands:
        connection.execute(update(audit).where(audit.c.detail.in_(commands)).values(detail=None))


def happened(connection: Connection, event: str, scope: str, name: str) -> bool:
    found = select(audit.c.id).where(audit.c.event == event, audit.c.scope == scope, audit.c.name == name)
    return connection.scalar(found.limit(1)) is not None


def trail(connection: Connection, since: float = 0, scopes: Collection[str] = ()) -> Iterator[AuditRecord]:
    """The records of these scopes, or with none of all, oldest first."""
    records = _RECORDS.where(audit.c.at >= since)
    records = records.where(audit.c.scope.in_(scopes)) if scopes else records
    for row in connection.execute(records.execution_options(yield_per=1000)):
        yield AuditRecord(*row)
