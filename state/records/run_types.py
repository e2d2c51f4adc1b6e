"""A run of a runbook: its own copy of the steps, and its events, from which the state of each step follows."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from hashlib import sha256

from state.records.posts import Post


class RunStatus(StrEnum):
    OPEN = "open"
    FINISHED = "finished"
    ABANDONED = "abandoned"


class Drift(StrEnum):
    """What has become of the skill since the run began."""

    NONE = ""
    CHANGED = "changed"
    GONE = "gone"  # deleted, or moved to another scope
    PURGED = "purged"


class Kind(StrEnum):
    STARTED = "started"
    DONE = "done"
    SKIPPED = "skipped"
    FAILED = "failed"
    NOTE = "note"
    TO_DO = "to-do"
    TAKEN_OVER = "taken over"
    VALUE = "value"
    OUTPUT = "output"
    FINISHED = "finished"
    ABANDONED = "abandoned"


TICKS = (Kind.DONE, Kind.SKIPPED, Kind.FAILED)
REMARKS = (Kind.SKIPPED, Kind.FAILED, Kind.NOTE, Kind.TO_DO)  # whose text a person typed


def id_from(key: str) -> str:
    """The id of the run or event that some work makes, so that repeating the work makes no second one."""
    return sha256(key.encode()).hexdigest()[:24]


@dataclass(frozen=True, slots=True)
class Step:
    title: str
    text: str  # Markdown, with credentials masked and placeholders as written
    section: str  # the key of the section that holds it


@dataclass(frozen=True, slots=True)
class Event:
    id: str
    at: float
    kind: str
    by: str | None  # none for what an alert or the clock did
    step: int | None = None  # from 1
    text: str = ""  # a reason, a note, a value or an output, with credentials masked
    name: str = ""  # a value's placeholder, an output's command, or the times of the schedule that started it
    closed_by: str | None = None  # who took a tick back, or ticked a to-do off
    closed_at: float | None = None


@dataclass(frozen=True, kw_only=True)
class Run:
    id: str
    channel: str  # its first id
    thread: str | None
    scope: str  # this and the next three are as they were at the start
    name: str
    revision: int | None  # none for a bundled skill
    section: str  # a key, or empty for the whole skill
    heading: str
    revision_id: int | None  # which leads to the skill wherever it has gone since
    preface: str
    steps: tuple[Step, ...]
    owner: str
    at: float
    active_at: float
    alert: str | None = None
    status: str = RunStatus.OPEN
    ended_at: float | None = None
    drift: str = Drift.NONE
    card: str | None = None
    timeline: str | None = None
    version: int = 1  # grows with whatever changes its card
    drawn: int = 0  # the version that its card shows
    events: tuple[Event, ...] = ()

    @property
    def is_open(self) -> bool:
        return self.status == RunStatus.OPEN

    @property
    def schedule(self) -> str:
        """The times of the schedule that started it, if one did."""
        return self.events[0].name if self.events else ""

    @property
    def root(self) -> str | None:
        """The thread that its card is in, or starts."""
        return self.thread or self.card

    @property
    def post(self) -> Post | None:
        """Its card, while it has one."""
        return Post(self.channel, self.thread, self.card) if self.card else None

    @property
    def ending(self) -> Event | None:
        return next((each for each in self.events if each.kind in (Kind.FINISHED, Kind.ABANDONED)), None)

    @property
    def people(self) -> set[str]:
        return {user for each in self.events for user in (each.by, each.closed_by) if user}

    @cached_property
    def ticks(self) -> dict[int, Event]:
        """The tick that stands for each step that has one, in the order in which they were made."""
        return {each.step: each for each in self.events if each.kind in TICKS and each.step and not each.closed_by}

    @property
    def open_steps(self) -> list[int]:
        return [number for number in range(1, len(self.steps) + 1) if number not in self.ticks]

    @property
    def current(self) -> int | None:
        return next(iter(self.open_steps), None) if self.is_open else None

    @property
    def to_dos(self) -> list[Event]:
        """Those that are open."""
        return [each for each in self.events if each.kind == Kind.TO_DO and not each.closed_by]

    @property
    def remarks(self) -> list[Event]:
        """All that people wrote in it."""
        return [each for each in self.events if each.kind in REMARKS and each.text]

    @cached_property
    def values(self) -> dict[str, str]:
        """The latest value of each placeholder that has one."""
        latest = {each.name: each.text for each in self.events if each.kind == Kind.VALUE}
        return {name: value for name, value in latest.items() if value}

    def event(self, event_id: str) -> Event | None:
        return next((each for each in self.events if each.id == event_id), None)
