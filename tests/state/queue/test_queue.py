"""What both queues promise."""

import asyncio

import pytest

from state.records import inbox
from tests.support.replica import Replica, until


@pytest.fixture
async def replica(database):
    made = []

    def make(**options):
        made.append(Replica(database, **options))
        return made[-1]

    yield make
    for each in made:
        await each.queue.drain()


async def test_a_threads_turns_run_one_at_a_time_in_the_order_stored(replica):
    bot = await replica().start()
    for number in range(10):
        await bot.send(f"m{number}", thread="t")
    await until(lambda: len(bot.events) == 20)
    assert bot.events == [(event, f"m{number}") for number in range(10) for event in ("began", "ended")]


async def test_threads_run_side_by_side_up_to_the_slots(replica):
    bot = await replica(slots=4).start()
    for number in range(6):
        await bot.send(f"slow{number}", channel=f"C{number}")
    await until(lambda: len(bot.events) >= 4)
    await bot.send("later", channel="OTHER", asker="U1")  # a turn has slots of its own, so it passes those that wait
    await until(lambda: bot.keys("ended"))
    bot.events.remove(("began", "later"))
    bot.events.remove(("ended", "later"))
    assert len(bot.events) == 4
    bot.go.set()
    await until(lambda: len(bot.keys("ended")) == 6)


async def test_a_storm_in_one_channel_leaves_room_for_another(replica):
    bot = await replica(slots=4).start()
    for number in range(12):
        await bot.send(f"slow{number}", channel="STORM")
    await until(lambda: len(bot.events) >= 3)
    await bot.send("question", channel="QUIET")
    await until(lambda: bot.keys("ended") == ["question"])
    assert len(bot.keys("began")) == 4


async def test_a_quiet_channel_does_not_wait_for_the_backlog_of_two_storms(replica):
    bot = replica(slots=4)
    for number in range(20):
        await bot.send(f"slow{number}", channel=f"STORM{number % 2}")
    await bot.send("question", channel="QUIET")
    await bot.start()
    await until(lambda: bot.keys("ended") == ["question"])


async def test_a_drain_lets_the_running_turn_finish(replica):
    bot = await replica(drain_s=60).start()
    await bot.send("slow")
    await until(lambda: bot.events)
    asyncio.get_running_loop().call_later(0.3, bot.go.set)
    await bot.queue.drain()
    assert bot.keys("ended") == ["slow"]


async def test_what_a_drain_cuts_short_is_resumed_first_at_the_next_start(replica):
    old = await replica().start()
    await old.send("slow", thread="t")
    await old.send("second", thread="t")
    await until(lambda: old.events)
    await old.queue.drain()
    new = replica()
    new.go.set()
    await new.send("third", thread="t")
    await new.start()
    await until(lambda: len(new.keys("ended")) == 3)
    assert new.keys("began") == ["slow", "second", "third"]


async def test_work_that_has_no_job_as_after_a_restore_runs_before_newer_work(replica, database):
    await database.write(inbox.store, "restored", "C1", "t", "text")
    bot = await replica().start()
    await bot.send("new", thread="t")
    await until(lambda: len(bot.keys("ended")) == 2)
    assert bot.keys("began") == ["restored", "new"]
