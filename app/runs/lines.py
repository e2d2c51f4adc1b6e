"""How a run is worded, on its card and pages, in messages, and for the model."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime

from app.chat.layout import Bold, Button, Line, Person, Span, line, note
from app.chat.vocabulary import ChatRefusedError, Directory
from app.review import cards
from app.runs.buttons import OnEvent, TickOff
from skills_store.markdown.outline import PATH_MARK
from skills_store.phrases import counted
from skills_store.printable import flattened
from skills_store.procedures.placeholders import Placeholder, filled, placeholders_in
from state.records.run_types import TICKS, Event, Kind, Run

REMARK_CHARS = 200
TAKEN_BACK, TICKED_OFF = "taken back", "ticked off"
SOMEONE = "Someone"
_TITLE_CHARS = 80
# These marks show without an emoji font.
_TICK_MARKS: dict[str, str] = {Kind.DONE: "✔️", Kind.SKIPPED: "➡️", Kind.FAILED: "⚠️"}
_LABELS: dict[str, str] = {
    Kind.STARTED: "▶️ Started",
    Kind.NOTE: "✏️ Note",
    Kind.TO_DO: "⚑ To-do",
    Kind.TAKEN_OVER: "⇄ Taken over",
    Kind.OUTPUT: "⚙️ Command run",
    Kind.FINISHED: "◼️ Finished",
    Kind.ABANDONED: "◼️ Abandoned",
    TAKEN_BACK: "↩️ Tick taken back",
    TICKED_OFF: "☑️ To-do ticked off",
}

Row = tuple[Span, ...]


def label(run: Run) -> str:
    return f"{run.name}{run.heading and PATH_MARK}{short(run.heading, _TITLE_CHARS)}"


def title(run: Run, number: int) -> str:
    """A step in one line."""
    text = filled(run.steps[number - 1].title, run.values, is_markdown=False)
    return f"{number}. {short(text, _TITLE_CHARS) or '(erased)'}"


def step_text(run: Run, number: int) -> str:
    """More of it than a card or the model gets. A step can be a whole skill, which would take seconds to fill in."""
    return filled(run.steps[number - 1].text[:50_000], run.values)


def placeholders(run: Run, step: int | None = None) -> list[Placeholder]:
    """Those of the run, or of one step. It takes all the steps to tell a placeholder from a variable that one sets."""
    found = placeholders_in([run.preface, *(each.text for each in run.steps)])
    if not step:
        return found
    its = {each.key for each in placeholders_in([run.preface if step == 1 else "", run.steps[step - 1].text])}
    return [each for each in found if each.key in its]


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


def marked(run: Run, number: int) -> str:
    tick = run.ticks.get(number)
    return f"{_TICK_MARKS[tick.kind] if tick else '◻️'} {title(run, number)}"


def step_row(run: Run, number: int) -> Row:
    return event_row(run, run.ticks[number]) if number in run.ticks else (marked(run, number),)


def event_row(run: Run, event: Event, chars: int = REMARK_CHARS, *, timed: bool = True) -> Row:
    """What happened, who did it and when, and what they wrote."""
    by = () if event.kind == Kind.ABANDONED else (" by ", who(event))
    rest = f" on step {event.step}" if event.step and event.kind not in TICKS else ""
    if timed:
        rest += f" at {clock(run, event.at)}"
    if event.closed_by:
        rest += f" ({TICKED_OFF if event.kind == Kind.TO_DO else TAKEN_BACK})"
    if text := short(event.name if event.kind == Kind.OUTPUT else event.text, chars):
        rest += f": {text}"
    elif event.kind in (Kind.NOTE, Kind.TO_DO):
        rest += ": (erased)"
    return _what(run, event), *by, *([rest] if rest else [])


def _what(run: Run, event: Event) -> str:
    if event.kind in TICKS:
        return f"{_TICK_MARKS[event.kind]} {title(run, event.step or 1)} · {event.kind}"
    if event.kind == Kind.VALUE:
        return f"= {short(event.name, 60)} {'set' if event.text else 'cleared'}"
    is_scheduled = event.kind == Kind.STARTED and event.name
    return _LABELS[event.kind] + (" on a schedule made" if is_scheduled else "")


def to_do_line(event: Event, action: OnEvent, chars: int = REMARK_CHARS) -> Line:
    """It names no one: beside a button, only a line of plain words keeps a `*` from being markup."""
    return line(f"⚑ To do: {short(event.text, chars) or '(erased)'}", button=Button("Tick off", action))


def to_do(run: Run, event: Event, chars: int = REMARK_CHARS) -> list[Line]:
    """An open to-do, with its button and its author."""
    on = f" on step {event.step}" if event.step else ""
    return [to_do_line(event, TickOff(run.id, event.id), chars), note(who(event), f"{on} at {clock(run, event.at)}")]


def stacked(rows: Sequence[Row]) -> list[Line]:
    """The rows as one part, since a message holds few."""
    spans = [span for row in rows for span in ("\n", *row)]
    return [line(*spans[1:])] if rows else []


def listed(heading: str, rows: Sequence[Row], most: int, noun: str) -> list[Line]:
    """The first rows under a heading, with a count of the rest."""
    more = [(f"… and {counted(len(rows) - most, noun)}",)] if rows[most:] else []
    return stacked([(Bold(heading),), *rows[:most], *more]) if rows else []


async def name_of(directory: Directory, user: str) -> str:
    """Their name as text, since a mention in a new post would ping them."""
    try:
        return f"@{short((await directory.actor(user)).name, _TITLE_CHARS)}"
    except ChatRefusedError:  # their account is gone
        return SOMEONE


def unpinged(row: Row, names: Mapping[str, str]) -> Row:
    """The row with these names, by member id, in place of its mentions."""
    return tuple(names[span.id] if isinstance(span, Person) else span for span in row)
