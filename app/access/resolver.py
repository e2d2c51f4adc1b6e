"""Which skills and tools are within reach of a person in a channel."""

import asyncio
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from cachetools import LRUCache
from sqlalchemy import Connection

from app.access.permissions import DeniedError, Permissions, UnverifiedError, union
from app.chat.aliases import Aliases
from app.chat.vocabulary import Actor, Channel, ChatRefusedError, Directory, Role
from app.settings import Settings
from skills_store.scopes import Scope, ScopeLevel, skills_root
from state.db.database import Database
from state.records import channels, revisions

Loadout = tuple[str, ...] | None

_FOLDER_AWAY = "⚠️ The skills of one of your channels cannot be read just now, so this may come from another channel."


@dataclass(frozen=True, slots=True)
class Access:
    actor: Actor
    channel: Channel
    channel_key: str  # the channel's first id, under which its records are kept
    own: Scope
    loadout: Loadout
    tools: tuple[str, ...]
    instructions: str  # the channel's own
    # Of two skills with one name, the earlier scope's is read. It is empty while skills are off.
    reads: dict[Scope, Loadout] = field(default_factory=dict)
    propose_to: Scope | None = None
    caveat: str | None = None  # why `reads` may be less than it should
    joined: tuple[Scope, ...] = ()  # in a DM, those of `reads` that belong to channels which this person is in
    archived: tuple[Scope, ...] = ()  # those of `reads` that the settings name, though their channels are archived

    @property
    def changes(self) -> tuple[Scope, ...]:
        """The scopes that a change from here can be meant for. To any but its own, it is a proposal."""
        return self.own, *dict.fromkeys(filter(None, [self.propose_to, *self.joined]))

    def only_own(self) -> "Access":
        return replace(self, propose_to=None, joined=())

    def preferring(self, scope: Scope) -> "Access":
        """Puts a scope first, if it is within reach."""
        return replace(self, reads={scope: self.reads[scope]} | self.reads) if scope in self.reads else self

    def check_joined(self) -> None:
        if not self.channel.joined:
            raise DeniedError(f"Invite me to #{self.channel.name} first, so that I can post the receipt there.")


