"""From an unpacked archive's rows, of any schema so far, to a database of today's."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, Table, exc

from app.backup.archive import BackupError, Manifest, table_member
from state.db import rows, schema
from state.db.database import Database
from state.db.engines import sqlite_engine


def load(connection: Connection, unpacked: Path, manifest: Manifest) -> None:
    if manifest.database_schema != schema.KNOWN[-1]:
        _upgrade(unpacked, manifest.database_schema)
    _fill(connection, unpacked, rows.TABLES)


def _upgrade(unpacked: Path, version: str) -> None:
    """Rewrites the rows as today's, by taking them through the migrations in a database of their own."""
    with closing(Database(sqlite_engine(unpacked))) as scratch, scratch.transaction() as connection:
        schema.migrate(connection, to=version)
        _fill(connection, unpacked, schema.tables_in(connection))
        schema.migrate(connection)
        for name, table in rows.TABLES.items():
            with (unpacked / table_member(name)).open("wb") as lines:
                lines.writelines(rows.dump(connection, table))


def _fill(connection: Connection, unpacked: Path, tables: Mapping[str, Table]) -> None:
    """Loads each table's file and deletes it, so that one that is left over shows."""
    for name, table in tables.items():
        file = unpacked / table_member(name)
        try:
            with file.open("rb") as lines:
                rows.load(connection, table, lines)
        except (FileNotFoundError, ValueError, TypeError, exc.IntegrityError, exc.DataError) as error:
            raise BackupError(f"The backup is damaged: its table {name} cannot be loaded.") from error
        file.unlink()
    if any(unpacked.glob(table_member("*"))):
        raise BackupError("The backup is damaged: it has a table that its schema does not.")
