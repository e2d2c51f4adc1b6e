"""PostgreSQL's advisory locks, all on one connection, so that many long holders leave the others to the answers."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import Connection, Engine, func, select

from state.db.failures import DRIVERS, explained
from state.errors import DatabaseError

_PATIENCE_S = 5  # or an outage would be waited out by one thread after another


class AdvisoryLocks:
    """Locks that keep out other processes, and not this one's other threads."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._using = threading.Lock()
        self._connection: Connection | None = None
        self._held = 0

    @contextmanager
    def attempt(self, number: int) -> Iterator[bool]:
        """Tries to take a lock without waiting, and yields whether it is held."""
        holder = self._take(number)
        try:
            yield holder is not None
        finally:
            with self._using, suppress(DatabaseError):
                if holder and holder is self._connection:  # or the lock went with its connection
                    with self._connected() as connection:
                        connection.scalar(select(func.pg_advisory_unlock(number)))
                        self._held -= 1

    def _take(self, number: int) -> Connection | None:
        if not self._using.acquire(timeout=_PATIENCE_S):
            raise DatabaseError("The database failed: it did not give a lock in time.")
        try:
            if self._connection:  # the database may have restarted while a stalled round kept it
                with suppress(DatabaseError), self._connected() as connection:
                    connection.scalar(select(1))
            with self._connected() as connection:
                taken = bool(connection.scalar(select(func.pg_try_advisory_lock(number))))
                self._held += taken
                return connection if taken else None
        finally:
            self._using.release()

    @contextmanager
    def _connected(self) -> Iterator[Connection]:
        """The one connection, which is closed once it has failed, or holds no lock."""
        try:
            self._connection = self._connection or self._engine.connect()
            yield self._connection.execution_options(isolation_level="AUTOCOMMIT")
            self._connection.commit()
        except DRIVERS as error:
            self._held = 0
            raise explained(error) or error from None
        finally:
            if self._connection and not self._held:
                self._connection.invalidate()
                self._connection.close()
                self._connection = None
