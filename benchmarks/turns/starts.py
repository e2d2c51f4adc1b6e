"""From the start of a process to its first answer. The question is asked as soon as Slack can reach the bot."""

import asyncio
import statistics
import time
from contextlib import closing
from dataclasses import dataclass

from benchmarks.turns.rig import Rig
from state.db.database import Database
from state.records import revisions


@dataclass(frozen=True)
class Start:
    seconds: float
    peak_mib: float


async def first_answers(rigs: list[Rig], runs: int, *, new_files: bool) -> list[Start]:
    """Medians. The bots take turns, so that a change in the machine's speed reaches them all."""
    rounds = [[await _first_answer(rig, new_files) for rig in rigs] for _ in range(runs)]
    return [
        Start(statistics.median(it.seconds for it in starts), max(it.peak_mib for it in starts))
        for starts in zip(*rounds, strict=True)
    ]


async def _first_answer(rig: Rig, new_files: bool) -> Start:
    await (rig.forget() if new_files else rig.bot.kill())
    started = time.perf_counter()
    await rig.start()
    await rig.load(1, 1)
    seconds = time.perf_counter() - started
    await recorded(rig)  # so that the memory covers what is done behind the answer
    peak_mib = rig.peak_mib
    await rig.bot.kill()
    return Start(seconds, peak_mib)


async def recorded(rig: Rig) -> None:
    """After a first question, waits for what is done behind it. The revisions come last."""
    if rig.bare:
        return
    await rig.bot.idle()
    with closing(Database.open(None, rig.bot.data)) as database:
        async with asyncio.timeout(600):
            while await database.read(revisions.total) < rig.skills:
                await asyncio.sleep(0.2)
