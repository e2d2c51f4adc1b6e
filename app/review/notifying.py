"""A card in a channel is seen by those in it. Where that is no approver, someone has to be told."""

from contextlib import suppress

from app.access.permissions import Permissions
from app.chat.layout import Card, ChannelLink, Line, Link, line
from app.chat.vocabulary import ChatRefusedError, Directory, Place
from app.review import cards
from app.settings import People
from app.work.job import Job
from app.work.outbox import Outbox
from state.approvals import Approval
from state.posts import Post


class Notifier:
    def __init__(self, permissions: Permissions, directory: Directory, outbox: Outbox) -> None:
        self._permissions = permissions
        self._directory = directory
        self._outbox = outbox

    async def tell_absent(self, job: Job, approval: Approval, noun: str, card: Post, approvers: People) -> Line | None:
        """Tells the approvers if none is in the card's channel and they may know of it. Gives the author's news."""
        try:
            channel = await self._directory.channel(card.channel)
            if channel.kind != "channel" or await self._permissions.surely_approves(approval.author, approvers):
                return None
            if await self._permissions.reachable(approvers, 1, among=await self._directory.members(channel.id)):
                return None
        except ChatRefusedError:
            return None
        absent, told = ("No approver is in ", ChannelLink(channel.id)), False
        what = Link(self._outbox.link(card), f"a {noun}")
        news = line(*absent, ", where ", cards.who(approval.author), " waits for a decision on ", what, ".")
        for user in [] if channel.private else await self._permissions.reachable(approvers):
            with suppress(ChatRefusedError):
                place = Place(await self._directory.dm_with(user))
                await self._outbox.post(job, f"{approval.id}/{user}", place, Card("A card waits for you", (news,)))
                told = True
        if told:
            return line(*absent, ", so I sent the approvers a link by direct message.")
        return line(*absent, ", so no one who can decide this has seen it. Invite an approver there.")