@dataclass(repr=False)
class AccessResolver:
    settings: Settings
    directory: Directory
    permissions: Permissions
    aliases: Aliases
    database: Database
    _names: LRUCache[str, str] = field(default_factory=lambda: LRUCache(10_000))

    async def resolve(
        self, user: str, channel_id: str, *, bot_ids: tuple[str, ...] = (), shared: bool = False, fresh: bool = False
    ) -> Access:
        """Raises `DeniedError` unless `allow` admits both the person and the channel."""
        actor = await self.permissions.admit(user, bot_ids=bot_ids, fresh=fresh)
        return await self._access(actor, channel_id, shared)

    async def resolve_unasked(self, bot: str, channel_id: str, *, shared: bool) -> Access:
        """The access of an alert or a digest, which reads what the channel reads, and runs nothing."""
        return replace(await self._access(Actor(bot, "bot", Role.BOT), channel_id, shared), tools=())

    async def _access(self, actor: Actor, channel_id: str, shared: bool) -> Access:
        channel = await self.channel(channel_id)
        self.permissions.admit_channel(channel)
        key = self.aliases.first(channel.id)
        local = self.permissions.channel_settings(key)
        own, loadout = self.scope_of(actor.id, key), self.loadout_of(key)
        tools = local.tools if channel.kind == "channel" else ()
        access = Access(actor, channel, key, own, loadout, tools, local.instructions)
        if not self.settings.skills.enabled:
            return access

        reads, propose_to, caveat = {own: loadout}, None, None
        joined = []
        vouched_for = channel.kind == "channel" or actor.role is Role.MEMBER
        if vouched_for and not (shared or channel.shared):
            pattern, propose_to = await self._by_pattern(key)
            for scope in self.settings.inherited(local, pattern):
                reads.setdefault(self.aliases.scope(scope), loadout)
        archived = await self._archived(scope for scope in reads if scope != own)
        if channel.kind == "dm" and actor.role is Role.MEMBER:
            try:
                for each in await self.channels_with_skills(actor.id):
                    joined.append(self.scope_of(actor.id, each))
                    reads.setdefault(joined[-1], self.loadout_of(each))
                caveat = _FOLDER_AWAY if await self._misses_a_folder(actor.id, joined) else None
            except ChatRefusedError as error:
                caveat = f"I could not look up your channels in Slack ({error}), so I read none of their skills."
        for scope in archived:
            reads[scope] = reads.pop(scope)  # behind every live one
        propose_to = None if propose_to == own or propose_to in archived else propose_to
        return replace(access, reads=reads, propose_to=propose_to, caveat=caveat, joined=(*joined,), archived=archived)

    async def resolve_named(self, user: str, channel_id: str, *, vouched: bool, fresh: bool = False) -> Access:
        """The access to a channel that a form or a page names. Unless Slack `vouched`, it checks who is in it."""
        if not vouched:
            await self.permissions.admit(user)
            if not await self.is_in(user, channel_id, fresh=fresh):
                raise DeniedError("You are not in that channel, or I am not, or it is archived.")
        return await self.resolve(user, channel_id, fresh=fresh)

    async def channel(self, channel_id: str) -> Channel:
        try:
            channel = await self.directory.channel(self.aliases.current(channel_id))
        except ChatRefusedError as error:
            raise UnverifiedError(
                f"I could not look up this conversation in Slack ({error}). If I am not in it, invite me first."
            ) from error
        if channel.kind == "channel" and self._names.get(channel.id) != channel.name:
            await self.database.write(
                channels.set_name, self.aliases.first(channel.id), channel.name, self.directory.team
            )
            self._names[channel.id] = channel.name
        return channel

    def scope_of(self, user: str, channel: str) -> Scope:
        match self.settings.skill_scope:
            case ScopeLevel.CHANNEL:
                return Scope.channel(self.directory.team, self.aliases.first(channel))
            case ScopeLevel.USER:
                return Scope.user(self.directory.team, user)
            case ScopeLevel.ADAPTER:
                return Scope.adapter()
            case ScopeLevel.AGENT:
                return Scope.agent()

    def loadout_of(self, channel: str) -> Loadout:
        local = self.permissions.channel_settings(channel).skills
        return self.settings.agent.skills if local is None else local

    async def is_in(self, user: str, channel: str, *, fresh: bool = False) -> bool:
        try:
            if self.aliases.current(channel) in await self.directory.channels_of(user, fresh=fresh):
                return True
            return channel == await self.directory.dm_with(user)
        except ChatRefusedError as error:
            raise UnverifiedError(f"I could not look up your channels in Slack ({error}). Please try again.") from error

    async def has_member(self, channel: Channel, user: str, *, fresh: bool) -> bool:
        """Whether the person is in the channel. Unlike with `is_in`, many people share one lookup."""
        try:
            return user in await self.directory.members(channel.id, fresh=fresh)
        except ChatRefusedError as error:
            raise UnverifiedError(f"I could not look up who is in this channel ({error}). Please try again.") from error

    async def channels_with_skills(self, user: str) -> list[str]:
        """The keys of the allowed channels that this person is in, and that have a folder of skills."""
        if self.settings.skill_scope is not ScopeLevel.CHANNEL:
            return []
        try:
            folder = skills_root(self.settings.data_dir) / "channel" / self.directory.team
            on_disk = set(await asyncio.to_thread(os.listdir, folder))
        except FileNotFoundError:
            return []
        theirs = {self.aliases.first(channel) for channel in await self.directory.channels_of(user)}
        return sorted(channel for channel in theirs & on_disk if self.permissions.allows_channel(channel))

    async def invited(self, channel_id: str, inviter: str) -> str | None:
        """Matches a channel's name against the patterns, once, and only on an approver's invitation."""
        channel = await self.directory.channel(self.aliases.current(channel_id))
        name = channel.name.lower()
        pattern = next((each for each in self.settings.patterns if fnmatchcase(name, each.lstrip("#").lower())), None)
        if pattern is None or channel.kind != "channel":
            return None
        chosen = self.settings.patterns[pattern]
        lists = [self.permissions.approvers(channel.id)]
        if chosen.propose_to:
            lists.append(self.permissions.rules(self.aliases.scope(chosen.propose_to)).approvers)
        actor = await self.permissions.admit(inviter, fresh=True)
        if not await self.permissions.is_approver(actor, union(*lists), fresh=True):
            return None
        await self.database.write(channels.set_pattern, self.aliases.first(channel.id), pattern)
        return pattern

    async def _archived(self, scopes: Iterable[Scope]) -> tuple[Scope, ...]:
        found = []
        for scope in scopes:
            with suppress(ChatRefusedError):  # a private channel that the bot is not in
                channel = scope.channel_id
                if channel and (await self.directory.channel(self.aliases.current(channel))).archived:
                    found.append(scope)
        return tuple(found)

    async def _misses_a_folder(self, user: str, present: list[Scope]) -> bool:
        """Whether a channel of theirs has skills on record, and no folder."""
        if self.settings.skill_scope is not ScopeLevel.CHANNEL:
            return False
        allowed = filter(self.permissions.allows_channel, await self.directory.channels_of(user))
        absent = {self.scope_of(user, each).key for each in allowed} - {scope.key for scope in present}

        def has_skills(connection: Connection) -> bool:
            return any(
                revisions.count(connection, key) for key in absent.intersection(revisions.scope_keys(connection))
            )

        return bool(absent) and await self.database.read(has_skills)

    async def _by_pattern(self, channel: str) -> tuple[str | None, Scope | None]:
        """The pattern that its name matched, and where that sends its new skills."""
        patterns = self.settings.patterns
        matched = await self.database.read(channels.pattern_of, channel) if patterns else None
        found = patterns.get(matched or "")
        return matched, self.aliases.scope(found.propose_to) if found and found.propose_to else None
