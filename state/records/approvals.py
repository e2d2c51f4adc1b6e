"""Stores and finds approvals of every kind. Each change to one is made under its row's lock, so it happens once."""

import json
import time
from collections.abc import Callable
from dataclasses import asdict, fields, replace
from typing import Any, TypeVar, cast

from sqlalchemy import ColumnElement, Connection, Row, Select, func, insert, null, select, update

from state.db.tables import approvals
from state.records import audit, inbox
from state.records.approval_kinds import (
    KINDS,
    Approval,
    CallEnding,
    Flag,
    HeldCall,
    Proposal,
    ProposedChange,
    Status,
    StepCall,
)

LANE = "approvals"  # in the inbox, in place of a channel, with its id as the thread
CALL_WORK = "call:"  # with its id, the key of the work that runs an approved call
WAITING = approvals.c.announced.is_(False) & (approvals.c.status == Status.PENDING)

A = TypeVar("A", bound=Approval)
C = TypeVar("C", bound=ProposedChange)

_ALL = select(approvals)
_NO_TEXTS = select(*(null().label(it.name) if it.name in ("before", "after") else it for it in approvals.c))
_NEWS = approvals.c.announced.is_(False) & ((approvals.c.status != Status.PENDING) | approvals.c.reopened)


def add(connection: Connection, approval: Approval) -> None:
    connection.execute(insert(approvals), _to_row(approval))
    _audit(connection, approval, approval.added, None)


def matching(connection: Connection, *conditions: ColumnElement[bool], query: Select[Any] = _ALL) -> list[Approval]:
    """Those of any kind that meet the conditions, oldest first."""
    return [_from_row(row) for row in connection.execute(query.where(*conditions).order_by(approvals.c.at))]


def where(connection: Connection, kind: type[A], *conditions: ColumnElement[bool]) -> list[A]:
    """Those of this class and its subclasses that meet the conditions, oldest first."""
    return cast(list[A], matching(connection, _is(kind), *conditions))


def get(connection: Connection, approval_id: str) -> Approval | None:
    return next(iter(matching(connection, approvals.c.id == approval_id)), None)


def by_key(connection: Connection, kind: type[A], key: str) -> A | None:
    return next(iter(where(connection, kind, approvals.c.key == key)), None)


def made_by(connection: Connection, work: str) -> list[Approval]:
    """Those whose key starts with the work's and a slash. `LIKE` would use no index, and "0" follows "/"."""
    return matching(connection, approvals.c.key >= f"{work}/", approvals.c.key < f"{work}0")


def change(connection: Connection, approval: A, how: Callable[[A], A]) -> A | None:
    """Stores what `how` makes of the approval as it is now, and returns that. None if that changed nothing."""
    now = cast("A | None", _locked(connection, approval.id))
    if now is None or (new := how(now)) == now:
        return None
    connection.execute(update(approvals).where(approvals.c.id == approval.id), _to_row(new))
    return new


def amend(connection: Connection, /, approval: Approval, **values: Any) -> None:
    change(connection, approval, lambda now: replace(now, **values))


def settle(
    connection: Connection, /, approval: Approval, status: Status, decider: str | None = None, **values: Any
) -> bool:
    """Ends the wait. Of any number of callers, one is told that it did."""

    def end(now: Approval) -> Approval:
        return replace(now.ended(status, decider), **values) if now.status == Status.PENDING else now

    if ended := change(connection, approval, end):
        audit_end(connection, ended)
    return ended is not None


def audit_end(connection: Connection, approval: Approval) -> None:
    _audit(connection, approval, approval.event_prefix + approval.status, approval.decider)


def expire(connection: Connection) -> None:
    for approval in matching(connection, WAITING, approvals.c.expires_at <= time.time()):
        if not inbox.is_busy(connection, LANE, approval.id):  # a click that came in time may be waiting for Slack
            settle(connection, approval, Status.EXPIRED)


def unannounced(connection: Connection) -> list[Approval]:
    return matching(connection, _NEWS)


def take_unannounced(connection: Connection) -> list[Approval]:
    for approval in (found := unannounced(connection)):
        unchanged = update(approvals).where(approvals.c.id == approval.id, approvals.c.status == approval.status)
        connection.execute(unchanged.values(announced=approval.status != Status.PENDING, reopened=False))
    return found


def start(connection: Connection, call: HeldCall) -> bool:
    """True once for an approved call, and never again."""

    def started(now: HeldCall) -> HeldCall:
        may_run = now.status == Status.APPROVED and now.paused is not None and not now.outcome
        return replace(now, status=Status.STARTED) if may_run else now

    return change(connection, call, started) is not None


