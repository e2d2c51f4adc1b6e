"""The Home tab: this person's runs, to-dos and proposals, and the skills of their channels, with what they need."""

import asyncio
import time
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import NamedTuple

from cachetools import LRUCache, TTLCache

from app.access.permissions import DeniedError, Permissions
from app.access.resolver import Access, AccessResolver
from app.chat.actions import Action, Number
from app.chat.layout import Bold, Button, Card, ChannelLink, Heading, Part, line, note, notice
from app.chat.vocabulary import Chat, ChatRefusedError, ChatUnavailableError, Click, Directory
from app.health.pages import HealthPages, worth_doing
from app.health.report import Finding, FindingKind
from app.home.runs import HomeRuns
from app.screens.proposals import ProposalPages
from app.screens.skills import ShowList
from app.settings import Settings
from app.skills.library import Library
from app.work.job import finished
from skills_store.phrases import counted
from skills_store.scopes import Scope, ScopeLevel
from state.background import BackgroundThreads
from state.db.database import Database
from state.records import approvals, runs
from state.records.marks import Marks

PARTS = 100  # Slack's limit
CHANNELS = 30
TO_DO = 5
NAMES = 12
_FIRST = FindingKind.FLAGGED, FindingKind.CONFLICT, FindingKind.BEHIND_GIT
HEALTH_S = 3.0  # then the tab is shown without the rest, which is added when it is known
_CLICK_S = 10
WATCHED, WATCHED_S = 25, 4 * 3600  # each costs a lookup a minute while skills keep changing


class HomePage(Action, key="home"):
    page: Number


@dataclass(slots=True)
class _Tab:
    page: int
    card: Card | None = None
    state: object = None


class _State(NamedTuple):
    """A value that differs once anything that a tab shows has changed."""

    proposals: list[str]
    marks: Marks
    runs: dict[str, dict[str, int]]

    def of(self, user: str) -> object:
        return self.proposals, self.marks, self.runs.get(user)


class _Check(NamedTuple):
    """A channel's health. Everyone in the channel is shown the same, so it is worked out once."""

    mark: Hashable
    to_do: asyncio.Task[list[Finding]]


