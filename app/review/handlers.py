"""Which handler an approval has."""

from dataclasses import dataclass
from typing import Any

from app.access.permissions import DeniedError, Permissions, Trust
from app.chat.vocabulary import Place
from app.review.calls import CallHandler
from app.review.handler import Handler
from app.review.previews import PreviewHandler
from app.review.proposals import ProposalHandler
from app.skills.edits import Draft
from app.work.job import Job
from state import approvals
from state.approvals import Approval, HeldCall, Preview, Proposal
from state.database import Database

UNKNOWN = "I know of no such proposal or call here. It may be over 30 days old. Nothing was changed."


@dataclass(repr=False)
class Handlers:
    _database: Database
    _permissions: Permissions
    proposals: ProposalHandler
    _previews: PreviewHandler
    calls: CallHandler

    def of(self, approval: Approval) -> Handler[Approval]:
        by_type: dict[type, Handler[Any]] = {Proposal: self.proposals, Preview: self._previews, HeldCall: self.calls}
        return by_type[type(approval)]

    def for_draft(self, draft: Draft, trust: Trust) -> ProposalHandler | PreviewHandler:
        """A draft that its author has not seen does not leave its thread until they send it."""
        return self._previews if trust is Trust.DRAFTED and draft.shown_to != "thread" else self.proposals

    async def check_decider(self, approval: Approval | None, user: str, clicked_in: Place | None) -> Approval:
        """Raises `DeniedError` unless this person may decide it."""
        actor = await self._permissions.admit(user, fresh=True)
        if approval is None or not await self.of(approval).may_see(approval, actor, clicked_in, fresh=True):
            raise DeniedError(UNKNOWN)
        await self.of(approval).check_decider(approval, actor)
        return approval

    async def check_author(self, approval: Approval | None, user: str) -> Approval:
        """Raises `DeniedError` unless it is this person's to withdraw."""
        await self._permissions.admit(user, fresh=True)
        if approval is None:
            raise DeniedError(UNKNOWN)
        if approval.author != user:
            raise DeniedError("Only the person who asked for this can withdraw it. Nothing was changed.")
        return approval

    async def find_unrecorded(self, job: Job) -> None:
        """For work that was interrupted, and is now cut off: its cards must still follow what they stand for."""
        for approval in await self._database.read(approvals.made_by, job.key) if job.resumed else ():
            await self.of(approval).find_unrecorded(job, approval)
            await self.of(approval).catch_up(approval)
