"""Whatever is meant for the bot is stored here before it is acknowledged."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from weakref import WeakValueDictionary

from cachetools import FIFOCache
from sqlalchemy import Connection

from app.access.permissions import DeniedError, Permissions, Trust
from app.access.resolver import AccessResolver
from app.chat.aliases import Aliases
from app.chat.chatter import is_chatter
from app.chat.layout import Action
from app.chat.stop_words import Stop, stop_in
from app.chat.vocabulary import ChatUnavailableError, ChosenSkill, Click, Investigation, Message, Place
from app.settings import Settings
from app.work.job import message_key
from app.work.kinds import (
    WORK,
    Alert,
    Decision,
    Invitation,
    Request,
    Revert,
    Settled,
    StillCorrect,
    Withdrawal,
    Work,
    click_key,
)
from skills_store.guard.masking import masked
from skills_store.names import is_name
from skills_store.search.index.firing import is_firing
from state.cleanup import erasure, stops
from state.db.database import Database
from state.queue.local import Queue
from state.records import approvals, channels, handovers, inbox, threads
from state.records.inbox import Ticket

_LOOKUP_S = 2.0  # Slack waits 3 s for the ack
_DOUBLE_CLICK_S = 30


@dataclass(repr=False)
class Intake:
    _settings: Settings
    _database: Database
    _queue: Queue
    _aliases: Aliases
    _permissions: Permissions
    _resolver: AccessResolver
    _secrets: Sequence[str]
    _recent: FIFOCache[str, asyncio.Future[bool]] = field(default_factory=lambda: FIFOCache(256))
    _masking: WeakValueDictionary[str, asyncio.Lock] = field(default_factory=WeakValueDictionary)

    async def message(self, message: Message) -> bool:
        """Stores the message if it is meant for the bot, and says whether it was."""
        permissions, reply = self._permissions, message.thread != message.ts
        if permissions.posts_alerts(message.channel, message.bot_ids):
            return await self._alert(message)
        starts = message.addressed or (not reply and permissions.starts_at_any_message(message.channel))
        stop = stop_in(message.text, addressed=message.addressed) if reply or starts else None
        follows = reply and permissions.follows_threads(message.channel)
        may_ask = starts or (follows and bool(message.files or not is_chatter(message.text, after_question=True)))
        if not (may_ask or stop or (reply and await self._database.read(self._has_call_waiting, message))):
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
            message = replace(message, text=await masked(message.text, self._secrets))

        def store(connection: Connection) -> Ticket | bool:
            self._aliases.load(connection)
            channel = self._aliases.first(message.channel)
            key = message_key(channel, message.ts)
            if inbox.is_known(connection, key):
                return True
            lane = Place(channel, message.thread)
            if stop and stops.stop(connection, channel, message.thread if reply else None, message.author):
                if stop is Stop.WITH_MORE or message.files:
                    return self._store(connection, key, lane, replace(message, stopped_work=True), None) or True
                inbox.store(connection, key, channel, message.thread, None)
                return True
            is_for_us = starts or (follows and self._follows(connection, message))
            if not (is_for_us or self._has_call_waiting(connection, message)):
                return False
            asker = None if stop is Stop.ALONE else message.author  # it is no work that a second one could stop
            return self._store(connection, key, lane, message, asker) or True

        result = await self._store_in_order(key, store)
        if stop:
            await self.announce()
        return result

    async def _alert(self, message: Message) -> bool:
        """A channel's alerts have one lane, so a storm takes one slot, and makes one post at a time."""
        async with self._masking.setdefault(message.author, asyncio.Lock()):
            if not is_firing(message.text, green=message.green, in_thread=message.thread != message.ts):
                return False
            text = await masked(message.text, self._secrets)
        alert = Alert(message.channel, message.thread, message.author, text, message.shared)
        key = message_key(self._aliases.first(message.channel), message.ts)
        await self.add(key, Place(message.channel, "alerts"), alert)
        return True

    async def _store_in_order(self, key: str, store: Callable[[Connection], Ticket | bool]) -> bool:
        stored = self._recent[key] = asyncio.get_running_loop().create_future()
        result: Ticket | bool = False
        try:
            result = await self._database.write_in_order(store)
        finally:
            stored.set_result(bool(result))
        if isinstance(result, Ticket):
            self._queue.stored(result)
        return bool(result)

    async def observe(self, message: Message) -> None:
        """A reply that is not for the bot is not stored, but can make one of its threads untrusted."""
        channel = self._aliases.first(message.channel)
        thread = await self._database.read(threads.state_of, channel, message.thread)
        if thread.joined and not thread.untrusted:
            approvers = self._permissions.rules(self._resolver.scope_of(message.author, channel)).approvers
            plain = not (message.bot_ids or message.foreign)
            if not (plain and await _before_ack(self._permissions.surely_approves(message.author, approvers))):
                await self._database.write(threads.mark, channel, message.thread, untrusted=True)

    async def deleted(self, channel: str, ts: str) -> None:
        def erase(connection: Connection) -> bool:
            self._aliases.load(connection)
            return erasure.erase_message(connection, message_key(self._aliases.first(channel), ts))

        if await self._database.write_in_order(erase):
            await self.announce()

    async def click(self, click: Click) -> None:
        """Stores a click that changes something. One that only shows something needs no storing."""
        key = click_key(click)
        match click.action, click.place, click.value.split():
            case Action.APPROVE | Action.REJECT, place, [approval]:
                approve = click.action is Action.APPROVE
                decision = Decision(approval, click.user, place, approve, asks_first=not approve)
                await self.add(key, approval_lane(approval), decision)
            case Action.WITHDRAW, place, [approval]:
                await self.add(key, approval_lane(approval), Withdrawal(approval, click.user, place))
            case Action.UNDO | Action.RESTORE, place, [channel, number] if number.isdecimal() and len(number) < 18:
                revert = Revert(int(number), undo=click.action is Action.UNDO)
                request = Request(click.user, place or Place(channel), revert, Trust.CLICKED, from_view=place is None)
                await self.request(key, request)
            case Action.CHOOSE, Place(channel, thread), [skill] if click.ts and is_name(skill.rpartition("/")[2]):
                scope, _, name = skill.rpartition("/")
                chosen = ChosenSkill(channel, click.ts, thread or click.ts, click.user, name, scope or None)
                key = f"chosen:{channel}:{click.ts}:{skill}:{click.user}"  # a double click shows it once
                await self.add(key, Place(channel, chosen.thread), chosen, click.user)
            case Action.INVESTIGATE, Place(channel, thread), names if click.ts and names and all(map(is_name, names)):
                await self._investigate(
                    click, Investigation(channel, click.ts, thread or click.ts, click.user, (*names,))
                )
            case Action.DISMISS, place, [flag]:
                await self.add(key, approval_lane(flag), Decision(flag, click.user, place, approve=False))
            case Action.CONFIRM, place, [channel, name] if is_name(name):
                here = place is not None and place.channel == channel
                asked = Request(click.user, Place(channel), StillCorrect(name), Trust.CLICKED, from_view=not here)
                await self.request(key, asked)

    async def _investigate(self, click: Click, asked: Investigation) -> None:
        theirs, lane = f"investigate:{asked.channel}:{asked.ts}:{asked.author}:", Place(asked.channel, asked.thread)

        def store(connection: Connection) -> Ticket | None:
            if inbox.is_recent(connection, theirs, _DOUBLE_CLICK_S):
                return None
            return self._store(connection, theirs + click.id, lane, asked, asked.author)

        if ticket := await self._database.write_in_order(store):
            self._queue.stored(ticket)

    async def request(self, key: str, request: Request) -> None:
        reason = request.reason and await masked(request.reason, self._secrets)
        await self.add(key, Place(request.place.channel, "requests"), replace(request, reason=reason))

    async def invited(self, key: str, channel: str, inviter: str) -> None:
        if self._settings.patterns:
            await self.add(f"invited:{key}", Place(channel, "requests"), Invitation(channel, inviter))

    async def channel_moved(self, old_id: str, new_id: str) -> None:
        await self._database.write(channels.add_alias, old_id, new_id)
        await self._database.read(self._aliases.load)

    async def announce(self) -> None:
        """Queues the news of every proposal and call that has stopped waiting, whoever or whatever ended it."""

        def queue(connection: Connection) -> list[Ticket | None]:
            news = approvals.take_unannounced(connection)
            return [self._store(connection, it.news_key, approval_lane(it.id), Settled(it.id), None) for it in news]

        if await self._database.read(approvals.unannounced):
            for ticket in filter(None, await self._database.write_in_order(queue)):
                self._queue.stored(ticket)

    async def take_handovers(self) -> None:
        def queue(connection: Connection) -> list[Ticket | None]:
            handed = handovers.take(connection)
            return [self._store_text(connection, key, Place(*lane), payload, None) for key, *lane, payload in handed]

        if await self._database.read(handovers.waiting):
            for ticket in filter(None, await self._database.write_in_order(queue)):
                self._queue.stored(ticket)

    async def add(self, key: str, lane: Place, work: Work, asker: str | None = None) -> bool:
        """Says whether its key is new."""
        ticket = await self._database.write_in_order(lambda connection: self._store(connection, key, lane, work, asker))
        if ticket:
            self._queue.stored(ticket)
        return ticket is not None

    def _store(self, connection: Connection, key: str, lane: Place, work: Work, asker: str | None) -> Ticket | None:
        return self._store_text(connection, key, lane, WORK.dump_json(work).decode(), asker)

    def _store_text(self, connection: Connection, key: str, lane: Place, work: str, asker: str | None) -> Ticket | None:
        ticket = inbox.store(connection, key, self._aliases.first(lane.channel), lane.thread or "", work, asker)
        if ticket:
            self._queue.add(connection, ticket)
        return ticket

    def _follows(self, connection: Connection, message: Message) -> bool:
        channel = self._aliases.first(message.channel)
        # In this order: a turn sets the flag in the transaction in which it stops being busy.
        return (
            message.answers_us
            or inbox.is_busy(connection, channel, message.thread)
            or threads.state_of(connection, channel, message.thread).joined
        )

    def _has_call_waiting(self, connection: Connection, message: Message) -> bool:
        waiting = approvals.calls_in(connection, self._aliases.first(message.channel))
        return any((call.author, call.thread) == (message.author, message.thread) for call in waiting)

    async def _is_admitted(self, message: Message) -> bool:
        try:
            await self._permissions.admit(message.author, bot_ids=message.bot_ids)
        except DeniedError:
            return False
        return True


async def _before_ack(lookup: Awaitable[bool]) -> bool | None:
    """Gives none if Slack cannot say in time. Nothing is stored yet that could wait for it."""
    with suppress(ChatUnavailableError, TimeoutError):
        async with asyncio.timeout(_LOOKUP_S):
            return await lookup
    return None


def approval_lane(approval: str) -> Place:
    """A click does not wait behind its thread's running turn, but all that concerns one card runs in order."""
    return Place(approvals.LANE, approval)
