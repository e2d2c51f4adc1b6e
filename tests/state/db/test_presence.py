"""A database is not migrated under a bot of an earlier release."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import psycopg
import pytest

from state.db import presence, schema
from state.db.database import Database
from state.db.engines import postgres_engine, sqlite_engine
from state.errors import DatabaseError
from tests.support import forks
from tests.support.databases import outage
from tests.support.laptop import Laptop
from tests.support.ports import free_port
from tests.support.replica import until

EARLIER, TAKEOVER_S = "0008", 6
# It takes the lock or runs the queue as every release has, and leaves the schema as it is.
OLD_BOT = """
import asyncio, fcntl, pathlib, sys
from state.db.database import Database
from state.db.engines import postgres_engine
from tests.support.ports import free_port
from tests.support.replica import Replica

async def main(url, data, takeover_s):
    if url:
        await Replica(Database(postgres_engine(url, 30)), takeover_s=float(takeover_s)).start()
    else:
        fcntl.flock(lock := pathlib.Path(data, "skillbook.lock").open("w"), fcntl.LOCK_EX)
    print("ready", file=sys.stderr, flush=True)
    await asyncio.Event().wait()

asyncio.run(main(*sys.argv[1:]))
"""
on_postgres = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)


class Old:
    def __init__(self, url, data):
        self.url, self.data = url, data
        with self.connected() as connection:
            schema.migrate(connection, EARLIER)

    @contextmanager
    def connected(self):
        engine = postgres_engine(self.url, 30) if self.url else sqlite_engine(self.data)
        with closing(Database(engine)) as database, database.transaction() as connection:
            yield connection

    @property
    def version(self):
        with self.connected() as connection:
            return schema.version(connection)

    def has_beaten(self):
        with self.connected() as connection:
            return connection.exec_driver_sql("SELECT count(*) FROM procrastinate_workers").scalar()

    def upgrade(self):
        Database.open(self.url, self.data, takeover_s=TAKEOVER_S).close()


@pytest.fixture
def old(database_url, tmp_path):
    return Old(database_url, tmp_path / "home/data")


@pytest.fixture
async def old_bot(old):
    reading, writing = os.pipe()
    process = forks.Process(["-c", OLD_BOT, old.url or "", old.data, str(TAKEOVER_S)], streams=[0, 1, writing])
    os.close(writing)
    with open(reading) as errors:
        try:
            assert errors.readline() == "ready\n"
            await until(lambda: not old.url or old.has_beaten())
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("command", ["run", "audit", "backup copy.tar.gz"])
def test_the_bot_and_the_commands_refuse_and_say_what_to_do(old, old_bot, tmp_path, command):
    machine = Laptop(tmp_path / "operator")
    settings = {"SKILLBOOK_DATA_DIR": str(old.data), "SKILLBOOK_HTTP__PORT": str(free_port())}
    settings |= {"SKILLBOOK_DATABASE_URL": old.url} if old.url else {}

    done = machine.run(*command.split(), **settings, SLACK_BOT_TOKEN="xoxb-1", SLACK_APP_TOKEN="xapp-1")

    assert (done.returncode, "Stop every old process" in done.stderr, old.version) == (1, True, EARLIER)


def test_a_bot_that_was_killed_keeps_out_none_of_the_replicas_that_start_together(old, old_bot):
    old_bot.kill()
    old_bot.wait()

    with ThreadPoolExecutor(3) as replicas:
        for started in [replicas.submit(old.upgrade) for _ in range(3)]:
            started.result()

    assert old.version == schema.KNOWN[-1]


def test_a_frozen_bot_counts_though_its_heartbeat_is_old(old, old_bot):
    old_bot.send_signal(signal.SIGSTOP)
    if old.url:
        with old.connected() as connection:
            connection.exec_driver_sql("UPDATE procrastinate_workers SET last_heartbeat = now() - interval '1 hour'")

    with pytest.raises(DatabaseError, match="older Skillbook is still running"):
        old.upgrade()


@on_postgres
def test_a_replica_counts_while_it_reconnects_after_an_outage(old, old_bot):
    with outage(old.url):
        pass

    with pytest.raises(DatabaseError, match="older Skillbook is still running"):
        Database.open(old.url, old.data, takeover_s=180)


@on_postgres
@pytest.mark.parametrize("query", ["COMMIT", "SELECT count(*) FROM procrastinate_jobs"])
def test_another_programs_connection_is_no_replica(old, query):
    with psycopg.connect(old.url, autocommit=True) as other:
        other.execute(query)
        old.upgrade()
    assert old.version == schema.KNOWN[-1]


@on_postgres
def test_a_bot_that_starts_during_the_migration_cannot_read_the_old_version(old):
    with old.connected() as connection, presence.alone(connection, TAKEOVER_S), psycopg.connect(old.url) as starting:
        starting.execute("SET lock_timeout = 1")
        with pytest.raises(psycopg.errors.LockNotAvailable):
            starting.execute("SELECT version_num FROM alembic_version")
