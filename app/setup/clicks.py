"""The buttons that change a set-up with one click."""

from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection

from app.access.permissions import DeniedError
from app.access.resolver import AccessResolver
from app.chat.actions import InChannel
from app.chat.layout import Page, notice
from app.chat.vocabulary import Click, Place
from app.setup.buttons import AddAlertingBot, AllowGrant, EndGrant, TurnOnPattern
from app.setup.changes import Changes
from app.setup.form import SetupForms, base_of
from app.setup.invitations import Invitations
from app.setup.saving import Saving
from app.work.job import GAVE_UP, Job, finished
from state.records import inbox, setups
from state.records.posts import Post
from state.records.setups import Grant, Kind, Status

_REDRAW_S = 5
_GONE = "That is no longer asked for or in force, so nothing was changed."


@dataclass(frozen=True, slots=True)
class SetupClick:
    user: str
    channel: str
    action: str  # its key
    subject: str  # the grant or the bot
    place: Place | None
    ts: str | None
    kind: Literal["setup_click"] = "setup_click"


@dataclass(repr=False)
class Clicks:
    resolver: AccessResolver
    changes: Changes
    forms: SetupForms
    saving: Saving
    invitations: Invitations

    async def store(self, click: Click, button: InChannel) -> None:
        channel, subject = self.resolver.aliases.first(button.channel), "".join(button.value.split()[1:])
        work = SetupClick(click.user, channel, button.key, subject, click.place, click.ts)
        await self.changes.intake.add(click.key, Place(channel, setups.LANE), work)

    async def redraw_form(self, click: Click, button: InChannel) -> Page | None:
        """The form as it is after the click, if the button was in it."""
        if click.place:
            return None
        await finished(self.changes.database, click.key, _REDRAW_S)
        await self.resolver.permissions.setups.refresh()
        return await self.forms.open(await self.resolver.resolve_named(click.user, button.channel, vouched=False))

    async def perform(self, job: Job, click: SetupClick) -> None:
        key = f"{job.key}:news"
        try:
            if click.action == TurnOnPattern.key:
                card = Post(click.place.channel, None, click.ts) if click.place and click.ts else None
                await self.invitations.clicked(job, click.user, click.channel, card)
            elif await self.changes.database.read(inbox.is_known, key):
                return
            elif click.action == AddAlertingBot.key:
                await self._add_bot(key, click)
            else:
                await self._decide(key, click, Status.LIVE if click.action == AllowGrant.key else Status.ENDED)
        except DeniedError as denial:
            await self.changes.outbox.post_ephemeral(click.place, click.user, notice(str(denial)))

    async def give_up(self, _: Job, click: SetupClick) -> None:
        await self.changes.outbox.post_ephemeral(click.place, click.user, notice(GAVE_UP))

    async def _add_bot(self, key: str, click: SetupClick) -> None:
        draft = await self.saving.draft(key, click.user, click.channel)
        base = base_of(self.saving.setups, click.channel)
        await self.saving.read(draft, "alerts", f"{draft.old.values.get('alerts', '')} {click.subject}")
        if not draft.values:
            raise DeniedError("That is on already.")
        await self.saving.save(draft, base)

    async def _decide(self, key: str, click: SetupClick, status: Status) -> None:
        if status is Status.LIVE:  # the card's word on who can read must still be true
            await self.resolver.checked(await self.resolver.channel(click.channel, fresh=True))
        await self._check_decider(click, self._grant(click))

        def change(connection: Connection) -> tuple[()]:
            if (grant := self._grant(click)).status is status:
                raise DeniedError("That is in force already.")
            setups.change(connection, click.channel, lambda it: it.with_grants(grant.turned(status, click.user)))
            return ()

        await self.changes.make(key, click.channel, click.user, change)

    def _grant(self, click: SetupClick) -> Grant:
        grants = self.resolver.permissions.setups.of(click.channel).of()
        if (grant := next((each for each in grants if each.id == click.subject), None)) is None:
            raise DeniedError(_GONE)
        return grant

    async def _check_decider(self, click: SetupClick, grant: Grant) -> None:
        if grant.kind is Kind.PATTERN_TOOLS:
            await self.invitations.check_approver(click.user, await self.resolver.channel(click.channel, fresh=True))
            return
        actor = await self.resolver.permissions.admit(click.user, fresh=True)
        if grant.kind is not Kind.CONSENT:
            if not await self.changes.is_admin(actor, click.channel):
                raise DeniedError(f"Only an admin can change a channel's {grant.kind}. Nothing was changed.")
        elif not await self.changes.can_consent(actor, grant.names[0], if_unknown=click.action == EndGrant.key):
            raise DeniedError(
                "Only an approver who is in the skills' own channel can decide this. Nothing was changed."
            )
