"""What happened in a run, in order: as one post when it is finished, and whole as a page."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from app.chat.actions import Number
from app.chat.layout import FIELD_CHARS, Bold, Button, Card, Part, buttons, footer, line, note
from app.runs import lines
from app.runs.buttons import OnEvent, OnRun
from app.screens.paging import page_of
from skills_store.phrases import counted, duration
from state.records.run_types import TICKS, Event, Kind, Run

# How many rows a post may have, and how much of each remark.
_SIZES = ((40, 1000), (40, 200), (25, 200), (12, 150), (5, 100))
_PAGE_ROWS = 25
_OPEN_NAMED = 5
# The order in which rows keep their place in a post that cannot hold them all.
_KEPT = (Kind.STARTED, Kind.FINISHED, Kind.FAILED, Kind.TAKEN_OVER, Kind.SKIPPED, Kind.NOTE, Kind.TO_DO, Kind.OUTPUT)

Names = Mapping[str, str]  # by member id. A mention in a new post would ping everyone who took part


class ShowTimeline(OnRun, key="run_timeline"):
    page: Number = 1


class TickOffInTimeline(OnEvent, key="run_timeline_to_do"): ...


@dataclass(frozen=True, slots=True)
class _Row:
    at: float
    kind: str
    text: str
    remark: str = ""

    def spelled(self, run: Run, chars: int) -> str:
        return f"{lines.clock(run, self.at)}  {self.text}{self.remark and ': '}{lines.short(self.remark, chars)}"

    @property
    def rank(self) -> tuple[int, float]:
        return _KEPT.index(Kind(self.kind)) if self.kind in _KEPT else len(_KEPT), -self.at


def people(run: Run) -> set[str]:
    return {user for each in run.events for user in (each.by, each.closed_by) if user}


def fitting_post(run: Run, names: Names, offer: Sequence[Part], fits: Callable[[Card], bool]) -> Card:
    """The fullest timeline that is one message. It is never redrawn, so what can change has its buttons on the page."""
    rows, to_dos = _rows(run, names), run.to_dos
    for most, chars in _SIZES:
        told, left = list(_folded(run, rows, most, chars)), [_to_do(each, names, chars) for each in to_dos[:most]]
        left += [f"… and {counted(len(to_dos) - most, 'more to-do')}"] if to_dos[most:] else []
        parts: list[Part] = [_head(run), *lines.stacked([(each,) for each in told]), *_left_open(run)]
        parts += lines.stacked([(Bold("Open to-dos"),), *((each,) for each in left)]) if left else []
        whole = Button("To-dos and full timeline" if to_dos else "Full timeline", ShowTimeline(run.id))
        parts += [*offer, buttons(whole), footer("As it stood at the finish. Times are UTC.")]
        if fits(card := Card(f"Timeline of the run of {run.name}", tuple(parts))):
            break
    return card


def page(run: Run, names: Names, number: int) -> Card:
    """The to-dos that are open now, and then every row."""
    parts: list[Part] = [
        line(_to_do(each, names, FIELD_CHARS), button=Button("Tick off", TickOffInTimeline(run.id, each.id)))
        for each in run.to_dos
    ]
    parts += [line(each.spelled(run, FIELD_CHARS)) for each in _rows(run, names)]
    shown, turns = page_of(parts, _PAGE_ROWS, number, partial(ShowTimeline, run.id))
    return Card("Timeline", (_head(run), *shown, *turns, note("Times are UTC.")))


def _head(run: Run) -> Part:
    took = duration((run.ended_at or run.active_at) - run.at)
    return line(Bold(f"Timeline of {lines.label(run)}"), f"\nIt took {took} · {lines.tally(run)}")


def _left_open(run: Run) -> list[Part]:
    left = run.open_steps
    rows = [(lines.marked(run, number),) for number in left[:_OPEN_NAMED]]
    rows += [(f"… and {counted(len(left) - _OPEN_NAMED, 'more step')}",)] if left[_OPEN_NAMED:] else []
    return [*lines.stacked([(Bold("Left open"),), *rows])] if left else []


def _to_do(event: Event, names: Names, chars: int) -> str:
    return f"⚑ {lines.short(event.text, chars) or '(erased)'} · {names[event.by or '']}"


def _folded(run: Run, rows: Sequence[_Row], most: int, chars: int) -> Iterator[str]:
    """The rows that matter most, with a count in the place of the others."""
    kept = set(sorted(range(len(rows)), key=lambda at: rows[at].rank)[:most])
    for is_kept, group in groupby(range(len(rows)), kept.__contains__):
        its = [rows[at] for at in group]
        yield from (each.spelled(run, chars) for each in its) if is_kept else [f"… {len(its):,} more"]


def _rows(run: Run, names: Names) -> list[_Row]:
    made = [_row(run, each, names[each.by] if each.by else "The alert") for each in run.events]
    closed = [_closing(each, names[each.closed_by]) for each in run.events if each.closed_by]
    return sorted([*made, *closed], key=lambda row: row.at)


def _row(run: Run, event: Event, who: str) -> _Row:
    row, on = partial(_Row, event.at, event.kind), f" on step {event.step}" if event.step else ""
    match event.kind:
        case kind if kind in TICKS:
            said = f"{lines.MARKS[kind]} {lines.title(run, event.step or 1)} · {kind} by {who}"
            return _Row(event.at, "", f"{said} (taken back)", event.text) if event.closed_by else row(said, event.text)
        case Kind.NOTE:
            return row(f"✏️ {who}{on}", event.text or "(erased)")
        case Kind.TO_DO:
            return row(f"⚑ {who} added a to-do{on}", event.text or "(erased)")
        case Kind.TAKEN_OVER:
            return row(f"⇄ {who} took over")
        case Kind.VALUE:
            return row(f"= {who} {'set' if event.text else 'cleared'} {lines.short(event.name, 60)}", event.text)
        case Kind.OUTPUT:
            return row(f"⚙️ {who} ran a command{on}", event.name)
        case Kind.STARTED:
            return row(f"▶️ {who} started the run")
        case Kind.FINISHED:
            return row(f"◼️ {who} finished it")
    return row(f"The run was {event.kind}")


def _closing(event: Event, who: str) -> _Row:
    row = partial(_Row, event.closed_at or event.at, "")
    if event.kind == Kind.TO_DO:
        return row(f"☑️ {who} ticked off a to-do", event.text)
    return row(f"↩️ {who} took back the tick on step {event.step}")
