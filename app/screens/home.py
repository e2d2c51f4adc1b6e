"""The Home tab: the proposals that wait for this person, and the skills of their channels, with what they need."""

import time
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple

from cachetools import LRUCache, TTLCache
from sqlalchemy import Connection

from app.access.permissions import DeniedError, Permissions
from app.access.resolver import Access, AccessResolver
from app.chat.layout import Action, Bold, Button, Card, ChannelLink, Heading, Part, line, note, notice
from app.chat.vocabulary import Chat, ChatRefusedError, ChatUnavailableError, Directory
from app.health.report import Finding
from app.screens.health import HealthPages, worth_doing
from app.screens.proposals import ProposalPages
from app.settings import Settings
from app.skills.library import Library
from skills_store.scopes import ScopeLevel
from state import alerts, approvals, flags, revisions, usage
from state.database import Database

CHANNELS = 30
TO_DO = 5
NAMES = 12
WATCHED, WATCHED_S = 25, 4 * 3600  # each costs a lookup a minute while skills keep changing


@dataclass(slots=True)
class _Tab:
    page: int
    card: Card | None = None
    state: object = None


class _State(NamedTuple):
    """Differs once anything that a tab shows has changed."""

    proposals: list[str]
    health: Hashable


def _state(connection: Connection) -> _State:
    # A known alert that fires again changes only a count, which can wait an hour. So can a review that falls due.
    missed = usage.question_count(connection), alerts.gap_names(connection), time.time() // 3600
    health = revisions.changes(connection), *flags.all_waiting(connection), missed
    return _State([each.id for each in approvals.pending_proposals(connection)], health)


@dataclass(repr=False)
class Home:
    _settings: Settings
    _database: Database
    _chat: Chat
    _directory: Directory
    _permissions: Permissions
    _resolver: AccessResolver
    _library: Library
    _proposals: ProposalPages
    _health: HealthPages
    _found: LRUCache[Hashable, list[Finding]] = field(default_factory=lambda: LRUCache(4 * CHANNELS))
    _tabs: TTLCache[str, _Tab] = field(default_factory=lambda: TTLCache(WATCHED, WATCHED_S))

    async def show(self, user: str, page: int | None = 1) -> None:
        """With no page, the one that they were on."""
        tab = self._tabs[user] = _Tab(page or self._tabs.get(user, _Tab(1)).page)
        await self._draw(user, tab, await self._database.read(_state))

    async def refresh(self) -> None:
        """Slack does not say when a tab is left, so those that were opened last are kept up to date."""
        if not self._tabs:
            return
        state = await self._database.read(_state)
        for user, tab in list(self._tabs.items()):
            with suppress(ChatUnavailableError):
                if tab.state != state:
                    await self._draw(user, tab, state)

    async def _draw(self, user: str, tab: _Tab, state: _State) -> None:
        card = await self._card(user, tab.page, state.health)
        if card != tab.card and self._tabs.get(user) is tab:
            with suppress(ChatRefusedError):
                await self._chat.show_home(user, card)
        tab.card, tab.state = card, state

    async def _card(self, user: str, page: int, state: Hashable) -> Card:
        try:
            actor = await self._permissions.admit(user)
            waiting = await self._proposals.rows(await self._proposals.waiting_for(actor), page, Action.HOME)
            channels = await self._channels(user)
        except DeniedError as denial:
            return notice(str(denial))
        except ChatRefusedError as error:
            return notice(f"I could not look up your channels in Slack ({error}). Please open this tab again.")
        summaries: list[Part] = []
        to_do: list[tuple[int, str, Finding]] = []
        for channel in channels[:CHANNELS]:
            with suppress(DeniedError):
                access = await self._resolver.resolve(user, channel)
                summaries += await self._channel_summary(access)
                to_do += [(at, access.channel.id, each) for at, each in enumerate(await self._to_do(access, state))]
        parts: list[Part] = [Heading("Waiting for you"), *(waiting or [note("No proposal waits for you.")])]
        parts += [Heading("Worth doing")] if to_do else []
        for _, channel, finding in sorted(to_do, key=lambda each: (not each[2].flags, each[0]))[:TO_DO]:
            said, actions = await self._health.row(finding, channel)
            parts += [replace(said, spans=(*said.spans, " · ", ChannelLink(channel))), actions]
        parts += [Heading("Your skills"), *summaries]
        if len(channels) > CHANNELS:
            parts.append(note(f"And {len(channels) - CHANNELS} more channels."))
        command = self._settings.slack.command
        parts.append(note(f"In any channel, {command} new adds a skill, and {command} help lists the rest."))
        return Card("Home", tuple(parts))

    async def _channels(self, user: str) -> list[str]:
        if self._settings.skill_scope is ScopeLevel.CHANNEL:
            return await self._resolver.channels_with_skills(user)
        allowed = sorted(filter(self._permissions.allows_channel, await self._directory.channels_of(user)))
        return allowed[:1] or [await self._directory.dm_with(user)]  # the skills are the same in each

    async def _to_do(self, access: Access, state: Hashable) -> list[Finding]:
        """Everyone in a channel is shown the same, so it is worked out once."""
        if (key := (access.own, access.channel.id, state)) not in self._found:
            self._found[key] = worth_doing(await self._health.findings(access))[:TO_DO]
        return self._found[key]

    async def _channel_summary(self, access: Access) -> list[Part]:
        skills = (await self._library.view_of({access.own: access.loadout})).skills if access.reads else {}
        if not skills:
            return []
        title = ChannelLink(access.channel.id) if access.own.level is ScopeLevel.CHANNEL else Bold("Everywhere")
        count = f" · {len(skills)} skill{'s' * (len(skills) > 1)}"
        names = ", ".join(islice(skills, NAMES)) + ", …" * (len(skills) > NAMES)
        return [line(title, count, button=Button("Open", Action.LIST, access.channel.id)), note(names)]
