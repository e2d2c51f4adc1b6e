"""What the bot has drafted from a thread or a run, kept until its author opens the form."""

import time

from sqlalchemy import Connection, select

from state.db.database import upsert
from state.db.tables import drafts


def add(connection: Connection, work: str, content: str) -> None:
    connection.execute(
        upsert(connection, drafts).on_conflict_do_nothing(), {"work": work, "at": time.time(), "content": content}
    )


def get(connection: Connection, work: str) -> str | None:
    return connection.execute(select(drafts.c.content).where(drafts.c.work == work)).scalar()
