"""An approver invites the bot to a channel whose name matches a pattern."""

from app.access.permissions import DeniedError
from app.access.resolver import AccessResolver
from app.chat.layout import Card, Span, line
from app.chat.vocabulary import Place
from app.review.cards import where
from app.work.job import Job
from app.work.kinds import Invitation
from app.work.outbox import Outbox


class Invitations:
    def __init__(self, resolver: AccessResolver, outbox: Outbox) -> None:
        self._resolver = resolver
        self._outbox = outbox

    async def perform(self, job: Job, invitation: Invitation) -> None:
        try:
            if not await self._resolver.invited(invitation.channel, invitation.inviter):
                return
            access = await self._resolver.resolve(invitation.inviter, invitation.channel)
        except DeniedError:
            return
        read: list[Span] = [span for scope in access.reads if scope != access.own for span in (", ", where(scope.key))]
        if read:
            back = (" Changes are proposed back to ", where(access.propose_to.key), ".") if access.propose_to else ()
            greeting = line("Here I read the skills of ", *read[1:], ".", *back)
            card = Card("I read the team's skills here", (greeting,))
            await self._outbox.post(job, "greeting", Place(invitation.channel), card)
