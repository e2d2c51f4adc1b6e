"""What background work may take of the database."""

import asyncio
import threading
from contextlib import ExitStack, closing

from sqlalchemy import text

from state.background import BackgroundThreads
from state.db.database import Database
from state.locks import exclusive

_HOLDERS = text("""
    SELECT DISTINCT pid FROM pg_locks
    WHERE locktype = 'advisory' AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
""")


def holders(database):
    with database.transaction(writes=False) as connection:
        return connection.scalars(_HOLDERS).all()


def test_thirty_rounds_hold_their_locks_on_one_connection(postgres_url, tmp_path):
    with (
        closing(Database.open(postgres_url, tmp_path)) as here,
        closing(Database.open(postgres_url, tmp_path)) as there,
        ExitStack() as rounds,
    ):

        def is_free(name):
            with exclusive(there, name, tmp_path / "there.lock") as held:
                return held

        assert all(rounds.enter_context(exclusive(here, f"git {n}", tmp_path / f"{n}.lock")) for n in range(30))
        with exclusive(here, "git quick", tmp_path / "quick.lock"):
            assert len(holders(here)) == 1 and not is_free("git quick")

        assert is_free("git quick") and not is_free("git 7")
        rounds.close()
        assert is_free("git 7")


def test_a_round_gets_its_lock_though_a_stalled_one_has_lost_its_connection(postgres_url, tmp_path):
    with closing(Database.open(postgres_url, tmp_path)) as database:
        with exclusive(database, "git stalled", tmp_path / "stalled.lock"):
            (holder,) = holders(database)
            with database.transaction() as connection:
                connection.execute(text("SELECT pg_terminate_backend(:holder, 20000)"), {"holder": holder})

            with exclusive(database, "git healthy", tmp_path / "healthy.lock") as held:
                assert held and len(holders(database)) == 1

        assert not holders(database)


async def test_the_background_has_one_transaction_at_a_time_and_an_answer_has_its_own(database, monkeypatch):
    monkeypatch.setattr("state.background._PATIENCE_S", 60)
    threads, started, inside, go_on = BackgroundThreads("test", 30), threading.Barrier(31), [], threading.Event()

    def read():
        started.wait(60)
        with database.transaction(writes=False):
            inside.append(1)
            go_on.wait(60)

    readers = [threads.run(read) for _ in range(30)]
    await asyncio.to_thread(started.wait, 60)
    while not inside:
        await asyncio.sleep(0.01)
    try:
        assert await database.write(lambda _: len(inside)) == 1
    finally:
        go_on.set()
    await asyncio.gather(*readers)