def close(connection: Connection, call_id: str) -> HeldCall | None:
    """The call, which from here on cannot run. If it has no outcome by now, it gets what is known."""
    if not isinstance(call := _locked(connection, call_id), HeldCall):
        return None
    outcome = call.outcome or (CallEnding.UNKNOWN if call.status == Status.STARTED else CallEnding.REFUSED)
    if not call.outcome:
        _audit(connection, call, outcome, call.decider)
    return change(connection, call, lambda now: replace(now, outcome=outcome, paused=None)) or call


def pending_proposals(connection: Connection, scope: str | None = None) -> list[Proposal]:
    """The proposals and conflicts that wait, oldest first. Their texts are left out; `get` has them."""
    in_scope = [approvals.c.scope == scope] if scope else []
    return cast(list[Proposal], matching(connection, _is(Proposal), WAITING, *in_scope, query=_NO_TEXTS))


def pending_counts(connection: Connection, scope: str, author: str) -> tuple[int, int]:
    """How many proposals wait in this scope, and how many proposals and previews wait from this person anywhere."""
    in_scope = _count(connection, approvals.c.kind == Proposal.kind, approvals.c.scope == scope)
    return in_scope, _count(connection, _is(ProposedChange), approvals.c.author == author)


def pending_calls(connection: Connection, author: str) -> int:
    return _count(connection, _is(HeldCall), approvals.c.author == author)


def proposals_in(connection: Connection, channel: str, thread: str) -> list[Proposal]:
    """The proposals that wait in a thread."""
    return where(connection, Proposal, WAITING, approvals.c.channel == channel, approvals.c.thread == thread)


def calls_in(connection: Connection, channel: str) -> list[HeldCall]:
    """The calls that wait in a channel."""
    return where(connection, HeldCall, WAITING, approvals.c.channel == channel)


def calls_of_run(connection: Connection, run_id: str) -> list[StepCall]:
    return where(connection, StepCall, approvals.c.work == run_id)


def same_call(connection: Connection, author: str, channel: str, tool: str, shown: str) -> HeldCall | None:
    return _same(connection, HeldCall, author, channel=channel, tool=tool, shown=shown)


def same_change(connection: Connection, new: C) -> C | None:
    compared = ("scope", "name", "send_to", "before", "after", "new_name")
    return _same(connection, type(new), new.author, **{name: getattr(new, name) for name in compared})


def is_proposed(
    connection: Connection, author: str, scope: str, name: str, before: bytes | None, after: bytes | None
) -> bool:
    return _same(connection, ProposedChange, author, scope=scope, name=name, before=before, after=after) is not None


def same_flag(connection: Connection, new: Flag) -> Flag | None:
    compared = ("scope", "name", "reason", "link", "quoted")
    return _same(connection, Flag, new.author, **{name: getattr(new, name) for name in compared})


def mark_stale(connection: Connection, scope: str, *names: str) -> None:
    for each in where(connection, ProposedChange, WAITING, approvals.c.scope == scope, approvals.c.name.in_(names)):
        settle(connection, each, Status.STALE)


def _locked(connection: Connection, approval_id: str) -> Approval | None:
    """The approval, which no one else can change until the transaction ends. On SQLite a writer is alone anyway."""
    return next(iter(matching(connection, approvals.c.id == approval_id, query=_ALL.with_for_update())), None)


def _same(connection: Connection, kind: type[A], author: str, **values: object) -> A | None:
    """One from this author that still waits and has these values."""
    theirs = where(connection, kind, WAITING, approvals.c.author == author, approvals.c.expires_at > time.time())
    return next((each for each in theirs if all(getattr(each, name) == values[name] for name in values)), None)


def _count(connection: Connection, *conditions: ColumnElement[bool]) -> int:
    return connection.scalar(select(func.count()).where(WAITING, *conditions)) or 0


def _is(kind: type[Approval]) -> ColumnElement[bool]:
    return approvals.c.kind.in_([name for name, each in KINDS.items() if issubclass(each, kind)])


def _to_row(approval: Approval) -> dict[str, object]:
    """A field that has no column goes into `details`."""
    details = asdict(approval)
    columns = {name: details.pop(name) for name in list(details) if name in approvals.c}
    return columns | {"kind": approval.kind, "details": json.dumps(details)}


def _from_row(row: Row[Any]) -> Approval:
    kind, stored = KINDS[row.kind], row._asdict() | json.loads(row.details)
    return kind(**{each.name: stored[each.name] for each in fields(kind) if each.name in stored})


def _audit(connection: Connection, approval: Approval, event: str, decider: str | None) -> None:
    audit.record(connection, event, approval.author, approver=decider, **approval.about)
