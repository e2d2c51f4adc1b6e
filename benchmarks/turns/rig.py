"""One bot in a process of its own, with a library of real skills, a Slack, and a model that reads one skill a turn."""

import asyncio
import json
import random
import subprocess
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
    def __init__(
        self, slack: Sandbox, model: ModelServer, channels: list[str], questions: list[str], pid: int, ready_s: float
    ) -> None:
        self.slack = slack
        self.model = model
        self.channels = channels
        self.people = add_people(slack)
        self.ready_s = ready_s
        self._channels = cycle(channels)
        self._people = cycle(self.people)
        self._questions = cycle(questions)
        self._process = psutil.Process(pid)

    @property
    def mib(self) -> float:
        return self._process.memory_info().rss / 2**20

    @property
    def cpu_s(self) -> float:
        return sum(self._process.cpu_times()[:2])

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
async def rig(corpus: Corpus, skills: int, channels: int = 1, *, bare: bool = False) -> AsyncIterator[Rig]:
    names = cycle(range(min(skills, READ_FROM)))

    def respond(request: Request) -> Answer:
        if not request.tool_results:
            return calls("skill_read", name=f"skill-{next(names)}")
        return says("The skill was not read." if request.tool_results[0].startswith("There is no") else ANSWER)

    with tempfile.TemporaryDirectory() as folder:
        async with Sandbox() as slack, ModelServer(respond, record=False) as model:
            bot = BotProcess(folder, slack, model)
            ids, texts = [f"C{number:06}" for number in range(channels)], cycle(corpus.skills)
            for channel in ids:
                slack.add_channel(channel)
                for number in range(skills):
                    path = bot.path(f"skill-{number}", f"channel/{TEAM}/{channel}")
                    path.parent.mkdir(parents=True)
                    path.write_bytes(next(texts))
            started = time.perf_counter()
            try:
                if bare:
                    library = bot.data / "skills" / "channel" / TEAM / ids[0]
                    argv = [sys.executable, baseline.__file__, slack.api_url, model.base_url, str(library)]
                    bot.process = subprocess.Popen(argv, env=bot.environment, stdout=subprocess.DEVNULL)
                    await slack.connected(timeout=60)
                else:
                    await bot.start()
                yield Rig(slack, model, ids, corpus.questions, bot.process.pid, time.perf_counter() - started)
            finally:
                await bot.kill()
