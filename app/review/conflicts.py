"""A conflict between Slack and git: a proposal that no person made, and that either side can win."""

from dataclasses import dataclass

from app.chat.vocabulary import Actor, Place
from app.review.proposals import ProposalHandler
from app.settings import WritePolicy
from app.skills.edits import Refused
from app.work.job import Job
from app.work.kinds import Decision
from skills_store.scopes import Scope, ScopeLevel
from state.records.approvals import Proposal, Status


@dataclass(repr=False)
class ConflictHandler(ProposalHandler):
    asks_why = False

    async def post(self, job: Job, conflict: Proposal) -> None:
        if not conflict.erased:
            await self.publish(job, conflict, "scope" if _is_a_channels(conflict) else "approvers")

    async def may_see(self, conflict: Proposal, actor: Actor, clicked_in: Place | None, *, fresh: bool = False) -> bool:
        if _is_a_channels(conflict):
            return await super().may_see(conflict, actor, clicked_in, fresh=fresh)
        return await self._permissions.is_approver(
            actor, self._permissions.rules(Scope.parse(conflict.scope)).approvers
        )

    async def check_decider(self, conflict: Proposal, actor: Actor) -> None:
        """Even where Slack may change nothing else: a restore by the operator can conflict too."""
        rules = self._permissions.rules(Scope.parse(conflict.scope))
        if rules.policy is WritePolicy.OFF:
            await self._check_approver(actor, rules.approvers)
        else:
            await super().check_decider(conflict, actor)

    async def reject(self, conflict: Proposal, click: Decision) -> Refused | None:
        return await self.end(conflict, Status.REJECTED, click.user)

    async def announce(self, job: Job, conflict: Proposal) -> None:
        """It has no author to tell."""
        shown = await self.refresh(conflict)
        if conflict.revision and not conflict.erased and _is_a_channels(conflict):
            await self._post_receipts(job, conflict, conflict.revision, shown)


def _is_a_channels(conflict: Proposal) -> bool:
    return Scope.parse(conflict.scope).level is ScopeLevel.CHANNEL
