"""Each channel's settings in force: what the settings file says, and else what was set up in Slack."""

import asyncio
import threading
import time
from collections.abc import Callable, Mapping
from functools import lru_cache

from sqlalchemy import Connection

from app.chat.aliases import Aliases
from app.settings import ChannelSettings, People, Settings
from skills_store.scopes import ScopeLevel
from state.db.database import Database
from state.records import setups
from state.records.setups import Grant, Kind, Setup, Status

_NONE = Setup()


class Setups:
    """A copy of all set-ups. A replica brings it up to date before it looks at a message, a click or any work."""

    def __init__(self, settings: Settings, aliases: Aliases, database: Database) -> None:
        self._settings = settings
        self._aliases = aliases
        self._database = database
        self.stored: Mapping[str, Setup] = {}  # by each channel's first id
        self._version = 0
        self._storing = threading.Lock()
        self._reading = asyncio.Lock()
        self._read_at = self._missed_at = 0.0

    def load(self, connection: Connection) -> None:
        """Reads what has changed. In a transaction that changes a set-up, it must come before the change."""
        found = setups.since(connection, self._version)
        with self._storing:
            if newer := {key: each for key, (version, each) in found.items() if version > self._version}:
                self.stored = {**self.stored, **newer}
                self._version = max(version for version, _ in found.values())

    async def refresh(self) -> None:
        """Reads what other replicas have changed. Callers share reads, and go on in the order in which they came."""
        if self._database.shared:
            asked = time.monotonic()
            try:
                async with self._reading:
                    if self._read_at <= asked:
                        now = time.monotonic()
                        await self._database.read(self.load)
                        self._read_at = now
            except BaseException:
                self._missed_at = max(self._missed_at, asked)
                raise

    async def catch_up(self) -> None:
        """Makes up for a refresh that failed or was not waited for, so that a slow database keeps no right alive."""
        if self._missed_at > self._read_at:
            await self.refresh()

    def of(self, channel: str) -> Setup:
        return self.stored.get(self._aliases.first(channel), _NONE)

    def fixed(self, channel: str) -> ChannelSettings:
        """The channel's table in the settings file, under whichever of its ids the operator has used."""
        found = (self._settings.channel(each) for each in reversed(self._aliases.ids(channel)))
        return next((each for each in found if each.model_fields_set), self._settings.channel(channel))

    def in_force(self, channel: str) -> ChannelSettings:
        fixed = self.fixed(channel)
        if (setup := self.of(channel)) is _NONE:
            return fixed
        chosen = {key: _parsed(key, text) for key, text in setup.values.items()}
        if tools := tuple(each for each in setup.live(Kind.TOOLS) if each in self._settings.tools.offered):
            chosen["tools"] = tools
        if sources := setup.live(Kind.CONSENT):
            chosen["also_read"] = sources
        if setup.of(Kind.APPROVERS):  # while they are suspended, the general list does not get their rights either
            chosen["approvers"] = People.model_construct(users=setup.live(Kind.APPROVERS))
        return fixed.model_copy(update={key: each for key, each in chosen.items() if self.can_set(channel, key)})

    def can_set(self, channel: str, key: str) -> bool:
        """Whether the settings file leaves this setting of the channel to Slack."""
        by_channel = self._settings.skill_scope is ScopeLevel.CHANNEL
        return key not in self.fixed(channel).model_fields_set and (by_channel or key not in ("approvers", "also_read"))

    def configured(self) -> dict[str, ChannelSettings]:
        """The settings in force of every channel that has any, by its first id."""
        keys = dict.fromkeys(map(self._aliases.first, (*self._settings.channels, *self.stored)))
        return {key: self.in_force(key) for key in keys}

    def readers_of(self, source: str) -> dict[str, Grant]:
        """The channels that have this channel's consent, or wait for it."""
        names = (self._aliases.first(source),)
        return {key: it for key, setup in self.stored.items() for it in setup.of(Kind.CONSENT) if it.names == names}

    async def lapse(self, channel: str, lapses: Callable[[Grant], bool]) -> None:
        """Ends these of the channel's grants for good."""

        def lapsed(setup: Setup) -> Setup:
            return setup.with_grants(*(each.turned(Status.LAPSED) for each in setup.of() if lapses(each)))

        await self._database.write(setups.change, self._aliases.first(channel), lapsed)
        await self._database.read(self.load)


@lru_cache(4096)
def _parsed(key: str, text: str) -> object:
    value = {"bots": text.split()} if key == "alerts" else text
    return getattr(ChannelSettings.model_validate({key: value}), key)
