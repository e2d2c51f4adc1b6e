"""A channel's set-up, put together."""

from app.access.resolver import AccessResolver
from app.feature import Feature, OnWork
from app.settings import Settings
from app.setup.invitations import Invitation, Invitations
from app.work.intake import Intake
from app.work.outbox import Outbox


def build(
    *, settings: Settings, resolver: AccessResolver, intake: Intake, outbox: Outbox
) -> tuple[Feature, Invitations]:
    invitations = Invitations(settings=settings, resolver=resolver, intake=intake, outbox=outbox)
    return Feature(work=[OnWork(Invitation, invitations.perform)]), invitations
