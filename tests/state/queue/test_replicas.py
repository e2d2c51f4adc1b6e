"""Several replicas on one PostgreSQL."""

import asyncio
import signal
import sys
from contextlib import suppress

import pytest
from sqlalchemy import text

from state.db.database import Database
from state.errors import DatabaseError
from state.records import inbox
from tests.support.databases import outage
from tests.support.replica import Replica, until

TAKEOVER_S = 3


@pytest.fixture
async def replica(postgres_url, tmp_path):
    made = []

    def make(**options):
        made.append(Replica(Database.open(postgres_url, tmp_path), **options))
        return made[-1]

    yield make
    for each in made:
        await each.queue.drain()
        each.database.close()


@pytest.fixture
async def process(postgres_url):
    """A replica of one slot, in a process of its own."""
    pipe = asyncio.subprocess.PIPE
    command = [sys.executable, "-m", "tests.support.replica", postgres_url, str(TAKEOVER_S)]
    started = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe)
    yield started
    with suppress(ProcessLookupError):
        started.kill()
    await started.communicate()


async def next_event(process):
    async with asyncio.timeout(60):
        await process.stdout.readuntil(b"event ")
        return (await process.stdout.readline()).decode().strip()


def count(bot, rows):
    with bot.database.transaction() as connection:
        return connection.scalar(text(f"SELECT count(*) FROM {rows}"))


async def test_the_row_and_its_job_are_stored_together_or_not_at_all(replica):
    bot = await replica().start()
    with pytest.raises(ZeroDivisionError), bot.database.transaction() as connection:
        bot.queue.add(connection, inbox.store(connection, "lost", "C1", "t", "text"))
        raise ZeroDivisionError
    assert (count(bot, "inbox"), count(bot, "procrastinate_jobs")) == (0, 0)
    await bot.send("slow")
    assert (count(bot, "inbox"), count(bot, "procrastinate_jobs")) == (1, 1)


async def test_threads_keep_their_order_across_replicas_and_no_finished_job_is_kept(replica):
    bots = [await replica(slots=2).start()]
    bots += [await replica(slots=2, events=bots[0].events).start() for _ in range(2)]
    for number in range(40):
        await bots[number % 3].send(f"{number % 4}-{number}", thread=str(number % 4))
    await until(lambda: len(bots[0].events) >= 80)
    for thread in range(4):
        seen = [event for event in bots[0].events if event[1].startswith(f"{thread}-")]
        assert seen == [
            (event, f"{thread}-{number}") for number in range(thread, 40, 4) for event in ("began", "ended")
        ]
    await until(lambda: count(bots[0], "procrastinate_jobs") == count(bots[0], "procrastinate_events") == 0)


async def test_a_killed_replicas_turn_is_resumed_by_another_before_the_threads_next(replica, process):
    bot = replica(takeover_s=TAKEOVER_S)
    bot.go.set()
    await bot.send("slow", thread="t")
    await bot.send("next", thread="t")
    assert await next_event(process) == "began slow"
    await bot.start()
    process.kill()
    await until(lambda: len(bot.keys("ended")) == 2, 5 * TAKEOVER_S)
    assert bot.keys("began") == ["slow", "next"]


async def test_a_long_turn_on_a_live_replica_is_not_taken_over_even_while_it_drains(replica):
    busy = await replica(takeover_s=TAKEOVER_S, drain_s=60).start()
    await busy.send("slow")
    await until(lambda: busy.events)
    other = await replica(takeover_s=TAKEOVER_S).start()
    draining = asyncio.create_task(busy.queue.drain())
    await asyncio.sleep(0)  # a turn of the event loop, for the drain to begin
    # A replica that falls silent only now loses its job. By then `busy` would have lost its own, had it gone silent.
    with other.database.transaction() as connection:
        other.queue.add(connection, inbox.store(connection, "answered", "C2", "t", None))
        silent = connection.scalar(text("INSERT INTO procrastinate_workers DEFAULT VALUES RETURNING id"))
        doing = f"UPDATE procrastinate_jobs SET status = 'doing', worker_id = {silent} WHERE queue_name = 'C2'"
        connection.execute(text(doing))
    await until(lambda: count(other, "procrastinate_jobs WHERE queue_name = 'C2'") == 0)
    busy.go.set()
    await draining
    assert (busy.keys("ended"), other.events) == (["slow"], [])


async def test_a_paused_replica_wakes_to_find_its_turn_taken_and_works_on(replica, process):
    bot = replica(slots=1, takeover_s=TAKEOVER_S)
    await bot.send("slow", thread="t")
    await bot.send("next", thread="t")
    assert await next_event(process) == "began slow"
    process.send_signal(signal.SIGSTOP)
    await bot.start()
    await until(lambda: bot.events)
    process.send_signal(signal.SIGCONT)

    await bot.send("elsewhere")  # only the slot of the lost turn is there to run it
    assert [await next_event(process), await next_event(process)] == ["began elsewhere", "ended elsewhere"]
    process.stdin.write(b"go\n")
    assert await next_event(process) == "lost slow"
    await bot.send("afterwards", thread="elsewhere")
    assert [await next_event(process), await next_event(process)] == ["began afterwards", "ended afterwards"]
    await until(lambda: count(bot, "procrastinate_jobs WHERE lock LIKE '%elsewhere'") == 0)
    assert count(bot, "procrastinate_jobs") == count(bot, "inbox WHERE finished_at IS NULL") == 2
    bot.go.set()
    await until(lambda: count(bot, "inbox WHERE finished_at IS NULL") == 0)


async def test_nothing_is_stored_while_the_database_is_down_and_the_turns_go_on_afterwards(replica, postgres_url):
    bot = await replica(takeover_s=TAKEOVER_S).start()
    await bot.send("slow", thread="t")
    await until(lambda: bot.events)
    with outage(postgres_url):
        with pytest.raises(DatabaseError):
            await bot.send("refused")
        await asyncio.sleep(4)  # past the pool's own patience
    await bot.send("after")
    await until(lambda: bot.keys("ended") == ["after"])
    bot.go.set()
    await until(lambda: count(bot, "procrastinate_jobs") == 0)
    assert bot.keys("began") == ["slow", "after"]
    await until(lambda: count(bot, "pg_stat_activity WHERE datname = current_database() AND query LIKE 'LISTEN%'"))


async def test_a_job_whose_end_could_not_be_recorded_does_not_block_its_thread(replica):
    bot = await replica(takeover_s=TAKEOVER_S).start()
    await until(lambda: count(bot, "procrastinate_workers"))
    with bot.database.transaction() as connection:
        bot.queue.add(connection, inbox.store(connection, "answered", "C1", "t", None))
        doing = "UPDATE procrastinate_jobs SET status = 'doing', worker_id = (SELECT id FROM procrastinate_workers)"
        connection.execute(text(doing))
    await bot.send("next", thread="t")
    await until(lambda: bot.keys("ended") == ["next"])


async def test_a_replica_that_was_struck_off_the_register_joins_again(replica):
    bot = await replica().start()
    await until(lambda: count(bot, "procrastinate_workers"))
    with bot.database.transaction() as connection:
        connection.execute(text("DELETE FROM procrastinate_workers"))
    await bot.send("question")
    await until(lambda: bot.keys("ended") == ["question"])


async def test_a_replica_can_stop_while_the_database_is_down(replica, postgres_url):
    bot = await replica().start()
    await bot.send("slow")
    await until(lambda: bot.events)
    with outage(postgres_url):
        async with asyncio.timeout(30):
            await bot.queue.drain()
    assert count(bot, "inbox WHERE finished_at IS NULL") == 1
