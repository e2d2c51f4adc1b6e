"""One bot in a process of its own, with a library of real skills, a Slack, and a model that reads one skill a turn."""

import asyncio
import json
import random
import shutil
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import psutil

from adapters.sandbox import TEAM, Sandbox
from benchmarks.turns import baseline
from tests.support.bot import BotProcess
from tests.support.model import Answer, ModelServer, calls, says
from tests.support.model_wire import Request

ANSWER = "Here is what the runbook says:\n\n1. Check the service.\n2. Run `kubectl get pods`.\n3. Tell the channel."
PEOPLE = 9  # so that no one's share of the slots is the limit
READ_FROM = 20  # the same first skills are read at every size, so that only the size differs


@dataclass(frozen=True)
class Corpus:
    skills: list[bytes]
    questions: list[str]

    @classmethod
    def load(cls, root: Path) -> "Corpus":
        skills = [path.read_bytes() for path in sorted((root / "skills").rglob("SKILL.md"))]
        lines = (root / "retrieval" / "queries.jsonl").read_text().splitlines()
        questions = [json.loads(line)["query"] for line in lines]
        for each in (skills, questions):
            random.Random(0).shuffle(each)
        return cls(skills, questions)


def add_people(slack: Sandbox) -> list[str]:
    return [slack.add_user(f"U0ASKER{number}") for number in range(PEOPLE)]


class Rig:
    def __init__(self, bot: BotProcess, channels: list[str], skills: int, questions: list[str], *, bare: bool) -> None:
        self.bot = bot
        self.slack: Sandbox = bot.slack
        self.model: ModelServer = bot.model
        self.channels = channels
        self.people = add_people(self.slack)
        self.skills = skills  # in each channel
        self.bare = bare
        self._channels = cycle(channels)
        self._people = cycle(self.people)
        self._questions = cycle(questions)

    @property
    def _process(self) -> psutil.Process:
        return psutil.Process(self.bot.process.pid)

    @property
    def mib(self) -> float:
        return self._process.memory_info().rss / 2**20

    @property
    def cpu_s(self) -> float:
        return sum(self._process.cpu_times()[:2])

    @property
    def peak_mib(self) -> float:
        """The most that it has had since it started. Only Linux tells."""
        status = Path(f"/proc/{self.bot.process.pid}/status")
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1024 if status.exists() else self.mib

    async def start(self) -> None:
        """Returns once Slack can reach it, whether or not it is ready."""
        await self.slack.wait_for(lambda: not self.slack.sockets)
        library = self.bot.data / "skills" / "channel" / TEAM / self.channels[0]
        bare = [sys.executable, baseline.__file__, self.slack.api_url, self.model.base_url, str(library)]
        self.bot.spawn(bare if self.bare else None)
        await self.slack.connected(timeout=120)

    async def forget(self) -> None:
        """Leaves the skills' files and nothing else, as if they had just been copied there."""
        await self.bot.kill()
        for path in list(self.bot.data.iterdir()):
            if path.name != "skills":
                shutil.rmtree(path) if path.is_dir() else path.unlink()

    async def load(self, turns: int, at_once: int) -> tuple[float, float]:
        """Gives the milliseconds of CPU a turn, and the turns a second."""
        left = iter(range(turns))

        async def ask() -> None:
            for _ in left:
                user, channel = next(self._people), next(self._channels)
                asked = await self.slack.mention(next(self._questions), user=user, channel=channel)
                answer = await self.slack.answer(asked, timeout=120)
                if "what the runbook says" not in answer.text:
                    raise RuntimeError(f"A turn went wrong: {answer.text[:300]}")

        cpu, started = self.cpu_s, time.perf_counter()
        await asyncio.gather(*(ask() for _ in range(at_once)))
        return (self.cpu_s - cpu) * 1000 / turns, turns / (time.perf_counter() - started)


@asynccontextmanager
async def rig(
    corpus: Corpus,
    skills: int,
    channels: int = 1,
    *,
    bare: bool = False,
    started: bool = True,
    settings: dict[str, object] | None = None,
) -> AsyncIterator[Rig]:
    names = cycle(range(min(skills, READ_FROM)))

    def respond(request: Request) -> Answer:
        if not request.tool_results:
            return calls("skill_read", name=f"skill-{next(names)}")
        return says("The skill was not read." if request.tool_results[0].startswith("There is no") else ANSWER)

    with tempfile.TemporaryDirectory() as folder:
        async with Sandbox() as slack, ModelServer(respond, record=False) as model:
            bot = BotProcess(folder, slack, model)
            bot.configure(settings or {})
            bot.environment |= {"ANTHROPIC_API_KEY": "stand-in-key", "ANTHROPIC_BASE_URL": model.origin}
            ids, texts = [f"C{number:06}" for number in range(channels)], cycle(corpus.skills)
            for channel in ids:
                slack.add_channel(channel)
                for number in range(skills):
                    path = bot.path(f"skill-{number}", f"channel/{TEAM}/{channel}")
                    path.parent.mkdir(parents=True)
                    # No two are alike, so that nothing that is worked out for one serves another.
                    path.write_bytes(next(texts) + f"\nCopy {number} of {channel}.\n".encode())
            try:
                running = Rig(bot, ids, skills, corpus.questions, bare=bare)
                if started:
                    await running.start()
                if started and not bare:
                    await bot.ready()
                yield running
            finally:
                await bot.kill()
