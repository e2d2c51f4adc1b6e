"""Whether a reply calls a colleague by name, without a mention."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from cachetools import TTLCache

from app.chat.vocabulary import ChatRefusedError, Directory, Role
from app.turn.lookup.wording import names_called

_LOOKUPS = 40  # for one reply, since answers share Slack's limit on them
_KEPT, _KEPT_S = 20_000, 24 * 3600


@dataclass(repr=False)
class Colleagues:
    directory: Directory
    _names: TTLCache[str, str] = field(default_factory=lambda: TTLCache(_KEPT, _KEPT_S))

    async def are_called(self, text: str, channel: str, speakers: Iterable[str]) -> bool:
        """Whether the text calls one of the thread's speakers, or of the channel's members, by their first name."""
        if not (called := names_called(text)):
            return False
        names = [*speakers, *await self._in(channel)]
        return any(name.casefold().replace(".", " ").partition(" ")[0] in called for name in names)

    async def _in(self, channel: str) -> list[str]:
        """The names of a channel's people. Those of a large one are learned over several replies."""
        try:
            members = await self.directory.members(channel)
        except ChatRefusedError:
            return []
        await asyncio.gather(*map(self._learn, [each for each in members if each not in self._names][:_LOOKUPS]))
        return [self._names.get(each, "") for each in members]

    async def _learn(self, member: str) -> None:
        name = ""
        with suppress(ChatRefusedError):
            actor = await self.directory.actor(member)
            name = "" if actor.role is Role.BOT else actor.name
        self._names[member] = name
