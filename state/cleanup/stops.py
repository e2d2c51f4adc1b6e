"""Ends one person's work in a thread or a channel, at whatever stage it is."""

from dataclasses import replace

from sqlalchemy import Connection

from state.db import tables
from state.records import approvals, inbox
from state.records.approval_kinds import HeldCall, Status


def stop(connection: Connection, channel: str, thread: str | None, author: str) -> bool:
    """Returns whether they had any. With no thread, it ends all of their turns and calls in the channel."""
    # In the order in which work moves, so that none slips past while another replica moves it on.
    stopped = [inbox.stop(connection, channel, thread, author)]
    columns = tables.approvals.c
    theirs = [columns.channel == channel, columns.author == author, *([columns.thread == thread] if thread else [])]
    for call in approvals.where(connection, HeldCall, *theirs, columns.status.in_((Status.PENDING, Status.APPROVED))):
        withdrawn = approvals.settle(connection, call, Status.WITHDRAWN, author)
        stopped.append(withdrawn or approvals.change(connection, call, _called_off) is not None)
    if any(stopped) or thread is None:
        return any(stopped)
    own = [each for each in approvals.proposals_in(connection, channel, thread) if each.author == author]
    return sum(approvals.settle(connection, each, Status.WITHDRAWN, author) for each in own) > 0


def _called_off(call: HeldCall) -> HeldCall:
    """An approved call without its paused turn. It cannot start, and the work that would have run it says so."""
    return replace(call, paused=None) if call.status == Status.APPROVED else call
