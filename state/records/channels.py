"""The channels that the bot has seen: their names, their patterns, and the later ids that Slack gave them."""

import time

from sqlalchemy import Connection, select

from state.db.database import upsert
from state.db.prepared import Prepared
from state.db.tables import aliases, channels

_ALIASES = Prepared(select(aliases.c.id, aliases.c.first_id).order_by(aliases.c.at))


def all_aliases(connection: Connection) -> dict[str, str]:
    """Each later id with its channel's first, oldest first."""
    return {row[0]: row[1] for row in _ALIASES.rows(connection)}


def add_alias(connection: Connection, old_id: str, new_id: str) -> None:
    first = all_aliases(connection).get(old_id, old_id)
    if first != new_id:
        row = {"id": new_id, "first_id": first, "at": time.time()}
        connection.execute(upsert(connection, aliases).on_conflict_do_nothing(), row)


def set_name(connection: Connection, channel: str, name: str, team: str | None = None) -> None:
    """Records a channel's name. With its team, the operator can name a channel that has no skills yet."""
    new = {"name": name} | ({"team": team} if team else {})
    statement = upsert(connection, channels).on_conflict_do_update(index_elements=["id"], set_=new)
    connection.execute(statement, {"id": channel, **new})


def teams(connection: Connection) -> dict[str, str]:
    return {row.id: row.team for row in connection.execute(select(channels)) if row.team}


def names(connection: Connection) -> dict[str, str]:
    return {row.id: row.name for row in connection.execute(select(channels)) if row.name}


def set_pattern(connection: Connection, channel: str, pattern: str) -> None:
    statement = upsert(connection, channels).on_conflict_do_update(index_elements=["id"], set_={"pattern": pattern})
    connection.execute(statement, {"id": channel, "pattern": pattern})


def pattern_of(connection: Connection, channel: str) -> str | None:
    return connection.execute(select(channels.c.pattern).where(channels.c.id == channel)).scalar()
