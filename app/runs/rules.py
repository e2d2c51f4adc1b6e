"""What each click does to a run, decided under the run's lock. The first of two clicks on one thing counts."""

from dataclasses import dataclass, field, replace
from typing import Literal

from sqlalchemy import Connection

from app.chat.layout import Span
from app.chat.vocabulary import Place
from app.review import cards
from app.runs import lines
from state.records import runs
from state.records.run_types import TICKS, Event, Kind, Run, id_from

_UNCHANGED = " Nothing was changed."

Refusal = tuple[Span, ...]


@dataclass(frozen=True, slots=True)
class RunClick:
    """A click or a form on a run. It `makes` an event of that kind or, with none, closes the one that it names."""

    run: str
    user: str
    place: Place | None  # none in a window or on the Home tab
    makes: Kind | None
    step: int | None = None
    text: str = ""
    closes: str = ""
    values: dict[str, str] = field(default_factory=dict)
    asks_first: bool = False  # a click on Finish, which only opens a form while a step is open
    kind: Literal["run_click"] = "run_click"


def apply(connection: Connection, run: Run, click: RunClick, key: str, at: float) -> Refusal | None:
    """Records the click, or says why not. One that repeats what its user has done is no news, and gets no answer."""
    event = Event(id_from(key), at, click.makes or "", click.user, click.step, click.text)
    if run.event(event.id):
        return None
    if (click.step or 0) > len(run.steps) or (click.makes in TICKS and not click.step):
        return (f"This run has no such step.{_UNCHANGED}",)
    if click.makes is None:
        return _close(connection, run, click, at)
    if click.makes in TICKS:
        return _tick(connection, run, event)
    if click.makes not in (Kind.NOTE, Kind.TO_DO) and not run.is_open:
        is_theirs = run.ending and (run.ending.kind, run.ending.by) == (click.makes, click.user)
        return None if is_theirs else (_ended(run), _UNCHANGED)
    if click.makes == Kind.VALUE:
        for name, value in click.values.items():
            if value != run.values.get(name, ""):
                runs.record(connection, run, replace(event, id=id_from(f"{key}/{name}"), text=value, name=name))
        return None
    only_asks = click.asks_first and run.open_steps
    owns_it_already = click.makes == Kind.TAKEN_OVER and run.owner == click.user
    if not (only_asks or owns_it_already):
        runs.record(connection, run, event)
    return None


def why_not_open(run: Run, step: int) -> Refusal | None:
    """Why this step cannot be ticked, if it cannot."""
    if tick := run.ticks.get(step):
        return f"Step {step} was marked as {tick.kind} by ", lines.who(tick), f" at {lines.clock(run, tick.at)} UTC."
    return None if run.is_open else (_ended(run),)


def _tick(connection: Connection, run: Run, event: Event) -> Refusal | None:
    if (why := why_not_open(run, event.step or 0)) is None:
        runs.record(connection, run, event)
        return None
    first = run.ticks.get(event.step or 0)
    if first and (first.by, first.kind) == (event.by, event.kind) and event.text in ("", first.text):
        return None
    if not event.text:
        return *why, _UNCHANGED
    runs.record(connection, run, replace(event, kind=Kind.NOTE))
    return *why, " That stands, and I kept what you wrote as a note."


def _close(connection: Connection, run: Run, click: RunClick, at: float) -> Refusal | None:
    event = run.event(click.closes)
    if event is None or event.kind not in (*TICKS, Kind.TO_DO):
        return (f"I have no record of that.{_UNCHANGED}",)
    if event.closed_by:
        return None if event.closed_by == click.user else (cards.who(event.closed_by), " has done that already.")
    if event.kind != Kind.TO_DO and not run.is_open:
        return _ended(run), _UNCHANGED
    runs.close(connection, run, event, click.user, at)
    return None


def _ended(run: Run) -> str:
    return f"This run is {run.status}."
