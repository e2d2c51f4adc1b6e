"""Work for the bot from a process that has no queue, such as `skillbook sync`. The bot moves it to its inbox."""

from sqlalchemy import Connection, delete, select

from state.db.database import upsert
from state.db.tables import handovers


def add(connection: Connection, key: str, channel: str, thread: str, payload: str) -> None:
    row = {"key": key, "channel": channel, "thread": thread, "payload": payload}
    connection.execute(upsert(connection, handovers).on_conflict_do_nothing(), row)


def waiting(connection: Connection) -> bool:
    return connection.scalar(select(handovers.c.id).limit(1)) is not None


def take(connection: Connection) -> list[tuple[str, str, str, str]]:
    """The key, channel, thread and payload of each, oldest first."""
    return [tuple(row[1:]) for row in sorted(connection.execute(delete(handovers).returning(*handovers.c)))]
