"""The kinds of thing that wait for a click, and what is particular to each. A new kind is a class and a `KINDS` entry.

Its fields may be of any type that JSON has. If it is about a skill, name them `scope` and `name`, and a purge finds it.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from enum import StrEnum
from secrets import token_hex
from typing import ClassVar, Self

PROPOSAL_S = 7 * 86_400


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


DORMANT = (Status.FIXED, Status.DELETED)  # a flag whose text is not live just now


class CallEnding(StrEnum):
    """How a call ended, as the audit trail has it."""

    SUCCEEDED = "call_succeeded"
    FAILED = "call_failed"
    UNKNOWN = "call_unknown"
    REFUSED = "call_refused"


@dataclass(frozen=True, slots=True, kw_only=True)
class Approval(ABC):
    kind: ClassVar[str]  # stored with it, so it never changes
    added: ClassVar[str]  # the audit trail's event for a new one
    event_prefix: ClassVar[str] = ""  # before its status, in the event for its end
    moves_with_skill: ClassVar[bool] = False  # or it keeps the scope and the name that it was made under

    id: str = field(default_factory=lambda: token_hex(12))
    key: str  # makes a repeated step have one effect
    work: str  # deleting the message with this key erases it
    author: str
    channel: str  # where it was asked for
    thread: str | None
    at: float
    expires_at: float
    status: str = Status.PENDING
    announced: bool = False  # work to tell its thread how it ended is in the inbox
    reopened: bool = False  # it waits again, and its cards have yet to say so
    decider: str | None = None
    note: str | None = None

    @property
    @abstractmethod
    def about(self) -> dict[str, str | None]:
        """Its scope, name and detail in the audit trail."""

    @property
    @abstractmethod
    def erased(self) -> bool: ...

    @abstractmethod
    def blanked(self) -> Self:
        """A copy with no text from a message or a skill."""

    @property
    def news_key(self) -> str:
        """The key of the work that tells of its end."""
        return f"{'erased' if self.erased else 'settled'}:{self.id}"

    def ended(self, status: Status, decider: str | None) -> Self:
        return replace(self, status=status, decider=decider)

    def aged(self) -> Self | None:
        """What is kept of it once it is 30 days old."""
        return None if self.announced else self

    def restored(self) -> Self:
        """What it is to be after a restore, when it may have been decided since the backup."""
        return self


@dataclass(frozen=True, slots=True, kw_only=True)
class ProposedChange(Approval):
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
    from_terminal: bool = False
    new_name: str | None = None  # it renames the skill; `after` has the name of today

    @property
    def about(self) -> dict[str, str | None]:
        return {"scope": self.scope, "name": self.name, "detail": "from a terminal" if self.from_terminal else None}

    @property
    def erased(self) -> bool:
        return not (self.before or self.after)

    def blanked(self) -> Self:
        return replace(self, before=None, after=None, reason=None, note=None, warnings="")


class Proposal(ProposedChange):
    """A change that waits for an approver."""

    kind, added = "proposal", "proposed"


class Conflict(Proposal):
    """Git's side of a change that Slack has made otherwise. To reject it is to keep Slack's."""

    kind, added = "conflict", "conflict"


class Preview(ProposedChange):
    """A change that its author has not seen yet. Only they decide whether a copy becomes a proposal."""

    kind, added = "preview", "drafted"


@dataclass(frozen=True, slots=True, kw_only=True)
class HeldCall(Approval):
    """A call of a tool that waits for an approver."""

    kind, added, event_prefix = "call", "call_asked", "call_"

    tool: str
    shown: str
    paused: str | None  # the turn that goes on once the call has run; without it, the call cannot start
    outcome: str | None = None
    description: str | None = None  # the tool's

    @property
    def about(self) -> dict[str, str | None]:
        return {"scope": self.channel, "name": self.tool, "detail": self.shown or None}

    @property
    def erased(self) -> bool:
        return not self.shown

    @property
    def is_under_way(self) -> bool:
        return not self.outcome and self.status in (Status.PENDING, Status.APPROVED, Status.STARTED)

    def blanked(self) -> Self:
        return replace(self, paused=None, shown="")

    def ended(self, status: Status, decider: str | None) -> Self:
        return replace(self, status=status, decider=decider, paused=self.paused if status is Status.APPROVED else None)

    def restored(self) -> Self:
        if not self.is_under_way:
            return self
        return replace(self, status=Status.UNKNOWN, outcome=CallEnding.UNKNOWN, paused=None, announced=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class StepCall(HeldCall):
    """A call from a run's card. Its `work` is the run's id, and its `paused` a mark of the step as it stood."""

    kind = "step_call"

    step: int
    needs_approval: bool  # or it is approved from the start, by no one

    @property
    def run(self) -> str:
        return self.work


@dataclass(frozen=True, slots=True, kw_only=True)
class Flag(Approval):
    """A report that an answer from this skill was wrong."""

    kind, added, moves_with_skill = "flag", "marked_wrong", True

    expires_at: float = 2.0**40  # never
    scope: str
    name: str
    called: str  # its name then, since a later one may be another channel's secret
    reason: str | None
    link: str | None  # to the answer, if whoever is told can open it
    quoted: str | None  # what its author chose to share of a private conversation
    revision: int | None = None  # the id of one with the text that it is about; a bundled skill has none
    card: str = ""  # the subject of its posts, which the flags on one text share
    card_scope: str | None = None  # whose approvers have that card
    news: str | None = None  # shared by those that last ended or came back together

    @property
    def about(self) -> dict[str, str | None]:
        return {"scope": self.scope, "name": self.name}

    @property
    def erased(self) -> bool:
        return self.status == Status.WITHDRAWN

    def blanked(self) -> Self:
        return replace(self, status=Status.WITHDRAWN, reason=None, quoted=None)

    @property
    def news_key(self) -> str:
        return f"erased:{self.id}" if self.erased else f"settled:{self.news or self.id}"

    def aged(self) -> Self | None:
        if not self.announced:
            return replace(self, quoted=None)
        return replace(self, quoted=None, reason=None) if self.status in DORMANT else None  # its text may come back


KINDS: dict[str, type[Approval]] = {each.kind: each for each in (Proposal, Conflict, Preview, HeldCall, StepCall, Flag)}
