"""A scope's health: all that is worth doing, the most pressing first. It needs no chat model."""

import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto

from sqlalchemy import Connection

from app.health.gaps import Gap, Miss, as_miss, open_gaps
from app.health.steps import failing_steps
from app.review import cards
from app.skills.cautions import cautions
from app.skills.library import Library
from app.skills.view import SkillView
from skills_store.guard import mask
from skills_store.markdown.links import Pages
from skills_store.phrases import counted, listed
from skills_store.scopes import Scope
from skills_store.search.duplicates import copies_in
from skills_store.search.profiles import Profile, broken_links
from state.background import BackgroundThreads, give_way
from state.cleanup import retention
from state.db.database import Database
from state.records import alerts, flags, revisions, schedules, tracking, usage
from state.records.approval_kinds import Flag
from state.records.revisions import Head
from state.records.tracking import Lag

QUESTIONS = 200  # the latest
ALERTS = 100  # the commonest
_LINKS_NAMED = 5
_MISS_SHOWN_S = 8 * retention.DAY  # so that it is in a digest


class FindingKind(StrEnum):
    FLAGGED = auto()  # this and the next three: a `Doubt`
    CONFLICT = auto()
    BEHIND_GIT = auto()
    OVERDUE = auto()
    MISSED = auto()
    STEP = auto()
    GAP = auto()
    DUPLICATE = auto()
    BROKEN_LINK = auto()
    UNREAD = auto()


@dataclass(frozen=True, slots=True)
class Finding:
    kind: FindingKind
    name: str | None
    detail: str
    count: int
    owner: str = ""
    flags: tuple[Flag, ...] = ()
    gap: Gap | None = None
    original: str | None = None  # of a duplicate
    is_new: bool = False  # of one that is unread: it came within the time for which reads are kept
    section: str | None = None  # of a step, if it can be changed from here


@dataclass(frozen=True, slots=True)
class _Records:
    heads: Mapping[str, Head]
    reads: Counter[str]
    flags: Sequence[Flag]
    new: set[str]
    lags: Mapping[str, Lag]


