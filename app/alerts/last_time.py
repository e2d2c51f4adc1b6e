"""What an alert's card says of last time: when the alert fired, who ran its runbook, and what they wrote."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from app.alerts.card import DESCRIBED, Runbook
from app.chat.layout import Bold, Button, Link, Part, Span, line
from app.chat.vocabulary import ChatUnavailableError, Directory
from app.review import cards
from app.runs import lines
from app.runs.buttons import ShowRun
from app.work.job import Job
from app.work.outbox import Outbox
from skills_store.phrases import counted, duration
from skills_store.search.alerts import same_alert
from state.db.database import Database
from state.records import last_time
from state.records.last_time import LastTime
from state.records.run_types import TICKS, Kind, Run, RunStatus

_TO_DOS = 3
_NAMED = 3
_NAME_S = 1.0


@dataclass(repr=False)
class LastTimes:
    database: Database
    directory: Directory
    outbox: Outbox

    async def parts(self, job: Job, runbooks: Sequence[Runbook]) -> list[Part]:
        parts: list[Part] = []
        for each in runbooks[:DESCRIBED]:
            section = None if each.is_unsure else each.anchor
            last = await self.database.read(
                last_time.of_alert, job.claim.channel, job.key, each.fired, section, same_alert
            )
            title = Bold(f"Last time, for {each.label}:" if runbooks[1:] else "Last time:")
            if last.run:
                parts += await self._of_run(title, last, last.run, each.name)
            elif last.fired_at:
                parts.append(line(title, f" it fired on {cards.when(last.fired_at)}. No run is on record."))
        return parts

    async def _of_run(self, title: Bold, last: LastTime, run: Run, runbook: str) -> list[Part]:
        fired = f" it fired on {cards.when(last.fired_at)}." if last.fired_at else ""
        which = "the runbook" if run.name == runbook else run.name
        when = "" if last.fired_at and last.run_fired_at == last.fired_at else f" on {cards.when(run.at)}"
        said = f"{fired} {await self._people(run)} ran {which}{when}. The run {_ending(run)} ({lines.tally(run)}). "
        spans: list[Span] = [title, said]
        spans += [Link(self.outbox.link(run.post), "See the run")] if run.post else []
        if note := last.note:
            about = "Last note" if note.kind == Kind.NOTE else f"Step {note.step} {note.kind}"
            spans.append(f"\n{about}: {lines.short(note.text)}")
        spans += [f"\n⚑ Still to do: {lines.short(each.text)}" for each in last.to_dos[:_TO_DOS]]
        spans += [f"\nAnd {counted(len(last.to_dos) - _TO_DOS, 'more to-do')}."] if last.to_dos[_TO_DOS:] else []
        lost = line("That run's card is gone.", button=Button("See the run", ShowRun(run.id)))
        return [line(*spans), *([] if run.card else [lost])]

    async def _people(self, run: Run) -> str:
        working = (Kind.STARTED, Kind.TAKEN_OVER, Kind.FINISHED, *TICKS)
        people = list(dict.fromkeys(each.by for each in run.events if each.by and each.kind in working))
        *names, last = await asyncio.gather(*map(self._name, people[:_NAMED]))
        if others := len(people[_NAMED:]):
            names, last = [*names, last], counted(others, "other")
        return f"{', '.join(names)} and {last}" if names else last

    async def _name(self, user: str) -> str:
        with suppress(ChatUnavailableError, TimeoutError):  # no alert waits for a name
            async with asyncio.timeout(_NAME_S):
                return await lines.name_of(self.directory, user)
        return lines.SOMEONE


def _ending(run: Run) -> str:
    if run.ended_at is None:
        return "is still open"
    if run.status == RunStatus.ABANDONED:
        return "was abandoned"
    return f"took {duration(run.ended_at - run.at)}"
