"""The sandbox's tour, from an alert through a run to a second team. What is on record says what comes next."""

from sqlalchemy import Connection

from adapters.cli.dev.examples import PAYMENTS
from adapters.sandbox import ONCALL, TEAM
from skills_store.scopes import Scope
from state.db import tables
from state.db.database import Database
from state.records import alerts, approvals, revisions, runs
from state.records.run_types import Kind, RunStatus

_SKILL, _SCOPE = "disk-full", Scope.channel(TEAM, ONCALL).key
_STOPS = (
    "Press “Fire an alert”, below. Its runbook comes before anyone asks.",
    "Press “Run” on the runbook, in the alert's thread.",
    "Press “Done” for the first step. Say the second did not help: press “Failed”, and write why.",
    "Your shift ends. Under “You are”, become Member, and press “Take over”.",
    "Tick what is left, and press “Finish”.",
    "Press “Improve runbook”, mend the step that failed, and send the form.",
    "Become Approver, and press “Approve” on the proposal in #oncall.",
    "Close the thread, and fire the alert again. Its card has the mended step, and tells of last time.",
    "In #payments, invite the bot. Press “Set up”, tick Alertmanager and #oncall, save, and fire an alert.",
)
_FIRE, _RUN, _TICK, _TAKE_OVER, _FINISH, _IMPROVE, _APPROVE, _FIRE_AGAIN, _SET_UP, _OVER = range(len(_STOPS) + 1)


async def next_stop(database: Database, channel: str) -> str:
    """What to do next, or nothing once the tour is over."""
    at = await database.read(_progress) if channel == ONCALL else _SET_UP if channel == PAYMENTS else _OVER
    if at == _SET_UP and await database.read(_has_fired, 0, PAYMENTS):
        at = _OVER
    return f"Tour, {at + 1} of {len(_STOPS)}: {_STOPS[at]}" if at < _OVER else ""


def _has_fired(connection: Connection, since: float, channel: str = ONCALL) -> bool:
    return bool(alerts.totals(connection, since).get(channel, {}).get(alerts.Outcome.CARD))


def _progress(connection: Connection) -> int:
    head = revisions.head(connection, _SCOPE, _SKILL)
    if not (head and head.digest):
        return _SET_UP

    its = runs.matching(connection, tables.runs.c.channel == ONCALL, tables.runs.c.name == _SKILL)
    if any(each.status == RunStatus.FINISHED and each.revision != head.number for each in its):
        return _SET_UP if _has_fired(connection, head.at) else _FIRE_AGAIN
    run = its[0] if its else None
    if not (run and (run.is_open or run.remarks)):  # or there is nothing to learn from it
        return _RUN if _has_fired(connection, run.at if run else 0) else _FIRE
    if not run.is_open:
        is_proposed = any(each.name == _SKILL for each in approvals.pending_proposals(connection, _SCOPE))
        return _APPROVE if is_proposed else _IMPROVE
    if run.current and not run.remarks:
        return _TICK
    is_taken_over = any(each.kind == Kind.TAKEN_OVER for each in run.events)
    return _FINISH if is_taken_over or not run.current else _TAKE_OVER
