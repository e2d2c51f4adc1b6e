"""What is measured of one bot."""

import statistics
from dataclasses import dataclass

from benchmarks.turns.rig import Rig
from benchmarks.turns.starts import recorded

AT_ONCE = 32
ROUNDS = 15


@dataclass(frozen=True)
class Figures:
    cpu_ms: float
    turns_a_second: float
    ack_ms: float
    mib: float

    def row(self, label: str) -> str:
        return f"| {label} | {self.cpu_ms:.1f} | {self.turns_a_second:.0f} | {self.ack_ms:.0f} | {self.mib:.0f} |"


async def measure(rigs: list[Rig], turns: int) -> list[Figures]:
    """The bots take turns, round by round, so that a change in the machine's speed reaches them all."""
    for rig in rigs:
        await rig.load(20, 1)
        await recorded(rig)
    rounds = [[(await rig.load(turns // ROUNDS, 1))[0] for rig in rigs] for _ in range(ROUNDS)]
    cpu = map(statistics.median, zip(*rounds, strict=True))
    return [await under_load(rig, turns // 3, cpu_ms) for rig, cpu_ms in zip(rigs, cpu, strict=True)]


async def under_load(rig: Rig, turns: int, cpu_ms: float | None = None) -> Figures:
    rig.slack.delivery.ack_seconds.clear()
    cpu, rate = await rig.load(turns, AT_ONCE)
    await rig.slack.delivered()
    ack = statistics.quantiles(rig.slack.delivery.ack_seconds, n=100)[-1]
    return Figures(cpu_ms or cpu, rate, ack * 1000, rig.peak_mib)
