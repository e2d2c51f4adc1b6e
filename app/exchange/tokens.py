"""Who may take a channel's skills to their own machine. The answer is worked out afresh for every request."""

import asyncio
import hashlib
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from app.access.permissions import DeniedError, DoubtError, Permissions
from app.access.resolver import Room, Rooms
from app.chat.vocabulary import ChatUnavailableError, Standing
from app.settings import Settings, WritePolicy
from app.skills.library import Library, View
from skills_store.document import read_file
from skills_store.problems import UnusableError
from skills_store.scopes import ScopeLevel
from state import tokens
from state.database import Database
from state.tokens import Token as Token

PREFIX = "skb_"
LIFE_DAYS = 90
MOST_TOKENS = 25  # a person, in one channel
_BATCH = 20  # files read in one trip off the event loop


@dataclass(frozen=True, slots=True)
class Grant:
    """What a token may read just now."""

    scope: str
    label: str  # how its holder knows the scope: `#oncall`
    view: View

    async def files(self) -> AsyncIterator[list[tuple[str, bytes]]]:
        """Each skill's name and bytes, a few at a time, so that a large scope is never in memory whole."""
        names = iter(sorted(self.view.skills))
        while batch := list(islice(names, _BATCH)):
            yield await asyncio.to_thread(self._read, batch)

    def _read(self, names: list[str]) -> list[tuple[str, bytes]]:
        found = []
        for name in names:
            with suppress(UnusableError):  # gone or broken since the last sweep
                found.append((name, read_file(self.view.skills[name].path)))
        return found


class Tokens:
    def __init__(
        self, settings: Settings, database: Database, permissions: Permissions, rooms: Rooms, library: Library
    ) -> None:
        self._settings = settings
        self._database = database
        self._permissions = permissions
        self._rooms = rooms
        self._library = library
        # Anyone can cause a lookup, so a flood of them waits here, not in the queue where messages are stored.
        self._lookup = asyncio.Lock()

    async def issue(self, room: Room) -> tuple[Token, str]:
        """A new token and its secret, which cannot be had again. Raises `DeniedError`."""
        room = await self._admit(room.actor.id, room.channel.id)
        now, owner, channel = time.time(), room.actor.id, room.channel.id
        held = await self._database.read(tokens.live, now, owner)
        if sum(_is_for(room, token) for token in held) >= MOST_TOKENS:
            raise DeniedError(f"You already have {MOST_TOKENS} tokens for this channel. Revoke one first.")
        token = Token(secrets.token_hex(5), owner, channel, room.own.key, now, now + LIFE_DAYS * 86_400)
        secret = PREFIX + secrets.token_hex(24)  # no punctuation, so that a double click selects all of it
        await self._database.write(tokens.add, token, _digest(secret))
        return token, secret

    async def visible(self, room: Room) -> list[Token]:
        """A person's own tokens from anywhere, and for an approver everybody's for this channel."""
        approvers = self._permissions.approvers(room.channel.id)
        oversees = False
        with suppress(DoubtError, ChatUnavailableError):  # while Slack is down, people can still revoke their own
            oversees = await self._permissions.is_approver(room.actor, approvers, fresh=True)
        live = await self._database.read(tokens.live, time.time(), None if oversees else room.actor.id)
        return [token for token in live if token.owner == room.actor.id or _is_for(room, token)]

    async def revoke(self, room: Room, token_id: str | None) -> list[Token]:
        """Revokes one visible token, or with no id all the visible ones for this channel. Gives those revoked."""
        visible = await self.visible(room)
        if token_id is None:
            chosen = [token for token in visible if _is_for(room, token)]
        else:
            chosen = [token for token in visible if token.id == token_id]
        await self._database.write(tokens.revoke, chosen, room.actor.id)
        return chosen

    async def find(self, secret: str) -> Token | None:
        """The token behind a secret, unless it is unknown, revoked or expired. This asks nothing of Slack."""
        if not (secret.startswith(PREFIX) and secret.isascii()):
            return None
        async with self._lookup:
            return await self._database.read(tokens.find, _digest(secret), time.time())

    async def verify(self, token: Token) -> Grant:
        """Raises `DeniedError` unless its owner could be issued this token now."""
        room = await self._admit(token.owner, token.channel)
        if room.own.key != token.scope:
            raise DeniedError("Skills are scoped differently from when this token was issued.")
        return Grant(token.scope, label_of(room), await self._library.view_of({room.own: room.loadout}))

    async def _admit(self, user: str, channel: str) -> Room:
        if not self._settings.skills.enabled:
            raise DeniedError("Skills are turned off, so there is nothing to connect to.")
        room = await self._rooms.enter(user, channel, fresh=True)
        if room.actor.standing is not Standing.MEMBER:
            raise DeniedError("Only full members of this workspace can have a token; guests and outsiders cannot.")
        if room.channel.kind == "group_dm" or (room.channel.kind == "dm" and room.own.level is ScopeLevel.CHANNEL):
            raise DeniedError("A token reads one channel's skills. Ask for it in that channel; only you will see it.")
        if self._permissions.rules(room.own).policy is WritePolicy.AUTO:
            raise DeniedError(
                "No one reviews the skills here (write_policy is auto), so I do not hand them to coding agents."
            )
        if not await self._rooms.is_in(user, room.channel.id, fresh=True):
            raise DeniedError("Only members of this channel can have a token for it. Join it first.")
        return room


def label_of(room: Room) -> str:
    if room.own.level is ScopeLevel.USER:
        return f"@{room.actor.name}"
    return f"#{room.channel.name}" if room.channel.kind == "channel" else "the workspace"


def _is_for(room: Room, token: Token) -> bool:
    # A channel's scope keeps its key when Slack gives the channel a new id.
    return token.channel == room.channel.id or (room.own.level is ScopeLevel.CHANNEL and token.scope == room.own.key)


def _digest(secret: str) -> str:
    # A secret has 192 random bits, so a fast hash with no salt is enough.
    return hashlib.sha256(secret.encode()).hexdigest()
