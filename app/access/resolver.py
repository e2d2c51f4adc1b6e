"""Which skills and tools are within reach of a person in a channel."""

import asyncio
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from cachetools import LRUCache
from sqlalchemy import Connection

from app.access.permissions import DeniedError, Permissions, UnverifiedError
from app.chat.aliases import Aliases
from app.chat.vocabulary import Actor, Channel, Chat, ChatRefusedError, Directory, Role
from app.settings import Settings
from skills_store.scopes import Scope, ScopeLevel, skills_root
from state.db.database import Database
from state.records import channels, revisions
from state.records.setups import Grant, Kind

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
    unshared: tuple[Scope, ...] = ()  # what the settings file would give it, if it were not shared
    granted: frozenset[str] = frozenset()  # the sources and tools that its set-up gave it, when this was resolved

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
    chat: Chat
    permissions: Permissions
    aliases: Aliases
    database: Database
    _names: LRUCache[str, str] = field(default_factory=lambda: LRUCache(10_000))

    async def resolve(
        self,
        user: str,
        channel_id: str,
        *,
        bot_ids: tuple[str, ...] = (),
        shared: bool = False,
        fresh: bool = False,
        quick: bool = False,
    ) -> Access:
        """Raises `DeniedError` unless `allow` admits both the person and the channel.

        `quick` spares Slack the lookups that cannot be cached. It is for work that posts no inherited skill and runs
        no tool.
        """
        actor = await self.permissions.admit(user, bot_ids=bot_ids, fresh=fresh)
        return await self._access(actor, channel_id, shared, quick)

    async def resolve_unasked(self, bot: str, channel_id: str, *, shared: bool, quick: bool = False) -> Access:
        """The access of an alert or a digest, which reads what the channel reads, and runs nothing."""
        return replace(await self._access(Actor(bot, "bot", Role.BOT), channel_id, shared, quick), tools=())

    async def _access(self, actor: Actor, channel_id: str, shared: bool, quick: bool) -> Access:
        setups = self.permissions.setups
        await setups.catch_up()
        channel = await self.channel(channel_id)
        self.permissions.admit_channel(channel)
        key, channel = self.aliases.first(channel.id), channel if quick else await self.checked(channel, shared=shared)
        local, granted = self.permissions.channel_settings(key), setups.of(key).granted
        own, loadout = self.scope_of(actor.id, key), self.loadout_of(key)
        tools = await self.tools_in(channel, by_pattern=actor.role is Role.MEMBER and not (shared or quick))
        access = Access(actor, channel, key, own, loadout, tools, local.instructions, granted=granted)
        if not self.settings.skills.enabled:
            return access

        reads, propose_to, caveat = {own: loadout}, None, None
        joined = []
        vouched_for = channel.kind == "channel" or actor.role is Role.MEMBER
        pattern, owner = await self._by_pattern(key)
        named = tuple(map(self.aliases.scope, self.settings.inherited(setups.fixed(key), pattern)))
        if shared or channel.shared:
            access = replace(access, unshared=named)
        elif vouched_for:
            reads, propose_to = reads | dict.fromkeys(named, loadout), owner
            if local.also_read and setups.can_set(key, "also_read"):
                # A consent gives no more than its own channel reads. It is nearer than what the operator names.
                given = {self.aliases.scope(it): _both(loadout, self.loadout_of(str(it))) for it in local.also_read}
                reads = {own: loadout} | given | reads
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

    async def resolve_named(
        self, user: str, channel_id: str, *, vouched: bool, fresh: bool = False, quick: bool = False
    ) -> Access:
        """The access to a channel that a form or a page names. Unless Slack `vouched`, it checks who is in it."""
        if not vouched:
            await self.permissions.admit(user)
            if not await self.is_in(user, channel_id, fresh=fresh):
                raise DeniedError("You are not in that channel, or I am not, or it is archived.")
        return await self.resolve(user, channel_id, fresh=fresh, quick=quick)

    async def checked(self, channel: Channel, *, shared: bool = False) -> Channel:
        """The channel, once those of its grants have lapsed that it no longer fits."""
        setups = self.permissions.setups
        grants = setups.of(channel.id).of()

        def lapses(it: Grant) -> bool:
            return it.lapses(public=not channel.private, shared=channel.shared, name=channel.name)

        # No event is sure to say that a channel has become public, and a copy of its facts may be a minute old.
        if any(lapses(each) or each.lapses(public=True, shared=shared) for each in grants):
            channel = await self.channel(channel.id, fresh=True)
            if ids := {each.id for each in grants if lapses(each)}:
                await setups.lapse(channel.id, lambda each: each.id in ids)
        return channel

    async def tools_in(self, channel: Channel, *, by_pattern: bool = True) -> tuple[str, ...]:
        setups = self.permissions.setups
        tools = setups.in_force(channel.id).tools if channel.kind == "channel" else ()
        is_on = channel.name in setups.of(channel.id).live(Kind.PATTERN_TOOLS) and setups.can_set(channel.id, "tools")
        if by_pattern and is_on and not channel.shared:
            pattern, _ = await self._by_pattern(self.aliases.first(channel.id))
            found = self.settings.patterns.get(pattern or "")
            if found and found.tools and await self.chat.has_only_members(channel.id):
                return tuple(dict.fromkeys((*tools, *found.tools)))
        return tools

    async def channel(self, channel_id: str, *, fresh: bool = False) -> Channel:
        try:
            channel = await self.directory.channel(self.aliases.current(channel_id), fresh=fresh)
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
        if not (found := await self.all_with_skills()):
            return []
        return sorted(found.intersection(map(self.aliases.first, await self.directory.channels_of(user))))

    async def all_with_skills(self) -> set[str]:
        folder = skills_root(self.settings.data_dir) / "channel" / self.directory.team
        if self.settings.skill_scope is ScopeLevel.CHANNEL:
            with suppress(FileNotFoundError):
                return set(filter(self.permissions.allows_channel, await asyncio.to_thread(os.listdir, folder)))
        return set()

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


def _both(first: Loadout, second: Loadout) -> Loadout:
    if first is None or second is None:
        return second if first is None else first
    return tuple(name for name in first if name in second)