@dataclass(repr=False)
class Health:
    database: Database
    library: Library
    secrets: Sequence[str]
    _thread: BackgroundThreads = field(default_factory=lambda: BackgroundThreads("health"))

    async def findings(
        self, view: SkillView, scope: Scope, channel: str | None, changes: Collection[Scope] = ()
    ) -> list[Finding]:
        """The findings on the scope's skills in view, and on what was asked and run in the channel (with None, in any).

        A run may follow another scope's skill, so `changes` has the scopes for which an edit can be offered.
        """
        pages = await self.library.pages(await self.library.fresh(scope))
        steps = []
        for each in await failing_steps(self.database, self.library, view, channel, self.secrets):
            detail = each.detail if channel else f"{each.detail} in {each.channel}"
            section = each.section if (it := view.source_of(each.name)) and it.scope in changes else None
            steps.append(Finding(FindingKind.STEP, each.name, detail, each.count, section=section))
        for missed, count, at in await self.database.read(schedules.misses, channel, time.time() - _MISS_SHOWN_S):
            often = f"{count} times, last " * (count > 1)
            said = f"Its schedule, {missed.times}, was missed {often}on {cards.when(at)}"
            name = await self.library.name_now(view, missed.name)
            steps.append(Finding(FindingKind.MISSED, name, said if channel else f"{said} in {missed.channel}", count))
        return await self._thread.run(self._findings, view, scope, channel, pages, steps)

    async def gaps(self, view: SkillView, channel: str | None) -> list[Gap]:
        return await self._thread.run(lambda: self._gaps(view, view.profiles(), channel))

    def _findings(
        self, view: SkillView, scope: Scope, channel: str | None, pages: Pages, steps: list[Finding]
    ) -> list[Finding]:
        profiles = view.profiles()
        own = {
            name: profile for name, profile in profiles.items() if (it := view.source_of(name)) and it.scope == scope
        }
        with self.database.transaction(writes=False) as connection:
            records = _records(connection, scope.key, self.library.remotes)
        found = [*self._of_skills(view, own, pages, records), *steps]
        for gap in self._gaps(view, profiles, channel):
            missed = gap.lines[0] if gap.is_alert else gap.wordings[0]
            found.append(Finding(FindingKind.GAP, None, missed, gap.count, gap=gap))
        return sorted(found, key=lambda finding: _urgency(finding, records.reads))

    def _gaps(self, view: SkillView, profiles: Mapping[str, Profile], channel: str | None) -> list[Gap]:
        return open_gaps(self._misses(channel), view, profiles, self.library.vectors)

    def _misses(self, channel: str | None) -> list[Miss]:
        since = time.time() - retention.TEXTS
        with self.database.transaction(writes=False) as connection:
            asked = usage.questions(connection, since, channel, QUESTIONS)
            fired = alerts.unanswered(connection, since, channel, ALERTS)
        misses = [as_miss(text, at) for text, at in asked]
        return misses + [Miss(name, count, at, is_alert=True) for name, count, at in fired]

    def _of_skills(
        self, view: SkillView, profiles: Mapping[str, Profile], pages: Pages, records: _Records
    ) -> Iterator[Finding]:
        for name, profile in profiles.items():
            give_way()
            owner = profile.owner and mask(profile.owner[:200], self.secrets)
            raised = tuple(flag for flag in records.flags if flag.name == name)
            head, lag = records.heads.get(name), records.lags.get(name)
            for each in cautions(head, len(raised), lag, profile.review_days, profile.reviewed_at, profile.markers_at):
                if (kind := FindingKind(each.doubt)) is FindingKind.FLAGGED:
                    reasons = " | ".join(flag.reason or "No reason was given." for flag in raised)
                    yield Finding(kind, name, reasons, each.count, owner, raised)
                else:
                    yield Finding(kind, name, each.why, each.count, owner)
            if broken := broken_links(view.skills[name], profile, pages, view.skills):
                targets = mask(listed([each[:200] for each in broken], _LINKS_NAMED), self.secrets)
                yield Finding(FindingKind.BROKEN_LINK, name, f"Nothing is at {targets}", len(broken), owner)
            if not records.reads[name]:
                is_new, kept = name in records.new, counted(retention.USAGE // retention.DAY, "day")
                said = "It is new here, and has not been read." if is_new else f"No one has read it in the last {kept}."
                yield Finding(FindingKind.UNREAD, name, said, 0, owner, is_new=is_new)
        # Of two that are alike, the copy is the one that is read less, or else is newer, or else has the longer name.
        by_age = sorted(profiles, key=lambda name: (-records.reads[name], view.skills[name].modified // 60, len(name)))
        for name, original in copies_in({name: profiles[name].sketch for name in by_age}):
            yield Finding(FindingKind.DUPLICATE, name, f"It is nearly the same as {original}", 2, original=original)


def _records(connection: Connection, scope: str, remotes: Collection[str]) -> _Records:
    reads = Counter[str]()
    moved = {key: revisions.moved_from(connection, key) for key in revisions.came_from(connection, scope)}
    heads = revisions.heads_of(connection, scope)
    for (its_scope, name), count in usage.read_counts(connection, 0, {scope, *moved}).items():
        now = (scope, name) if its_scope == scope and name in heads else moved.get(its_scope, {}).get(name)
        if now and now[0] == scope:
            reads[now[1]] += count
    new = usage.new_skills(connection, scope, time.time() - retention.USAGE)
    return _Records(
        heads, reads, flags.waiting(connection, scope), new, tracking.lags(connection, scope, remotes, time.time())
    )


def _urgency(finding: Finding, reads: Counter[str]) -> tuple[float, int, int]:
    """Its place in the list: what is known to be wrong, what keeps going amiss, what may be wrong, and the rest."""
    order = list(FindingKind)
    recurs = finding.kind in (FindingKind.STEP, FindingKind.GAP) and finding.count > 1
    is_amiss = recurs or finding.kind is FindingKind.MISSED
    rank = order.index(FindingKind.OVERDUE) - 0.5 if is_amiss else order.index(finding.kind)
    return rank, -reads[finding.name or ""], -finding.count
