"""Where a run stands, as text for the model. It comes from the record, since a card folds its lines and is edited."""

from collections.abc import Sequence

from app.chat.layout import Person
from app.review import cards
from app.runs import lines
from skills_store.procedures.placeholders import filled
from state.records.run_types import REMARKS, Event, Kind, Run

_STEP_CHARS = 4000
_PREFACE_CHARS = 1500
_OUTPUT_CHARS = 1200  # of all that are told of, together
_LINES = 20  # of each list


def is_unreviewed(run: Run) -> bool:
    """Whether it has had any text but its skill's: a remark, a value or an output."""
    return any(each.kind in (*REMARKS, Kind.VALUE, Kind.OUTPUT) for each in run.events)


def described(run: Run, *, with_steps: bool = False) -> str:
    """Its state and all that was written in it. `with_steps` adds those that are done and open, and the current one."""
    minutes = run.ended_at and round((run.ended_at - run.at) / 60)
    state = "still open" if minutes is None else f"{run.status} after {minutes} min"
    drift = f" The skill is {run.drift} since." if run.drift else ""
    head = f"Run of {lines.label(run)}, started {cards.when(run.at)} by @{run.events[0].by}, owner @{run.owner}"
    ticks = [each for each in run.ticks.values() if each.kind != Kind.DONE]
    done = [each for each in run.ticks.values() if each.kind == Kind.DONE]
    notes = [each for each in run.remarks if each.kind not in lines.MARKS and each not in run.to_dos]
    outputs = [each for each in run.events if each.kind == Kind.OUTPUT and each.text][-3:]
    told = [
        f"{head}: {state}; {lines.tally(run)}.{drift}",
        *_listed("Open to-dos", [_remark(run, each) for each in reversed(run.to_dos)]),
        *_listed("Failed or skipped", [_tick(run, each) for each in ticks]),
        *_listed("Notes, the last first", [_remark(run, each) for each in reversed(notes)]),
        *_listed("Outputs", [_output(run, each, _OUTPUT_CHARS // len(outputs)) for each in outputs]),
    ]
    if with_steps:
        told += _listed("Done, the last first", [_tick(run, each) for each in reversed(done)])
        told += _listed("Steps left", [lines.title(run, number) for number in run.open_steps])
    if with_steps and run.current:
        text = cards.shortened(filled(run.steps[run.current - 1].text, run.values), _STEP_CHARS)
        told += [f"Its page says first:\n{cards.shortened(run.preface, _PREFACE_CHARS)}"] if run.preface else []
        told.append(f"The current step is {run.current}:\n{text}")
    return "\n".join(told)


def _listed(title: str, rows: Sequence[str]) -> list[str]:
    more = [f"- and {len(rows) - _LINES} more"] if rows[_LINES:] else []
    return [f"{title}:", *(f"- {row}" for row in rows[:_LINES]), *more] if rows else []


def _tick(run: Run, tick: Event) -> str:
    return f"{lines.title(run, tick.step or 0)} · {_text(lines.tick_row(run, tick))}"


def _remark(run: Run, event: Event) -> str:
    done = " (a to-do, ticked off)" if event.closed_by else ""
    return f"{_text(lines.byline(run, event))}{done}: {lines.short(event.text, 400) or '(erased)'}"


def _output(run: Run, event: Event, chars: int) -> str:
    return f"{lines.short(event.name)} · {_text(lines.byline(run, event))}: {lines.short(event.text, chars)}"


def _text(row: lines.Row) -> str:
    return "".join(f"@{span.id}" if isinstance(span, Person) else str(span) for span in row)
