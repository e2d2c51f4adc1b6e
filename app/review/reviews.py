"""Hands each approval to its handler: when it is made, when it is clicked, and when it has ended."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from app.access.permissions import DeniedError, Permissions, Trust
from app.chat.layout import Card, line, notice
from app.chat.vocabulary import ChatRefusedError, Place
from app.review import cards
from app.review.calls import CallHandler
from app.review.conflicts import ConflictHandler
from app.review.flags import FlagHandler
from app.review.handler import LATE, Handler
from app.review.previews import PreviewHandler
from app.review.proposals import ProposalHandler
from app.skills.edits import Refused
from app.work.intake import Intake
from app.work.job import Job
from app.work.kinds import Decision, NewConflict, Settled, Withdrawal
from app.work.outbox import Outbox
from state.db.database import Database
from state.records import approvals, audit
from state.records.approvals import Approval, Conflict, Flag, HeldCall, Preview, Proposal, ProposedChange, Status

UNKNOWN = "I know of no such proposal or call here. It may be over 30 days old. Nothing was changed."


@dataclass(repr=False)
class Reviews:
    _database: Database
    _permissions: Permissions
    _outbox: Outbox
    _intake: Intake
    proposals: ProposalHandler
    _previews: PreviewHandler
    calls: CallHandler
    _conflicts: ConflictHandler
    _flags: FlagHandler

    def of(self, approval: Approval) -> Handler[Approval]:
        by_type: dict[type, Handler[Any]] = {Proposal: self.proposals, Preview: self._previews, HeldCall: self.calls}
        by_type |= {Conflict: self._conflicts, Flag: self._flags}
        return by_type[type(approval)]

    def for_drafts(self, trust: Trust) -> ProposalHandler | PreviewHandler:
        """A draft that its author has not seen goes no further until they send it."""
        return self._previews if trust is Trust.DRAFTED else self.proposals

    async def decide(self, job: Job, click: Decision | Withdrawal) -> None:
        found = await self._database.read(approvals.get, click.approval)
        try:
            match click:
                case Withdrawal():
                    approval = await self._check_author(found, click.user)
                case Decision():
                    approval = await self.check_decider(found, click.user, click.place)
        except DeniedError as denial:
            with suppress(ChatRefusedError):  # first, since it is repeated while Slack is in trouble
                await self._outbox.post_ephemeral(click.place, click.user, notice(str(denial)))
            about = found.about if isinstance(found, ProposedChange | Flag) else {}
            return await self._database.write(audit.record, "click_refused", click.user, **about)
        refusal = await self._settle(job, approval, click)
        await self._intake.announce()
        now = await self._database.read(approvals.get, approval.id)
        if refusal and now and now.status != Status.PENDING:
            await self.of(now).refresh(now)
            ending = line("Nothing was changed. ", *cards.ending(now))
            late = Card(f"Nothing was changed: this is {now.status}.", (ending,))
            await self._outbox.post_ephemeral(click.place, click.user, late)
        elif refusal:
            await self._outbox.post_ephemeral(click.place, click.user, notice(refusal.reason))
        return None

    async def announce(self, job: Job, settled: Settled) -> None:
        if approval := await self._database.read(approvals.get, settled.approval):
            await self.of(approval).announce(job, approval)

    async def post_conflict(self, job: Job, new: NewConflict) -> None:
        if isinstance(conflict := await self._database.read(approvals.get, new.approval), Conflict):
            await self._conflicts.post(job, conflict)

    async def find_unrecorded(self, job: Job) -> None:
        """For work that was interrupted, and is now cut off: its cards must still follow what they stand for."""
        for approval in await self._database.read(approvals.made_by, job.key) if job.resumed else ():
            await self.of(approval).find_unrecorded(job, approval)
            await self.of(approval).catch_up(approval)

    async def check_decider(self, approval: Approval | None, user: str, clicked_in: Place | None) -> Approval:
        """Raises `DeniedError` unless this person may decide it."""
        actor = await self._permissions.admit(user, fresh=True)
        if approval is None or not await self.of(approval).may_see(approval, actor, clicked_in, fresh=True):
            raise DeniedError(UNKNOWN)
        await self.of(approval).check_decider(approval, actor)
        return approval

    async def _check_author(self, approval: Approval | None, user: str) -> Approval:
        """Raises `DeniedError` unless it is this person's to withdraw."""
        await self._permissions.admit(user, fresh=True)
        if approval is None:
            raise DeniedError(UNKNOWN)
        if approval.author != user:
            raise DeniedError("Only the person who asked for this can withdraw it. Nothing was changed.")
        return approval

    async def _settle(self, job: Job, approval: Approval, click: Decision | Withdrawal) -> Refused | None:
        if approval.status != Status.PENDING:
            return await self._too_late(job, approval, click)
        if approval.expires_at <= job.claim.stored_at:
            await self._database.write(approvals.settle, approval, Status.EXPIRED)
            return LATE
        handler = self.of(approval)
        match click:
            case Withdrawal():
                return await handler.end(approval, Status.WITHDRAWN, click.user)
            case Decision(approve=True):
                return await handler.approve(job, approval, click.user)
        return await handler.reject(approval, click)

    async def _too_late(self, job: Job, approval: Approval, click: Decision | Withdrawal) -> Refused | None:
        """Unless it was this very click that decided, or it brings the reason that its own rejection lacks."""
        if approval.decider != click.user:
            return LATE
        lacks_reason = approval.status == Status.REJECTED and not (approval.note or approval.erased)
        if isinstance(click, Decision) and click.reason and lacks_reason:
            approval, handler = replace(approval, note=click.reason), self.of(approval)
            await handler.tell_author(job, approval, await handler.refresh(approval))
            await self._database.write(approvals.amend, approval, note=click.reason)
            return None
        return None if job.resumed else LATE
