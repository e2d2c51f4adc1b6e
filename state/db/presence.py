"""Whether a bot is running on a database that is about to be migrated, and so is of an earlier release.

An earlier release does not announce itself, so this goes by what a running bot holds anyway.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import lock_descriptor
from sqlalchemy import Connection, text

from state.errors import DatabaseError

LOCK_FILE = "skillbook.lock"  # on SQLite, the bot holds it for as long as it runs
_LOOK_S = 0.2

# A frozen replica sends no heartbeat, but keeps its connections. The queue's can outlast a dead machine by hours,
# and any program may end a transaction, so it takes both kinds from one address.
_CONNECTED = text("""
    SELECT coalesce(host(client_addr), 'the database''s own machine') FROM pg_stat_activity
    WHERE datname = current_database() AND pid <> pg_backend_pid() GROUP BY client_addr
    HAVING bool_or(query LIKE '%procrastinate%') AND bool_or(query IN ('COMMIT', 'ROLLBACK'))
""")
_BEATS = text("""
    SELECT id, last_heartbeat FROM procrastinate_workers
    WHERE last_heartbeat > clock_timestamp() - make_interval(secs => :within)
""")


class StillRunningError(DatabaseError):
    def __init__(self, where: str) -> None:
        super().__init__(
            f"An older Skillbook is still running {where}, and this one has to migrate its database. "
            "Stop every old process, and then run this again. Nothing was changed."
        )


@contextmanager
def alone(connection: Connection, takeover_s: float) -> Iterator[None]:
    """Raises `StillRunningError` if a bot is running. One that starts during the block does not come up."""
    if connection.dialect.name == "postgresql":
        connection.execute(text("LOCK TABLE alembic_version"))  # the first thing that any process reads
        _check_replicas(connection, takeover_s / 3)
        yield
        return
    lock = Path(str(connection.engine.url.database)).with_name(LOCK_FILE)
    if not lock.exists():  # not made here: the bot may run as another user, who then could not open it
        yield
        return
    with lock.open() as opened:
        if not lock_descriptor(opened.fileno(), blocking=False):
            raise StillRunningError(f"on {lock.parent}")
        yield


def _check_replicas(connection: Connection, two_beats_s: float) -> None:
    """Raises if a replica runs. One that is reconnecting, or is another user's, shows only by a new heartbeat."""
    if addresses := connection.scalars(_CONNECTED).all():
        raise StillRunningError(f"on {', '.join(sorted(addresses))}")
    first = latest = set(connection.execute(_BEATS, {"within": two_beats_s}))
    while latest:
        time.sleep(_LOOK_S)
        if not (latest := set(connection.execute(_BEATS, {"within": two_beats_s}))) <= first:
            raise StillRunningError("as a replica")
