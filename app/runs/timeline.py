"""What happened in a run, in order: the post that follows `Finish`, and the last rows of All steps."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from app.chat.layout import Bold, Button, Card, Part, buttons, footer, line
from app.chat.vocabulary import Directory, Place
from app.runs import lines
from app.runs.buttons import ShowRun
from app.runs.improve import Improver
from app.work.job import Job
from app.work.outbox import Outbox
from skills_store.phrases import duration
from state.db.database import Database
from state.records import runs
from state.records.run_types import Event, Kind, Run

PAGE_ROWS = 25  # of All steps, each of which may be a long note
# How many rows a post may have, and how much of each remark.
_SIZES = ((40, 1000), (40, 200), (25, 200), (12, 150), (5, 100))
_OPEN_NAMED = 5
# The order in which rows keep their place in a post that cannot hold them all.
_KEPT = (Kind.STARTED, Kind.FINISHED, Kind.FAILED, Kind.TAKEN_OVER, Kind.SKIPPED, Kind.NOTE, Kind.TO_DO, Kind.OUTPUT)


@dataclass(repr=False)
class Timelines:
    database: Database
    directory: Directory
    outbox: Outbox
    improver: Improver

    async def post(self, job: Job, run: Run) -> None:
        offer = await self.improver.offer(run)
        names = {user: await lines.name_of(self.directory, user) for user in run.people}
        card = await self.outbox.fitting(_sizes(run, names, offer))
        post = await self.outbox.post(job, "timeline", Place(run.channel, run.root), card)
        await self.database.write(runs.set_timeline, run.id, post.ts)


def entries(run: Run) -> list[Event]:
    """Its events, with one more for each tick that was taken back and each to-do that was ticked off."""
    closings = [_closing(each) for each in run.events if each.closed_by]
    return sorted([*run.events, *closings], key=lambda each: each.at)


def row(run: Run, event: Event, chars: int) -> lines.Row:
    return f"{lines.clock(run, event.at)}  ", *lines.event_row(run, event, chars, timed=False)


def _sizes(run: Run, names: Mapping[str, str], offer: Sequence[Part]) -> Iterator[Card]:
    """The post, ever shorter. It is never redrawn, so to-dos are ticked off under All steps."""
    took = duration((run.ended_at or run.active_at) - run.at)
    head = line(Bold(f"Timeline of {lines.label(run)}"), f"\nIt took {took} · {lines.tally(run)}")
    left = [(lines.marked(run, number),) for number in run.open_steps]
    page = 1 if run.to_dos else 1 + len(run.steps) // PAGE_ROWS  # to-dos come first, and the timeline last
    whole = Button("To-dos and full timeline" if run.to_dos else "Full timeline", ShowRun(run.id, page))
    for most, chars in _SIZES:
        told = [lines.unpinged(each, names) for each in _folded(run, most, chars)]
        to_dos = [lines.unpinged(lines.event_row(run, each, chars), names) for each in run.to_dos]
        parts = (
            head,
            *lines.stacked(told),
            *lines.listed("Left open", left, _OPEN_NAMED, "more step"),
            *lines.listed("Open to-dos", to_dos, most, "more to-do"),
            *offer,
            buttons(whole),
            footer("As it stood at the finish. Times are UTC."),
        )
        yield Card(f"Timeline of the run of {run.name}", parts)


def _folded(run: Run, most: int, chars: int) -> Iterator[lines.Row]:
    """The rows that matter most, with a count in the place of the others."""
    every = entries(run)
    kept = set(sorted(every, key=_rank)[:most])
    for is_kept, group in groupby(every, lambda each: each in kept):
        if is_kept:
            yield from (row(run, each, chars) for each in group)
        else:
            yield (f"… {len(list(group)):,} more",)


def _rank(event: Event) -> tuple[int, float]:
    stands = event.kind == Kind.TO_DO or not event.closed_by
    return _KEPT.index(Kind(event.kind)) if stands and event.kind in _KEPT else len(_KEPT), -event.at


def _closing(event: Event) -> Event:
    closing = Event(event.id, event.closed_at or event.at, lines.TAKEN_BACK, event.closed_by, event.step)
    return replace(closing, kind=lines.TICKED_OFF, text=event.text) if event.kind == Kind.TO_DO else closing
