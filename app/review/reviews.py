"""Hands each approval to its handler: when it is made, when it is clicked, and when it has ended."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from app.access.permissions import DeniedError, Permissions
from app.chat.layout import Card, line, notice
from app.chat.vocabulary import ChatError, ChatRefusedError, Place
from app.review.decisions import Decision, Withdrawal
from app.review.handler import LATE, Handler
from app.skills.edits import Refused
from app.work.intake import Intake, Settled
from app.work.job import GAVE_UP, Job
from app.work.outbox import Outbox
from state.db.database import Database
from state.records import approvals, audit
from state.records.approval_kinds import Approval, Flag, ProposedChange, Status

UNKNOWN = "I know of no such proposal or call here. It may be over 30 days old. Nothing was changed."


@dataclass(repr=False)
class Reviews:
    database: Database
    permissions: Permissions
    outbox: Outbox
    intake: Intake
    redraw_home: Callable[[str], Awaitable[None]]
    _handlers: dict[type[Approval], Handler[Any]] = field(default_factory=dict)

    def register(self, kind: type[Approval], handler: Handler[Any]) -> None:
        self._handlers[kind] = handler

    def of(self, approval: Approval) -> Handler[Approval]:
        return self._handlers[type(approval)]

    async def perform(self, job: Job, click: Decision | Withdrawal) -> None:
        await self.decide(job, click)
        if click.place is None:
            with suppress(ChatError):
                await self.redraw_home(click.user)

    async def give_up(self, _: Job, click: Decision | Withdrawal) -> None:
        await self.outbox.post_ephemeral(click.place, click.user, notice(GAVE_UP))

    async def decide(self, job: Job, click: Decision | Withdrawal) -> None:
        found = await self.database.read(approvals.get, click.approval)
        try:
            if isinstance(click, Withdrawal):
                approval = await self._check_author(found, click.user)
            else:
                approval = await self.check_decider(found, click.user, click.place)
        except DeniedError as denial:
            with suppress(ChatRefusedError):  # first, since it is repeated while Slack is in trouble
                await self.outbox.post_ephemeral(click.place, click.user, notice(str(denial)))
            about = found.about if isinstance(found, ProposedChange | Flag) else {}
            return await self.database.write(audit.record, "click_refused", click.user, **about)
        refusal = await self._settle(job, approval, click)
        await self.intake.announce()
        now = await self.database.read(approvals.get, approval.id)
        if refusal and now and now.status != Status.PENDING:
            await self.of(now).refresh(now)
            ending = line("Nothing was changed. ", *self.of(now).ending(now))
            late = Card(f"Nothing was changed: this is {now.status}.", (ending,))
            await self.outbox.post_ephemeral(click.place, click.user, late)
        elif refusal:
            await self.outbox.post_ephemeral(click.place, click.user, notice(refusal.reason))
        return None

    async def announce(self, job: Job, settled: Settled) -> None:
        if approval := await self.database.read(approvals.get, settled.approval):
            await self.of(approval).announce(job, approval)

    async def find_unrecorded(self, job: Job) -> None:
        """Finds and redraws the cards of work that was interrupted, and is now cut off."""
        for approval in await self.database.read(approvals.made_by, job.key) if job.resumed else ():
            await self.of(approval).find_unrecorded(job, approval)
            await self.of(approval).catch_up(approval)

    async def check_decider(self, approval: Approval | None, user: str, clicked_in: Place | None) -> Approval:
        """Raises `DeniedError` unless this person may decide it."""
        actor = await self.permissions.admit(user, fresh=True)
        if approval is None or not await self.of(approval).may_see(approval, actor, clicked_in, fresh=True):
            raise DeniedError(UNKNOWN)
        await self.of(approval).check_decider(approval, actor)
        return approval

    async def _check_author(self, approval: Approval | None, user: str) -> Approval:
        """Raises `DeniedError` unless it is this person's to withdraw."""
        await self.permissions.admit(user, fresh=True)
        if approval is None:
            raise DeniedError(UNKNOWN)
        if approval.author != user:
            raise DeniedError("Only the person who asked for this can withdraw it. Nothing was changed.")
        return approval

    async def _settle(self, job: Job, approval: Approval, click: Decision | Withdrawal) -> Refused | None:
        if approval.status != Status.PENDING:
            return await self._too_late(job, approval, click)
        if approval.expires_at <= job.claim.stored_at:
            await self.database.write(approvals.settle, approval, Status.EXPIRED)
            return LATE
        handler = self.of(approval)
        match click:
            case Withdrawal():
                return await handler.end(approval, Status.WITHDRAWN, click.user)
            case Decision(approve=True):
                return await handler.approve(job, approval, click.user)
        return await handler.reject(approval, click)

    async def _too_late(self, job: Job, approval: Approval, click: Decision | Withdrawal) -> Refused | None:
        """The refusal of a late click, or None if it was what decided, or brings its own rejection's reason."""
        if approval.decider != click.user:
            return LATE
        lacks_reason = approval.status == Status.REJECTED and not (approval.note or approval.erased)
        if isinstance(click, Decision) and click.reason and lacks_reason:
            approval, handler = replace(approval, note=click.reason), self.of(approval)
            await handler.tell_author(job, approval, await handler.refresh(approval))
            await self.database.write(approvals.amend, approval, note=click.reason)
            return None
        return None if job.resumed else LATE
