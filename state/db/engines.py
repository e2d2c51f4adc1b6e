"""How each kind of database is connected to."""

import os
import sqlite3
import time
from pathlib import Path

from sqlalchemy import URL, Engine, create_engine, event, exc, make_url
from sqlalchemy.engine.interfaces import DBAPIConnection

from state.errors import DatabaseError, StorageError

SQLITE_FILE = "skillbook.db"
POSTGRES_THREADS = 6
# Each end gives up after 10 s of silence. Without probes, one that is only waiting would take two hours to notice.
_PROBES = {"keepalives_idle": 4, "keepalives_interval": 2, "keepalives_count": 3}
_SILENCE_MS = 10_000
POSTGRES_TIMEOUTS = {"connect_timeout": 3, "tcp_user_timeout": _SILENCE_MS, **_PROBES}
LOCK_WAIT_S = 20
_PATIENT = f"PRAGMA busy_timeout = {LOCK_WAIT_S * 1000}"


def sqlite_engine(data_dir: Path) -> Engine:
    try:
        data_dir.mkdir(parents=True, exist_ok=True)
        (data_dir / SQLITE_FILE).touch(mode=0o600)
    except OSError as error:
        raise DatabaseError(f"Cannot use {data_dir} as data_dir: {error.strerror}.") from error
    engine = create_engine(
        URL.create("sqlite", database=str(data_dir / SQLITE_FILE)),
        connect_args={"timeout": LOCK_WAIT_S, "isolation_level": None},
        hide_parameters=True,
        pool_use_lifo=True,
    )

    @event.listens_for(engine, "connect")
    def prepare(connection: sqlite3.Connection, _: object) -> None:
        _when_free(connection, "PRAGMA journal_mode=WAL")  # SQLite does not wait for its lock here
        # FULL, because what was acked must survive a power cut.
        connection.executescript("PRAGMA synchronous=FULL; PRAGMA secure_delete=ON;")

    return engine


class SqliteFile:
    """Notices a database file that was deleted or replaced. SQLite would go on writing to it, and lose that."""

    def __init__(self, engine: Engine) -> None:
        self._path = str(engine.url.database)
        self._opened = os.stat(self._path)

    def check(self) -> None:
        try:
            same = os.path.samestat(self._opened, os.stat(self._path))
        except OSError as error:
            raise StorageError(
                f"The database {self._path} is gone: {error.strerror}. Put it back, or restore a backup and restart."
            ) from error
        if not same:
            raise StorageError(f"The database {self._path} was replaced while it was open. Restart Skillbook.")


def take_write_lock(connection: sqlite3.Connection, *, durable: bool) -> None:
    """Begins a write, polling for the lock. SQLite's own wait is so coarse that a long import makes an ack late."""
    impatient = f"PRAGMA busy_timeout = 0; PRAGMA synchronous = {'FULL' if durable else 'NORMAL'};"
    try:
        _when_free(connection, f"{impatient} BEGIN IMMEDIATE; {_PATIENT}")
    except sqlite3.Error:
        connection.execute(_PATIENT)
        raise


def _when_free(connection: sqlite3.Connection, statement: str) -> None:
    deadline = time.monotonic() + LOCK_WAIT_S
    while True:
        try:
            connection.executescript(statement).close()
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.001)


def postgres_engine(address: str, takeover_s: float) -> Engine:
    try:
        url = make_url(address).set(drivername="postgresql+psycopg")
    except (exc.ArgumentError, ValueError):
        raise DatabaseError("database_url should look like postgresql://user:password@host/name.") from None
    engine = create_engine(
        url, connect_args=POSTGRES_TIMEOUTS, hide_parameters=True, pool_size=POSTGRES_THREADS + 2, pool_pre_ping=True
    )

    @event.listens_for(engine, "connect")
    def prepare(connection: DBAPIConnection, _: object) -> None:
        # A replica that is paused inside a transaction must not keep its locks past a takeover.
        limits = {"idle_in_transaction_session_timeout": max(1000, int(takeover_s * 500))}
        # Nor must one that is cut off keep those of its session.
        limits |= {"tcp_user_timeout": _SILENCE_MS} | {f"tcp_{name}": value for name, value in _PROBES.items()}
        connection.cursor().execute("; ".join(f"SET {name} = {value}" for name, value in limits.items()))
        connection.commit()

    return engine
