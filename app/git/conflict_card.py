"""A conflict between Slack and git: a proposal that no person made, and that either side can win."""

from dataclasses import dataclass, replace

from app.chat.layout import Bold, Button, Card, Mono, Part, Span, buttons, line, note
from app.chat.vocabulary import Actor, Place
from app.git.work import NewConflict
from app.review.decisions import Approve, Reject
from app.review.handler import decider
from app.review.proposals import ProposalHandler
from app.settings import WritePolicy
from app.work.job import Job
from skills_store.format.diffs import Diff
from skills_store.scopes import Scope, ScopeLevel
from state.records import approvals
from state.records.approval_kinds import Conflict, Proposal, Status


@dataclass(repr=False)
class ConflictHandler(ProposalHandler):
    asks_why = False

    async def post(self, job: Job, new: NewConflict) -> None:
        conflict = await self.database.read(approvals.get, new.approval)
        if isinstance(conflict, Conflict) and not conflict.erased:
            await self.publish(job, conflict, "scope" if _is_a_channels(conflict) else "approvers")

    async def may_see(self, conflict: Proposal, actor: Actor, clicked_in: Place | None, *, fresh: bool = False) -> bool:
        if _is_a_channels(conflict):
            return await super().may_see(conflict, actor, clicked_in, fresh=fresh)
        return await self.permissions.is_approver(actor, self.permissions.rules(Scope.parse(conflict.scope)).approvers)

    async def check_decider(self, conflict: Proposal, actor: Actor) -> None:
        """Lets an approver decide even where Slack may change nothing: an operator's restore can conflict too."""
        rules = self.permissions.rules(Scope.parse(conflict.scope))
        if rules.policy is WritePolicy.OFF:
            await self.audience.check_approver(actor, rules.approvers)
        else:
            await super().check_decider(conflict, actor)

    async def announce(self, job: Job, conflict: Proposal) -> None:
        """Redraws its cards and posts any receipt. It has no author to tell."""
        shown = await self.refresh(conflict)
        if conflict.revision and not conflict.erased and _is_a_channels(conflict):
            await self._post_receipts(job, conflict, conflict.revision, shown)

    def head(self, conflict: Proposal) -> list[Part]:
        both = "was changed in Slack and in git, in the same place"
        what = {"update": both, "delete": "was changed in Slack, and deleted in git"}
        how = what.get(conflict.action, "was deleted in Slack, and changed in git")
        parts: list[Part] = [line(Bold("Conflict: "), Mono(conflict.name), f" {how}.")]
        parts += [note(conflict.reason)] if conflict.reason else []
        return [*parts, note("Lines with - are Slack's, which is live until someone chooses. Lines with + are git's.")]

    def ending(self, conflict: Proposal) -> tuple[Span, ...]:
        match conflict.status:
            case Status.APPROVED:
                return Bold("Git's side"), " was taken by ", decider(conflict), "."
            case Status.REJECTED:
                return Bold("Slack's side"), " was kept by ", decider(conflict), "."
            case Status.STALE | Status.EXPIRED:
                return Bold("Out of date"), ": if the two sides still conflict, there is a new card."
        return super().ending(conflict)

    def _choice(self, conflict: Proposal) -> list[Part]:
        choice = buttons(Button("Take git's", Approve(conflict.id)), Button("Keep Slack's", Reject(conflict.id)))
        return [choice, note("Waits for an approver. Changes that do not conflict are kept either way.")]

    def _draw(self, conflict: Proposal, lines: Diff) -> Card:
        summary = f"Conflict with git in {conflict.name}: {conflict.status}"
        return replace(super()._draw(conflict, lines), summary=summary)


def _is_a_channels(conflict: Proposal) -> bool:
    return Scope.parse(conflict.scope).level is ScopeLevel.CHANNEL
