"""Decides whether a message is meant for the bot, and stores it if so."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from weakref import WeakValueDictionary

from cachetools import FIFOCache
from sqlalchemy import Connection

from app.access.permissions import DeniedError, Permissions
from app.access.resolver import AccessResolver
from app.chat.aliases import Aliases
from app.chat.commands import Stop, stop_in
from app.chat.vocabulary import ChatUnavailableError, Message, Place
from app.work.intake import Intake
from app.work.job import message_key
from app.work.kinds import encode
from skills_store.guard.masking import masked
from state.cleanup import stops
from state.db.database import Database
from state.records import approvals, inbox, runs, threads
from state.records.inbox import Ticket

_LOOKUP_S = 2.0  # Slack waits 3 s for the ack


@dataclass(repr=False)
class Messages:
    database: Database
    intake: Intake
    aliases: Aliases
    permissions: Permissions
    resolver: AccessResolver
    alert: Callable[[Message], Awaitable[bool]]  # stores the post of an alerting bot
    secrets: Sequence[str]
    _recent: FIFOCache[str, asyncio.Future[bool]] = field(default_factory=lambda: FIFOCache(256))
    _masking: WeakValueDictionary[str, asyncio.Lock] = field(default_factory=WeakValueDictionary)

    async def store(self, message: Message) -> bool:
        """Stores the message if it is meant for the bot, and says whether it was."""
        permissions, reply = self.permissions, message.thread != message.ts
        if permissions.posts_alerts(message.channel, message.bot_ids):
            return await self.alert(message)
        starts = message.addressed or (not reply and permissions.starts_at_any_message(message.channel))
        stop = stop_in(message) if reply or starts else None
        follows = reply and permissions.follows_threads(message.channel) and not message.for_others
        if not (starts or follows or stop or (reply and await self.database.read(self._has_call_waiting, message))):
            return False
        # Only a lookup tells another bot from a person whose app has posted for them.
        unlisted = bool(message.bot_ids) and not permissions.allows_bot(message.bot_ids)
        if unlisted and await _before_ack(self._is_admitted(message)) is False:
            return False
        key = message_key(message.channel, message.ts)
        async with self._masking.setdefault(message.author, asyncio.Lock()):  # keeps their messages in order
            # A mention's second copy comes right behind its first, and needs no transaction of its own.
            if key in self._recent and await asyncio.shield(self._recent[key]):
                return True
            message = replace(message, text=await masked(message.text, self.secrets))

        def transaction(connection: Connection) -> Ticket | bool:
            self.aliases.load(connection)
            channel = self.aliases.first(message.channel)
            key = message_key(channel, message.ts)
            if inbox.is_known(connection, key):
                return True
            is_under_a_run = message.answers_us and runs.is_card(connection, channel, message.thread)
            work = replace(message, answers_us=False) if is_under_a_run else message  # people talk a run over
            lane = Place(channel, message.thread)
            if stop and stops.stop(connection, channel, message.thread if reply else None, message.author):
                if stop is Stop.WITH_MORE or message.files:
                    return self.intake.store(connection, key, lane, encode(replace(work, stopped_work=True))) or True
                inbox.store(connection, key, channel, message.thread, None)
                return True
            is_for_us = starts or (follows and self._follows(connection, work))
            if not (is_for_us or self._has_call_waiting(connection, work)):
                return False
            asker = None if stop is Stop.ALONE else message.author  # it is no work that a second one could stop
            return self.intake.store(connection, key, lane, encode(work), asker) or True

        result = await self._store_in_order(key, transaction)
        if stop:
            await self.intake.announce()
        return result

    async def observe(self, message: Message) -> None:
        """Marks one of the bot's threads as untrusted if this reply, which is not for the bot, makes it so."""
        channel = self.aliases.first(message.channel)
        thread = await self.database.read(threads.state_of, channel, message.thread)
        if thread.joined and not thread.untrusted:
            approvers = self.permissions.rules(self.resolver.scope_of(message.author, channel)).approvers
            plain = not (message.bot_ids or message.foreign)
            if not (plain and await _before_ack(self.permissions.surely_approves(message.author, approvers))):
                await self.database.write(threads.mark, channel, message.thread, untrusted=True)

    async def _store_in_order(self, key: str, store: Callable[[Connection], Ticket | bool]) -> bool:
        stored = self._recent[key] = asyncio.get_running_loop().create_future()
        result: Ticket | bool = False
        try:
            result = await self.intake.write(store)
        finally:
            stored.set_result(bool(result))
        return bool(result)

    def _follows(self, connection: Connection, message: Message) -> bool:
        channel = self.aliases.first(message.channel)
        # In this order: a turn marks its thread as joined in the transaction in which it stops being busy.
        return (
            message.answers_us
            or inbox.is_busy(connection, channel, message.thread)
            or threads.state_of(connection, channel, message.thread).joined
        )

    def _has_call_waiting(self, connection: Connection, message: Message) -> bool:
        waiting = approvals.calls_in(connection, self.aliases.first(message.channel))
        return any((call.author, call.thread) == (message.author, message.thread) for call in waiting)

    async def _is_admitted(self, message: Message) -> bool:
        try:
            await self.permissions.admit(message.author, bot_ids=message.bot_ids)
        except DeniedError:
            return False
        return True


async def _before_ack(lookup: Awaitable[bool]) -> bool | None:
    """The lookup's answer, or None if Slack cannot say in time. Nothing is stored yet that could wait."""
    with suppress(ChatUnavailableError, TimeoutError):
        async with asyncio.timeout(_LOOKUP_S):
            return await lookup
    return None
