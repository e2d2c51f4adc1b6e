"""An approver invites the bot to a channel whose name matches a pattern."""

from dataclasses import dataclass
from typing import Literal

from app.access.permissions import DeniedError
from app.access.resolver import AccessResolver
from app.chat.layout import Card, Span, line
from app.chat.vocabulary import Place
from app.review.cards import where
from app.settings import Settings
from app.work.intake import Intake
from app.work.job import Job
from app.work.outbox import Outbox


@dataclass(frozen=True, slots=True)
class Invitation:
    channel: str
    inviter: str
    kind: Literal["invitation"] = "invitation"


@dataclass(repr=False)
class Invitations:
    settings: Settings
    resolver: AccessResolver
    intake: Intake
    outbox: Outbox

    async def store(self, event: str, channel: str, inviter: str) -> None:
        if self.settings.patterns:
            await self.intake.add(f"invited:{event}", Place(channel, "requests"), Invitation(channel, inviter))

    async def perform(self, job: Job, invitation: Invitation) -> None:
        try:
            if not await self.resolver.invited(invitation.channel, invitation.inviter):
                return
            access = await self.resolver.resolve(invitation.inviter, invitation.channel)
        except DeniedError:
            return
        read: list[Span] = [span for scope in access.reads if scope != access.own for span in (", ", where(scope.key))]
        if read:
            back = (" Changes are proposed back to ", where(access.propose_to.key), ".") if access.propose_to else ()
            greeting = line("Here I read the skills of ", *read[1:], ".", *back)
            card = Card("I read the team's skills here", (greeting,))
            await self.outbox.post(job, "greeting", Place(invitation.channel), card)
