"""What waits for a click: proposals to change a skill, previews of them, calls of a tool, and flags."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from secrets import token_hex
from typing import ClassVar, TypeVar

from sqlalchemy import ColumnElement, Connection, Table, case, func, insert, select, update

from state.db import tables
from state.db.tables import calls, flags, proposals
from state.records import audit, inbox

LANE = "approvals"  # in the inbox, in place of a channel, with its id as the thread
PROPOSAL_S = 7 * 86_400
GIT = "git"  # as an author
TERMINAL_WORK = "terminal:"  # how the work of a proposal starts that came with a token
CALL_WORK = "call:"  # with its id, the key of the work that runs an approved call


class Status(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    REJECTED = "rejected"
    STALE = "stale"
    EXPIRED = "expired"
    WITHDRAWN = "withdrawn"
    STARTED = "started"  # a call only: from here on it is never run again
    UNKNOWN = "unknown"  # a call only: it came from a backup, and may have run since
    SENT = "sent"  # this and the next: a preview only
    DISCARDED = "discarded"
    FIXED = "fixed"  # this and the rest: a flag only
    DELETED = "deleted"
    DISMISSED = "dismissed"


class CallEnding(StrEnum):
    """How a call ended, as the audit trail has it."""

    SUCCEEDED = "call_succeeded"
    FAILED = "call_failed"
    UNKNOWN = "call_unknown"
    REFUSED = "call_refused"


@dataclass(frozen=True, slots=True, kw_only=True)
class Approval(ABC):
    table: ClassVar[Table]
    added: ClassVar[str]  # the audit trail's word for a new one

    id: str = field(default_factory=lambda: token_hex(12))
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

    @property
    @abstractmethod
    def erased(self) -> bool: ...

    @property
    @abstractmethod
    def about(self) -> dict[str, str | None]:
        """For the audit trail."""

    @property
    def news_key(self) -> str:
        """The key of the work that tells of its end."""
        return f"{'erased' if self.erased else 'settled'}:{self.id}"


@dataclass(frozen=True, slots=True, kw_only=True)
class ProposedChange(Approval):
    table = proposals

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
    send_to: str | None = None  # a preview's: where its copy would go

    @property
    def erased(self) -> bool:
        return not (self.before or self.after)

    @property
    def from_terminal(self) -> bool:
        return self.work.startswith(TERMINAL_WORK)

    @property
    def about(self) -> dict[str, str | None]:
        return {"scope": self.scope, "name": self.name, "detail": "from a terminal" if self.from_terminal else None}


class Proposal(ProposedChange):
    added = "proposed"


class Conflict(Proposal):
    """Git's side of a change that Slack has made otherwise. To reject it is to keep Slack's."""

    added = "conflict"


class Preview(ProposedChange):
    """A draft that its author has not seen yet. Only they decide it: whether a copy becomes a proposal."""

    added = "drafted"


@dataclass(frozen=True, slots=True, kw_only=True)
class HeldCall(Approval):
    table = calls
    added = "call_asked"

    tool: str
    shown: str
    paused: str | None  # the turn that goes on once the call has run
    outcome: str | None = None
    description: str | None = None  # the tool's

    @property
    def erased(self) -> bool:
        return not self.shown

    @property
    def about(self) -> dict[str, str | None]:
        return {"scope": self.channel, "name": self.tool, "detail": self.shown or None}


@dataclass(frozen=True, slots=True, kw_only=True)
class Flag(Approval):
    """Someone has marked an answer from this skill as wrong."""

    table = flags
    added = "marked_wrong"

    expires_at: float = 2.0**40  # never
    scope: str
    name: str
    called: str  # its name then, since a later one may be another channel's secret
    reason: str | None
    link: str | None  # to the answer, if whoever is told can open it
    quoted: str | None  # what its author chose to share of a private conversation
    revision: int | None = None  # the id of one with the text that it is about; a bundled skill has none
    card: str = ""  # the subject of its posts, which the flags on one text share
    news: str | None = None  # shared by those that last ended or came back together
    reopened: bool = False  # it waits again, and its cards have yet to say so

    @property
    def news_key(self) -> str:
        return f"erased:{self.id}" if self.erased else f"settled:{self.news or self.id}"

    @property
    def erased(self) -> bool:
        return self.status == Status.WITHDRAWN

    @property
    def about(self) -> dict[str, str | None]:
        return {"scope": self.scope, "name": self.name}


A = TypeVar("A", bound=Approval)
C = TypeVar("C", bound=ProposedChange)


def add(connection: Connection, approval: Approval) -> None:
    connection.execute(insert(approval.table), asdict(approval))
    _audit(connection, approval, approval.added, None)


def get(connection: Connection, approval_id: str) -> Approval | None:
    return next(iter(_of_any_kind(connection, lambda table: table.c.id == approval_id)), None)


def by_key(connection: Connection, kind: type[A], key: str) -> A | None:
    return next(iter(where(connection, kind, kind.table.c.key == key)), None)


def made_by(connection: Connection, work: str) -> list[Approval]:
    return _of_any_kind(connection, lambda table: table.c.key.startswith(f"{work}/", autoescape=True))


def where(connection: Connection, kind: type[A], *conditions: ColumnElement[bool]) -> list[A]:
    rows = (row._asdict() for row in connection.execute(select(kind.table).where(*conditions)))
    found = (_kind_of(row)(**row) for row in rows)
    return [each for each in found if isinstance(each, kind)]


def amend(connection: Connection, /, approval: Approval, **values: object) -> None:
    connection.execute(update(approval.table).where(approval.table.c.id == approval.id).values(**values))


def settle(
    connection: Connection, /, approval: Approval, status: Status, decider: str | None = None, **values: object
) -> bool:
    """Ends the wait. Of any number of callers, one is told that it did."""
    table = approval.table
    if table is calls and status is not Status.APPROVED:
        values["paused"] = None
    waiting = update(table).where(table.c.id == approval.id, table.c.status == Status.PENDING)
    if not connection.execute(waiting.values(status=status, decider=decider, **values)).rowcount:
        return False
    _audit(connection, approval, f"call_{status}" if table is calls else status, decider)
    return True


def start(connection: Connection, call: HeldCall) -> bool:
    """True once for an approved call, and never again."""
    may_run = (calls.c.status == Status.APPROVED) & calls.c.outcome.is_(None) & calls.c.paused.is_not(None)
    approved = update(calls).where(calls.c.id == call.id, may_run)
    return connection.execute(approved.values(status=Status.STARTED)).rowcount > 0


def close(connection: Connection, call_id: str) -> HeldCall | None:
    """An approved call that has no outcome by now never will, so the audit trail gets what is known."""
    ending = case((calls.c.status == Status.STARTED, CallEnding.UNKNOWN.value), else_=CallEnding.REFUSED.value)
    unended = update(calls).where(calls.c.id == call_id, calls.c.outcome.is_(None))
    closed = connection.execute(unended.values(outcome=ending)).rowcount
    if (call := next(iter(where(connection, HeldCall, calls.c.id == call_id)), None)) is None:
        return None
    if closed and call.outcome:
        _audit(connection, call, call.outcome, call.decider)
    amend(connection, call, paused=None)
    return call


def pending_proposals(connection: Connection, scope: str | None = None) -> list[Proposal]:
    """Oldest first, and no previews. Their texts are left out; `get` has them."""
    conditions = [is_waiting(proposals), proposals.c.send_to.is_(None)]
    conditions += [proposals.c.scope == scope] if scope else []
    columns = [column for column in proposals.c if column.name not in ("before", "after")]
    rows = connection.execute(select(*columns).where(*conditions).order_by(proposals.c.at))
    return [(Conflict if row.author == GIT else Proposal)(**row._asdict(), before=None, after=None) for row in rows]


def pending_counts(connection: Connection, scope: str, author: str) -> tuple[int, int]:
    """Proposals that wait in this scope, and those that wait from this person anywhere."""
    waiting = select(func.count()).where(is_waiting(proposals), proposals.c.author != GIT)
    in_scope = connection.scalar(waiting.where(proposals.c.scope == scope, proposals.c.send_to.is_(None)))
    return in_scope or 0, connection.scalar(waiting.where(proposals.c.author == author)) or 0


def pending_calls(connection: Connection, author: str) -> int:
    return connection.scalar(select(func.count()).where(is_waiting(calls), calls.c.author == author)) or 0


def proposals_in(connection: Connection, channel: str, thread: str) -> list[Proposal]:
    """Those that wait."""
    return where(
        connection, Proposal, is_waiting(proposals), proposals.c.channel == channel, proposals.c.thread == thread
    )


def calls_in(connection: Connection, channel: str) -> list[HeldCall]:
    """Those that wait."""
    return where(connection, HeldCall, is_waiting(calls), calls.c.channel == channel)


def withdraw_calls(connection: Connection, channel: str, thread: str | None, author: str) -> bool:
    """With no thread, all of theirs in the channel."""
    own = [call for call in calls_in(connection, channel) if call.author == author and thread in (None, call.thread)]
    return sum(settle(connection, call, Status.WITHDRAWN, author) for call in own) > 0


def same_call(connection: Connection, author: str, channel: str, tool: str, shown: str) -> HeldCall | None:
    return _same(connection, HeldCall, author=author, channel=channel, tool=tool, shown=shown)


def same_change(connection: Connection, change: C) -> C | None:
    fields = ("author", "scope", "name", "send_to", "before", "after")
    return _same(connection, type(change), **{name: getattr(change, name) for name in fields})


def is_proposed(
    connection: Connection, author: str, scope: str, name: str, before: bytes | None, after: bytes | None
) -> bool:
    found = _same(connection, ProposedChange, author=author, scope=scope, name=name, before=before, after=after)
    return found is not None


def same_flag(connection: Connection, flag: Flag) -> Flag | None:
    fields = ("author", "scope", "name", "reason", "link", "quoted")
    return _same(connection, Flag, **{name: getattr(flag, name) for name in fields})


def mark_stale(connection: Connection, scope: str, *names: str) -> None:
    named = (proposals.c.scope == scope) & proposals.c.name.in_(names)
    for change in where(connection, ProposedChange, is_waiting(proposals), named):
        settle(connection, change, Status.STALE)


def expire(connection: Connection) -> None:
    for approval in _of_any_kind(connection, lambda table: is_waiting(table) & (table.c.expires_at <= time.time())):
        if not inbox.is_busy(connection, LANE, approval.id):  # a click that came in time may be waiting for Slack
            settle(connection, approval, Status.EXPIRED)


def unannounced(connection: Connection) -> list[Approval]:
    def is_news(table: Table) -> ColumnElement[bool]:
        ended = table.c.status != Status.PENDING
        return table.c.announced.is_(False) & (ended | table.c.reopened if table is flags else ended)

    return _of_any_kind(connection, is_news)


def take_unannounced(connection: Connection) -> list[Approval]:
    for approval in (found := unannounced(connection)):
        table, told = approval.table, {"announced": approval.status != Status.PENDING}
        told |= {"reopened": False} if table is flags else {}
        connection.execute(update(table).where(table.c.id == approval.id, table.c.status == approval.status), told)
    return found


def erase(connection: Connection, approval: Approval) -> None:
    settle(connection, approval, Status.WITHDRAWN)
    if approval.table is calls:
        amend(connection, approval, paused=None, shown="", announced=False)
        inbox.cut_off(connection, tables.inbox.c.key == CALL_WORK + approval.id, inbox.ERASED)
    elif approval.table is flags:
        amend(connection, approval, status=Status.WITHDRAWN, reason=None, quoted=None, announced=False)
    else:
        amend(connection, approval, before=None, after=None, reason=None, note=None, warnings="", announced=False)


def _kind_of(row: Mapping[str, object]) -> type[Approval]:
    if "quoted" in row:
        return Flag
    return HeldCall if "tool" in row else Preview if row["send_to"] else Conflict if row["author"] == GIT else Proposal


def _of_any_kind(connection: Connection, condition: Callable[[Table], ColumnElement[bool]]) -> list[Approval]:
    kinds: tuple[type[Approval], ...] = (ProposedChange, HeldCall, Flag)
    return [each for kind in kinds for each in where(connection, kind, condition(kind.table))]


def _same(connection: Connection, kind: type[A], **values: object) -> A | None:
    table = kind.table
    equal = [table.c[name] == value for name, value in values.items()]
    return next(iter(where(connection, kind, is_waiting(table), table.c.expires_at > time.time(), *equal)), None)


def _audit(connection: Connection, approval: Approval, event: str, decider: str | None) -> None:
    audit.record(connection, event, approval.author, approver=decider, **approval.about)


def is_waiting(table: Table) -> ColumnElement[bool]:
    return table.c.announced.is_(False) & (table.c.status == Status.PENDING)
