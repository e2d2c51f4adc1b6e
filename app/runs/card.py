"""A run's card: the current step whole, the finished ones in a line each, and what is left. Every call blocks."""

from collections.abc import Iterator, Sequence

from app.chat.actions import HERE
from app.chat.layout import Bold, Button, Card, Mono, Part, Person, RichText, Span, buttons, footer, line, note, width
from app.review import cards
from app.runs import lines
from app.runs.buttons import Done, Fail, FillIn, Finish, Note, ShowRun, ShowStep, Skip, TakeBack, TakeOver
from app.screens.skill_text import parts_of
from app.screens.skills import Show
from skills_store.phrases import counted
from skills_store.procedures.placeholders import filled
from state.records.run_types import Drift, Kind, Run

# How many lines each list may have, and how long the step may be. Lines fold before the step is cut.
_SIZES = ((8, 11_000), (3, 11_000), (1, 11_000), (3, 6000), (1, 3000), (1, 500))
_PREFACE_CHARS = 1500
_VALUES_SHOWN = 10
_DRIFTS = {
    Drift.CHANGED: "has changed since this run began. The run keeps the steps that it started with.",
    Drift.GONE: "has been deleted or moved since this run began. The run keeps the steps that it started with.",
    Drift.PURGED: "has been purged, and the text of these steps with it.",
}


def sizes(run: Run, under_step: Sequence[Part]) -> Iterator[Card]:
    """The card, ever shorter."""
    return (_card(run, under_step, rows, chars) for rows, chars in _SIZES)


def _card(run: Run, under_step: Sequence[Part], rows: int, chars: int) -> Card:
    state = f"step {run.current} of {len(run.steps)}" if run.current else lines.tally(run)
    parts: list[Part] = [line(Bold(f"Run of {lines.label(run)}"), "\n", *_status(run))]
    parts += [line(f"⚠️ {run.name} {_DRIFTS[Drift(run.drift)]}")] if run.drift else []
    parts += _finished(run, rows)
    parts += _current(run, run.current, under_step, chars) if run.current else []
    left = [lines.step_row(run, each) for each in run.open_steps if each != run.current]
    parts += lines.listed("Still to come" if run.is_open else "Left open", left, min(rows, 5), "more step")
    parts += _remarks(run, min(rows, 5))
    row = [
        Button("Note", Note(run.id, run.current or 0)),
        Button("Take over", TakeOver(run.id)),
        Button("Finish", Finish(run.id), None if run.current else "primary"),
    ]
    if ticks := list(run.ticks.values()):
        row.append(Button("Undo", TakeBack(run.id, ticks[-1].id)))
    parts.append(buttons(*(row if run.is_open else []), Button("All steps", ShowRun(run.id))))
    source = f"revision {run.revision}" if run.revision else "a bundled skill"
    parts.append(footer(f"Started {cards.when(run.at)} from {source}. Times are UTC."))
    return Card(f"Run of {run.name}: {state if run.is_open else run.status}", tuple(parts))


def _status(run: Run) -> tuple[Span, ...]:
    status: tuple[Span, ...] = ("Owner: ", Person(run.owner), f" · {lines.tally(run)}")
    status += (f" · Started by a schedule, {run.schedule}",) if run.schedule else ()
    return (*lines.event_row(run, run.ending), " · ", *status) if run.ending else status


def _finished(run: Run, most: int) -> list[Part]:
    """The latest ticks, after a count of the older ones."""
    ticked = list(run.ticks)
    folded, shown = ticked[:-most], ticked[-most:]
    parts: list[Part] = [note(f"{counted(len(folded), 'earlier step')}: {lines.tally(run, folded)}")] if folded else []
    return [*parts, *lines.stacked([lines.step_row(run, each) for each in shown])]


def _remarks(run: Run, most: int) -> list[Part]:
    """The open to-dos, and the latest notes."""
    to_dos, more = run.to_dos[:most], len(run.to_dos[most:])
    parts: list[Part] = [part for each in to_dos for part in lines.to_do(run, each)]
    parts += [note(f"And {counted(more, 'more to-do')}, under All steps.")] if more else []
    notes = [each for each in run.remarks if each.kind == Kind.NOTE or (each.kind == Kind.TO_DO and each.closed_by)]
    return [*parts, *lines.stacked([lines.event_row(run, each) for each in notes[-most:]])]


def _current(run: Run, number: int, under_step: Sequence[Part], chars: int) -> list[Part]:
    step = run.steps[number - 1]
    text, is_cut = _start(lines.step_text(run, number), chars)
    preface, has_more = _start(filled(run.preface, run.values), _PREFACE_CHARS) if number == 1 else ("", False)
    # One piece of rich text, so that its headings cannot make too many blocks.
    pieces = [preface, "…" * has_more, f"**▶️ Step {number} of {len(run.steps)}**", text, "…" * is_cut]
    parts: list[Part] = [RichText("\n\n".join(filter(None, pieces)))]
    if is_cut or has_more:
        parts.append(line("⚠️ This is too long for the card.", button=Button("Read it all", ShowStep(run.id, number))))
    row = [
        Button("Done", Done(run.id, number), "primary"),
        Button("Skip", Skip(run.id, number)),
        Button("Failed", Fail(run.id, number), "danger"),
    ]
    is_there = run.drift in (Drift.NONE, Drift.CHANGED)
    row += [Button("Runbook", Show(HERE, run.name, section=step.section))] if is_there else []
    return [*parts, *_values(run, number), *under_step, buttons(*row)]


def _values(run: Run, number: int) -> list[Part]:
    """What was put into this step and by whom, and what it still needs."""
    if not (wanted := lines.placeholders(run, number)):
        return []
    given = {each.name: each for each in run.events if each.kind == Kind.VALUE}
    spans: list[Span] = []
    for each in sorted(wanted, key=lambda each: each.key in run.values)[:_VALUES_SHOWN]:
        source = (" is from ", lines.who(given[each.key])) if each.key in run.values else (" needs a value",)
        spans += [" · ", Mono(lines.short(each.written, 60)), *source]
    is_filled = all(each.key in run.values for each in wanted)
    return [line(*spans[1:], button=Button("Change" if is_filled else "Fill in", FillIn(run.id, number)))]


def _start(markdown: str, chars: int) -> tuple[str, bool]:
    """As much as fits, and whether there is more."""
    return (markdown, False) if width(markdown) <= chars else (parts_of(markdown, chars)[0], True)
