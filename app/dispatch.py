"""Hands each kind of work in the inbox to what does it."""

from contextlib import suppress
from dataclasses import dataclass

from app.access.permissions import UnverifiedError
from app.access.resolver import AccessResolver
from app.alerts.handler import Alerts
from app.chat.layout import notice
from app.chat.vocabulary import Chat, ChatError, ChosenSkill, Investigation, Message, SaveThread
from app.review.complaints import Complaints
from app.review.invitations import Invitations
from app.review.requests import Requests
from app.review.reviews import Reviews
from app.review.sync_notes import SyncNotes
from app.screens.digest import Digests
from app.screens.home import Home
from app.turn.turns import Turns
from app.work.job import Job, JobResult
from app.work.kinds import (
    Alert,
    ApprovedCall,
    Complaint,
    Decision,
    Digest,
    Invitation,
    NewConflict,
    NewProposal,
    Request,
    Settled,
    Start,
    SyncNote,
    Withdrawal,
    Work,
)

_NOT_THERE = "I cannot read that conversation, so nothing was saved. Invite me to it, and choose the shortcut again."
_GAVE_UP = "I failed five times on this, and have given up. Please try again."


@dataclass(repr=False)
class Dispatch:
    _chat: Chat
    _resolver: AccessResolver
    _turns: Turns
    _alerts: Alerts
    _reviews: Reviews
    _requests: Requests
    _complaints: Complaints
    _invitations: Invitations
    _sync_notes: SyncNotes
    _home: Home
    _digests: Digests

    async def perform(self, job: Job, work: Work | None) -> JobResult:
        match work:
            case None:
                return await self._turns.erased(job)
            case SaveThread() if not await self._can_post_in(work.channel):
                await self._chat.post_ephemeral(None, work.author, notice(_NOT_THERE))
            case Message() | SaveThread() | ChosenSkill() | Investigation():
                return await self._turns.start(job, work)
            case ApprovedCall():
                return await self._turns.resume(job, work)
            case Alert():
                await self._alerts.perform(job, work)
            case Request():
                await self._requests.perform(job, work)
            case Decision() | Withdrawal():
                await self._reviews.decide(job, work)
                if work.place is None:
                    with suppress(ChatError):
                        await self._home.show(work.user, None)
            case Settled():
                await self._reviews.announce(job, work)
            case Complaint():
                await self._complaints.perform(job, work)
            case Invitation():
                await self._invitations.perform(job, work)
            case SyncNote():
                await self._sync_notes.perform(job, work)
            case Digest():
                await self._digests.perform(job, work)
            case NewConflict():
                await self._reviews.post_conflict(job, work)
            case NewProposal():
                await self._reviews.proposals.post_received(job, work)
        return JobResult()

    async def give_up(self, job: Job, work: Work | None) -> JobResult:
        if isinstance(work, Start | ApprovedCall):
            return await self._turns.give_up(job, work)
        if isinstance(work, Request):
            await self._requests.give_up(job, work, _GAVE_UP)
        elif isinstance(work, Decision | Withdrawal | Complaint):
            await self._chat.post_ephemeral(work.place, work.user, notice(_GAVE_UP))
        return JobResult("failed")

    async def _can_post_in(self, channel: str) -> bool:
        """Slack offers the shortcut in every conversation, with or without the bot."""
        try:
            return (await self._resolver.channel(channel)).joined
        except UnverifiedError:
            return False
