"""How long a question takes while the background is at its busiest. Exits with 1 if that is over twice its usual time.

Each of 20 channels has 20 public runbooks and 200 unanswered questions. One person asks in another channel, with a
pause between two questions, from the moment that the load is under way until it ends. The usual time comes from the
same questions to the same bot with no load, before and after. Each figure is a median. First syncs have no goal but
that every question is answered: each of them finishes the file that it is at before it gives way.
"""

import argparse
import asyncio
import json
import random
import statistics
import tempfile
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from adapters.sandbox import APPROVER, ONCALL, Sandbox
from benchmarks.turns.rig import ANSWER
from skills_store.search.words import words
from tests.support.backlog import add_channels, digests, leave_unanswered, remotes, scope_of, silent_host
from tests.support.bot import BotProcess
from tests.support.git import Repository
from tests.support.model import Answer, ModelServer, calls, says
from tests.support.model_wire import Request
from tests.support.search import indexed, model_folder

GOAL = 2
CHANNELS, SKILLS, UNANSWERED = 20, 20, 200
SYNCS, FILES = 6, 300
USUAL = 20  # questions, before the load and again after it
PAUSE_S = 0.1, 0.3  # uneven, so that the questions fall in with none of the bot's own clocks
PATIENCE_S = 30


@dataclass
class Scene:
    bot: BotProcess
    settings: dict[str, Any]
    channels: list[str]
    runbooks: list[str]
    questions: list[str]

    async def restart(self, more: dict[str, Any]) -> None:
        await self.bot.kill()
        await self.bot.start(self.settings | more)

    async def times(self, count: int, is_over: Callable[[], bool] = lambda: False) -> list[float]:
        """In milliseconds. A question that is not answered counts as `PATIENCE_S`, and is the last."""
        slack, times = self.bot.slack, []
        for question in islice(cycle(self.questions[:USUAL]), count):
            started = time.perf_counter()
            asked = await slack.mention(question)
            try:
                async with asyncio.timeout(PATIENCE_S):
                    while not slack.answers(asked):
                        await asyncio.sleep(0.001)
            except TimeoutError:
                return [*times, PATIENCE_S * 1000]
            times.append((time.perf_counter() - started) * 1000)
            await asyncio.sleep(random.uniform(*PAUSE_S))
            if is_over():
                break
        return times


IsOver = Callable[[], bool]
Load = Callable[[Scene], AbstractAsyncContextManager[IsOver]]


@asynccontextmanager
async def stalled_remotes(scene: Scene) -> AsyncIterator[IsOver]:
    async with silent_host() as (url, callers):
        await scene.restart(remotes(dict.fromkeys(scene.channels, url)))
        await scene.bot.slack.wait_for(lambda: callers, 60)
        yield lambda: False


@asynccontextmanager
async def digests_at_once(scene: Scene) -> AsyncIterator[IsOver]:
    await scene.restart(digests(scene.channels))
    yield lambda: all(map(scene.bot.slack.messages, scene.channels))


@asynccontextmanager
async def home(scene: Scene) -> AsyncIterator[IsOver]:
    slack = scene.bot.slack
    await scene.restart({})
    await slack.open_home(APPROVER, wait=False)
    yield lambda: bool(tab := slack.home(APPROVER)) and "still checking" not in tab.text


@asynccontextmanager
async def first_syncs(scene: Scene) -> AsyncIterator[IsOver]:
    slack, git = scene.bot.slack, Repository(scene.bot.folder / "team")
    texts = enumerate(islice(cycle(scene.runbooks), FILES))
    await asyncio.to_thread(git.commit, {f"runbook-{at}.md": f"{text}\nNumber {at}.\n" for at, text in texts})
    channels = [slack.add_channel(f"C0SYNC{number}") for number in range(SYNCS)]
    await scene.restart(remotes(dict.fromkeys(channels, git.bare)))
    yield lambda: all(map(slack.messages, channels))


LOADS: dict[str, tuple[str, Load]] = {
    "remotes": (f"{CHANNELS} stalled remotes", stalled_remotes),
    "digests": (f"{CHANNELS} digests due at once", digests_at_once),
    "home": (f"Home, for {CHANNELS} channels", home),
    "syncs": (f"{SYNCS} first syncs of {FILES} files", first_syncs),
}


def respond(request: Request) -> Answer:
    return says(ANSWER) if request.tool_results else calls("skill_read", name="skill-0")


@asynccontextmanager
async def scene_of(corpus: Path, settings: dict[str, Any]) -> AsyncIterator[Scene]:
    runbooks = [path.read_text(encoding="utf-8") for path in sorted((corpus / "runbooks").rglob("*.md"))]
    files = [corpus / "retrieval" / name for name in ("oncall-questions.jsonl", "queries.jsonl")]
    rows = [json.loads(line) for file in files for line in file.read_text(encoding="utf-8").splitlines()]
    questions = [row["query"] for row in rows if row.get("kind") != "chatter"]
    with tempfile.TemporaryDirectory() as folder:
        async with Sandbox() as slack, ModelServer(respond, record=False) as model:
            bot, channels, chance = BotProcess(folder, slack, model), add_channels(slack, CHANNELS), random.Random(0)
            await bot.start(settings)  # it makes the database
            try:
                missed = {each: [f"{it} ({each})" for it in chance.sample(questions, UNANSWERED)] for each in channels}
                await asyncio.to_thread(leave_unanswered, bot, missed)
                for channel in (ONCALL, *channels):  # newer than the questions, so that each is tried again
                    for at, text in enumerate(chance.sample(runbooks, SKILLS)):
                        bot.put(f"skill-{at}", text, " ".join(words(text)[:40]), scope_of(channel))
                scene = Scene(bot, settings, channels, runbooks, questions)
                await scene.restart({})
                if settings:
                    await indexed(bot)
                yield scene
            finally:
                await bot.kill()


async def usual_times(scene: Scene) -> list[float]:
    await scene.restart({})
    return await scene.times(USUAL)


async def measure(options: argparse.Namespace, search: str, settings: dict[str, Any]) -> bool:
    met = True
    async with scene_of(options.corpus, settings) as scene:
        before = await usual_times(scene)
        for label, load in (LOADS[name] for name in options.loads):
            async with load(scene) as is_over:
                times = await scene.times(options.questions, is_over)
            after = await usual_times(scene)
            usual, busy, before = statistics.median(before + after), statistics.median(times), after
            met &= (is_met := (busy <= GOAL * usual or load is first_syncs) and max(times) < PATIENCE_S * 1000)
            figures = f"{usual:,.0f} | {busy:,.0f} | {busy / usual:.1f}{', missed' * (not is_met)} | {max(times):,.0f}"
            print(f"| {label} | {search} | {len(times)} | {figures} |", flush=True)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.background", description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--loads", nargs="+", choices=LOADS, default=list(LOADS))
    parser.add_argument("--questions", type=int, default=60, help="at most, under each load")
    options = parser.parse_args()
    print("| Load | Search | Questions | Usual (ms) | Under load (ms) | Times as long | Slowest (ms) |")
    print("|---|---|---|---|---|---|---|")
    searches = {"words": {}, "search model": {"search": {"model": str(model_folder())}}}
    met = [asyncio.run(measure(options, *each)) for each in searches.items()]
    return int(not all(met))


if __name__ == "__main__":
    raise SystemExit(main())
