"""The steps that keep failing or being skipped in a channel's runs. A step is known by its words, not its number."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import Connection

from app.runs import lines
from app.runs.skill_steps import SkillSteps, place_now
from app.screens.sections import keys_of
from app.skills.library import Library, scope_of
from app.skills.view import SkillView
from skills_store.phrases import counted
from skills_store.problems import UnusableError
from state.cleanup import retention
from state.db import tables
from state.db.database import Database
from state.records import runs
from state.records.run_types import Kind, Run, Step

OFTEN = 2  # failures and skips
LAST_RUNS = 10  # among those that ticked the step
_MOST_RUNS = 500


@dataclass(frozen=True, slots=True)
class FailingStep:
    channel: str
    name: str
    section: str  # a key, as `EditSkill` takes it
    title: str
    ticks: tuple[str, ...]

    @property
    def count(self) -> int:
        return len(self.ticks) - self.ticks.count(Kind.DONE)

    @property
    def detail(self) -> str:
        counts = {"failed": self.ticks.count(Kind.FAILED), "was skipped": self.ticks.count(Kind.SKIPPED)}
        how = " and ".join(f"{verb} in {count}" for verb, count in counts.items() if count)
        return f"“{lines.short(self.title, 100)}” {how} of its last {counted(len(self.ticks), 'run')}"


async def failing_steps(
    database: Database, library: Library, view: SkillView, channel: str | None, secrets: Sequence[str]
) -> list[FailingStep]:
    """Those that still read as they did, of the skills in view. With no channel, each channel's, counted apart."""
    found: list[FailingStep] = []
    for (scope, name), its_runs in (await database.read(_troubled, channel)).items():
        with suppress(UnusableError):
            if scope_of(view, name) == scope and (opened := await library.open(view, name)):
                runbook = await SkillSteps.of(library, view, name, opened.raw, secrets)
                found += await asyncio.to_thread(list, _failing(runbook, name, its_runs))
    return found


def _troubled(connection: Connection, channel: str | None) -> dict[tuple[str, str], list[Run]]:
    """The runs of each skill that has had enough failures and skips, the latest first."""
    table, by_skill = tables.runs, defaultdict[tuple[str, str], list[Run]](list)
    where = [table.c.at > time.time() - retention.USAGE, *([table.c.channel == channel] if channel else [])]
    for run in runs.matching(connection, *where, most=_MOST_RUNS):
        by_skill[place_now(connection, run)].append(run)
    return {
        skill: its
        for skill, its in by_skill.items()
        if sum(any(tick.kind != Kind.DONE for tick in run.ticks.values()) for run in its) >= OFTEN
    }


def _failing(runbook: SkillSteps, name: str, its_runs: Sequence[Run]) -> Iterator[FailingStep]:
    ticks = defaultdict[tuple[str, Step], list[str]](list)
    for run in its_runs:
        # A section may have the same step twice, and a run counts once, by the worse.
        worst_last = sorted(run.ticks.items(), key=lambda each: each[1].kind != Kind.DONE)
        for step, kind in {runbook.unchanged(run, number): tick.kind for number, tick in worst_last}.items():
            if step:
                ticks[run.channel, step].append(kind)
    opening = keys_of(runbook.outline)[0] if runbook.outline.sections[1:] else ""
    for (channel, step), kinds in ticks.items():
        failing = FailingStep(channel, name, step.section or opening, step.title, tuple(kinds[:LAST_RUNS]))
        if failing.count >= OFTEN:
            yield failing
