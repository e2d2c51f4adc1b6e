"""What a run shows to one person: all of its steps, one step whole, and where it stands for a new owner."""

import asyncio
from dataclasses import dataclass, replace
from functools import partial

from app.access.permissions import DeniedError
from app.chat.layout import FIELD_CHARS, Bold, Button, Card, Code, Part, RichText, buttons, line, note
from app.chat.vocabulary import Click
from app.runs import lines
from app.runs.access import UNKNOWN, RunAccess
from app.runs.buttons import Done, ShowRun, ShowStep, TakeBack, TickOffListed
from app.screens.paging import PAGE_CHARS, page_of
from app.screens.skill_text import parts_of
from app.work.job import finished
from skills_store.procedures.placeholders import filled
from state.db.database import Database
from state.records.run_types import Event, Kind, Run

_ROWS = 20  # on a page, each of which may be a long note
_REMARKS_A_PAGE = 5
_TOLD = 10  # of each kind of thing, in a hand-over
_WAIT_S = 10


@dataclass(repr=False)
class RunPages:
    database: Database
    access: RunAccess

    async def steps(self, click: Click, button: ShowRun) -> Card:
        run, _ = await self.access.open(button.run, click.user, click.place)
        others = [each for each in run.remarks if each.kind not in lines.MARKS]
        rows = [_step_entry(run, number) for number in range(1, len(run.steps) + 1)]
        rows += [_remark_entry(run, each) for each in others]
        shown, turns = page_of(rows, _ROWS, button.page, partial(ShowRun, run.id))
        head = line(Bold(lines.label(run)), f" · {lines.tally(run)}")
        return Card("All steps", (head, *(part for row in shown for part in row), *turns))

    async def step(self, click: Click, button: ShowStep) -> Card:
        run, _ = await self.access.open(button.run, click.user, click.place)
        if not 0 < button.step <= len(run.steps):
            raise DeniedError(UNKNOWN)
        return await asyncio.to_thread(_step_page, run, button.step, button.page)

    async def after_click(self, click: Click, button: Done | TakeBack | TickOffListed) -> Card | None:
        """The steps again, if the click was in a window."""
        if click.place:
            return None
        await finished(self.database, click.key, _WAIT_S)
        return await self.steps(click, ShowRun(button.run))


def handover(run: Run) -> Card:
    """Where the run stands."""
    troubled = [lines.step_row(run, number) for number, tick in run.ticks.items() if tick.kind != Kind.DONE]
    notes = [lines.remark_row(run, each) for each in run.remarks if each.kind == Kind.NOTE]
    now = f"Next is step {lines.title(run, run.current)}" if run.current else "No step is open, so it can be finished."
    parts: list[Part] = [line(Bold(f"You own the run of {lines.label(run)} now"), f" · {lines.tally(run)}\n{now}")]
    to_dos = [(*lines.to_do_line(run, each).spans, " · ", *lines.byline(run, each)) for each in run.to_dos[:_TOLD]]
    parts += lines.stacked([*troubled[-_TOLD:], *notes[-_TOLD:], *to_dos])
    is_cut = max(len(troubled), len(notes), len(run.to_dos)) > _TOLD
    parts += [note("There is more under All steps.")] if is_cut else []
    return Card(f"You own the run of {run.name} now", tuple(parts))


def _step_entry(run: Run, number: int) -> list[Part]:
    state = [line(*lines.tick_row(run, run.ticks[number]))] if number in run.ticks else []
    return [line(lines.marked(run, number), button=Button("Open", ShowStep(run.id, number))), *state]


def _remark_entry(run: Run, event: Event) -> list[Part]:
    if event in run.to_dos:
        button = Button("Tick off", TickOffListed(run.id, event.id))
        return [replace(lines.to_do_line(run, event, FIELD_CHARS), button=button), note(*lines.byline(run, event))]
    return [line(*lines.remark_row(run, event, FIELD_CHARS))]


def _step_page(run: Run, number: int, page: int) -> Card:
    text = filled(f"{run.preface if number == 1 else ''}\n\n{run.steps[number - 1].text}", run.values)
    pages: list[list[Part]] = [[RichText(each)] for each in parts_of(text, PAGE_CHARS)] or [[]]
    its = [each for each in run.events if each.step == number and each.text]
    for at, each in enumerate(its):
        pages += [[]] if at and not at % _REMARKS_A_PAGE else []
        if each.kind == Kind.OUTPUT:
            pages[-1] += [line(f"{lines.short(each.name)} · ", lines.who(each)), Code(each.text)]
        else:
            pages[-1].append(line(*lines.remark_row(run, each, FIELD_CHARS)))
    [shown], turns = page_of(pages, 1, page, partial(ShowStep, run.id, number))
    tick = run.ticks.get(number)
    act = Button("Undo", TakeBack(run.id, tick.id)) if tick else Button("Done", Done(run.id, number), "primary")
    row = buttons(*([act] if run.is_open else []), Button("All steps", ShowRun(run.id, 1 + (number - 1) // _ROWS)))
    return Card(f"Step {number}", (line(*lines.step_row(run, number)), *shown, *turns, row))
