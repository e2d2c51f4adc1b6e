"""Who may take a channel's skills to their own machine. It is worked out again for every request."""

import asyncio
import hashlib
import secrets
import time
from collections.abc import AsyncIterator, Callable, Container, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from app.access.permissions import DeniedError, Permissions, UnverifiedError
from app.access.resolver import Access, AccessResolver
from app.chat.vocabulary import ChatUnavailableError, Role
from app.settings import Settings, WritePolicy
from app.skills.library import Library
from app.skills.view import SkillView
from skills_store.disk.supporting import Files, SupportingFile, from_json
from skills_store.format.document import read_file
from skills_store.markdown.links import Pages
from skills_store.problems import UnusableError
from skills_store.scopes import ScopeLevel
from state.db.database import Database
from state.records import revisions, tokens, usage
from state.records.tokens import Token as Token

PREFIX = "skb_"
LIFE_DAYS = 90
MOST_TOKENS = 25  # a person, in one channel
_NEW_S = 60
_BATCH = 20  # files read in one trip off the event loop


class SentSkill(NamedTuple):
    name: str
    raw: bytes
    links: dict[str, str]


@dataclass(frozen=True, slots=True)
class Grant:
    """What a token may do just now."""

    access: Access
    proposes: bool
    view: SkillView
    supporting: Mapping[str, Files]  # by the name of each skill that has any
    pages: Pages
    stored: Callable[[SupportingFile], Path]

    @property
    def scope(self) -> str:
        return self.access.own.key

    @property
    def label(self) -> str:
        """How its holder knows the scope: `#oncall`."""
        return label_of(self.access)

    async def texts(self) -> AsyncIterator[list[SentSkill]]:
        """Its skills, a few at a time, so that a large scope is never in memory whole."""
        names = iter(sorted(self.view.skills))
        while batch := list(islice(names, _BATCH)):
            yield await asyncio.to_thread(self._read, batch)

    def paths(self, digests: Container[str]) -> list[Path]:
        """Where those supporting files are that belong to its skills."""
        found = (file for files in self.supporting.values() for file in files.values())
        return sorted({self.stored(file) for file in found if file.digest in digests})

    def _read(self, names: list[str]) -> list[SentSkill]:
        found = []
        for name in names:
            with suppress(UnusableError):  # gone or broken since the last sweep
                raw = read_file(self.view.skills[name].path)
                links = self.pages.resolve_all(raw.decode(errors="replace"), name, self.view.skills)
                found.append(SentSkill(name, raw, links))
        return found


