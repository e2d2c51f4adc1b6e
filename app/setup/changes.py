"""The one way in which a set-up changes, and the receipt and cards that follow."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection

from app.access.permissions import DeniedError, Permissions
from app.chat.aliases import Aliases
from app.chat.layout import Card, ChannelLink, Part, Person, line, notice
from app.chat.vocabulary import Actor, ChatRefusedError, Directory, Place
from app.setup import cards
from app.work.intake import Intake
from app.work.job import Job, retrying
from app.work.kinds import encode
from app.work.outbox import Outbox
from state.db.database import Database
from state.errors import SupersededError
from state.records import inbox, posts, setups
from state.records.inbox import Ticket
from state.records.setups import Grant, Kind, Status


@dataclass(frozen=True, slots=True)
class SetupNews:
    channel: str
    grants: tuple[Grant, ...]
    by: str | None = None
    changed: tuple[str, ...] = ()  # a line for each plain setting
    kind: Literal["setup_news"] = "setup_news"


@dataclass(frozen=True, slots=True)
class RedrawGrant:
    """Work that was taken over may have drawn an older state on a grant's card."""

    channel: str
    grant: str
    kind: Literal["grant_redraw"] = "grant_redraw"


@dataclass(repr=False)
class Changes:
    database: Database
    directory: Directory
    aliases: Aliases
    permissions: Permissions
    intake: Intake
    outbox: Outbox

    async def make(
        self, key: str, channel: str, by: str | None, change: Callable[[Connection], tuple[str, ...]]
    ) -> None:
        """Makes the change, once for a key. It sees every set-up as it is now, and gives the receipt's lines."""

        def transaction(connection: Connection) -> Ticket | None:
            setups.lock(connection)
            if inbox.is_known(connection, key):
                return None
            self.permissions.setups.load(connection)
            changed = change(connection)
            news = SetupNews(channel, setups.take_unannounced(connection, channel), by, changed)
            return self.intake.store(connection, key, Place(channel, setups.LANE), encode(news))

        if ticket := await self.database.write(transaction):  # not `Intake.write`: no ack may wait for this lock
            self.intake.queue.stored(ticket)
        await self.database.read(self.permissions.setups.load)

    async def announce(self) -> None:
        """Queues the news of grants that were changed from elsewhere: by a lapse, a restore or another channel."""
        await self.permissions.setups.refresh()
        for channel, setup in self.permissions.setups.stored.items():
            if not all(each.announced for each in setup.grants):
                await self.make(f"setup:{uuid.uuid4().hex}", channel, None, lambda _: ())

    async def check_approver(self, actor: Actor, channel: str) -> None:
        if not (approvers := self.permissions.approvers(channel)):
            raise DeniedError("No one can approve here, so nothing was changed. An operator can set slack.admins.")
        if not await self.permissions.is_approver(actor, approvers, fresh=True):
            raise DeniedError("Only an approver of this channel can change its set-up. Nothing was changed.")

    async def is_admin(self, actor: Actor, channel: str) -> bool:
        return await self.permissions.is_approver(actor, self.permissions.admins(channel), fresh=True)

    async def can_consent(self, actor: Actor, source: str, *, if_unknown: bool = False) -> bool:
        """Whether they are an approver of the channel, and in it. Slack may not say who is, if the bot is not."""
        if not await self.permissions.is_approver(actor, self.permissions.approvers(source), fresh=True):
            return False
        members = await self._members(source)
        return if_unknown if members is None else actor.id in members

    async def tell(self, job: Job, news: SetupNews) -> None:
        parts: list[Part] = []
        if news.by and news.changed:
            parts.append(
                line(Person(news.by), " changed this channel's set-up.", *(f"\n• {it}" for it in news.changed))
            )
        anew = {each.kind for each in news.grants if not each.is_over} - {Kind.CONSENT}
        for grant in news.grants:
            said = await self._show(job, news.channel, grant)
            parts += [] if grant.is_over and grant.kind in anew else said  # a list that was replaced needs no line
        if parts:
            await self.outbox.post(job, "receipt", Place(news.channel), Card("This channel's set-up", tuple(parts)))

    async def redraw(self, job: Job, work: RedrawGrant) -> None:
        now = next((each for each in self.permissions.setups.of(work.channel).grants if each.id == work.grant), None)
        card = await self._card(work.channel, now) if now else notice("This is no longer asked for or in force.")
        await self._update(job, work, card)

    async def _show(self, job: Job, channel: str, grant: Grant) -> list[Part]:
        """Brings the grant's own cards up to date, and gives its lines of the receipt."""
        is_consent, card = grant.kind is Kind.CONSENT, await self._card(channel, grant)
        had_cards = await self._update(job, RedrawGrant(channel, grant.id), card)
        if grant.status is Status.SUSPENDED or (is_consent and not had_cards):
            where = Place(grant.names[0] if is_consent else channel)
            with suppress(ChatRefusedError):  # it is archived, or the bot has been removed
                await self.outbox.post(job, grant.id, where, card, subject=f"grant:{grant.id}")
        parts: list[Part] = [cards.news(grant)] if is_consent or grant.status is not Status.SUSPENDED else []
        if await self._deciders(grant) == []:
            parts.append(line("No approver is with me in ", ChannelLink(grant.names[0]), ", so no one can decide yet."))
        return parts

    async def _update(self, job: Job, again: RedrawGrant, card: Card) -> bool:
        """Updates a grant's cards, and says whether it has any."""
        for post in (found := await self.database.read(posts.cards, f"grant:{again.grant}")):
            await self.outbox.update(post, card)
        try:
            await retrying(lambda: self.database.read(inbox.check, job.claim))
        except SupersededError:
            key = f"setup:{uuid.uuid4().hex}"
            await retrying(lambda: self.intake.add(key, Place(again.channel, setups.LANE), again))
            raise
        return bool(found)

    async def _card(self, channel: str, grant: Grant) -> Card:
        members = await self._members(channel) if grant.kind is Kind.CONSENT and grant.private else None
        people = len(members) - 1 if members else None  # less the bot
        return cards.grant_card(channel, grant, people, await self._deciders(grant) or [])

    async def _deciders(self, grant: Grant) -> list[str] | None:
        """A few of those who can give a consent that waits. None for any other grant."""
        if grant.kind is not Kind.CONSENT or grant.status not in (Status.ASKED, Status.SUSPENDED):
            return None
        approvers, present = self.permissions.approvers(grant.names[0]), await self._members(grant.names[0])
        return await self.permissions.reachable(approvers, cards.PEOPLE_NAMED, present or ())

    async def _members(self, channel: str) -> frozenset[str] | None:
        with suppress(ChatRefusedError):
            return await self.directory.members(self.aliases.current(channel), fresh=True)
        return None
