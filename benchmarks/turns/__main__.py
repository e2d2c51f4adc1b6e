"""Prints the figures as Markdown, and exits with 1 if one misses its goal."""

import argparse
import asyncio
import sys
from contextlib import AsyncExitStack
from pathlib import Path

from benchmarks import loadouts
from benchmarks.turns.figures import AT_ONCE, Figures, measure, under_load
from benchmarks.turns.rig import Corpus, rig
from benchmarks.turns.starts import first_answers
from tests.support.search import model_folder

SIZES = (20, 200, 2000)
LARGE, HUGE = 2000, 20_000
ANTHROPIC = {"name": "anthropic:claude-sonnet-4-5", "base_url": None}  # the rest use Chat Completions

Goal = tuple[str, float, float]  # what is measured, the result, and the most that it may be


async def starts(corpus: Corpus, runs: int) -> list[Goal]:
    async with AsyncExitStack() as stack:
        rigs = [rig(corpus, 200, bare=True, started=False), *(rig(corpus, n, started=False) for n in (LARGE, HUGE))]
        running = [await stack.enter_async_context(each) for each in rigs]
        new = await first_answers(running, runs, new_files=True)
        again = await first_answers(running, runs, new_files=False)
    print("| From start to the first answer | After a restart (s) | With new files (s) | Most memory (MiB) |")
    print("|---|---|---|---|")
    for label, one, other in zip(("Bare bot", f"{LARGE:,} skills", f"{HUGE:,} skills"), again, new, strict=True):
        print(f"| {label} | {one.seconds:.1f} | {other.seconds:.1f} | {max(one.peak_mib, other.peak_mib):.0f} |")
    goals: list[Goal] = []
    for how, (bare, large, huge), most in (("after a restart", again, 3), ("with new files", new, 5)):
        goals += [
            (f"First answer at {LARGE:,} skills {how}, against the bare bot", large.seconds / bare.seconds, most),
            (f"First answer at {HUGE:,} skills {how}, against {LARGE:,}", huge.seconds / large.seconds, 10),
        ]
    return [*goals, (f"Most memory at {HUGE:,} skills (MiB)", max(new[-1].peak_mib, again[-1].peak_mib), 400)]


async def turns(corpus: Corpus, count: int, channels: int, picture: Path | None) -> list[Goal]:
    async with AsyncExitStack() as stack:
        rigs = [rig(corpus, 200, bare=True), *(rig(corpus, size) for size in SIZES)]
        rigs.append(rig(corpus, 200, settings={"model": ANTHROPIC}))
        bare, *figures, hosted = await measure([await stack.enter_async_context(each) for each in rigs], count)
    ours = dict(zip(SIZES, figures, strict=True))
    print("\n| Bot | CPU a turn (ms) | Turns a second | Ack, 99th percentile (ms) | Most memory (MiB) |")
    print("|---|---|---|---|---|")
    print(bare.row("Bare bot"), *(each.row(f"{size:,} skills") for size, each in ours.items()), sep="\n", flush=True)
    print(hosted.row("200 skills, through Anthropic's SDK"), flush=True)
    by_meaning = await with_search_model(corpus, count)
    print(by_meaning.row(f"{LARGE:,} skills, with the search model"), flush=True)
    async with rig(corpus, 20, channels) as wide:
        await wide.load(channels, AT_ONCE)
        across = await under_load(wide, max(count // 3, channels))
    print(across.row(f"{channels:,} channels of 20 skills"))
    if picture:
        from benchmarks.turns.plot import plot

        plot(ours, bare, picture)
    return [
        ("CPU a turn at 200 skills, against the bare bot", ours[200].cpu_ms / bare.cpu_ms, 3),
        (f"CPU a turn at {LARGE:,} skills, against 20", ours[LARGE].cpu_ms / ours[20].cpu_ms, 1.2),
        (f"Most memory at {LARGE:,} skills, words only (MiB)", ours[LARGE].mib, 220),
        (f"Most memory at {LARGE:,} skills, with the search model (MiB)", by_meaning.mib, 350),
        (f"Ack with {AT_ONCE} turns running (ms)", max(each.ack_ms for each in (*figures, by_meaning, across)), 250),
    ]


async def with_search_model(corpus: Corpus, count: int) -> Figures:
    """The same process makes the vectors first, so its memory covers that."""
    async with rig(corpus, LARGE, settings={"search": {"model": str(model_folder())}}) as running:
        async with asyncio.timeout(1200):
            while "vectors_ready" not in running.bot.log:
                await asyncio.sleep(1)
        return (await measure([running], count))[0]


def compare(corpus: Corpus, given: argparse.Namespace) -> bool:
    loadout, bare = loadouts.claude_code(given.corpus) or sys.exit("Set CODING_CLIS to what .ci/install-clis filled.")
    print(f"Claude Code takes {loadout:.2f} s with a loadout, and {bare:.2f} s by itself.\n", flush=True)
    goals = asyncio.run(starts(corpus, given.starts))
    goals += asyncio.run(turns(corpus, given.turns, given.channels, given.plot))
    goals.append(
        ("Claude Code with a loadout out of 1,000 skills, against the bare CLI", loadout / bare, loadouts.GOAL)
    )
    print("\n| Measure | Result | Goal |\n|---|---|---|")
    for label, result, goal in goals:
        print(f"| {label} | {result:.3g} | at most {goal}{', missed' * (result > goal)} |")
    return all(result <= goal for _, result, goal in goals)


async def soak(corpus: Corpus, count: int) -> bool:
    async with rig(corpus, 200, 4) as running:
        memory = []
        for tenth in range(1, 11):
            await running.load(count // 10, AT_ONCE)
            memory.append(running.mib)
            print(f"{count * tenth // 10:>7,} turns  {running.mib:.1f} MiB", flush=True)
    return memory[-1] < memory[1] * 1.05


parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
parser.add_argument("corpus", type=Path, help="a folder with skills/ and retrieval/queries.jsonl")
parser.add_argument("--turns", type=int, default=3000, help="for each figure")
parser.add_argument("--starts", type=int, default=3, help="for each figure")
parser.add_argument("--channels", type=int, default=1000)
parser.add_argument("--plot", type=Path, help="where to write a picture of the figures")
parser.add_argument("--soak", type=int, metavar="TURNS", help="instead, follow memory over this many turns")
given = parser.parse_args()
if not (given.corpus / "retrieval" / "queries.jsonl").is_file():
    parser.error(f"{given.corpus} has no retrieval/queries.jsonl. Name the corpus: make bench CORPUS=PATH")
loaded = Corpus.load(given.corpus)
is_met = asyncio.run(soak(loaded, given.soak)) if given.soak else compare(loaded, given)
raise SystemExit(0 if is_met else 1)
