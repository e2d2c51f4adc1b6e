"""Marks that differ once a channel's health may have changed, so that the other channels' is not worked out again."""

import time
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from sqlalchemy import Connection, func, select

from state.db.tables import alerts, firings, git_lags, git_remotes, run_events, runs, schedules, turns
from state.records import channels, flags, revisions, tracking
from state.records.alerts import Outcome
from state.records.run_types import Kind
from state.records.schedules import MISSED

# A known alert that fires again changes only a count, which can wait an hour. So can a step that is
# done, and a review that falls due.
_HOUR = 3600
_OF_CHANNELS = (
    select(turns.c.channel, func.count(), func.max(turns.c.at))
    .where(turns.c.question.is_not(None))
    .group_by(turns.c.channel),
    select(alerts.c.channel, func.count(alerts.c.name.distinct()))
    .where(alerts.c.outcome == Outcome.GAP)
    .group_by(alerts.c.channel),
    select(runs.c.channel, func.count(), func.max(run_events.c.at))
    .join_from(run_events, runs, runs.c.id == run_events.c.run)
    .where(run_events.c.kind.in_((Kind.FAILED, Kind.SKIPPED)), run_events.c.closed_by.is_(None))
    .group_by(runs.c.channel),
    select(schedules.c.channel, func.count(), func.max(firings.c.at)).where(MISSED).group_by(schedules.c.channel),
)
_MAY_LAG = select(git_lags.c.scope).union(select(git_remotes.c.scope).where(git_remotes.c.failing_since.is_not(None)))


@dataclass(frozen=True, slots=True)
class Marks:
    hour: float
    versions: Mapping[str, int]
    flags: frozenset[tuple[str, str]]  # those that wait, each after its scope
    lags: Mapping[str, Hashable]  # by scope
    missed: tuple[Mapping[str, Hashable], ...]
    aliases: Mapping[str, str]

    @classmethod
    def read(cls, connection: Connection, remotes: Collection[str]) -> Self:
        now, lagging = time.time(), connection.scalars(_MAY_LAG).all()
        return cls(
            now // _HOUR,
            revisions.all_versions(connection),
            flags.all_waiting(connection),
            {scope: frozenset(tracking.lags(connection, scope, remotes, now).items()) for scope in lagging},
            tuple({row[0]: tuple(row) for row in connection.execute(each)} for each in _OF_CHANNELS),
            channels.all_aliases(connection),
        )

    def of(self, channel: str, scopes: Iterable[str]) -> Hashable:
        """The mark of a channel that reads these scopes."""
        versions = {scope: self.versions.get(scope) for scope in scopes}
        flagged = frozenset(each for each in self.flags if each[0] in versions)
        missed = tuple(each.get(self.aliases.get(channel, channel)) for each in self.missed)
        return self.hour, tuple(versions.items()), flagged, tuple(map(self.lags.get, versions)), missed
