"""Who may see, and who may decide, a proposal or a held call."""

from app.access.permissions import DeniedError, Permissions
from app.access.resolver import AccessResolver
from app.chat.aliases import Aliases
from app.chat.layout import ChannelLink, Span
from app.chat.vocabulary import Actor, Place, Role
from app.settings import WritePolicy
from skills_store.scopes import Scope, ScopeLevel
from state.approvals import HeldCall, Proposal

UNKNOWN = "I know of no such proposal or call here. It may be over 30 days old. Nothing was changed."


class Deciders:
    def __init__(self, permissions: Permissions, resolver: AccessResolver, aliases: Aliases) -> None:
        self._permissions = permissions
        self._resolver = resolver
        self._aliases = aliases

    async def check(
        self, approval: Proposal | HeldCall | None, user: str, clicked_in: Place | None, *, fresh: bool
    ) -> Proposal | HeldCall:
        """Raises `DeniedError` unless this person may decide it."""
        actor = await self._permissions.admit(user, fresh=fresh)
        if approval is None or not await self.may_see(approval, actor, clicked_in, fresh=fresh):
            raise DeniedError(UNKNOWN)
        if isinstance(approval, Proposal) and approval.send_to:
            if user != approval.author:
                raise DeniedError("Only the person who asked for this draft can send or discard it.")
            return approval
        if isinstance(approval, HeldCall):
            approvers = self._permissions.approvers(approval.channel)
        else:
            scope = Scope.parse(approval.scope)
            rules = self._permissions.rules(scope)
            if rules.policy is WritePolicy.OFF and rules.approvers:
                raise DeniedError("Skills are now read-only here (skills.write_policy), so this cannot be decided.")
            theirs = not approval.inherited and (scope.level is not ScopeLevel.USER or scope.id == user)
            if rules.policy is WritePolicy.AUTO and actor.role is Role.MEMBER and theirs:
                return approval
            approvers = rules.approvers
        if not approvers:
            raise DeniedError("No one can approve here, so nothing was changed. An operator can set slack.approvers.")
        if not await self._permissions.is_approver(actor, approvers, fresh=fresh):
            raise DeniedError("Only an approver can approve or reject this, and you are not one. Nothing was changed.")
        return approval

    async def check_author(self, approval: Proposal | HeldCall | None, user: str) -> Proposal | HeldCall:
        """Raises `DeniedError` unless it is this person's to withdraw."""
        await self._permissions.admit(user, fresh=True)
        if approval is None:
            raise DeniedError(UNKNOWN)
        if approval.author != user:
            raise DeniedError("Only the person who asked for this can withdraw it. Nothing was changed.")
        return approval

    async def may_see(
        self, approval: Proposal | HeldCall, actor: Actor, clicked_in: Place | None = None, *, fresh: bool = False
    ) -> bool:
        """A card in a channel is for those in it. One that went out by DM is for its author and the approvers."""
        if isinstance(approval, Proposal) and approval.send_to:  # a preview has not left its conversation
            here = clicked_in is not None and self._aliases.first(clicked_in.channel) == approval.channel
            return here or actor.id == approval.author
        scope, home = Scope.parse(approval.scope) if isinstance(approval, Proposal) else None, _home(approval)
        vouched = clicked_in is not None and self._aliases.first(clicked_in.channel) == home
        in_channel = (await self._resolver.channel(home)).kind == "channel"
        if in_channel and not self._permissions.allows_channel(home):
            return False
        sent_out = isinstance(approval, Proposal) and approval.inherited and home == approval.channel
        if scope and (not in_channel or scope.level is ScopeLevel.USER or sent_out):
            approvers = self._permissions.rules(scope).approvers
            return vouched or actor.id == approval.author or await self._permissions.is_approver(actor, approvers)
        return vouched or await self._resolver.is_in(actor.id, home, fresh=fresh)

    async def whose(self, proposal: Proposal) -> Span:
        """Names the skills that it would change, for a page that is read away from its card."""
        scope = Scope.parse(proposal.scope)
        if scope.level is ScopeLevel.USER:
            return "personal skills"
        if scope.level is not ScopeLevel.CHANNEL:
            return "shared skills"
        channel = await self._resolver.channel(_home(proposal))
        return ChannelLink(channel.id) if channel.kind == "channel" else "a direct message"


def _home(approval: Proposal | HeldCall) -> str:
    scope = Scope.parse(approval.scope) if isinstance(approval, Proposal) else None
    return scope.id if scope and scope.level is ScopeLevel.CHANNEL and scope.id else approval.channel
