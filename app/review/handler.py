"""What every kind of approval has in common: who may see it, who is told, how it ends, and its cards."""

from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

from app.access.permissions import DeniedError, Permissions
from app.access.resolver import AccessResolver
from app.chat.aliases import Aliases
from app.chat.layout import Bold, Card, ChannelLink, Line, Link, Span, line
from app.chat.vocabulary import Actor, Channel, ChatRefusedError, Directory, Place
from app.review import cards
from app.settings import People
from app.skills.edits import Refused
from app.work.job import Job
from app.work.kinds import Decision
from app.work.outbox import Outbox
from state.db.database import Database
from state.records import approvals, posts
from state.records.approvals import Approval, Status
from state.records.posts import Post

A = TypeVar("A", bound=Approval)

LATE = Refused("This no longer waits for a decision.", "decided")


@dataclass(repr=False)
class Handler(ABC, Generic[A]):
    noun: ClassVar[str]
    asks_why: ClassVar[bool] = True  # Reject opens a form

    _database: Database
    _outbox: Outbox
    _permissions: Permissions
    _resolver: AccessResolver
    _aliases: Aliases
    _directory: Directory

    @abstractmethod
    async def card(self, approval: A) -> Card: ...

    @abstractmethod
    async def check_decider(self, approval: A, actor: Actor) -> None:
        """Raises `DeniedError` unless this person, who may see it, may also decide it."""

    @abstractmethod
    async def approve(self, job: Job, approval: A, user: str) -> Refused | None: ...

    @abstractmethod
    async def announce(self, job: Job, approval: A) -> None:
        """It no longer waits: its cards say so, and whatever follows from that is done."""

    @abstractmethod
    async def find_unrecorded(self, job: Job, approval: A) -> None:
        """Records the cards that interrupted work had posted for it."""

    @abstractmethod
    def _subject(self, approval: A) -> tuple[Span, ...]: ...

    async def may_see(self, approval: A, actor: Actor, clicked_in: Place | None, *, fresh: bool = False) -> bool:
        home = self.home(approval)
        channel = await self._resolver.channel(home)
        if channel.kind == "channel" and not self._permissions.allows_channel(home):
            return False
        return self._is_at(clicked_in, home) or await self._is_audience(approval, actor, channel, fresh)

    def home(self, approval: A) -> str:
        """The channel that it belongs to."""
        return approval.channel

    async def reject(self, approval: A, click: Decision) -> Refused | None:
        return None if click.asks_first else await self.end(approval, Status.REJECTED, click.user, click.reason)

    async def end(self, approval: A, status: Status, user: str, note: str | None = None) -> Refused | None:
        return None if await self._database.write(approvals.settle, approval, status, user, note=note) else LATE

    async def refresh(self, approval: A) -> list[Post]:
        shown, card = await self._database.read(posts.cards, self._card_of(approval)), await self.card(approval)
        for post in shown:
            await self._outbox.update(post, card)
        if approval.erased:
            await self._outbox.delete_attached(approval.id, self._file_suffix(approval))
        return shown

    async def catch_up(self, approval: A) -> None:
        """It may have been settled or erased before its card was on record."""
        now = await self._database.read(approvals.get, approval.id)
        if isinstance(now, type(approval)) and now.status != Status.PENDING:
            await self.refresh(now)

    async def tell_author(self, job: Job, approval: A, shown: list[Post]) -> None:
        news = [line(cards.who(approval.author), ", about ", *self._subject(approval), ": ", *cards.ending(approval))]
        news += [line(Bold("Reason: "), approval.note)] if approval.note else []
        card = Card(f"Your {self.noun} is {approval.status}", tuple(news))
        await self._outbox.post(job, "news", origin(approval, shown), card)

    async def _tell_absent(self, job: Job, approval: A, card: Post, approvers: People) -> Line | None:
        """Tells the approvers if none is in the card's channel and they may know of it. Gives the author's news."""
        try:
            channel = await self._directory.channel(card.channel)
            if channel.kind != "channel" or await self._permissions.surely_approves(approval.author, approvers):
                return None
            members = await self._directory.members(channel.id, fresh=True)
            if await self._permissions.reachable(approvers, 1, among=members):
                return None
        except ChatRefusedError:
            return None
        absent, told = ("No approver is in ", ChannelLink(channel.id)), False
        what = Link(self._outbox.link(card), f"a {self.noun}")
        news = line(*absent, ", where ", cards.who(approval.author), " waits for a decision on ", what, ".")
        for user in [] if channel.private else await self._permissions.reachable(approvers):
            with suppress(ChatRefusedError):
                place = Place(await self._directory.dm_with(user))
                await self._outbox.post(job, f"{approval.id}/{user}", place, Card("A card waits for you", (news,)))
                told = True
        if told:
            return line(*absent, ", so I sent the approvers a link by direct message.")
        return line(*absent, ", so no one who can decide this has seen it. Invite an approver there.")

    async def _is_audience(self, approval: A, actor: Actor, home: Channel, fresh: bool) -> bool:
        return await self._resolver.is_in(actor.id, self.home(approval), fresh=fresh)

    async def _check_approver(self, actor: Actor, approvers: People) -> None:
        if not approvers:
            raise DeniedError("No one can approve here, so nothing was changed. An operator can set slack.approvers.")
        if not await self._permissions.is_approver(actor, approvers, fresh=True):
            raise DeniedError("Only an approver can approve or reject this, and you are not one. Nothing was changed.")

    def _is_at(self, clicked_in: Place | None, channel: str) -> bool:
        return clicked_in is not None and self._aliases.first(clicked_in.channel) == channel

    def _card_of(self, approval: A) -> str:
        """The subject under which its posts are recorded."""
        return approval.id

    def _file_suffix(self, approval: A) -> str | None:
        """How the name ends of a file that is posted beside its card."""
        return None


def origin(approval: Approval, shown: list[Post]) -> Place:
    """The thread that asked; what came from a form has none, so its card starts one."""
    card = next((post.ts for post in shown if post.channel == approval.channel), None)
    return Place(approval.channel, approval.thread or card)
