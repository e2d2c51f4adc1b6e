"""Why a skill may not be trusted. Every answer, card and page that gives a skill takes its warnings from here."""

import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum, auto

from sqlalchemy import Connection

from skills_store.format.document import decode
from skills_store.format.header import read_header
from skills_store.format.metadata import review_days, reviewed_at
from skills_store.markdown.conflict_markers import conflict_in
from skills_store.phrases import counted
from skills_store.search.profiles import Profile
from state.cleanup.retention import DAY
from state.records import flags, revisions, tracking
from state.records.revisions import Head
from state.records.tracking import Lag, LagCause


class Doubt(StrEnum):
    FLAGGED = auto()
    CONFLICT = auto()
    BEHIND_GIT = auto()
    OVERDUE = auto()


@dataclass(frozen=True, slots=True)
class Caution:
    doubt: Doubt
    why: str  # for any reader, so with no flag's reason and none of git's own words
    count: int = 1  # of flags, or of days

    def about(self, name: str) -> str:
        return f"{name} {_STATES[self.doubt]}. {self.why}"


_STATES = {
    Doubt.FLAGGED: "is flagged",
    Doubt.CONFLICT: "is in conflict",
    Doubt.BEHIND_GIT: "may be out of date",
    Doubt.OVERDUE: "is overdue for review",
}
_LAGS = {
    LagCause.CONFLICT: "Git has a newer text, which conflicts with a change made here and waits for an approver.",
    LagCause.REFUSED: "Git has a newer text, which was refused here. Read the file in git before you follow this.",
    LagCause.HELD: "Git has a newer text, which waits for an operator. Read the file in git before you follow this.",
    LagCause.DELETED: "Its file has been deleted in git, with so many others that this waits for an operator.",
    LagCause.FAILING: "Git may have a newer text: the sync has been failing since {since}.",
}


def cautions(
    head: Head | None, flagged: int, lag: Lag | None, every: float, reviewed: float | None, markers_at: int | None
) -> Iterator[Caution]:
    """A skill's cautions. `every` and `reviewed` are from its header, and `markers_at` is the line of any conflict."""
    if flagged:
        times = f" {flagged} times" if flagged > 1 else ""
        yield Caution(Doubt.FLAGGED, f"It was marked as wrong{times}, and has not been fixed yet.", flagged)
    if markers_at:
        two = f"It has git's conflict markers at line {markers_at}, so it holds two versions there."
        yield Caution(Doubt.CONFLICT, f"{two} Check which is right before you follow it.")
    if lag:
        yield caution_of(lag)
    checked = head.checked if head else None
    if reviewed is not None:  # such a page is no fresher for having been imported today
        checked = max(reviewed, (head.checked_at or 0) if head else 0)
    if checked is not None and 0 < every < (days := (time.time() - checked) / DAY):
        due = f"It was last checked {counted(int(days), 'day')} ago, and is due every {counted(every, 'day')}."
        yield Caution(Doubt.OVERDUE, due, int(days))


def caution_of(lag: Lag) -> Caution:
    why = _LAGS[lag.cause].format(since=time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(lag.since)))
    return Caution(Doubt.CONFLICT if lag.cause is LagCause.CONFLICT else Doubt.BEHIND_GIT, why)


def cautions_for(connection: Connection, scope: str, name: str, raw: bytes, remotes: Collection[str]) -> list[Caution]:
    """The cautions of the skill whose file is `raw`. `remotes` are the repositories in the settings."""
    text = decode(raw)
    fields, markers = read_header(text).fields if "review_" in text else {}, conflict_in(text)
    every, markers_at = review_days(fields), markers.line if markers else None
    head = revisions.head(connection, scope, name) if every else None
    lag = tracking.lags(connection, scope, remotes, time.time(), name).get(name)
    return list(cautions(head, flags.count(connection, scope, name), lag, every, reviewed_at(fields), markers_at))


def cautions_in(
    connection: Connection, scope: str, profiles: Mapping[str, Profile], remotes: Collection[str]
) -> dict[str, list[Caution]]:
    """The cautions of each of a scope's skills that has any."""
    heads, lags = revisions.heads_of(connection, scope), tracking.lags(connection, scope, remotes, time.time())
    flagged = Counter(flag.name for flag in flags.waiting(connection, scope))
    found = {
        name: cautions(heads.get(name), flagged[name], lags.get(name), it.review_days, it.reviewed_at, it.markers_at)
        for name, it in profiles.items()
    }
    return {name: listed for name, each in found.items() if (listed := list(each))}
