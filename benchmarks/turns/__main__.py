"""Prints the figures as Markdown, and exits with 1 if one misses its goal."""

import argparse
import asyncio
import statistics
from contextlib import AsyncExitStack
from pathlib import Path

from benchmarks.turns.figures import AT_ONCE, measure, under_load
from benchmarks.turns.rig import Corpus, rig

SIZES = (20, 200, 2000, 5000)


async def compare(corpus: Corpus, turns: int, channels: int, picture: Path | None) -> bool:
    async with AsyncExitStack() as stack:
        rigs = [await stack.enter_async_context(rig(corpus, 200, bare=True))]
        idle = []
        for size in SIZES:
            rigs.append(await stack.enter_async_context(rig(corpus, size)))
            await asyncio.sleep(4)  # its model's library is imported once it is ready
            idle.append(rigs[-1].mib)
        bare, *figures = await measure(rigs, turns)
    ours = dict(zip(SIZES, figures, strict=True))
    print(
        "| Bot | CPU a turn (ms) | Turns a second | Ack, 99th percentile (ms) | Memory (MiB) |\n|---|---|---|---|---|"
    )
    print(bare.row("Bare bot"), *(each.row(f"{size:,} skills") for size, each in ours.items()), sep="\n", flush=True)
    async with rig(corpus, 20, channels) as wide:
        await wide.load(channels, AT_ONCE)
        across = await under_load(wide, max(turns, channels))
    print(across.row(f"{channels:,} channels of 20 skills"))

    goals = [
        ("CPU a turn at 200 skills, against the bare bot", ours[200].cpu_ms / bare.cpu_ms, 3.5),
        ("CPU a turn at 2,000 skills, against 20", ours[2000].cpu_ms / ours[20].cpu_ms, 1.25),
        ("Memory after load at 2,000 skills (MiB)", ours[2000].mib, 200),
        (f"Memory across {channels:,} channels (MiB)", across.mib, 200),
        (f"Ack with {AT_ONCE} turns running (ms)", max(each.ack_ms for each in (*figures, across)), 250),
        ("From start to ready (s)", statistics.median(each.ready_s for each in rigs[1:]), 3),
        ("Memory when idle (MiB)", max(idle), 200),
    ]
    print("\n| Measure | Result | Goal |\n|---|---|---|")
    for label, result, goal in goals:
        print(f"| {label} | {result:.3g} | at most {goal}{', missed' * (result > goal)} |")
    if picture:
        from benchmarks.turns.plot import plot

        plot(ours, bare, picture)
    return all(result <= goal for _, result, goal in goals)


async def soak(corpus: Corpus, turns: int) -> bool:
    async with rig(corpus, 200, 4) as running:
        memory = []
        for tenth in range(1, 11):
            await running.load(turns // 10, AT_ONCE)
            memory.append(running.mib)
            print(f"{turns * tenth // 10:>7,} turns  {running.mib:.1f} MiB", flush=True)
    return memory[-1] < memory[1] * 1.05


parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
parser.add_argument("corpus", type=Path, help="a folder with skills/ and retrieval/queries.jsonl")
parser.add_argument("--turns", type=int, default=500, help="for each figure")
parser.add_argument("--channels", type=int, default=1000)
parser.add_argument("--plot", type=Path, help="where to write a picture of the figures")
parser.add_argument("--soak", type=int, metavar="TURNS", help="instead, follow memory over this many turns")
given = parser.parse_args()
if not (given.corpus / "retrieval" / "queries.jsonl").is_file():
    parser.error(f"{given.corpus} has no retrieval/queries.jsonl. Name the corpus: make bench CORPUS=PATH")
loaded = Corpus.load(given.corpus)
run = soak(loaded, given.soak) if given.soak else compare(loaded, given.turns, given.channels, given.plot)
raise SystemExit(0 if asyncio.run(run) else 1)
