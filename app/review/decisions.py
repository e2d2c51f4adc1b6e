"""A click on Approve, Reject or Withdraw, and the news of how a proposal or call ended."""

from contextlib import suppress
from dataclasses import replace

from app.access.permissions import DeniedError
from app.chat.layout import Bold, Card, Mono, Span, line, notice
from app.chat.vocabulary import ChatRefusedError, Place
from app.review import cards
from app.review.board import LATE, Board
from app.review.deciders import Deciders
from app.skills.edits import Applied, Put, Refused, digest_of
from app.skills.policy import ChangePolicy
from app.skills.writer import Source
from app.work.intake import Intake
from app.work.job import Job
from app.work.kinds import ApprovedCall, Decision, Settled, Withdrawal
from app.work.outbox import Outbox
from skills_store.scopes import Scope
from state import approvals, audit, revisions
from state.approvals import HeldCall, Proposal, Status
from state.database import Database
from state.posts import Post


class Decisions:
    def __init__(
        self,
        database: Database,
        deciders: Deciders,
        policy: ChangePolicy,
        board: Board,
        outbox: Outbox,
        intake: Intake,
    ) -> None:
        self._database = database
        self._deciders = deciders
        self._policy = policy
        self._board = board
        self._outbox = outbox
        self._intake = intake

    async def decide(self, job: Job, click: Decision | Withdrawal) -> None:
        found = await self._database.read(approvals.get, click.approval)
        try:
            if isinstance(click, Withdrawal):
                approval = await self._deciders.check_author(found, click.user)
            else:
                approval = await self._deciders.check(found, click.user, click.place, fresh=True)
        except DeniedError as denial:
            about = {"scope": found.scope, "name": found.name} if isinstance(found, Proposal) else {}
            with suppress(ChatRefusedError):  # first, since it is repeated while Slack is in trouble
                await self._outbox.post_ephemeral(click.place, click.user, notice(str(denial)))
            return await self._database.write(audit.record, "click_refused", click.user, **about)
        refusal = await self._settle(job, approval, click)
        await self._intake.announce()
        now = await self._database.read(approvals.get, approval.id)
        if refusal and now and now.status != Status.PENDING:
            late = Card(
                f"Nothing was changed: this is {now.status}.", (line("Nothing was changed. ", *cards.ending(now)),)
            )
            await self._board.refresh(now)
            await self._outbox.post_ephemeral(click.place, click.user, late)
        elif refusal:
            await self._outbox.post_ephemeral(click.place, click.user, notice(refusal.reason))
        return None

    async def announce(self, job: Job, settled: Settled) -> None:
        approval = await self._database.read(approvals.get, settled.approval)
        if approval is None:
            return
        if isinstance(approval, HeldCall) and approval.status == Status.APPROVED and not approval.outcome:
            lane = Place(approval.channel, approval.thread)
            await self._intake.add(approvals.CALL_WORK + approval.id, lane, ApprovedCall(approval.id), approval.author)
        shown = await self._board.refresh(approval)
        if cards.is_erased(approval):
            return
        if isinstance(approval, Proposal) and approval.revision:
            await self._receipts(job, approval, approval.revision, shown)
        elif isinstance(approval, Proposal) and approval.status == Status.SENT:
            if told := await self._board.show_sent(job, approval):
                await self._outbox.post(job, "news", _origin(approval, shown), Card("Your proposal", tuple(told)))
        elif approval.status not in (Status.APPROVED, Status.STARTED, Status.DISCARDED):
            await self._tell_author(job, approval, shown)
            if isinstance(approval, Proposal):
                await self._board.give_back(job, approval)

    async def _tell_author(self, job: Job, approval: Proposal | HeldCall, shown: list[Post]) -> None:
        news = [line(cards.who(approval.author), ", about ", *_subject(approval), ": ", *cards.ending(approval))]
        news += [line(Bold("Reason: "), approval.note)] if approval.note else []
        summary = f"Your {'proposal' if isinstance(approval, Proposal) else 'call'} is {approval.status}"
        await self._outbox.post(job, "news", _origin(approval, shown), Card(summary, tuple(news)))

    async def _settle(self, job: Job, approval: Proposal | HeldCall, click: Decision | Withdrawal) -> Refused | None:
        if approval.status != Status.PENDING:
            return await self._too_late(job, approval, click)
        if approval.expires_at <= job.claim.stored_at:
            await self._database.write(approvals.settle, approval, Status.EXPIRED)
            return LATE
        if isinstance(click, Withdrawal):
            return await self._end(approval, Status.WITHDRAWN, click.user)
        if isinstance(approval, Proposal) and approval.send_to:
            return await (
                self._board.send(approval) if click.approve else self._end(approval, Status.DISCARDED, click.user)
            )
        if not click.approve:
            return None if click.asks_first else await self._end(approval, Status.REJECTED, click.user, click.reason)
        if isinstance(approval, HeldCall):
            return await self._end(approval, Status.APPROVED, click.user)
        restores = approval.action == "restore"
        shown = Put(approval.name, approval.after, digest_of(approval.before), restores, approval.skill)
        source = Source(approval.author, approval.reason, click.user, approval.id, claim=job.claim, step="approve")
        match await self._policy.apply(Scope.parse(approval.scope), shown, source):
            case Applied():
                return None
            case Refused(_, rule) as refusal if rule not in ("stale", "exists"):
                return refusal
        await self._database.write(approvals.settle, approval, Status.STALE)
        return LATE

    async def _end(
        self, approval: Proposal | HeldCall, status: Status, user: str, note: str | None = None
    ) -> Refused | None:
        return None if await self._database.write(approvals.settle, approval, status, user, note=note) else LATE

    async def _too_late(self, job: Job, approval: Proposal | HeldCall, click: Decision | Withdrawal) -> Refused | None:
        """Unless it was this very click that decided, or it brings the reason that its own rejection lacks."""
        if approval.decider != click.user:
            return LATE
        lacks_reason = approval.status == Status.REJECTED and not (approval.note or cards.is_erased(approval))
        if isinstance(click, Decision) and click.reason and lacks_reason:
            approval = replace(approval, note=click.reason)
            await self._tell_author(job, approval, await self._board.refresh(approval))
            await self._database.write(approvals.amend, approval, note=click.reason)
            return None
        return None if job.resumed else LATE

    async def _receipts(self, job: Job, proposal: Proposal, revision_id: int, shown: list[Post]) -> None:
        revision = await self._database.read(revisions.by_id, revision_id)
        if revision is None:
            return
        owner = Scope.parse(proposal.scope).id
        for post in shown:
            if proposal.inherited and post.channel == owner:
                card = Card(cards.deed(revision), (cards.receipt(revision, post.channel),))
                await self._outbox.post(job, "receipt/owner", Place(post.channel, post.ts), card)
        told = cards.receipt(revision, proposal.channel, undo=not proposal.inherited)
        await self._outbox.post(job, "receipt", _origin(proposal, shown), Card(cards.deed(revision), (told,)))


def _subject(approval: Proposal | HeldCall) -> tuple[Span, ...]:
    return (
        ("your change to ", Mono(approval.name))
        if isinstance(approval, Proposal)
        else ("your call, which ", Bold("did not run"))
    )


def _origin(approval: Proposal | HeldCall, shown: list[Post]) -> Place:
    """The thread that asked; what came from a form has none, so its card starts one."""
    card = next((post.ts for post in shown if post.channel == approval.channel), None)
    return Place(approval.channel, approval.thread or card)
