"""Where a run stands, as text for the model. It comes from the record, since a card folds its lines and is edited."""

from collections.abc import Sequence

from app.chat.layout import Person
from app.review import cards
from app.runs import lines
from skills_store.phrases import duration
from state.records.run_types import REMARKS, TICKS, Event, Kind, Run

_STEP_CHARS = 4000
_PREFACE_CHARS = 1500
_OUTPUT_CHARS = 1200  # of all that are told of, together
_REMARK_CHARS = 400
_LINES = 20  # of each list


def is_unreviewed(run: Run) -> bool:
    """Whether it has had any text but its skill's: a remark, a value or an output."""
    return any(each.kind in (*REMARKS, Kind.VALUE, Kind.OUTPUT) for each in run.events)


def described(run: Run, *, with_steps: bool = False) -> str:
    """Its state and all that was written in it. `with_steps` adds those that are done and open, and the current one."""
    state = f"{run.status} after {duration(run.ended_at - run.at)}" if run.ended_at else "still open"
    drift = f" The skill is {run.drift} since." if run.drift else ""
    by = f"{'a schedule of ' * bool(run.schedule)}@{run.events[0].by}"
    head = f"Run of {lines.label(run)}, started {cards.when(run.at)} by {by}, owner @{run.owner}"
    ticks = [each for each in run.ticks.values() if each.kind != Kind.DONE]
    done = [each for each in run.ticks.values() if each.kind == Kind.DONE]
    notes = [each for each in run.remarks if each.kind not in TICKS and each not in run.to_dos]
    outputs = [each for each in run.events if each.kind == Kind.OUTPUT and each.text][-3:]
    told = [
        f"{head}: {state}; {lines.tally(run)}.{drift}",
        *_listed("Open to-dos", [_row(run, each) for each in reversed(run.to_dos)]),
        *_listed("Failed or skipped", [_row(run, each) for each in ticks]),
        *_listed("Notes, the last first", [_row(run, each) for each in reversed(notes)]),
        *_listed(
            "Outputs", [f"{_row(run, it)} → {lines.short(it.text, _OUTPUT_CHARS // len(outputs))}" for it in outputs]
        ),
    ]
    if with_steps:
        told += _listed("Done, the last first", [_row(run, each) for each in reversed(done)])
        told += _listed("Steps left", [lines.title(run, number) for number in run.open_steps])
    if with_steps and run.current:
        text = cards.shortened(lines.step_text(run, run.current), _STEP_CHARS)
        told += [f"Its page says first:\n{cards.shortened(run.preface, _PREFACE_CHARS)}"] if run.preface else []
        told.append(f"The current step is {run.current}:\n{text}")
    return "\n".join(told)


def _listed(title: str, rows: Sequence[str]) -> list[str]:
    more = [f"- and {len(rows) - _LINES} more"] if rows[_LINES:] else []
    return [f"{title}:", *(f"- {row}" for row in rows[:_LINES]), *more] if rows else []


def _row(run: Run, event: Event) -> str:
    row = lines.event_row(run, event, _REMARK_CHARS)
    return "".join(f"@{span.id}" if isinstance(span, Person) else str(span) for span in row)
