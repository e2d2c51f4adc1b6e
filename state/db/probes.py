"""Checks that the database can be written, and all of it read. Each blocks, and raises `StorageError`."""

import secrets

from sqlalchemy import delete, insert

from state.db.database import Database
from state.db.failures import DAMAGED
from state.db.tables import inbox, metadata
from state.errors import StorageError

_MESSAGE_BYTES = 8192


def try_writing(database: Database) -> None:
    """Commits as much as a long message takes, and leaves no row."""
    row = {"id": 0, "key": "probe", "channel": "", "thread": "", "stored_at": 0, "finished_at": 0}
    with database.transaction() as connection:
        connection.execute(insert(inbox), row | {"payload": secrets.token_urlsafe(_MESSAGE_BYTES)})
        connection.execute(delete(inbox).where(inbox.c.id == 0))


def read_every_page(database: Database) -> None:
    """Looks for damage. PostgreSQL has no check of its indexes built in, so there only the tables are read."""
    with database.transaction(writes=False) as connection:
        if database.shared:
            for name in metadata.tables:
                connection.exec_driver_sql(f"SELECT sum(length(whole::text)) FROM {name} AS whole")
            return
        connection.exec_driver_sql("PRAGMA shrink_memory")  # or pages would come from the connection's cache
        verdict = connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar_one()
    if verdict != "ok":
        raise StorageError(f"{DAMAGED}: {verdict.splitlines()[-1]}")
