"""What is kept of a purged skill, so that neither an import nor a sync brings its file back."""

import json
from dataclasses import dataclass

from sqlalchemy import Connection, delete, insert, select

from state.db.tables import purges


@dataclass(frozen=True, slots=True)
class Purge:
    names: list[str]  # the latest first
    origins: list[str] | None  # its files; none if only its names are known
    marks: list[tuple[str, str]]  # of each of its texts: a digest, and perhaps short hashes of the lines
    id: int = 0


def add(connection: Connection, scope: str, purge: Purge) -> None:
    row = {"names": purge.names, "origins": purge.origins, "marks": purge.marks}
    connection.execute(insert(purges), {"scope": scope} | {key: json.dumps(value) for key, value in row.items()})


def of_scope(connection: Connection, scope: str) -> list[Purge]:
    rows = connection.execute(select(purges).where(purges.c.scope == scope).order_by(purges.c.id))
    return [Purge(json.loads(it.names), json.loads(it.origins or "null"), json.loads(it.marks), it.id) for it in rows]


def lift(connection: Connection, scope: str, purge: Purge, taken: str | None) -> None:
    """Lets the skill's file in again. Its old texts stay out, but for the one with the digest that is `taken`."""
    was_there = connection.execute(delete(purges).where(purges.c.id == purge.id)).rowcount
    if was_there and (marks := [(digest, "") for digest, _ in purge.marks if digest != taken]):
        add(connection, scope, Purge(purge.names, [], marks))
