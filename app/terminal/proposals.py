"""Proposals that come with a token, from a terminal or a coding agent."""

from dataclasses import dataclass
from secrets import token_hex

from app.access.permissions import Trust
from app.access.resolver import Access
from app.review.proposals import ProposalHandler
from app.skills.edits import Applied, HeldChange, Refused, Unchanged, Write
from app.skills.policy import ChangePolicy
from app.skills.writer import Source
from app.work.intake import Intake
from app.work.job import finished
from state.db.database import Database
from state.records import approvals, revisions
from state.records.approval_kinds import Proposal, Status

CARD_S = 10.0  # half of what a client waits


@dataclass(frozen=True, slots=True)
class ProposalStatus:
    """A proposal, as its author is told of it."""

    id: str
    status: str
    link: str | None = None  # to its card, once one is in the token's channel
    warnings: tuple[str, ...] = ()
    note: str | None = None  # why it was rejected


@dataclass(repr=False)
class TerminalProposals:
    database: Database
    policy: ChangePolicy
    proposals: ProposalHandler
    intake: Intake

    async def propose(self, access: Access, edit: Write, reason: str | None) -> ProposalStatus | Unchanged | Refused:
        """Proposes the edit, or gives the proposal that already waits for it. Raises `DeniedError`."""
        access.check_joined()
        access = access.only_own()  # which is all that the token reads
        outcome = await self.policy.submit(access, edit, Trust.DRAFTED, Source(access.actor.id, reason))
        assert not isinstance(outcome, Applied)
        if not isinstance(outcome, HeldChange):
            return outcome
        proposal = await self.proposals.receive(access, outcome, work=f"terminal:{token_hex(12)}")
        if isinstance(proposal, Refused):
            return proposal
        await self.intake.take_handovers()
        await finished(self.database, proposal.work, CARD_S)
        return await self.standing(access, proposal.id) or ProposalStatus(proposal.id, proposal.status)

    async def standing(self, access: Access, proposal_id: str) -> ProposalStatus | None:
        """Where a proposal stands, or None unless it is this person's and for this scope."""
        scope, author = access.own.key, access.actor.id
        found = await self.database.read(approvals.get, proposal_id)
        if not (isinstance(found, Proposal) and (found.scope, found.author) == (scope, author)):
            # A proposal is forgotten after a month. The revision that it became is not.
            made = await self.database.read(revisions.came_of, scope, author, proposal_id)
            return ProposalStatus(proposal_id, Status.APPROVED) if made else None
        link = await self.proposals.link_to(found, found.channel)
        return ProposalStatus(found.id, found.status, link, tuple(found.warnings.splitlines()), found.note)
