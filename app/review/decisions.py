"""A click on Approve, Reject or Withdraw, and the news of how an approval ended."""

from contextlib import suppress
from dataclasses import replace

from app.access.permissions import DeniedError
from app.chat.layout import Card, line, notice
from app.chat.vocabulary import ChatRefusedError
from app.review import cards
from app.review.handler import LATE
from app.review.handlers import Handlers
from app.skills.edits import Refused
from app.work.intake import Intake
from app.work.job import Job
from app.work.kinds import Decision, Settled, Withdrawal
from app.work.outbox import Outbox
from state import approvals, audit
from state.approvals import Approval, ProposedChange, Status
from state.database import Database


class Decisions:
    def __init__(self, database: Database, handlers: Handlers, outbox: Outbox, intake: Intake) -> None:
        self._database = database
        self._handlers = handlers
        self._outbox = outbox
        self._intake = intake

    async def decide(self, job: Job, click: Decision | Withdrawal) -> None:
        found = await self._database.read(approvals.get, click.approval)
        try:
            match click:
                case Withdrawal():
                    approval = await self._handlers.check_author(found, click.user)
                case Decision():
                    approval = await self._handlers.check_decider(found, click.user, click.place)
        except DeniedError as denial:
            with suppress(ChatRefusedError):  # first, since it is repeated while Slack is in trouble
                await self._outbox.post_ephemeral(click.place, click.user, notice(str(denial)))
            about = found.about if isinstance(found, ProposedChange) else {}
            return await self._database.write(audit.record, "click_refused", click.user, **about)
        refusal = await self._settle(job, approval, click)
        await self._intake.announce()
        now = await self._database.read(approvals.get, approval.id)
        if refusal and now and now.status != Status.PENDING:
            await self._handlers.of(now).refresh(now)
            ending = line("Nothing was changed. ", *cards.ending(now))
            late = Card(f"Nothing was changed: this is {now.status}.", (ending,))
            await self._outbox.post_ephemeral(click.place, click.user, late)
        elif refusal:
            await self._outbox.post_ephemeral(click.place, click.user, notice(refusal.reason))
        return None

    async def announce(self, job: Job, settled: Settled) -> None:
        if approval := await self._database.read(approvals.get, settled.approval):
            await self._handlers.of(approval).announce(job, approval)

    async def _settle(self, job: Job, approval: Approval, click: Decision | Withdrawal) -> Refused | None:
        if approval.status != Status.PENDING:
            return await self._too_late(job, approval, click)
        if approval.expires_at <= job.claim.stored_at:
            await self._database.write(approvals.settle, approval, Status.EXPIRED)
            return LATE
        handler = self._handlers.of(approval)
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
            approval, handler = replace(approval, note=click.reason), self._handlers.of(approval)
            await handler.tell_author(job, approval, await handler.refresh(approval))
            await self._database.write(approvals.amend, approval, note=click.reason)
            return None
        return None if job.resumed else LATE
