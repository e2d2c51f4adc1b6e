"""A channel's set-up, put together: the introduction, the form, consents, and `/skillbook alerts`."""

from collections.abc import Sequence

from app.access.resolver import AccessResolver
from app.chat.vocabulary import Chat
from app.feature import TICK_S, Feature, OnClick, OnOpen, OnSubmit, OnWork, Verb
from app.setup.alerts import alerts_page
from app.setup.buttons import AddAlertingBot, AllowGrant, EndGrant, OpenSetup, SetupForm, TurnOnPattern
from app.setup.changes import Changes, RedrawGrant, SetupNews
from app.setup.clicks import Clicks, SetupClick
from app.setup.form import SetupForms
from app.setup.invitations import Invitation, Invitations
from app.setup.saving import Saving
from app.skills.library import Library
from app.work.intake import Intake
from app.work.outbox import Outbox


class SetupFeature(Feature):
    def __init__(
        self,
        *,
        chat: Chat,
        resolver: AccessResolver,
        library: Library,
        intake: Intake,
        outbox: Outbox,
        secrets: Sequence[str],
    ) -> None:
        settings, database, permissions = resolver.settings, resolver.database, resolver.permissions
        self.invitations = invitations = Invitations(settings, database, permissions, resolver, library, intake, outbox)
        changes = Changes(database, resolver.directory, resolver.aliases, permissions, intake, outbox)
        forms = SetupForms(settings, chat, resolver, permissions.setups, changes, invitations)
        saving = Saving(settings, chat, resolver, permissions.setups, changes, forms, secrets)
        clicks = Clicks(resolver, changes, forms, saving, invitations)

        self.verbs = [
            Verb("setup", "this channel's alerts, sources, digest and more", lambda access, _: forms.open(access)),
            Verb("alerts", "the bots that post here", lambda access, _: alerts_page(chat, permissions, access)),
        ]
        self.buttons = [
            OnOpen(OpenSetup, lambda access, _: forms.open(access)),
            *(OnClick(each, clicks.store, clicks.redraw_form) for each in (AllowGrant, TurnOnPattern)),
            *(OnClick(each, clicks.store) for each in (EndGrant, AddAlertingBot)),
        ]
        self.forms = [OnSubmit(SetupForm, saving.submit)]
        self.work = [
            OnWork(Invitation, invitations.perform),
            OnWork(SetupClick, clicks.perform, clicks.give_up),
            OnWork(SetupNews, changes.tell),
            OnWork(RedrawGrant, changes.redraw),
        ]
        self.periodic = [(TICK_S, changes.announce)]
