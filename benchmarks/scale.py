"""Sync, search, health and Home in a running bot, at GitLab's handbook and at ten times that. Exits with 1 on a miss.

Each further copy of the handbook respells another third of its longer words, so no cache serves two copies, and the
vocabulary grows with the library. Health still takes most copies for duplicates, which is its hardest case. The bot is
on SQLite and has no chat model. It syncs from a repository on the same disk, and is then restarted with its rounds off.
CPU is the bot's and git's. Memory is the bot's peak since it started. Only Linux tells that.

A step misses if it takes over twice as much CPU a page in the large library, or if a person waits too long for it.
"""

import argparse
import asyncio
import re
import statistics
import tempfile
import time
import zlib
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from adapters.sandbox import APPROVER, MEMBER, ONCALL, Sandbox
from benchmarks.retrieval.libraries import GITLAB, lines
from state.db.database import Database
from state.records import tracking
from tests.support.backlog import remotes
from tests.support.bot import SCOPE, BotProcess
from tests.support.git import Repository
from tests.support.search import model_folder

ROUNDS, QUESTIONS = 3, 50
EVERY_S = 3  # from the end of a round to the start of the next
PATIENCE_S = 7200  # for the vectors of the large library
LEAST_CPU_S = 0.05  # under which the clock is too coarse for a ratio

# The seconds that a person can be kept waiting, or None for what no one waits for.
STEPS = {
    "First sync, with the bot's start": None,
    "A round with no change": None,
    "A round with one change": None,
    "Making all vectors": None,
    "From a restart to the first answer": 15,
    "A question": 1,
    "`/skillbook search`": 1,
    "`/skillbook health`, the first time": 10,
    "`/skillbook health`, again": 3,
    "Home, the first time": 5,
    "Home, again": 1,
}
FIRST_SYNC, IDLE_ROUND, CHANGED_ROUND, VECTORS, RESTART, QUESTION, SEARCH, *_PAGES = STEPS
FIRST_HEALTH, HEALTH, FIRST_HOME, HOME = _PAGES


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_mib: float

    def __str__(self) -> str:
        return f"{self.wall_s:.2f} | {self.cpu_s:.2f} | {self.peak_mib:.0f}"


def respelt(text: str, copy: int) -> str:
    """Only words between two spaces change, so links, keys and markup keep working."""

    def word(found: re.Match[str]) -> str:
        is_chosen = zlib.crc32(found[0].encode()) // 3 ** (copy % 12) % 3 == 0
        return f"{found[0]}q{'abcdefghijklmnopqrstuvwxyz'[copy % 26]}" if is_chosen else found[0]

    return re.sub(r"(?<= )[A-Za-z]{4,}(?= )", word, text) + f"\nThis is for team {copy}.\n" if copy else text


def library(pages: Path, copies: int) -> dict[str, str]:
    texts = {path.relative_to(pages): path.read_text(encoding="utf-8") for path in sorted(pages.rglob("*.md"))}
    return {f"team{copy}/{path}": respelt(text, copy) for copy in range(copies) for path, text in texts.items()}


