"""What a run shows to one person: all of its steps and events, one step whole, and where it stands for a new owner."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

from app.access.permissions import DeniedError
from app.chat.layout import FIELD_CHARS, Bold, Button, Card, Code, Heading, Part, RichText, buttons, line, note
from app.chat.vocabulary import Click
from app.runs import lines, timeline
from app.runs.access import UNKNOWN, RunAccess
from app.runs.buttons import Done, ShowRun, ShowStep, TakeBack, TickOff
from app.screens.paging import PAGE_CHARS, page_of
from app.screens.skill_text import parts_of
from app.work.job import finished
from skills_store.procedures.placeholders import filled
from state.db.database import Database
from state.records.run_types import Kind, Run

_REMARKS_A_PAGE = 5
_TOLD = 10  # of each kind of thing, in a hand-over
_WAIT_S = 10


@dataclass(repr=False)
class RunPages:
    database: Database
    access: RunAccess

    async def steps(self, click: Click, button: ShowRun) -> Card:
        run, _ = await self.access.open(button.run, click.user, click.place, reads=True)
        return await asyncio.to_thread(_all_steps, run, button.page)

    async def step(self, click: Click, button: ShowStep) -> Card:
        run, _ = await self.access.open(button.run, click.user, click.place, reads=True)
        if not 0 < button.step <= len(run.steps):
            raise DeniedError(UNKNOWN)
        return await asyncio.to_thread(_step_page, run, button.step, button.page)

    async def after_click(self, click: Click, button: Done | TakeBack | TickOff) -> Card | None:
        """The steps again, if the click was in a window."""
        if click.place:
            return None
        await finished(self.database, click.key, _WAIT_S)
        return await self.steps(click, ShowRun(button.run))


def handover(run: Run) -> Card:
    """Where the run stands."""
    troubled = [tick for tick in run.ticks.values() if tick.kind != Kind.DONE]
    notes = [each for each in run.remarks if each.kind == Kind.NOTE]
    now = f"Next is step {lines.title(run, run.current)}" if run.current else "No step is open, so it can be finished."
    parts: list[Part] = [line(Bold(f"You own the run of {lines.label(run)} now"), f" · {lines.tally(run)}\n{now}")]
    told = (*troubled[-_TOLD:], *notes[-_TOLD:], *run.to_dos[:_TOLD])
    parts += lines.stacked([lines.event_row(run, each) for each in told])
    if max(len(troubled), len(notes), len(run.to_dos)) > _TOLD:
        parts.append(note("There is more under All steps."))
    if run.preface and run.current != 1:  # the card shows it only with the first step
        first, *more = parts_of(filled(run.preface, run.values), PAGE_CHARS)
        parts.append(RichText("\n\n".join(["**Before you go on:**", first, "…" if more else ""])))
    return Card(f"You own the run of {run.name} now", tuple(parts))


def _all_steps(run: Run, page: int) -> Card:
    """The open to-dos, the steps, and the timeline, which says who ticked each."""
    rows: list[Sequence[Part]] = [lines.to_do(run, each, FIELD_CHARS) for each in run.to_dos]
    for number in range(1, len(run.steps) + 1):
        rows.append([line(lines.marked(run, number), button=Button("Open", ShowStep(run.id, number)))])
    rows.append([Heading("Timeline")])
    rows += [[line(*timeline.row(run, each, FIELD_CHARS))] for each in timeline.entries(run)]
    shown, turns = page_of(rows, timeline.PAGE_ROWS, page, partial(ShowRun, run.id))
    head = line(Bold(lines.label(run)), f" · {lines.tally(run)}")
    return Card("All steps", (head, *chain.from_iterable(shown), *turns, note("Times are UTC.")))


def _step_page(run: Run, number: int, page: int) -> Card:
    text = filled(f"{run.preface if number == 1 else ''}\n\n{run.steps[number - 1].text}", run.values)
    pages: list[list[Part]] = [[RichText(each)] for each in parts_of(text, PAGE_CHARS)] or [[]]
    its = [each for each in run.events if each.step == number and each.text]
    its.sort(key=lambda each: each.kind == Kind.OUTPUT)  # so that the last page has the latest output
    for at, each in enumerate(its):
        if at and at % _REMARKS_A_PAGE == 0:
            pages.append([])
        pages[-1].append(line(*lines.event_row(run, each, FIELD_CHARS)))
        if each.kind == Kind.OUTPUT:
            pages[-1].append(Code(each.text))
    [shown], turns = page_of(pages, 1, page, partial(ShowStep, run.id, number))
    tick = run.ticks.get(number)
    act = Button("Undo", TakeBack(run.id, tick.id)) if tick else Button("Done", Done(run.id, number), "primary")
    back = Button("All steps", ShowRun(run.id, 1 + (len(run.to_dos) + number - 1) // timeline.PAGE_ROWS))
    row = buttons(act, back) if run.is_open else buttons(back)
    return Card(f"Step {number}", (line(*lines.step_row(run, number)), *shown, *turns, row))
