"""Makes a backup's rows safe to go on from. What happened after the backup is unknown, and must not happen twice."""

import time
from dataclasses import dataclass

from sqlalchemy import Connection, case, delete, update

from state.db.tables import inbox, runs, threads
from state.records import approvals, schedules, setups, tokens
from state.records.approval_kinds import Approval
from state.records.runs import HAS_TO_DO, OPEN


@dataclass(frozen=True, slots=True)
class Ended:
    """How many of each a restore has ended."""

    calls: int = 0
    tokens: int = 0
    schedules: int = 0  # suspended
    grants: int = 0  # suspended


def make_safe(connection: Connection, by: str, *, keep_tokens: bool) -> Ended:
    """Ends what may have happened since the backup. It is safe to repeat until the bot starts."""
    # Counted as started, since it may have been answered after the backup: the bot then looks before it posts.
    started = case((inbox.c.crashes == 0, 1), else_=inbox.c.crashes)
    owed = update(inbox).where(inbox.c.finished_at.is_(None))
    connection.execute(owed.values(owner=None, rank=0, crashes=started, restored=True))
    # A tool's output, or a message that has been deleted since, leaves no other trace in a thread.
    connection.execute(update(threads).values(untrusted=True))
    # Their cards may show clicks that came after the backup.
    connection.execute(update(runs).where(OPEN | HAS_TO_DO).values(version=runs.c.version + 1))

    unsafe = [each for each in approvals.matching(connection) if each.restored() != each]
    for approval in unsafe:
        _end(connection, approval)
    live = [] if keep_tokens else tokens.live(connection, time.time(), None)
    tokens.revoke(connection, live, by)
    suspended = () if keep_tokens else (_suspend_schedules(connection, by), _suspend_grants(connection, by))
    return Ended(len(unsafe), len(live), *suspended)


def _suspend_schedules(connection: Connection, by: str) -> int:
    """Drops their queued checks too, and any command or click that would make one live."""
    is_theirs = inbox.c.key.startswith(schedules.CHECK_WORK) | (inbox.c.channel == schedules.REQUESTS_LANE)
    connection.execute(delete(inbox).where(is_theirs, inbox.c.finished_at.is_(None)))
    standing = schedules.matching(connection, schedules.STANDS)
    for each in standing:
        schedules.set_state(connection, each, schedules.State.SUSPENDED, by, wake_at=0)  # so that its channel is told
    return len(standing)


def _end(connection: Connection, approval: Approval) -> None:
    """Drops its clicks, its run and its earlier news too, so that its card and its thread are told once, and anew."""
    its_lane = (inbox.c.channel == approvals.LANE) & (inbox.c.thread == approval.id)
    connection.execute(delete(inbox).where(its_lane | (inbox.c.key == approvals.CALL_WORK + approval.id)))
    if ended := approvals.change(connection, approval, lambda now: now.restored()):
        approvals.audit_end(connection, ended)


def _suspend_grants(connection: Connection, by: str) -> int:
    """Drops the set-up's queued clicks and invitations too, since they would grant what may have been taken back."""
    is_theirs = (inbox.c.thread == setups.LANE) | inbox.c.key.startswith("invited:")  # once in another lane
    connection.execute(delete(inbox).where(is_theirs, inbox.c.finished_at.is_(None)))
    return setups.suspend_all(connection, by)