@dataclass
class Trial:
    bot: BotProcess
    costs: dict[str, Cost] = field(default_factory=dict)
    skills: int = 0

    def cpu_s(self) -> float:
        return sum(psutil.Process(self.bot.process.pid).cpu_times()[:4])

    def note(self, step: str, wall_s: float, cpu_s: float) -> None:
        status = Path(f"/proc/{self.bot.process.pid}/status").read_text()
        self.costs[step] = Cost(wall_s, cpu_s, int(status.partition("VmHWM:")[2].split()[0]) / 1024)

    @asynccontextmanager
    async def timed(self, step: str, times: int = 1, *, starts: bool = False) -> AsyncIterator[None]:
        cpu, started = 0 if starts else self.cpu_s(), time.perf_counter()
        yield
        self.note(step, (time.perf_counter() - started) / times, (self.cpu_s() - cpu) / times)

    async def until(self, condition: Callable[[], object]) -> None:
        def is_so() -> object:
            assert self.bot.process.poll() is None, self.bot.log
            return condition()

        await self.bot.slack.wait_for(is_so, PATIENCE_S)

    async def sync(self, git: Repository, paths: list[str]) -> None:
        bot = self.bot
        async with self.timed(FIRST_SYNC, starts=True):
            await bot.start(remotes({ONCALL: git.bare}, every_s=EVERY_S, push_to="skillbook"))
            await self.until(lambda: "git_round" in bot.log)
        self.skills = len(list(bot.path("any").parents[1].glob("*/SKILL.md")))
        with closing(Database.open(None, bot.data)) as database:

            async def next_round(tip: str) -> tuple[float, float]:
                """The next that begins from now on, as the bot has recorded it."""
                since, cpu = time.time(), self.cpu_s()
                while True:
                    with database.transaction(writes=False) as connection:
                        remote = tracking.remote(connection, ONCALL, SCOPE)
                    if remote.started_at < since:
                        cpu = self.cpu_s()
                    elif remote.ended_at >= remote.started_at and remote.tip == tip:
                        await asyncio.sleep(1)  # for its push, its note, and the search's taking in what it changed
                        return remote.ended_at - remote.started_at, self.cpu_s() - cpu
                    await asyncio.sleep(0.02)

            await self.until(lambda: bot.slack.messages(ONCALL))
            await self.ask("Is the search ready?")
            tip = git.git("rev-parse", "HEAD").strip()
            edits = [{path: (git.work / path).read_bytes() + b"\nTell the team.\n"} for path in paths[:ROUNDS]]
            commits = [git.commit(each, to="later") for each in edits]
            idle = [await next_round(tip) for _ in range(ROUNDS)]
            self.note(IDLE_ROUND, *map(statistics.median, zip(*idle, strict=True)))
            changed = []
            for tip in commits:
                git.remote("update-ref", "refs/heads/main", tip)  # at once, so that it falls between two rounds
                changed.append(await next_round(tip))
            self.note(CHANGED_ROUND, *map(statistics.median, zip(*changed, strict=True)))
        await self.until(lambda: sum("Updated" in post.text for post in bot.slack.messages(ONCALL)) == ROUNDS)

    async def ask(self, text: str) -> None:
        slack = self.bot.slack
        asked = await slack.mention(text)
        await self.until(lambda: slack.answers(asked))

    async def command(self, text: str, expected: str) -> None:
        slack = self.bot.slack
        slack.workspace.modals.clear()
        seen = len(slack.ephemerals(MEMBER))
        await slack.slash(text)

        def shown() -> list[str]:
            pages = filter(None, [*slack.ephemerals(MEMBER)[seen:], slack.modal()])
            return [page.text for page in pages if page.text != "One moment…"]

        await self.until(shown)
        assert expected in shown()[0], shown()

    async def home(self) -> None:
        slack = self.bot.slack
        slack.workspace.homes.clear()
        await slack.open_home(APPROVER, wait=False)
        await self.until(lambda: (tab := slack.home(APPROVER)) and "still checking" not in tab.text)
        assert f"{self.skills:,} skills" in slack.home(APPROVER).text, slack.home(APPROVER).text

    async def use(self, settings: dict[str, object], questions: list[str]) -> None:
        bot = self.bot
        await bot.stop()
        async with self.timed(RESTART, starts=True):
            await bot.start(settings)
            await self.ask(questions[0])
        async with self.timed(QUESTION, len(questions)):
            for text in questions:
                await self.ask(text)
        async with self.timed(SEARCH, len(questions)):
            for text in questions:
                await self.command(f"search {text}", "matches")
        for step, times in ((FIRST_HEALTH, 1), (HEALTH, ROUNDS)):
            async with self.timed(step, times):
                for _ in range(times):
                    await self.command("health", "to do")
        await bot.restart()
        for step, times in ((FIRST_HOME, 1), (HOME, ROUNDS)):
            async with self.timed(step, times):
                for _ in range(times):
                    await self.home()


async def measure(handbooks: Path, copies: int, *, with_model: bool) -> Trial:
    files = library(handbooks / GITLAB, copies)
    questions = [row["query"] for row in lines(handbooks / "questions.jsonl")][:QUESTIONS]
    with tempfile.TemporaryDirectory() as folder:
        git = Repository(Path(folder, "team"))
        git.commit(files)
        async with Sandbox() as slack:
            trial = Trial(bot := BotProcess(folder, slack))
            settings = remotes({ONCALL: git.bare}, every_s=0) | {"limits": {"turns_per_minute": 0}}
            try:
                await trial.sync(git, list(files))
                if with_model:
                    settings["search"] = {"model": str(model_folder())}
                    await bot.stop()
                    async with trial.timed(VECTORS, starts=True):
                        await bot.start(settings)
                        await trial.until(lambda: "vectors_ready" in bot.log)
                await trial.use(settings, questions)
            finally:
                await bot.kill()
            assert not slack.refused, slack.refused  # such as a page that is over one of Slack's limits
    return trial


def misses(small: Trial, large: Trial) -> list[str]:
    found = []
    for step, cost in large.costs.items():
        if (growth := cost.cpu_s / max(small.costs[step].cpu_s, LEAST_CPU_S)) > 2 * large.skills / small.skills:
            found.append(f"{step}: {growth:.0f} times the CPU")
        if (most := STEPS[step]) and cost.wall_s > most:
            found.append(f"{step}: over {most} s")
    return found


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("handbooks", type=Path)
    parser.add_argument("--copies", type=int, choices=range(2, 27), default=10, metavar="2..26", help="default: 10")
    parser.add_argument("--search-model", action="store_true", help="its vectors take about 30 s a copy")
    options = parser.parse_args()
    if not (options.handbooks / GITLAB).is_dir():
        parser.error(f"there is no {options.handbooks / GITLAB}")
    small, large = (
        asyncio.run(measure(options.handbooks, copies, with_model=options.search_model))
        for copies in (1, options.copies)
    )
    print("| Step |", *(f"{each.skills:,} pages: time (s) | CPU (s) | Memory (MiB) |" for each in (small, large)))
    print("|---" * 7 + "|")
    for step, cost in small.costs.items():
        print(f"| {step} | {cost} | {large.costs[step]} |")
    for miss in (missed := misses(small, large)):
        print(f"Missed. {miss}")
    return int(bool(missed))


if __name__ == "__main__":
    raise SystemExit(main())
