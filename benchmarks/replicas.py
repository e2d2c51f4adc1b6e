"""Turns a second on one replica and on two, and the time until a takeover. Exits with 1 if a goal is missed.

It needs PostgreSQL's programs. A takeover is timed from `kill -9` until another replica asks the model.
"""

import argparse
import asyncio
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import cycle

from adapters.sandbox import Sandbox
from benchmarks.turns.rig import add_people
from tests.faults.postgres import Postgres
from tests.support.bot import BotProcess
from tests.support.model import ModelServer, hangs, says

SLOTS = 8
CHANNELS = 8  # so that one channel's share of the slots is not the limit
GOAL = 1.8
TAKEOVER_S = 30  # the default
KILLS = 5


@asynccontextmanager
async def rig(count: int) -> AsyncIterator[tuple[Sandbox, ModelServer, list[BotProcess]]]:
    """Replicas, not yet started, and a model that takes 1 s."""
    with tempfile.TemporaryDirectory() as folder, Postgres() as postgres:
        async with Sandbox() as slack, ModelServer(lambda _: says("Done.").after(1), record=False) as model:
            replicas = [BotProcess(folder, slack, model, postgres.url, f"replica-{each}") for each in range(count)]
            try:
                yield slack, model, replicas
            finally:
                await asyncio.gather(*(each.kill() for each in replicas))


async def turns_a_second(count: int, turns: int) -> float:
    async with rig(count) as (slack, _, replicas):
        channels = cycle([slack.add_channel(f"C{number:06}") for number in range(CHANNELS)])
        people = cycle(add_people(slack))

        async def load(messages: int) -> None:
            asked = [await slack.mention("hello", user=next(people), channel=next(channels)) for _ in range(messages)]
            for each in asked:
                await slack.answer(each, "Done.", timeout=turns)

        await asyncio.gather(*(each.start({"limits": {"slots": SLOTS}}) for each in replicas))
        await load(4 * SLOTS)
        started = time.perf_counter()
        await load(turns)
        return turns / (time.perf_counter() - started)


async def takeover_seconds(pause_s: float) -> float:
    """From `kill -9` until the other replica asks the model. The pause moves the kill between two heartbeats."""
    async with rig(2) as (slack, model, (doomed, survivor)):
        model.script(hangs())
        await doomed.start({"limits": {"takeover_s": TAKEOVER_S}})
        await slack.mention("hello")
        await model.asked(1)
        await survivor.start({"limits": {"takeover_s": TAKEOVER_S}})
        await asyncio.sleep(pause_s)
        await doomed.kill()
        killed = time.perf_counter()
        await model.asked(2, timeout=3 * TAKEOVER_S)
        return time.perf_counter() - killed


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.replicas", description=__doc__)
    parser.add_argument("--turns", type=int, default=480)
    turns = parser.parse_args().turns
    one, two = (asyncio.run(turns_a_second(count, turns)) for count in (1, 2))
    print(f"Turns a second: {one:.1f} on one replica, {two:.1f} on two. {two / one:.2f} times; the goal is {GOAL}.")
    waits = [asyncio.run(takeover_seconds(pause_s)) for pause_s in range(KILLS)]
    print(f"Takeover after {KILLS} kills: {min(waits):.1f} to {max(waits):.1f} s; the goal is {TAKEOVER_S} s.")
    return int(two / one < GOAL or max(waits) > TAKEOVER_S)


if __name__ == "__main__":
    raise SystemExit(main())
