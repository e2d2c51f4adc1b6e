"""Makes a backup's rows safe to go on from. What happened after the backup is unknown, and must not happen twice."""

import time
from dataclasses import dataclass

from sqlalchemy import Connection, case, delete, update

from state.db.tables import calls, inbox, threads
from state.records import approvals, audit, tokens
from state.records.approvals import CallEnding, HeldCall, Status

_UNENDED = calls.c.status.in_((Status.PENDING, Status.APPROVED, Status.STARTED)) & calls.c.outcome.is_(None)


@dataclass(frozen=True, slots=True)
class Ended:
    calls: int = 0
    tokens: int = 0


def make_safe(connection: Connection, by: str, *, keep_tokens: bool) -> Ended:
    """Safe to repeat, until the bot starts."""
    # Counted as started, since it may have been answered after the backup: the bot then looks before it posts.
    started = case((inbox.c.crashes == 0, 1), else_=inbox.c.crashes)
    owed = update(inbox).where(inbox.c.finished_at.is_(None))
    connection.execute(owed.values(owner=None, rank=0, crashes=started, restored=True))
    # A tool's output, or a message that has been deleted since, leaves no other trace in a thread.
    connection.execute(update(threads).values(untrusted=True))

    unended = approvals.where(connection, HeldCall, _UNENDED)
    for call in unended:
        _end(connection, call)
    live = [] if keep_tokens else tokens.live(connection, time.time(), None)
    tokens.revoke(connection, live, by)
    return Ended(len(unended), len(live))


def _end(connection: Connection, call: HeldCall) -> None:
    """Its clicks, its run and its earlier news are dropped, so its card and its thread are told once, and anew."""
    its_lane = (inbox.c.channel == approvals.LANE) & (inbox.c.thread == call.id)
    connection.execute(delete(inbox).where(its_lane | (inbox.c.key == approvals.CALL_WORK + call.id)))
    approvals.amend(connection, call, status=Status.UNKNOWN, outcome=CallEnding.UNKNOWN, paused=None, announced=False)
    audit.record(connection, CallEnding.UNKNOWN, call.author, approver=call.decider, **call.about)
