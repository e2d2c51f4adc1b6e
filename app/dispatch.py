"""Hands each kind of work in the inbox to what does it."""

from contextlib import suppress

from app.chat import Chat, ChatError, Message
from app.review.complaints import Complaints
from app.review.decisions import Decisions
from app.review.invitations import Invitations
from app.review.requests import Requests
from app.screens.home import Home
from app.turn.turns import Turns
from app.work import ApprovedCall, Complaint, Decision, Done, Invitation, Job, RejectionReason, Request, Settled, Work


class Dispatch:
    def __init__(
        self,
        chat: Chat,
        turns: Turns,
        decisions: Decisions,
        requests: Requests,
        complaints: Complaints,
        invitations: Invitations,
        home: Home,
    ) -> None:
        self._chat = chat
        self._turns = turns
        self._decisions = decisions
        self._requests = requests
        self._complaints = complaints
        self._invitations = invitations
        self._home = home

    async def perform(self, job: Job, work: Work | None) -> Done:
        match work:
            case None:
                return await self._turns.erased(job)
            case Message():
                return await self._turns.take(job, work)
            case ApprovedCall():
                return await self._turns.go_on(job, work)
            case Request():
                await self._requests.perform(job, work)
            case Decision():
                await self._decisions.decide(job, work)
                if work.place is None:
                    with suppress(ChatError):
                        await self._chat.show_home(work.user, await self._home.card(work.user))
            case RejectionReason():
                await self._decisions.give_reason(job, work)
            case Settled():
                await self._decisions.announce(job, work)
            case Complaint():
                await self._complaints.perform(job, work)
            case Invitation():
                await self._invitations.perform(job, work)
        return Done()

    async def give_up(self, job: Job, work: Work | None) -> Done:
        if isinstance(work, Message | ApprovedCall):
            return await self._turns.give_up(job)
        if isinstance(work, Request):
            await self._requests.refuse(
                work, "I failed five times on this change, and have given up. Please try again."
            )
        return Done("failed")