@dataclass(repr=False)
class Home:
    settings: Settings
    database: Database
    chat: Chat
    directory: Directory
    permissions: Permissions
    resolver: AccessResolver
    library: Library
    proposals: ProposalPages
    health: HealthPages
    runs: HomeRuns
    _checks: LRUCache[tuple[Scope, str], _Check] = field(default_factory=lambda: LRUCache(WATCHED * CHANNELS))
    _checking: asyncio.Lock = field(default_factory=asyncio.Lock)
    _thread: BackgroundThreads = field(default_factory=lambda: BackgroundThreads("home"))
    _tabs: TTLCache[str, _Tab] = field(default_factory=lambda: TTLCache(WATCHED, WATCHED_S))

    async def show(self, user: str, page: int | None = 1) -> None:
        """Draws this person's tab. With no page, it is the one that they were on."""
        tab = self._tabs[user] = _Tab(page or self._tabs.get(user, _Tab(1)).page)
        await self._draw(user, tab, await self.database.run(self._state), time.monotonic() + HEALTH_S)

    async def show_after(self, click: Click) -> None:
        await finished(self.database, click.key, _CLICK_S)
        await self.show(click.user, page=None)

    async def refresh(self) -> None:
        """Redraws the tabs that were opened last, since Slack does not say when one is left."""
        if not self._tabs:
            return
        state, deadline = await self._thread.run(self._state), time.monotonic() + HEALTH_S
        for user, tab in list(self._tabs.items()):
            with suppress(ChatUnavailableError):
                if tab.state != state.of(user):
                    await self._draw(user, tab, state, deadline)

    def stop(self) -> None:
        for check in self._checks.values():
            check.to_do.cancel()

    def _state(self) -> _State:
        with self.database.transaction(writes=False) as connection:
            proposals = [each.id for each in approvals.pending_proposals(connection)]
            return _State(proposals, Marks.read(connection, self.library.remotes), runs.owed(connection))

    async def _draw(self, user: str, tab: _Tab, state: _State, deadline: float) -> None:
        card, is_whole = await self._card(user, tab.page, state, deadline)
        if card != tab.card and self._tabs.get(user) is tab:
            with suppress(ChatRefusedError):
                await self.chat.show_home(user, card)
        tab.card, tab.state = card, state.of(user) if is_whole else None

    async def _card(self, user: str, page: int, state: _State, deadline: float) -> tuple[Card, bool]:
        """The tab, and whether every channel's health was known in time."""
        try:
            actor = await self.permissions.admit(user)
            waiting = await self.proposals.rows(await self.proposals.waiting_for(actor), page, HomePage)
            channels = await self._channels(user)
        except DeniedError as denial:
            return notice(str(denial)), True
        except ChatRefusedError as error:
            return notice(f"I could not look up your channels in Slack ({error}). Please open this tab again."), True
        summaries: list[list[Part]] = []
        accesses: list[Access] = []
        for channel in channels[:CHANNELS]:
            with suppress(DeniedError):
                accesses.append(access := await self.resolver.resolve(user, channel, quick=True))
                summaries += filter(None, [await self._channel_summary(access)])
        found = await self._to_do(accesses, state.marks, deadline)
        to_do = [(at, channel, each) for channel, findings in found.items() for at, each in enumerate(findings)]
        unknown = len({access.channel.id for access in accesses} - found.keys())
        parts = await self.runs.parts(user, state.runs.get(user, {}))
        parts += [Heading("Waiting for you"), *(waiting or [note("No proposal waits for you.")])]
        parts += [Heading("Worth doing")] if to_do or unknown else []
        for _, channel, finding in sorted(to_do, key=lambda each: (each[2].kind not in _FIRST, each[0]))[:TO_DO]:
            said, actions = await self.health.row(finding, channel)
            parts += [replace(said, spans=(*said.spans, " · ", ChannelLink(channel))), actions]
        parts += [note(f"I am still checking {counted(unknown, 'channel')}.")] if unknown else []
        room = (PARTS - len(parts) - 3) // 2
        parts += [Heading("Your skills"), *chain.from_iterable(summaries[:room])]
        if more := len(channels[CHANNELS:]) + len(summaries[room:]):
            parts.append(note(f"And {counted(more, 'more channel')}."))
        command = self.settings.slack.command
        parts.append(note(f"In any channel, {command} new adds a skill, and {command} help lists the rest."))
        return Card("Home", tuple(parts)), not unknown

    async def _channels(self, user: str) -> list[str]:
        if self.settings.skill_scope is ScopeLevel.CHANNEL:
            return await self.resolver.channels_with_skills(user)
        allowed = sorted(filter(self.permissions.allows_channel, await self.directory.channels_of(user)))
        return allowed[:1] or [await self.directory.dm_with(user)]  # the skills are the same in each

    async def _to_do(self, accesses: list[Access], marks: Marks, deadline: float) -> dict[str, list[Finding]]:
        """What is worth doing in each channel, as far as that is known by the deadline."""
        # The checks go on after the deadline, and a later draw finds them done.
        checks = {(access.own, access.channel.id): self._check(access, marks) for access in accesses}
        if running := [each for each in checks.values() if each and not each.done()]:
            await asyncio.wait(running, timeout=deadline - time.monotonic())
        done = {key: each for key, each in checks.items() if each and each.done()}
        for key in [key for key, each in done.items() if each.exception()]:
            self._checks.pop(key, None)  # it is raised below, and the next draw tries again
        return {channel: each.result() for (_, channel), each in done.items()}

    def _check(self, access: Access, marks: Marks) -> asyncio.Task[list[Finding]] | None:
        """The check of a channel, or None while one from before its latest change is still running."""
        key = access.own, access.channel.id
        mark = marks.of(access.channel.id, (scope.key for scope in access.reads)), self.library.vectors is None
        check = self._checks.get(key)
        if check is None or (check.mark != mark and check.to_do.done()):
            check = self._checks[key] = _Check(mark, asyncio.create_task(self._worth_doing(access)))
        return check.to_do if check.mark == mark else None

    async def _worth_doing(self, access: Access) -> list[Finding]:
        async with self._checking:  # one at a time, so that `/skillbook health` does not wait for them all
            return worth_doing(await self.health.findings(access))[:TO_DO]

    async def _channel_summary(self, access: Access) -> list[Part]:
        skills = (await self.library.view_of({access.own: access.loadout})).skills if access.reads else {}
        if not skills:
            return []
        title = ChannelLink(access.channel.id) if access.own.level is ScopeLevel.CHANNEL else Bold("Everywhere")
        count = f" · {counted(len(skills), 'skill')}"
        names = ", ".join(islice(skills, NAMES)) + ", …" * (len(skills) > NAMES)
        return [line(title, count, button=Button("Open", ShowList(access.channel.id))), note(names)]
