"""What became of each alert: a card, or why there was none."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Self

from sqlalchemy import Connection, Row, delete, func, select, update

from state.db.database import upsert
from state.db.tables import alerts, runs
from state.records.run_types import RunStatus

CARDS_A_MINUTE = 20  # in one channel
_RECALLED = 5000
# A finished run ends a card's quiet period: if the alert fires again, the fix did not hold, and that is news.
_RUN_SINCE = select(runs.c.id).where(
    runs.c.channel == alerts.c.channel,
    runs.c.status == RunStatus.FINISHED,
    runs.c.ended_at > alerts.c.at,
    runs.c.name == alerts.c.skill,
    func.coalesce(runs.c.alert, alerts.c.key) == alerts.c.key,
)


class Outcome(StrEnum):
    CARD = "card"
    REPEAT = "repeat"
    DROPPED = "dropped"  # in a storm, or because Slack refused its card
    GAP = "gap"  # it has no runbook


@dataclass(frozen=True, slots=True)
class AlertEntry:
    """An alert in a post, with its runbook if it has one."""

    name: str
    scope: str | None = None
    skill: str | None = None
    outcome: str = Outcome.GAP
    anchor: str = ""  # of its link, since alerts of one name may lead to different sections

    @classmethod
    def of(cls, row: Row[Any]) -> Self:
        name, _, anchor = row.name.partition("\n")
        return cls(name, row.scope, row.skill, row.outcome, anchor)

    @property
    def row(self) -> dict[str, str | None]:
        """The anchor is kept with the name, so that it goes when the alert's message is deleted."""
        name = f"{self.name}\n{self.anchor}" if self.anchor else self.name
        return {"name": name, "scope": self.scope, "skill": self.skill, "outcome": self.outcome}


@dataclass(frozen=True, slots=True)
class UnmatchedAlert:
    channel: str
    name: str
    count: int


def of_post(connection: Connection, key: str) -> list[AlertEntry]:
    found = select(alerts).where(alerts.c.key == key)
    return [AlertEntry.of(row) for row in connection.execute(found.order_by(alerts.c.position))]


def decide(
    connection: Connection,
    key: str,
    channel: str,
    entries: Sequence[AlertEntry],
    quiet_s: float,
    same: Callable[[str], str],
) -> list[AlertEntry]:
    """The entries, each with its outcome, which is stored. A channel's alerts come here one at a time.

    `same` gives what the names of one alert have in common.
    """

    def identity(entry: AlertEntry) -> tuple[str | None, ...]:
        return same(entry.name), entry.anchor, entry.scope, entry.skill

    now, carded = time.time(), (alerts.c.channel == channel) & (alerts.c.outcome == Outcome.CARD)
    recent = select(alerts).where(carded, alerts.c.at > now - quiet_s, ~_RUN_SINCE.exists())
    recent = recent.where(alerts.c.skill.in_([each.skill for each in entries if each.skill]))
    quiet = {identity(AlertEntry.of(row)) for row in connection.execute(recent)}
    # An earlier release stored a card's skill without its alert.
    quiet |= {identity(each) for each in entries if ("", "", each.scope, each.skill) in quiet}
    cards = connection.scalar(select(func.count(alerts.c.key.distinct())).where(carded, alerts.c.at > now - 60)) or 0
    fresh = Outcome.CARD if cards < CARDS_A_MINUTE else Outcome.DROPPED
    decided = [
        replace(each, outcome=Outcome.REPEAT if identity(each) in quiet else fresh) if each.skill else each
        for each in entries
    ]
    rows = [{"key": key, "position": at, "channel": channel, "at": now, **it.row} for at, it in enumerate(decided)]
    connection.execute(upsert(connection, alerts).on_conflict_do_nothing(), rows)
    return of_post(connection, key)


def not_posted(connection: Connection, key: str) -> None:
    """Counts the alert's card as dropped, so that no quiet period starts."""
    carded = update(alerts).where(alerts.c.key == key, alerts.c.outcome == Outcome.CARD)
    connection.execute(carded.values(outcome=Outcome.DROPPED))


def forget_gaps(connection: Connection, key: str) -> None:
    connection.execute(delete(alerts).where(alerts.c.key == key, alerts.c.outcome == Outcome.GAP))
    connection.execute(update(alerts).where(alerts.c.key == key).values(name="", scope=None, skill=None))


def last_runbooks(connection: Connection, channel: str) -> dict[str, str | None]:
    """The alerts that a channel has had lately, each with the runbook that it last got."""
    latest = select(alerts.c.name, alerts.c.skill).where(alerts.c.channel == channel, alerts.c.name != "")
    rows = connection.execute(latest.order_by(alerts.c.at.desc()).limit(_RECALLED)).all()
    return {row.name.partition("\n")[0]: row.skill for row in reversed(rows)}


def gaps(connection: Connection, since: float) -> list[UnmatchedAlert]:
    """How often each alert with no runbook fired in each channel, the commonest first."""
    counts = select(alerts.c.channel, alerts.c.name, func.count()).group_by(alerts.c.channel, alerts.c.name)
    counts = counts.where(alerts.c.at >= since, alerts.c.outcome == Outcome.GAP)
    return [UnmatchedAlert(*row) for row in connection.execute(counts.order_by(func.count().desc(), alerts.c.name))]


def unanswered(connection: Connection, since: float, channel: str | None, limit: int) -> list[tuple[str, int, float]]:
    """The commonest alerts that had no runbook, each with its count and latest time. With no channel, those of all."""
    counts = select(alerts.c.name, func.count(), func.max(alerts.c.at)).group_by(alerts.c.name)
    counts = counts.where(alerts.c.at >= since, alerts.c.outcome == Outcome.GAP)
    counts = counts.where(alerts.c.channel == channel) if channel else counts
    rows = connection.execute(counts.order_by(func.count().desc(), alerts.c.name).limit(limit))
    return [(name, count, at) for name, count, at in rows]


def totals(connection: Connection, since: float) -> dict[str, dict[str, int]]:
    """How many alerts' messages there were, by channel and outcome."""
    counts = select(alerts.c.channel, alerts.c.outcome, func.count(alerts.c.key.distinct())).where(alerts.c.at >= since)
    found: dict[str, dict[str, int]] = {}
    for channel, outcome, count in connection.execute(counts.group_by(alerts.c.channel, alerts.c.outcome)):
        found.setdefault(channel, dict.fromkeys(Outcome, 0))[outcome] = count
    return dict(sorted(found.items()))
