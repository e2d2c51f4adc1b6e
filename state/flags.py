"""The flags that wait on skills. Each follows its skill, and ends when that is fixed or an approver dismisses it."""

from sqlalchemy import ColumnElement, Connection, bindparam, func, select, update

from state import approvals
from state.approvals import Flag, Status
from state.tables import flags

_waiting = approvals.is_waiting(flags)
_COUNT = select(func.count()).where(_waiting, flags.c.scope == bindparam("scope"), flags.c.name == bindparam("name"))


def waiting(connection: Connection, scope: str, name: str | None = None) -> list[Flag]:
    """The latest first."""
    found = approvals.where(connection, Flag, _waiting, _on(scope, name))
    return sorted(found, key=lambda flag: -flag.at)


def count(connection: Connection, scope: str, name: str) -> int:
    return connection.scalar(_COUNT, {"scope": scope, "name": name}) or 0


def all_waiting(connection: Connection) -> list[str]:
    return sorted(connection.scalars(select(flags.c.id).where(_waiting)))


def fixed(connection: Connection, scope: str, name: str, by: str) -> None:
    for flag in waiting(connection, scope, name):
        approvals.settle(connection, flag, Status.FIXED, by)


def move(connection: Connection, old: tuple[str, str], scope: str, name: str) -> None:
    connection.execute(update(flags).where(_on(*old)).values(scope=scope, name=name))


def _on(scope: str, name: str | None) -> ColumnElement[bool]:
    return (flags.c.scope == scope) & (flags.c.name == name) if name else flags.c.scope == scope
