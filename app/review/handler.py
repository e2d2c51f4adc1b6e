"""What every kind of approval has in common: its buttons, how it ends, and who is told."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

from app.chat.layout import Bold, Button, Card, Part, Span, buttons, line, note
from app.chat.vocabulary import Actor, Place
from app.review import cards
from app.review.audience import Audience
from app.review.decisions import Approve, Decision, Reject, Withdraw
from app.skills.edits import Refused
from app.work.job import Job
from app.work.outbox import Outbox
from state.db.database import Database
from state.records import approvals, posts
from state.records.approval_kinds import Approval, Status
from state.records.posts import Post

A = TypeVar("A", bound=Approval)

LATE = Refused("This no longer waits for a decision.", "decided")


@dataclass(repr=False)
class Handler(ABC, Generic[A]):
    """What one kind of approval does. Its feature registers it with `Reviews`, which calls it."""

    noun: ClassVar[str]  # as in "Your call is rejected"
    asks_why: ClassVar[bool] = True  # Reject opens a form
    rejected: ClassVar[Status] = Status.REJECTED

    database: Database
    outbox: Outbox
    audience: Audience

    @abstractmethod
    async def card(self, approval: A) -> Card: ...

    @abstractmethod
    async def check_decider(self, approval: A, actor: Actor) -> None:
        """Raises `DeniedError` unless this person, who may see it, may also decide it."""

    @abstractmethod
    async def announce(self, job: Job, approval: A) -> None:
        """Redraws the cards of one that no longer waits, and does whatever follows from its end."""

    @abstractmethod
    def _subject(self, approval: A) -> tuple[Span, ...]:
        """What its author is told about, such as "your change to disk-full"."""

    async def may_see(self, approval: A, actor: Actor, clicked_in: Place | None, *, fresh: bool = False) -> bool:
        is_allowed = await self.audience.allowed(approval.channel) is not None
        return is_allowed and await self.audience.is_in(actor, approval.channel, clicked_in, fresh=fresh)

    def verdict(self, approval: A) -> list[Part]:
        """The end of its card: the buttons while it waits, and afterwards how it ended."""
        if approval.status == Status.PENDING:
            return self._choice(approval)
        # Its author gets all of the reason. The card has to stay one message.
        reason = [line(Bold("Reason: "), cards.shortened(approval.note))] if approval.note else []
        return [line(*self.ending(approval)), *reason]

    def ending(self, approval: A) -> tuple[Span, ...]:
        """How it ended, in a sentence. A kind overrides this for the statuses that only it has."""
        match approval.status:
            case Status.APPROVED | Status.STARTED:
                return Bold("Approved"), " by ", decider(approval), "."
            case Status.REJECTED:
                return Bold("Rejected"), " by ", decider(approval), "."
            case Status.STALE:
                return Bold("Stale"), ": the skill changed after this was proposed. Propose it again if it still holds."
            case Status.EXPIRED:
                return Bold("Expired"), ": no one decided in time. Ask again if it still holds."
            case Status.WITHDRAWN if approval.decider:
                return Bold("Withdrawn"), " by ", decider(approval), "."
        return Bold("Withdrawn"), ": a message or a skill that it came from was erased."

    async def approve(self, job: Job, approval: A, user: str) -> Refused | None:
        return await self.end(approval, Status.APPROVED, user)

    async def reject(self, approval: A, click: Decision) -> Refused | None:
        if click.asks_first and self.asks_why:
            return None
        return await self.end(approval, self.rejected, click.user, click.reason)

    async def find_unrecorded(self, job: Job, approval: A) -> None:
        """Records the cards that interrupted work had posted for it. Only a kind that a turn makes needs to."""

    async def end(self, approval: A, status: Status, user: str, note: str | None = None) -> Refused | None:
        return None if await self.database.write(approvals.settle, approval, status, user, note=note) else LATE

    async def refresh(self, approval: A) -> list[Post]:
        shown, card = await self.database.read(posts.cards, self._card_of(approval)), await self.card(approval)
        for post in shown:
            await self.outbox.update(post, card)
        if approval.erased:
            await self.outbox.delete_attached(approval.id, self._file_suffix(approval))
        return shown

    async def catch_up(self, approval: A) -> None:
        """Redraws its cards if it was settled or erased before they were on record."""
        now = await self.database.read(approvals.get, approval.id)
        if isinstance(now, type(approval)) and now.status != Status.PENDING:
            await self.refresh(now)

    async def tell_author(self, job: Job, approval: A, shown: list[Post]) -> None:
        news = [line(cards.who(approval.author), ", about ", *self._subject(approval), ": ", *self.ending(approval))]
        news += [line(Bold("Reason: "), approval.note)] if approval.note else []
        card = Card(f"Your {self.noun} is {approval.status}", tuple(news))
        await self.outbox.post(job, "news", origin(approval, shown), card)

    def _choice(self, approval: A) -> list[Part]:
        approve = Button("Approve", Approve(approval.id), "primary")
        choice = buttons(
            approve, Button("Reject", Reject(approval.id), "danger"), Button("Withdraw", Withdraw(approval.id))
        )
        return [choice, note(f"Waits for an approver. Expires {cards.when(approval.expires_at)}.")]

    def _card_of(self, approval: A) -> str:
        """The subject under which its posts are recorded."""
        return approval.id

    def _file_suffix(self, approval: A) -> str | None:
        """How the name ends of a file that is posted beside its card."""
        return None


def decider(approval: Approval) -> Span:
    return cards.who(approval.decider or "operator")


def origin(approval: Approval, shown: list[Post]) -> Place:
    """The thread that asked for it. What came from a form has none, so its card starts one."""
    card = next((post.ts for post in shown if post.channel == approval.channel), None)
    return Place(approval.channel, approval.thread or card)
