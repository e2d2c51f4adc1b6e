"""The lines in which a run's card, pages and messages tell of it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from app.chat.layout import Button, Line, Person, Span, line
from app.review import cards
from app.runs.buttons import TickOff
from skills_store.markdown.outline import PATH_MARK
from skills_store.printable import flattened
from skills_store.procedures.placeholders import filled
from state.records.run_types import TICKS, Event, Kind, Run

MARKS: dict[str, str] = {Kind.DONE: "✔️", Kind.SKIPPED: "➡️", Kind.FAILED: "⚠️"}  # these show without an emoji font
REMARK_CHARS = 200
_TITLE_CHARS = 80

Row = tuple[Span, ...]


def label(run: Run) -> str:
    return f"{run.name}{run.heading and PATH_MARK}{short(run.heading, _TITLE_CHARS)}"


def title(run: Run, number: int) -> str:
    """A step in one line."""
    text = filled(run.steps[number - 1].title, run.values, is_markdown=False)
    return f"{number}. {short(text, _TITLE_CHARS) or '(erased)'}"


def short(text: str, limit: int = REMARK_CHARS) -> str:
    return cards.shortened(flattened(text), limit)


def clock(run: Run, at: float) -> str:
    """A time in UTC, with its date unless that is the day on which the run began."""
    then, began = datetime.fromtimestamp(at, UTC), datetime.fromtimestamp(run.at, UTC)
    return f"{then:%H:%M}" if then.date() == began.date() else f"{then:%Y-%m-%d %H:%M}"


def who(event: Event) -> Span:
    return Person(event.by) if event.by else "the alert"


def tally(run: Run, numbers: Iterable[int] | None = None) -> str:
    """How many of these steps, or of all, are in each state."""
    among = range(1, len(run.steps) + 1) if numbers is None else numbers
    counts = Counter(run.ticks[number].kind if number in run.ticks else "open" for number in among)
    return ", ".join(f"{counts[state]} {state}" for state in (*TICKS, "open") if counts[state])


def step_row(run: Run, number: int) -> Row:
    """A step with its state: who ticked it, when and why."""
    tick = run.ticks.get(number)
    return (marked(run, number), " · ", *tick_row(run, tick)) if tick else (marked(run, number),)


def marked(run: Run, number: int) -> str:
    return f"{MARKS[run.ticks[number].kind] if number in run.ticks else '◻️'} {title(run, number)}"


def tick_row(run: Run, tick: Event) -> Row:
    return f"{tick.kind} by ", who(tick), f" at {clock(run, tick.at)}{tick.text and ': '}{short(tick.text)}"


def remark_row(run: Run, event: Event, limit: int = REMARK_CHARS) -> Row:
    closed_at = event.closed_at if event.kind == Kind.TO_DO else None
    state = f" (to-do, ticked off at {clock(run, closed_at)})" if closed_at else ""
    return f"✏️ {short(event.text, limit) or '(erased)'}{state} · ", *byline(run, event)


def to_do_line(run: Run, event: Event, limit: int = REMARK_CHARS) -> Line:
    """It names no one: beside a button, only a line of plain words keeps a `*` from being markup."""
    button = Button("Tick off", TickOff(run.id, event.id))
    return line(f"⚑ To do: {short(event.text, limit) or '(erased)'}", button=button)


def byline(run: Run, event: Event) -> Row:
    return who(event), f"{f' on step {event.step}' if event.step else ''} at {clock(run, event.at)}"


def stacked(rows: Sequence[Row]) -> list[Line]:
    """The rows as one part, since a message holds few."""
    return [line(*[span for row in rows for span in ("\n", *row)][1:])] if rows else []
