"""Brings a database up to this release's schema."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from sqlalchemy import Connection, MetaData, Table, inspect, text

from state.db.tables import metadata
from state.errors import DatabaseError

MIGRATIONS = Path(__file__).parents[1] / "migrations"
# A migration's file name starts with its revision, so a start with nothing to do need not load Alembic.
KNOWN = sorted(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))
_MIGRATION_LOCK = 0x736B696C6C


def version(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.execute(text("SELECT version_num FROM alembic_version")).scalar()


def tables_in(connection: Connection) -> Mapping[str, Table]:
    """The tables as they are in a SQLite database, whatever its schema."""
    found = MetaData()
    found.reflect(connection, only=lambda name, _: name != "alembic_version")
    return found.tables


def migrate(connection: Connection, to: str = KNOWN[-1], guard: AbstractContextManager[None] | None = None) -> None:
    """Runs the migrations up to `to`. `guard` is entered only if tables that are already there have to change."""
    if connection.dialect.name == "postgresql":
        # Replicas that start together wait here for the first. Loading Alembic must not count as a pause.
        connection.execute(text("SET LOCAL idle_in_transaction_session_timeout = '60s'"))
        connection.execute(text("SELECT pg_advisory_xact_lock(:id)"), {"id": _MIGRATION_LOCK})
    found = version(connection)
    if found == to:
        return
    if found is not None and found not in KNOWN:
        raise DatabaseError(
            f"The database has schema {found}, from a newer Skillbook; this one knows up to {KNOWN[-1]}. "
            "Upgrade Skillbook. Nothing was changed."
        )
    if found is None and to == KNOWN[-1] and connection.dialect.name == "sqlite":
        # Alembic would stay in memory for the whole of a first run. PostgreSQL's schema has more than our tables.
        metadata.create_all(connection, checkfirst=False)
        connection.execute(text("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)"))
        connection.execute(text("INSERT INTO alembic_version VALUES (:to)"), {"to": to})
        return

    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    with guard if guard and found else nullcontext():
        command.upgrade(config, to)
