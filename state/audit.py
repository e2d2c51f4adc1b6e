"""Who did what, and who agreed. It holds no text of a message or a skill, and is never pruned."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import Connection, insert, select

from state.tables import audit


@dataclass(frozen=True, slots=True)
class Record:
    at: float
    event: str
    actor: str | None
    approver: str | None
    scope: str | None  # for a call of an outside tool, its channel
    name: str | None
    detail: str | None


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


def trail(connection: Connection) -> Iterator[Record]:
    for row in connection.execute(select(*(audit.c[field] for field in Record.__slots__)).order_by(audit.c.id)):
        yield Record(*row)
