"""How long other people wait while one person weighs the bot down. Exits with 1 if their acks miss the goal.

One person either asks with ten 1 MiB logs attached, or sends ten messages a second, half of them full of credentials.
Meanwhile others ask ten questions a second, and an approver approves proposals. Only their acks count, each from its
first attempt, with Slack's 3 s deadline lifted so that a slow one is measured and not dropped.
"""

import argparse
import asyncio
import random
import re
import statistics
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Coroutine
from itertools import count, cycle

from adapters.sandbox import APPROVER, MEMBER, MEMBER2, Receipt, Sandbox, SandboxMessage
from adapters.sandbox.records import Json
from benchmarks.guard import log
from benchmarks.turns.rig import Corpus, Rig, rig
from tests.support.bot import skill_text
from tests.support.credentials import generated
from tests.support.model import Answer, calls, says
from tests.support.model_wire import Request

GOAL_MS = 250
HEAVY = MEMBER  # everyone else is measured
CHANNELS = 4
CLICKS = 5
ASK_EVERY_S = 0.1
FLOOD_EVERY_S = 0.1
SLOW_MODEL_S = 25
PATIENCE_S = 30  # for what is still unanswered when the load ends
LONGEST_MESSAGE = 40_000  # Slack's limit
LOGS = 10

Load = Callable[[Sandbox, str, float], Coroutine[None, None, None]]
WAITS = ("click", "same channel", "other channel")


def respond(request: Request) -> Answer:
    said = request.last_user
    if "flooding" in said:
        return says("At last.").after(SLOW_MODEL_S)
    if (change := re.search(r"shorten (skill-\d+)", said)) and not request.tool_results:
        return calls("skill_patch", name=change[1], old_text=" twice", new_text="", reason="Once is enough")
    return says("I read the logs." if "auth key=user:123" in request.text else "Done.")


async def large_logs(slack: Sandbox, channel: str, seconds: float) -> None:
    """One such question at a time."""
    files, end = (
        dict.fromkeys((f"auth-{each}.log" for each in range(LOGS)), log(vary=False)),
        time.monotonic() + seconds,
    )
    while time.monotonic() < end:
        asked = await slack.mention("what went wrong?", user=HEAVY, channel=channel, files=files)
        answer = await slack.answer(asked, timeout=600)
        if "I read the logs" not in answer.text:
            raise RuntimeError(f"The logs did not reach the model: {answer.text[:300]}")
        await asyncio.sleep(1)


async def flood(slack: Sandbox, channel: str, seconds: float) -> None:
    source = random.Random(0)
    dense = "\n".join(text for _ in range(2) for _, _, text in generated(source))[: LONGEST_MESSAGE - 100]
    kinds = cycle((place, text) for text in ("hello", dense) for place in (channel, slack.dm(HEAVY)))
    for _ in range(round(seconds / FLOOD_EVERY_S)):
        place, text = next(kinds)
        await slack.mention(f"flooding {text}", user=HEAVY, channel=place)
        await asyncio.sleep(FLOOD_EVERY_S)


class Others:
    """People who ask and click at their own pace, however the bot keeps up."""

    def __init__(self, running: Rig) -> None:
        self._rig, self._slack = running, running.slack
        self._timings: list[asyncio.Task[None]] = []
        self.seconds: defaultdict[str, list[float]] = defaultdict(list)
        self.unfinished: set[str] = set()

    async def propose(self, number: int) -> SandboxMessage:
        asked = await self._slack.mention(f"shorten skill-{number}", user=MEMBER2, channel=self._rig.channels[0])
        return await self._slack.answer(asked, button="Approve", timeout=60)

    async def work_beside(self, load: asyncio.Task[None], cards: list[SandboxMessage], seconds: float) -> None:
        self._time_acks()
        started, people, channels = time.monotonic(), cycle(self._rig.people), cycle(self._rig.channels)
        for tick in count(1):
            await asyncio.wait([load], timeout=started + tick * ASK_EVERY_S - time.monotonic())
            if load.done():
                break
            channel = next(channels)
            asked = await self._slack.mention("is it up?", user=next(people), channel=channel)
            where = "same channel" if channel == self._rig.channels[0] else "other channel"
            self._time(where, self._slack.answer(asked, "Done.", timeout=3600))
            if cards and tick * ASK_EVERY_S >= seconds * (1 - len(cards) / (CLICKS + 1)):
                self._time("click", self._approve(cards.pop()))
        await load
        await asyncio.wait(self._timings, timeout=PATIENCE_S)
        for timing in self._timings:
            timing.cancel()
        await asyncio.wait(self._timings)
        for timing in self._timings:
            if not timing.cancelled():
                timing.result()

    async def _approve(self, card: SandboxMessage) -> None:
        await self._slack.click(card, "Approve", user=APPROVER)
        await self._slack.wait_for(lambda: "Approve" not in card.buttons, timeout=3600)

    def _time_acks(self) -> None:
        """From the first attempt. Slack's deadline is lifted, or the slowest acks would be left out."""
        delivery, start = self._slack.delivery, self._slack.delivery.start
        delivery.deadline = 3600

        def timed(payload: Json, first_attempt: int = 0) -> asyncio.Task[Receipt]:
            sent = start(payload, first_attempt)
            if "actions" in payload or payload.get("event", {}).get("user") in self._rig.people:
                self._time("ack", asyncio.shield(sent))
            return sent

        delivery.start = timed

    def _time(self, what: str, waiting: Awaitable[object]) -> None:
        started = time.monotonic()

        async def timing() -> None:
            try:
                await waiting
            except asyncio.CancelledError:
                self.unfinished.add(what)
                raise
            finally:
                self.seconds[what].append(time.monotonic() - started)

        self._timings.append(asyncio.create_task(timing()))


async def measure(label: str, load: Load, seconds: float) -> bool:
    """Prints a row of the table."""
    skills = [skill_text(f"skill-{number}", "Restart it twice.").encode() for number in range(CLICKS)]
    async with rig(Corpus(skills, []), CLICKS, CHANNELS) as running:
        running.model.answer_with(respond)
        others = Others(running)
        cards = [await others.propose(number) for number in range(CLICKS)]
        await others.work_beside(asyncio.create_task(load(running.slack, running.channels[0], seconds)), cards, seconds)
    acks = [each * 1000 for each in others.seconds["ack"]]
    p99 = statistics.quantiles(acks, n=100, method="inclusive")[-1]
    waits = [f"{'over ' * (what in others.unfinished)}{max(others.seconds[what]):.2f}" for what in WAITS]
    missed = ", missed" * (p99 >= GOAL_MS)
    print(f"| {label} | {len(acks):,} | {p99:,.0f}{missed} | {max(acks):,.0f} | {' | '.join(waits)} |", flush=True)
    return not missed


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.acks", description=__doc__)
    parser.add_argument("--seconds", type=float, default=30, help="of each load; at least 2")
    seconds = parser.parse_args().seconds
    if seconds < 2:
        parser.error("--seconds must be at least 2")
    print(
        "| One person's load | Others' acks | 99th percentile (ms) | Slowest (ms) | Slowest click (s) "
        "| Slowest answer in that channel (s) | In other channels (s) |\n|---|---|---|---|---|---|---|"
    )
    loads = {"Ten 1 MiB logs on a question": large_logs, "A flood of messages": flood}
    kept = [asyncio.run(measure(label, load, seconds)) for label, load in loads.items()]
    print(f"\nThe goal for the 99th percentile is under {GOAL_MS} ms.")
    return int(not all(kept))


if __name__ == "__main__":
    raise SystemExit(main())
