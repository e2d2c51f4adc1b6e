"""A channel's set-up, put together."""

from app.access.resolver import AccessResolver
from app.feature import Feature, OnWork
from app.settings import Settings
from app.setup.invitations import Invitation, Invitations
from app.work.intake import Intake
from app.work.outbox import Outbox


class SetupFeature(Feature):
    def __init__(self, *, settings: Settings, resolver: AccessResolver, intake: Intake, outbox: Outbox) -> None:
        self.invitations = invitations = Invitations(settings=settings, resolver=resolver, intake=intake, outbox=outbox)
        self.work = [OnWork(Invitation, invitations.perform)]
