"""Ends one person's work in a thread or a channel, at whatever stage it is."""

from sqlalchemy import Connection, update

from state.db.tables import calls
from state.records import approvals, inbox
from state.records.approvals import Status


def stop(connection: Connection, channel: str, thread: str | None, author: str) -> bool:
    """Says whether they had any. With no thread, it is all of their turns and calls in the channel."""
    # In the order in which work moves, so that none slips past while another replica moves it on.
    stopped = [
        inbox.stop(connection, channel, thread, author),
        approvals.withdraw_calls(connection, channel, thread, author),
        _call_off_approved(connection, channel, thread, author),
    ]
    return any(stopped) or (thread is not None and _withdraw_proposals(connection, channel, thread, author))


def _call_off_approved(connection: Connection, channel: str, thread: str | None, author: str) -> bool:
    """A call cannot start without its paused turn, and the work that would have run it says so."""
    theirs = [calls.c.channel == channel, calls.c.author == author, *([calls.c.thread == thread] if thread else [])]
    unstarted = update(calls).where(*theirs, calls.c.status == Status.APPROVED, calls.c.paused.is_not(None))
    return connection.execute(unstarted.values(paused=None)).rowcount > 0


def _withdraw_proposals(connection: Connection, channel: str, thread: str, author: str) -> bool:
    own = [each for each in approvals.proposals_in(connection, channel, thread) if each.author == author]
    return sum(approvals.settle(connection, each, Status.WITHDRAWN, author) for each in own) > 0
