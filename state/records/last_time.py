"""What one channel did the last time that an alert fired, or that a runbook was run."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, func, select, union_all

from state.db.tables import alerts, revisions, runs
from state.records.alerts import AlertEntry, Outcome
from state.records.run_types import Event, Kind, Run, RunStatus
from state.records.runs import matching, with_ids

_FIRINGS = 2000  # of each outcome that are looked through, so that a storm's rows do not slow its cards
_RUNS = 500
_LOADED = 10


@dataclass(frozen=True, slots=True)
class LastTime:
    fired_at: float | None = None
    run: Run | None = None
    run_fired_at: float | None = None  # the firing that the run was for; none if it was started without one
    to_dos: tuple[Event, ...] = ()  # still open, from this run and those before it; the latest first
    runs: tuple[Run, ...] = ()  # the latest few

    @property
    def note(self) -> Event | None:
        """The run's last note, or else the last reason that it gives for a step."""
        written = [each for each in (self.run.remarks if self.run else ()) if each.kind != Kind.TO_DO]
        return max(reversed(written), key=lambda each: each.kind == Kind.NOTE, default=None)


def of_skill(connection: Connection, channel: str, scope: str, name: str) -> LastTime:
    """The latest run of a skill, whatever it was for."""
    return _of_runs(matching(connection, runs.c.channel == channel, _is_of(scope, name), most=_LOADED), None, {})


def of_channel(connection: Connection, channel: str) -> LastTime:
    """The latest run of any skill."""
    return _of_runs(matching(connection, runs.c.channel == channel, most=_LOADED), None, {})


def of_alert(
    connection: Connection,
    channel: str,
    key: str,
    fired: Collection[AlertEntry],
    section: str | None,
    same: Callable[[str], str],
) -> LastTime:
    """What came before the message `key`, for these alerts of it, which share a runbook and perhaps a section.

    A run of that section counts too, unless it was for another alert. `same` is as for `alerts.decide`.
    """
    wanted, first = {(same(each.name), each.anchor) for each in fired}, next(iter(fired))

    def is_wanted(stored: str) -> bool:
        name, _, anchor = stored.partition("\n")
        return (same(name), anchor) in wanted

    here = select(runs.c.id, runs.c.alert, runs.c.section, _is_of(first.scope or "", first.skill or ""))
    here = here.where(runs.c.channel == channel).order_by(runs.c.at.desc(), runs.c.id).limit(_RUNS)
    named = select(alerts).where(alerts.c.key.in_(here.with_only_columns(runs.c.alert)), alerts.c.name != "")
    messages = defaultdict(list)
    for row in connection.execute(named):
        messages[row.key].append(row)
    firings: dict[str, float | None] = {}
    for run_id, alert, its_section, is_of_skill in connection.execute(here):
        fits = is_of_skill and section is not None and section in ("", its_section)
        ours = [each for each in messages[alert] if is_wanted(each.name)]
        # Of alerts that came in one message, the runbook tells which the run was for.
        if alert != key and ((ours and len(ours) == len(messages[alert])) or (fits and (ours or not messages[alert]))):
            firings[run_id] = ours[0].at if ours else None
    found = with_ids(connection, list(firings)[:_LOADED])
    times = [at for name, at in _latest_firings(connection, channel, key) if is_wanted(name)]
    return _of_runs(found, max([*times, *filter(None, firings.values())], default=None), firings)


def _is_of(scope: str, name: str) -> ColumnElement[bool]:
    """Whether a run is of the skill that has this name now."""
    its = select(revisions.c.id).where(revisions.c.scope == scope, revisions.c.name == name)
    return runs.c.revision_id.in_(its) | (runs.c.revision.is_(None) & (runs.c.scope == scope) & (runs.c.name == name))


def _latest_firings(connection: Connection, channel: str, but: str) -> list[tuple[str, float]]:
    earlier = select(alerts.c.name, alerts.c.at).where(alerts.c.channel == channel, alerts.c.key != but)
    latest = (earlier.where(alerts.c.outcome == it).order_by(alerts.c.at.desc()).limit(_FIRINGS) for it in Outcome)
    rows = union_all(*(select(each.subquery()) for each in latest)).subquery()
    times = select(rows.c.name, func.max(rows.c.at)).group_by(rows.c.name)
    return [(name, at) for name, at in connection.execute(times)]


def _of_runs(found: list[Run], fired_at: float | None, firings: dict[str, float | None]) -> LastTime:
    """A run in which no one did anything hides none before it, unless it is still open."""
    worked = [each for each in found if each.status != RunStatus.ABANDONED or each.ticks or each.remarks]
    run = next(iter(worked or found), None)
    to_dos = tuple(to_do for each in found for to_do in reversed(each.to_dos))
    return LastTime(fired_at, run, firings.get(run.id) if run else None, to_dos, tuple(found))
