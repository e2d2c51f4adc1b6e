"""What happened in a channel, counted by week. Nothing here reads who did it.

Each count has the time from which it is on record: that of the channel's first such row. Before then the bot may not
have been there, alerts may have been off, or an earlier release may not have kept the fact.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Generic, TypeVar

from sqlalchemy import ColumnElement, Connection, func, select

from state.db.tables import alerts, runs, turns
from state.records.alerts import Outcome
from state.records.run_types import RunStatus

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Week:
    start: float
    end: float

    def holds(self, at: ColumnElement[float]) -> ColumnElement[bool]:
        return (at >= self.start) & (at < self.end)


@dataclass(frozen=True, slots=True)
class Questions:
    answered: int
    unanswered: int
    flagged: int


@dataclass(frozen=True, slots=True)
class Alerts:
    with_runbook: int
    without: int


@dataclass(frozen=True, slots=True)
class Runs:
    finished: int
    median_s: float | None


@dataclass(frozen=True, slots=True)
class Series(Generic[T]):
    """The latest week, if any of it is on record, and then the earlier ones that are on record from end to end."""

    weeks: Sequence[T] = ()
    since: float | None = None  # if the record begins within the latest week


def questions(connection: Connection, channel: str, weeks: Sequence[Week]) -> Series[Questions]:
    """A flag counts in the week in which its answer was first flagged."""
    here = turns.c.channel == channel
    counts = select(func.count().filter(turns.c.answered), func.count().filter(turns.c.unanswered))

    def count(week: Week) -> Questions:
        asked = connection.execute(counts.where(here, turns.c.answered.is_not(None), week.holds(turns.c.at))).one()
        flagged = connection.scalar(select(func.count()).where(here, week.holds(turns.c.flagged_at)))
        return Questions(asked[0], asked[1], flagged or 0)

    first_flag = _first(connection, turns.c.flagged_at, here, turns.c.flagged_at.is_not(None))
    return _series(weeks, [_first_turn(connection, channel), first_flag], count)


def fired(connection: Connection, channel: str, weeks: Sequence[Week], same: Callable[[str], str]) -> Series[Alerts]:
    """An alert counts once in a week, by whether it had a runbook when it last fired, so one that flaps hides no other.

    `same` gives what the names of one alert have in common.
    """
    here, has_runbook = alerts.c.channel == channel, alerts.c.skill.is_not(None)
    last = select(alerts.c.name, has_runbook, func.max(alerts.c.at)).group_by(alerts.c.name, has_runbook)
    last = last.where(here, alerts.c.outcome.in_(list(Outcome)))  # which lets the index find a range of times
    rows = {week: connection.execute(last.where(week.holds(alerts.c.at))).all() for week in weeks}
    # An earlier release stored a card's skill without its alert. A deleted message has left neither.
    unnamed_until = max((at for each in rows.values() for name, had, at in each if had and not name), default=0.0)

    def count(week: Week) -> Alerts:
        named = sorted((at, had, name) for name, had, at in rows[week] if name and at > unnamed_until)
        latest = {same(name.partition("\n")[0]): had for _, had, name in named}
        return Alerts(found := sum(latest.values()), len(latest) - found)

    firsts = (_first(connection, alerts.c.at, here, alerts.c.outcome == outcome) for outcome in Outcome)
    return _series(weeks, [max(at, unnamed_until) for at in firsts if at is not None], count)


def finished(connection: Connection, channel: str, weeks: Sequence[Week]) -> Series[Runs]:
    """A run counts in the week in which it was finished, and takes the time that its timeline gives."""
    here = runs.c.channel == channel
    lengths = select(runs.c.ended_at - runs.c.at).where(here, runs.c.status == RunStatus.FINISHED)

    def count(week: Week) -> Runs:
        took = connection.scalars(lengths.where(week.holds(runs.c.ended_at))).all()
        return Runs(len(took), median(took) if took else None)

    return _series(weeks, [_first(connection, runs.c.at, here), _first_turn(connection, channel)], count)


def _first_turn(connection: Connection, channel: str) -> float | None:
    """The channel's first turn under a release that has runs, and that tells an answer from an edit."""
    return _first(connection, turns.c.at, turns.c.channel == channel, turns.c.answered.is_not(None))


def _first(connection: Connection, at: ColumnElement[float], *conditions: ColumnElement[bool]) -> float | None:
    return connection.scalar(select(func.min(at)).where(*conditions))


def _series(weeks: Sequence[Week], firsts: Sequence[float | None], count: Callable[[Week], T]) -> Series[T]:
    """`weeks` has the latest first. The record begins with the earliest of `firsts`."""
    since = min((at for at in firsts if at is not None), default=None)
    if since is None or since >= weeks[0].end:
        return Series()
    if since > weeks[0].start:
        return Series([count(weeks[0])], since)
    return Series([count(week) for week in weeks if week.start >= since])