@dataclass(repr=False)
class Tokens:
    settings: Settings
    database: Database
    permissions: Permissions
    resolver: AccessResolver
    library: Library
    # Anyone can cause a lookup, so a flood of them waits here, not in the queue where messages are stored.
    _lookup: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def issue(self, access: Access, *, proposes: bool = False) -> tuple[Token, str]:
        """A new token and its secret, which cannot be had again. Raises `DeniedError`."""
        access = await self._admit(access.actor.id, access.channel.id, fresh=True)
        now, owner, channel = time.time(), access.actor.id, access.channel.id
        held = await self.database.read(tokens.live, now, owner)
        if sum(_is_for(access, token) for token in held) >= MOST_TOKENS:
            raise DeniedError(f"You already have {MOST_TOKENS} tokens for this channel. Revoke one first.")
        token = Token(secrets.token_hex(5), owner, channel, access.own.key, now, now + LIFE_DAYS * 86_400, proposes)
        secret = PREFIX + secrets.token_hex(24)  # no punctuation, so that a double click selects all of it
        await self.database.write(tokens.add, token, _digest(secret))
        return token, secret

    async def visible(self, access: Access) -> list[Token]:
        """A person's own tokens from anywhere, and for an approver everybody's for this channel."""
        approvers = self.permissions.approvers(access.channel.id)
        oversees = False
        with suppress(UnverifiedError, ChatUnavailableError):  # while Slack is down, people can still revoke their own
            oversees = await self.permissions.is_approver(access.actor, approvers, fresh=True)
        live = await self.database.read(tokens.live, time.time(), None if oversees else access.actor.id)
        return [token for token in live if token.owner == access.actor.id or _is_for(access, token)]

    async def revoke(self, access: Access, token_id: str | None) -> list[Token]:
        """Revokes one visible token, or with no id all the visible ones for this channel. Gives those revoked."""
        visible = await self.visible(access)
        if token_id is None:
            chosen = [token for token in visible if _is_for(access, token)]
        else:
            chosen = [token for token in visible if token.id == token_id]
        await self.database.write(tokens.revoke, chosen, access.actor.id)
        return chosen

    async def find(self, secret: str) -> Token | None:
        """The token behind a secret, unless it is unknown, revoked or expired. This asks nothing of Slack."""
        if not (secret.startswith(PREFIX) and secret.isascii()):
            return None
        async with self._lookup:
            return await self.database.read(tokens.find, _digest(secret), time.time())

    async def verify(self, token: Token, *, fresh: bool = False) -> Grant:
        """Raises `DeniedError` unless its owner could be issued this token, by what Slack said in the last minute."""
        try:
            access = await self._admit(token.owner, token.channel, fresh=fresh)
        except DeniedError:
            if fresh or time.time() - token.at > _NEW_S:
                raise
            # Only the replica that issued it may have heard that its owner has just joined.
            access = await self._admit(token.owner, token.channel, fresh=True)
        if access.own.key != token.scope:
            raise DeniedError("Skills are scoped differently from when this token was issued.")
        view = await self.library.view_of({access.own: access.loadout})
        stored = await self.database.read(revisions.files_by_name, token.scope)
        supporting = {name: from_json(files) for name, files in stored.items() if name in view.skills}
        pages = await self.library.pages(await self.library.fresh(access.own))
        return Grant(access, token.proposes, view, supporting, pages, self.library.stored)

    async def count_read(self, grant: Grant, name: str) -> list[str]:
        """Counts a read of the skill, and gives the cautions for its reader."""
        if name not in grant.view.skills:
            return []
        await self.database.write(usage.record_reads, f"mcp:{secrets.token_hex(12)}", {name: grant.scope}, {})
        return await self.library.cautions(grant.access.own, name)

    async def _admit(self, user: str, channel: str, *, fresh: bool) -> Access:
        if not self.settings.skills.enabled:
            raise DeniedError("Skills are turned off, so there is nothing to connect to.")
        access = await self.resolver.resolve(user, channel, fresh=fresh, quick=True)
        if access.actor.role is not Role.MEMBER:
            raise DeniedError("Only full members of this workspace can have a token; guests and outsiders cannot.")
        kind = access.channel.kind
        if kind == "group_dm" or (kind == "dm" and access.own.level is ScopeLevel.CHANNEL):
            raise DeniedError("A token reads one channel's skills. Ask for it in that channel; only you will see it.")
        if access.channel.archived and access.own.level is ScopeLevel.CHANNEL:
            raise DeniedError(f"#{access.channel.name} is archived, so its skills are left out until it is unarchived.")
        if self.permissions.rules(access.own).policy is WritePolicy.AUTO:
            raise DeniedError(
                "No one reviews the skills here (write_policy is auto), so I do not hand them to coding agents."
            )
        if not await self.resolver.has_member(access.channel, user, fresh=fresh):
            raise DeniedError("Only members of this channel can have a token for it. Join it first.")
        return access


def label_of(access: Access) -> str:
    if access.own.level is ScopeLevel.USER:
        return f"@{access.actor.name}"
    return f"#{access.channel.name}" if access.channel.kind == "channel" else "the workspace"


def _is_for(access: Access, token: Token) -> bool:
    same_scope = access.own.level is ScopeLevel.CHANNEL and token.scope == access.own.key
    return token.channel == access.channel.id or same_scope  # a scope keeps its key when its channel gets a new id


def _digest(secret: str) -> str:
    # A secret has 192 random bits, so a fast hash with no salt is enough.
    return hashlib.sha256(secret.encode()).hexdigest()
