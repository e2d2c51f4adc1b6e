"""What a feature lists as its own: its buttons, forms, slash verbs, kinds of work, and what it does on a clock."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from app.access.resolver import Access
from app.chat.actions import Action, InChannel
from app.chat.layout import Page
from app.chat.vocabulary import Click, Command, Submission
from app.work.job import Job, JobResult
from app.work.kinds import Work

A = TypeVar("A", bound=Action)
C = TypeVar("C", bound=InChannel)
W = TypeVar("W", bound=Work)

TICK_S = 2.0  # how often to look for what another process has done

Words = tuple[str, ...]
FieldErrors = dict[str, str]
Periodic = tuple[float, Callable[[], Awaitable[object]]]  # a step, with the seconds between two of its runs


@dataclass(frozen=True)
class OnClick(Generic[A]):
    """A button. Slack sends a click once, so `store` runs before the ack. `show` runs after it."""

    action: type[A]
    store: Callable[[Click, A], Awaitable[object]] | None = None
    show: Callable[[Click, A], Awaitable[Page | None]] | None = None
    in_place: bool = False  # `show` redraws what was clicked on, so no window opens while it works


@dataclass(frozen=True)
class OnOpen(Generic[C]):
    """A button that only opens a page or a form, for someone who has access to the channel that it names."""

    action: type[C]
    show: Callable[[Access, C], Awaitable[Page]]


@dataclass(frozen=True)
class OnSubmit(Generic[A]):
    """A form. It stays open if `store` gives errors."""

    action: type[A]
    store: Callable[[Submission, A], Awaitable[FieldErrors | None]]


@dataclass(frozen=True)
class Verb:
    """A verb of the slash command. Its usage is shown if `store` declines the words and `answer` gives no page."""

    usage: str  # the verb, and a word for each argument that it needs
    does: str
    answer: Callable[[Access, Words], Awaitable[Page | None]] | None = None
    store: Callable[[Command, Words], Awaitable[bool]] | None = None
    most_words: int | None = None


@dataclass(frozen=True)
class OnWork(Generic[W]):
    """A kind of work. `give_up` runs in place of `perform` once that has crashed too often."""

    work: type[W]
    perform: Callable[[Job, W], Awaitable[JobResult | None]]
    give_up: Callable[[Job, W], Awaitable[JobResult | None]] | None = None


class Feature:
    """One feature's tables. A subclass builds its parts from the services that it is given, and fills these."""

    buttons: Sequence[OnClick[Any] | OnOpen[Any]] = ()
    forms: Sequence[OnSubmit[Any]] = ()
    verbs: Sequence[Verb] = ()
    work: Sequence[OnWork[Any]] = ()
    periodic: Sequence[Periodic] = ()
