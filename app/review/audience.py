"""Who may see an approval, who may decide it, and how approvers hear of it."""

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
from state.db.database import Database
from state.records import approvals
from state.records.approval_kinds import Approval, Status
from state.records.posts import Post

MOST_TOLD = 50  # Slack opens about so many direct messages a minute


@dataclass(repr=False)
class Audience:
    database: Database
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

    async def tell_approvers(
        self, job: Job, approval: Approval, card: Post, approvers: People, what: str, *, urgent: bool = False
    ) -> Line | None:
        """Sends the card's link to the approvers who may see its channel, and gives any news for its author.

        Unless it is `urgent`, they are told only if none of them is in that channel.
        """
        try:
            channel = await self.directory.channel(card.channel, fresh=True)
        except ChatRefusedError:
            return None
        can_decide = await self.permissions.surely_approves(approval.author, approvers)
        if channel.kind != "channel" or (can_decide and not urgent):
            return None
        members = None
        with suppress(ChatRefusedError):
            members = await self.directory.members(channel.id, fresh=True)
        present = await self.permissions.reachable(approvers, MOST_TOLD if urgent else 1, among=members or ())
        is_unseen = members is not None and not (present or can_decide)
        if not (urgent or is_unseen):
            return None
        others = [] if channel.private else await self.permissions.reachable(approvers, MOST_TOLD)
        users = [each for each in dict.fromkeys(present + others) if each != approval.author][:MOST_TOLD]
        # It quotes nothing that was typed, since a deletion or a purge would not reach it.
        where, link = ChannelLink(channel.id), Link(self.outbox.link(card), what)
        news = line("In ", where, ", ", cards.who(approval.author), " waits for a decision on ", link, ".")
        told = False
        for user in users:
            now = await self.database.read(approvals.get, approval.id)
            if now is None or now.status != Status.PENDING:
                return None
            with suppress(ChatRefusedError):
                place = Place(await self.directory.dm_with(user))
                await self.outbox.post(job, f"{approval.id}/{user}", place, Card(f"Please decide on {what}", (news,)))
                told = True
        if not is_unseen:
            return None
        so = "I sent the approvers a link by direct message."
        if not told:
            so = "no one who can decide this has seen it. Invite an approver there."
        return line("No approver is in ", where, f", so {so}")

    async def check_approver(self, actor: Actor, approvers: People) -> None:
        if not approvers:
            raise DeniedError("No one can approve here, so nothing was changed. An operator can set slack.approvers.")
        if not await self.permissions.is_approver(actor, approvers, fresh=True):
            raise DeniedError("Only an approver can approve or reject this, and you are not one. Nothing was changed.")

    def is_at(self, clicked_in: Place | None, channel: str) -> bool:
        return clicked_in is not None and self.aliases.first(clicked_in.channel) == channel
