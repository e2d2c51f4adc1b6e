"""What waits for a click: proposals to change a skill, and calls of an outside tool."""

import time
from dataclasses import asdict, dataclass
from enum import StrEnum

from sqlalchemy import ColumnElement, Connection, Table, case, func, insert, select, update

from state import audit, inbox
from state.tables import calls, proposals

LANE = "approvals"  # in the inbox, in place of a channel, with its id as the thread
CALL_WORK = "call:"  # with its id, the key of the work that runs an approved call


class Status(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    REJECTED = "rejected"
    STALE = "stale"
    EXPIRED = "expired"
    WITHDRAWN = "withdrawn"
    STARTED = "started"  # a call only: from here on it is never run again
    SENT = "sent"  # this and the next: a preview only
    DISCARDED = "discarded"


class CallEnding(StrEnum):
    """How a call ended, as the audit trail has it."""

    SUCCEEDED = "call_succeeded"
    FAILED = "call_failed"
    UNKNOWN = "call_unknown"
    REFUSED = "call_refused"


@dataclass(frozen=True, slots=True, kw_only=True)
class Approval:
    id: str
    key: str
    work: str
    author: str
    channel: str  # where it was asked for
    thread: str | None
    at: float
    expires_at: float
    status: str = Status.PENDING
    announced: bool = False  # work to tell its thread how it ended is in the inbox
    decider: str | None = None
    note: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Proposal(Approval):
    scope: str
    name: str
    action: str
    inherited: bool  # it comes from a channel that only reads the scope
    reason: str | None
    warnings: str  # one a line
    before: bytes | None
    after: bytes | None
    revision: int | None = None
    skill: int | None = None  # the one whose old text it restores
    send_to: str | None = None  # makes it a preview, which only its author decides: whether a copy goes there


@dataclass(frozen=True, slots=True, kw_only=True)
class HeldCall(Approval):
    tool: str
    shown: str
    paused: str | None  # the turn that goes on once the call has run
    outcome: str | None = None
    description: str | None = None  # the tool's


_KINDS: dict[Table, type[Proposal] | type[HeldCall]] = {proposals: Proposal, calls: HeldCall}


def add(connection: Connection, approval: Proposal | HeldCall) -> None:
    connection.execute(insert(_table(approval)), asdict(approval))
    event = "call_asked" if isinstance(approval, HeldCall) else "drafted" if approval.send_to else "proposed"
    _audit(connection, approval, event, None)


def get(connection: Connection, approval_id: str) -> Proposal | HeldCall | None:
    return next((found for table in _KINDS for found in where(connection, table, table.c.id == approval_id)), None)


def by_key(connection: Connection, key: str) -> Proposal | HeldCall | None:
    return next((found for table in _KINDS for found in where(connection, table, table.c.key == key)), None)


def made_by(connection: Connection, work: str) -> list[Proposal | HeldCall]:
    keyed = {table: table.c.key.startswith(f"{work}/", autoescape=True) for table in _KINDS}
    return [found for table, condition in keyed.items() for found in where(connection, table, condition)]


def where(connection: Connection, table: Table, *conditions: ColumnElement[bool]) -> list[Proposal | HeldCall]:
    return [_KINDS[table](**row._asdict()) for row in connection.execute(select(table).where(*conditions))]


def amend(connection: Connection, /, approval: Proposal | HeldCall, **values: object) -> None:
    table = _table(approval)
    connection.execute(update(table).where(table.c.id == approval.id).values(**values))


def settle(
    connection: Connection,
    /,
    approval: Proposal | HeldCall,
    status: Status,
    decider: str | None = None,
    **values: object,
) -> bool:
    """Ends the wait. Of any number of callers, one is told that it did."""
    table = _table(approval)
    if isinstance(approval, HeldCall) and status is not Status.APPROVED:
        values["paused"] = None
    waiting = update(table).where(table.c.id == approval.id, table.c.status == Status.PENDING)
    if not connection.execute(waiting.values(status=status, decider=decider, **values)).rowcount:
        return False
    _audit(connection, approval, status if isinstance(approval, Proposal) else f"call_{status}", decider)
    return True


def start(connection: Connection, call: HeldCall) -> bool:
    """True once for an approved call, and never again."""
    approved = update(calls).where(calls.c.id == call.id, calls.c.status == Status.APPROVED, calls.c.outcome.is_(None))
    return connection.execute(approved.values(status=Status.STARTED)).rowcount > 0


def close(connection: Connection, call_id: str) -> HeldCall | None:
    """An approved call that has no outcome by now never will, so the audit trail gets what is known."""
    ending = case((calls.c.status == Status.STARTED, CallEnding.UNKNOWN.value), else_=CallEnding.REFUSED.value)
    unended = update(calls).where(calls.c.id == call_id, calls.c.outcome.is_(None))
    closed = connection.execute(unended.values(outcome=ending)).rowcount
    if not isinstance(call := get(connection, call_id), HeldCall):
        return None
    if closed and call.outcome:
        _audit(connection, call, call.outcome, call.decider)
    amend(connection, call, paused=None)
    return call


def pending_proposals(connection: Connection, scope: str | None = None) -> list[Proposal]:
    """Oldest first, and no previews. Their texts are left out; `get` has them."""
    conditions = [_waiting(proposals), proposals.c.send_to.is_(None)]
    conditions += [proposals.c.scope == scope] if scope else []
    columns = [column for column in proposals.c if column.name not in ("before", "after")]
    rows = connection.execute(select(*columns).where(*conditions).order_by(proposals.c.at))
    return [Proposal(**row._asdict(), before=None, after=None) for row in rows]


def pending_counts(connection: Connection, scope: str, author: str) -> tuple[int, int]:
    """Proposals that wait in this scope, and those that wait from this person anywhere."""
    waiting = select(func.count()).where(_waiting(proposals))
    in_scope = connection.scalar(waiting.where(proposals.c.scope == scope, proposals.c.send_to.is_(None)))
    return in_scope or 0, connection.scalar(waiting.where(proposals.c.author == author)) or 0


def pending_calls(connection: Connection, author: str) -> int:
    return connection.scalar(select(func.count()).where(_waiting(calls), calls.c.author == author)) or 0


def calls_in(connection: Connection, channel: str) -> list[Proposal | HeldCall]:
    """Those that wait."""
    return where(connection, calls, _waiting(calls), calls.c.channel == channel)


def withdraw_calls(connection: Connection, channel: str, thread: str | None, author: str) -> bool:
    """With no thread, all of theirs in the channel."""
    own = [call for call in calls_in(connection, channel) if call.author == author and thread in (None, call.thread)]
    return sum(settle(connection, call, Status.WITHDRAWN, author) for call in own) > 0


def same_call(connection: Connection, author: str, channel: str, tool: str, shown: str) -> Proposal | HeldCall | None:
    return _same(connection, calls, author=author, channel=channel, tool=tool, shown=shown)


def same_proposal(connection: Connection, proposal: Proposal) -> Proposal | HeldCall | None:
    fields = ("author", "scope", "name", "send_to", "before", "after")
    return _same(connection, proposals, **{field: getattr(proposal, field) for field in fields})


def mark_stale(connection: Connection, scope: str, name: str) -> None:
    for proposal in where(
        connection, proposals, _waiting(proposals), proposals.c.scope == scope, proposals.c.name == name
    ):
        settle(connection, proposal, Status.STALE)


def expire(connection: Connection) -> None:
    for table in _KINDS:
        for approval in where(connection, table, _waiting(table), table.c.expires_at <= time.time()):
            if not inbox.is_busy(connection, LANE, approval.id):  # a click that came in time may be waiting for Slack
                settle(connection, approval, Status.EXPIRED)


def unannounced(connection: Connection) -> list[Proposal | HeldCall]:
    return [
        approval
        for table in _KINDS
        for approval in where(connection, table, table.c.announced.is_(False), table.c.status != Status.PENDING)
    ]


def erase(connection: Connection, approval: Proposal | HeldCall) -> None:
    settle(connection, approval, Status.WITHDRAWN)
    if isinstance(approval, Proposal):
        amend(connection, approval, before=None, after=None, reason=None, note=None, warnings="", announced=False)
    else:
        amend(connection, approval, paused=None, shown="", announced=False)


def _same(connection: Connection, table: Table, **values: object) -> Proposal | HeldCall | None:
    equal = [table.c[field] == value for field, value in values.items()]
    return next(iter(where(connection, table, _waiting(table), table.c.expires_at > time.time(), *equal)), None)


def _audit(connection: Connection, approval: Proposal | HeldCall, event: str, decider: str | None) -> None:
    if isinstance(approval, Proposal):
        audit.record(connection, event, approval.author, approver=decider, scope=approval.scope, name=approval.name)
    else:
        about = {"scope": approval.channel, "name": approval.tool, "detail": approval.shown or None}
        audit.record(connection, event, approval.author, approver=decider, **about)


def _table(approval: Approval) -> Table:
    return proposals if isinstance(approval, Proposal) else calls


def _waiting(table: Table) -> ColumnElement[bool]:
    return table.c.announced.is_(False) & (table.c.status == Status.PENDING)
