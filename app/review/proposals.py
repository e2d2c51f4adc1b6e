"""A proposal: a change to a skill that waits for an approver."""

from contextlib import suppress
from dataclasses import dataclass, replace

from app.access.permissions import DeniedError, Permissions
from app.access.resolver import Access, AccessResolver
from app.chat.layout import Card, ChannelLink, Line, Mono, Part, Span, line, notice
from app.chat.vocabulary import Actor, ChatRefusedError, Place, Role
from app.review import cards
from app.review.handler import LATE, origin
from app.review.held_changes import TO_DO, ChangeHandler, NewProposal, diff_of, head_of
from app.settings import WritePolicy
from app.skills.edits import Applied, HeldChange, Put, Refused, digest_of
from app.skills.policy import ChangePolicy
from app.skills.writer import Source
from app.work.job import Job
from skills_store.format.diffs import Diff
from skills_store.format.edits import rename
from skills_store.scopes import Scope, ScopeLevel
from state.records import approvals, revisions
from state.records.approval_kinds import Proposal, Status
from state.records.posts import Post
from state.records.revisions import Revision


@dataclass(repr=False)
class ProposalHandler(ChangeHandler[Proposal]):
    kind = Proposal

    permissions: Permissions
    resolver: AccessResolver
    policy: ChangePolicy

    async def publish(self, job: Job, proposal: Proposal, shown_to: str, aside: str = "") -> list[Line]:
        shown = await self._show(job, proposal, await self._places(proposal, shown_to))
        yours = ("Your change to ", Mono(proposal.name))
        if not shown:
            return [line(*yours, " is proposed, but I could not post its card. Approvers find it on my Home tab.")]
        went = line(*yours, " went to ", cards.reviewers(proposal.scope, shown_to), f" for review.{aside}")
        rules, absent = self.permissions.rules(Scope.parse(proposal.scope)), None
        if shown_to != "approvers" and (rules.policy is not WritePolicy.AUTO or proposal.inherited):
            absent = await self.audience.tell_approvers(job, proposal, shown[0], rules.approvers, f"a {self.noun}")
        return [each for each in (went if shown_to != "thread" else None, absent) if each]

    async def receive(self, access: Access, held: HeldChange, *, work: str) -> Proposal | Refused:
        """Stores a proposal from a terminal, along with the `work` that posts its card."""
        new = await self._new(access, Place(access.channel_key), held, made_by=work, work=work)
        proposal = replace(new, from_terminal=True)
        return await self.database.run(self._store, proposal, NewProposal(new.id, held.shown_to))

    async def post_received(self, job: Job, new: NewProposal) -> None:
        proposal = await self.database.read(approvals.get, new.approval)
        if not isinstance(proposal, Proposal) or proposal.erased:
            return
        if news := await self.publish(job, proposal, new.shown_to):
            with suppress(ChatRefusedError):
                card = Card("Your proposal", tuple(news))
                await self.outbox.post_ephemeral(Place(proposal.channel), proposal.author, card)

    async def check_decider(self, proposal: Proposal, actor: Actor) -> None:
        scope = Scope.parse(proposal.scope)
        rules = self.permissions.rules(scope)
        if rules.policy is WritePolicy.OFF and rules.approvers:
            raise DeniedError("Skills are now read-only here (skills.write_policy), so this cannot be decided.")
        theirs = not proposal.inherited and (scope.level is not ScopeLevel.USER or scope.id == actor.id)
        if not (rules.policy is WritePolicy.AUTO and actor.role is Role.MEMBER and theirs):
            await self.audience.check_approver(actor, rules.approvers)

    async def approve(self, job: Job, proposal: Proposal, user: str) -> Refused | None:
        restores = proposal.action == "restore"
        shown = Put(proposal.name, proposal.after, digest_of(proposal.before), restores, proposal.skill)
        source = Source(proposal.author, proposal.reason, user, proposal.id, claim=job.claim, step="approve")
        scope = Scope.parse(proposal.scope)
        if proposal.new_name:
            outcome = await self.policy.apply_move((scope, proposal.name), (scope, proposal.new_name), source)
        else:
            outcome = await self.policy.apply(scope, shown, source)
        match outcome:
            case Applied():
                return None
            case Refused(_, rule) as refusal if proposal.new_name or rule not in ("stale", "exists"):
                return refusal
        await self.database.write(approvals.settle, proposal, Status.STALE)
        return LATE

    async def announce(self, job: Job, proposal: Proposal) -> None:
        edited = await self._edit_renamed(job, proposal)
        shown = await self.refresh(proposal)
        if proposal.erased:
            return
        if proposal.revision:
            await self._post_receipts(job, proposal, proposal.revision, shown)
            if edited:
                await self.outbox.post(job, "receipt/text", origin(proposal, shown), edited)
        elif proposal.status != Status.APPROVED:
            await self._give_back(job, proposal, shown)

    async def find_unrecorded(self, job: Job, proposal: Proposal) -> None:
        ways = ("thread", "scope", "approvers") if proposal.inherited else ("thread", "approvers")
        for place in {place for way in ways for place in await self._places(proposal, way)}:
            await self._find_in(job, proposal, place)

    async def whose(self, proposal: Proposal) -> Span:
        """Names the skills that it would change, for a page that is read away from its card."""
        level = Scope.parse(proposal.scope).level
        if level is not ScopeLevel.CHANNEL:
            return "personal skills" if level is ScopeLevel.USER else "shared skills"
        channel = await self.resolver.channel(_home(proposal))
        return ChannelLink(channel.id) if channel.kind == "channel" else "a direct message"

    async def may_see(self, proposal: Proposal, actor: Actor, clicked_in: Place | None, *, fresh: bool = False) -> bool:
        """Whether they are in its card's channel or, for one that went out by DM, its author or an approver."""
        scope, home = Scope.parse(proposal.scope), _home(proposal)
        if (channel := await self.audience.allowed(home)) is None:
            return False
        sent_out = proposal.inherited and home == proposal.channel
        if channel.kind == "channel" and scope.level is not ScopeLevel.USER and not sent_out:
            return await self.audience.is_in(actor, home, clicked_in, fresh=fresh)
        if self.audience.is_at(clicked_in, home) or actor.id == proposal.author:
            return True
        return await self.permissions.is_approver(actor, self.permissions.rules(scope).approvers)

    async def alerts_taken_in(self, channel: str, made: list[Revision]) -> list[tuple[str, str]]:
        """The name and the warning of each skill that took an alert. They name only what this channel has."""
        try:
            access = await self.resolver.resolve_unasked(made[0].author, channel, shared=False)
        except DeniedError:
            return []
        return await self.policy.alerts_taken_by(access, made)

    def head(self, proposal: Proposal) -> list[Part]:
        origin = (" from another channel",) if proposal.inherited else ()
        verb = " proposes, from a terminal," if proposal.from_terminal else " proposes"
        return head_of(proposal, cards.who(proposal.author), *origin, verb)

    def _draw(self, proposal: Proposal, lines: Diff) -> Card:
        parts = (*self.head(proposal), *diff_of(proposal, lines), *self.verdict(proposal))
        return Card(f"Proposal to {TO_DO[proposal.action]} {proposal.name}: {proposal.status}", parts)

    async def _places(self, proposal: Proposal, shown_to: str) -> list[Place]:
        scope = Scope.parse(proposal.scope)
        if shown_to == "thread":
            return [Place(proposal.channel, proposal.thread)]
        if shown_to == "scope" and scope.id:
            return [Place(scope.id)]
        places = []
        for user in await self.permissions.reachable(self.permissions.rules(scope).approvers):
            with suppress(ChatRefusedError):
                places.append(Place(await self.directory.dm_with(user)))
        return places

    async def _edit_renamed(self, job: Job, proposal: Proposal) -> Card | None:
        """Gives a skill that has just been renamed the text that was approved with it, since a move changes none."""
        if not (proposal.new_name and proposal.revision and proposal.after) or proposal.before == proposal.after:
            return None
        if (moved := await self.database.read(revisions.by_id, proposal.revision)) is None:
            return None
        name, restores = proposal.new_name, proposal.action == "restore"
        edit = Put(name, rename(proposal.after, name), moved.digest, restores, proposal.skill)
        source = Source(proposal.author, proposal.reason, proposal.decider, claim=job.claim, step="text")
        match await self.policy.apply(Scope.parse(proposal.scope), edit, source):
            case Applied(revision):
                return await self._receipt(revision, proposal.channel, undo=True)
            case Refused() as refusal:
                return notice(f"{name} has its new name, but not its new text. {refusal.in_form_words}")
        return None

    async def _post_receipts(self, job: Job, proposal: Proposal, revision_id: int, shown: list[Post]) -> None:
        revision = await self.database.read(revisions.by_id, revision_id)
        if revision is None:
            return
        for post in shown:
            if proposal.inherited and post.channel == Scope.parse(proposal.scope).id:
                card = await self._receipt(revision, post.channel, undo=True)
                await self.outbox.post(job, "receipt/owner", Place(post.channel, post.ts), card)
        card = await self._receipt(revision, proposal.channel, undo=not proposal.inherited)
        await self.outbox.post(job, "receipt", origin(proposal, shown), card)

    async def _receipt(self, revision: Revision, channel: str, *, undo: bool) -> Card:
        """The receipt, with the alerts that it took. The card's other warnings were for its approver."""
        taken = await self.alerts_taken_in(channel, [revision])
        warnings = cards.warning_lines(tuple(warning for _, warning in taken))
        return Card(cards.headline(revision), (cards.receipt(revision, channel, undo=undo), *warnings))


def _home(proposal: Proposal) -> str:
    """The channel that it belongs to."""
    return Scope.parse(proposal.scope).channel_id or proposal.channel
