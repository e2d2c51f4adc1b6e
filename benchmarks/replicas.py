"""Turns a second on one replica and on two, with a model that takes 1 s. Exits with 1 below the goal."""

import argparse
import asyncio
import tempfile
import time

from adapters.sandbox import Sandbox
from tests.faults.postgres import Postgres
from tests.support.bot import BotProcess
from tests.support.model import ModelServer, says

SLOTS = 8
CHANNELS = 8  # so that one channel's share of the slots is not the limit
GOAL = 1.8


async def turns_a_second(count: int, turns: int) -> float:
    with tempfile.TemporaryDirectory() as folder, Postgres() as postgres:
        async with Sandbox() as slack, ModelServer(lambda _: says("Done.").after(1), record=False) as model:
            channels = [slack.add_channel(f"C{number:06}") for number in range(CHANNELS)]
            replicas = [BotProcess(folder, slack, model, postgres.url, f"replica-{each}") for each in range(count)]

            async def load(messages: int) -> None:
                asked = [await slack.mention("hello", channel=channels[each % CHANNELS]) for each in range(messages)]
                for each in asked:
                    await slack.answer(each, "Done.", timeout=turns)

            try:
                await asyncio.gather(*(each.start({"limits": {"slots": SLOTS}}) for each in replicas))
                await load(4 * SLOTS)
                started = time.perf_counter()
                await load(turns)
                return turns / (time.perf_counter() - started)
            finally:
                await asyncio.gather(*(each.kill() for each in replicas))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.replicas", description=__doc__)
    parser.add_argument("--turns", type=int, default=480)
    turns = parser.parse_args().turns
    one, two = (asyncio.run(turns_a_second(count, turns)) for count in (1, 2))
    print(f"Turns a second: {one:.1f} on one replica, {two:.1f} on two. {two / one:.2f} times; the goal is {GOAL}.")
    return int(two / one < GOAL)


if __name__ == "__main__":
    raise SystemExit(main())
