"""One way in to SQLite or PostgreSQL: plain transactions, run off the event loop."""

import asyncio
import os
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, cast

from pydantic import SecretStr
from sqlalchemy import Connection, Engine, Table, exc, text
from sqlalchemy.dialects import postgresql, sqlite

from state import background
from state.db.advisory import AdvisoryLocks
from state.db.engines import LOCK_WAIT_S, POSTGRES_THREADS, SqliteFile, postgres_engine, sqlite_engine, take_write_lock
from state.db.engines import SQLITE_FILE as SQLITE_FILE
from state.db.failures import DRIVERS, explained
from state.db.presence import alone
from state.db.schema import KNOWN, migrate, version
from state.errors import StorageError

P = ParamSpec("P")
T = TypeVar("T")

_SCRUB_WAIT_MS = 200
_SHRED_WAIT_S = 5
# PostgreSQL keeps a deleted row for as long as a transaction that began before the deletion is open.
_OLDER_READERS = text("""
    SELECT pg_snapshot_xmin(pg_current_snapshot()) < CAST(:now AS xid8) OR EXISTS (
        SELECT FROM pg_stat_activity
        WHERE datname = current_database() AND age(backend_xmin) > age(xid(CAST(:now AS xid8)))
    )
""")


class Database:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.shared = engine.dialect.name == "postgresql"
        self.locks = AdvisoryLocks(engine)
        self.last_failure: StorageError | None = None
        self._file = None if self.shared else SqliteFile(engine)
        self._threads = ThreadPoolExecutor(POSTGRES_THREADS if self.shared else 1, "database", self._note_thread)
        self._thread: int | None = None  # SQLite's one, which keeps its connection: the pool costs more than a read
        self._kept: Connection | None = None
        # One thread takes messages in, so that they are stored in the order in which they came.
        self._ordered_thread = ThreadPoolExecutor(1, "ordered") if self.shared else self._threads
        self._ordered_writes: deque[tuple[Future[Any], Callable[[Connection], Any]]] = deque()

    @staticmethod
    def exists(url: str | SecretStr | None, data_dir: Path) -> bool:
        """Whether there is a database: false where `open` would make the file. A server is not asked."""
        return url is not None or os.path.lexists(data_dir / SQLITE_FILE)

    @classmethod
    def open(cls, url: str | SecretStr | None, data_dir: Path, *, takeover_s: float = 30) -> Self:
        """Connects, and brings the schema up to date, unless an earlier release is running on it."""
        if url is None:
            database = cls(sqlite_engine(data_dir))
        else:
            database = cls(postgres_engine(url if isinstance(url, str) else url.get_secret_value(), takeover_s))
        try:
            with database.transaction(writes=False) as connection:
                current = version(connection) == KNOWN[-1]
            if not current:  # so a command that only reads does not wait for a busy bot's lock
                with database.transaction() as connection:
                    migrate(connection, guard=alone(connection, takeover_s))
        except BaseException:
            database.close()
            raise
        return database

    @contextmanager
    def transaction(self, *, writes: bool = True, durable: bool = True) -> Iterator[Connection]:
        if self._file:
            self._file.check()
        try:
            with background.sharing(writes=writes), self._begin() as connection:
                if writes and not self.shared:
                    # The write lock is taken first: it is the scope lock that the bot and the CLI share.
                    take_write_lock(cast(sqlite3.Connection, connection.connection.driver_connection), durable=durable)
                yield connection
        except DRIVERS as error:
            if (failure := explained(error)) is None:
                raise
            if isinstance(failure, StorageError):
                self.last_failure = failure
            raise failure from error

    async def run(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Runs a function that opens its own transactions."""

        def in_turn() -> T:
            if not self.shared:  # on SQLite's one thread, an ack must not wait behind the running turns
                self._run_ordered_writes()
            return work(*args, **kwargs)

        return await asyncio.get_running_loop().run_in_executor(self._threads, in_turn)

    async def write(self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await self.run(self._within, True, lambda connection: work(connection, *args, **kwargs))

    async def write_unflushed(
        self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """A write that a crash could as well have come before. SQLite flushes it to disk with the next other one."""
        return await self.run(self._within, True, lambda connection: work(connection, *args, **kwargs), durable=False)

    async def read(self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await self.run(self._within, False, lambda connection: work(connection, *args, **kwargs))

    async def write_in_order(self, work: Callable[[Connection], T]) -> T:
        done: Future[T] = Future()
        self._ordered_writes.append((done, work))
        self._ordered_thread.submit(self._run_ordered_writes)
        return await asyncio.wrap_future(done)

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Reads one moment of the database, for as long as it takes, and holds no writer up."""
        with self.transaction(writes=False) as connection:
            if self.shared:
                connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            else:
                connection.exec_driver_sql("BEGIN")
            allow_pauses(connection)
            connection.exec_driver_sql("SELECT count(*) FROM alembic_version").all()  # the first read fixes the moment
            yield connection

    def scrub(self) -> bool:
        """Empties SQLite's log, which still holds the old pages of what was erased. A long reader prevents that."""
        if self.shared:
            return True
        with self.transaction(writes=False) as connection:
            # Writers wait while this does, so it must not wait for a backup to end.
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {_SCRUB_WAIT_MS}")
            try:
                return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {LOCK_WAIT_S * 1000}")

    def shred(self, *tables: Table) -> bool:
        """Removes what was deleted from these tables from the files too. False if a long reader still needs it."""
        if not self.shared:
            return _wait_until(self.scrub)  # which gives up at once while the bot is in a checkpoint of its own
        try:
            with self.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
                connection.detach()  # so that its setting does not go back into the pool
                connection.exec_driver_sql(f"SET lock_timeout = '{_SHRED_WAIT_S}s'")
                now = connection.exec_driver_sql("SELECT pg_current_xact_id()::text").scalar()
                if not _wait_until(lambda: not connection.scalar(_OLDER_READERS, {"now": now})):
                    return False
                # A plain VACUUM frees the space but leaves the bytes in it.
                connection.exec_driver_sql(f"VACUUM FULL {', '.join(table.name for table in tables)}")
        except exc.OperationalError:
            return False
        return True

    def close(self) -> None:
        self._ordered_thread.shutdown()
        self._threads.shutdown()
        if self._kept:
            self._kept.close()
        self._thread = self._kept = None
        self.engine.dispose()

    def _note_thread(self) -> None:
        self._thread = None if self.shared else threading.get_ident()

    @contextmanager
    def _begin(self) -> Iterator[Connection]:
        if threading.get_ident() != self._thread or (self._kept and self._kept.in_transaction()):
            with self.engine.begin() as connection:
                yield connection
        else:
            self._kept = self._kept or self.engine.connect()
            try:
                with self._kept.begin():
                    yield self._kept
            except BaseException:
                self._kept.close()  # the pool puts it right, whatever state it was left in
                self._kept = None
                raise

    def _run_ordered_writes(self) -> None:
        while self._ordered_writes:
            done, work = self._ordered_writes.popleft()
            if done.set_running_or_notify_cancel():
                try:
                    done.set_result(self._within(True, work))
                except Exception as error:
                    done.set_exception(error)

    def _within(self, writes: bool, work: Callable[[Connection], T], *, durable: bool = True) -> T:
        with self.transaction(writes=writes, durable=durable) as connection:
            return work(connection)


def _wait_until(condition: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + _SHRED_WAIT_S
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def upsert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An insert that offers `on_conflict_do_…`."""
    return postgresql.insert(table) if connection.dialect.name == "postgresql" else sqlite.insert(table)


def allow_pauses(connection: Connection) -> None:
    """Lets a transaction work on files between its statements, without being taken for a paused replica."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
