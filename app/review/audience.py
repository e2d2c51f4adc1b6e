"""Who may see an approval, who may decide it, and how approvers who are elsewhere hear of it."""

from contextlib import suppress
from dataclasses import dataclass

from app.access.permissions import DeniedError, Permissions
from app.access.resolver import AccessResolver
from app.chat.aliases import Aliases
from app.chat.layout import Card, ChannelLink, Line, Link, line
from app.chat.vocabulary import Actor, Channel, ChatRefusedError, Directory, Place
from app.review import cards
from app.settings import People
from app.work.job import Job
from app.work.outbox import Outbox
from state.records.approval_kinds import Approval
from state.records.posts import Post


@dataclass(repr=False)
class Audience:
    permissions: Permissions
    resolver: AccessResolver
    aliases: Aliases
    directory: Directory
    outbox: Outbox

    async def allowed(self, channel_id: str) -> Channel | None:
        """The channel, or None if the settings keep the bot out of it."""
        channel = await self.resolver.channel(channel_id)
        return None if channel.kind == "channel" and not self.permissions.allows_channel(channel_id) else channel

    async def is_in(self, actor: Actor, channel: str, clicked_in: Place | None, *, fresh: bool) -> bool:
        return self.is_at(clicked_in, channel) or await self.resolver.is_in(actor.id, channel, fresh=fresh)

    async def tell_absent(self, job: Job, approval: Approval, noun: str, card: Post, approvers: People) -> Line | None:
        """Tells the approvers if none is in the card's channel and they may know of it. Gives the author's news."""
        try:
            channel = await self.directory.channel(card.channel)
            if channel.kind != "channel" or await self.permissions.surely_approves(approval.author, approvers):
                return None
            members = await self.directory.members(channel.id, fresh=True)
            if await self.permissions.reachable(approvers, 1, among=members):
                return None
        except ChatRefusedError:
            return None
        absent, told = ("No approver is in ", ChannelLink(channel.id)), False
        what = Link(self.outbox.link(card), f"a {noun}")
        news = line(*absent, ", where ", cards.who(approval.author), " waits for a decision on ", what, ".")
        for user in [] if channel.private else await self.permissions.reachable(approvers):
            with suppress(ChatRefusedError):
                place = Place(await self.directory.dm_with(user))
                await self.outbox.post(job, f"{approval.id}/{user}", place, Card("A card waits for you", (news,)))
                told = True
        if told:
            return line(*absent, ", so I sent the approvers a link by direct message.")
        return line(*absent, ", so no one who can decide this has seen it. Invite an approver there.")

    async def check_approver(self, actor: Actor, approvers: People) -> None:
        if not approvers:
            raise DeniedError("No one can approve here, so nothing was changed. An operator can set slack.approvers.")
        if not await self.permissions.is_approver(actor, approvers, fresh=True):
            raise DeniedError("Only an approver can approve or reject this, and you are not one. Nothing was changed.")

    def is_at(self, clicked_in: Place | None, channel: str) -> bool:
        return clicked_in is not None and self.aliases.first(clicked_in.channel) == channel
