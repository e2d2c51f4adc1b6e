"""Slack's events. Each is dealt with before its ack, so a failure to store one makes Slack send it again."""

from dataclasses import dataclass

from adapters.slack import threads
from adapters.slack.background import Background, with_retries
from adapters.slack.directory import SlackDirectory
from adapters.slack.files import files_of
from adapters.slack.text_in import (
    has_foreign_content,
    is_green,
    mentions,
    message_text,
    opens_with_mention,
    without_address,
)
from adapters.slack.web_api import Identity, Json, WebApi
from app.access.setups import Setups
from app.chat.vocabulary import Message
from app.home.tab import Home
from app.setup.invitations import Invitations
from app.turn.messages import Messages
from app.work.intake import Intake

EDITS_HEARD_S = 6 * 86_400  # an answered message is remembered for a week


def message_of(event: Json, me: Identity, *, shared: bool = False) -> Message | None:
    """The event's message, or None for our own posts, Slack's notices, and all else that no one said."""
    author = event.get("user") or event.get("bot_id")
    channel, ts = event.get("channel"), event.get("ts")
    if (
        event.get("subtype") not in threads.ASKING
        or threads.is_ours(event, me)
        or author in (None, "USLACK", "USLACKBOT")
    ):
        return None
    if not (isinstance(channel, str) and isinstance(ts, str)):
        return None
    text = without_address(message_text(event), me.user)
    addressed = event.get("type") == "app_mention" or event.get("channel_type") == "im" or mentions(event, me.user)
    return Message(
        channel,
        ts,
        event.get("thread_ts") or ts,
        str(author),
        text,
        addressed=addressed,
        bot_ids=threads.bot_ids(event),
        foreign=has_foreign_content(event),
        shared=shared,
        answers_us=event.get("parent_user_id") == me.user,
        files=files_of(event),
        green=is_green(event),
        for_others=not addressed and opens_with_mention(event),
    )


@dataclass(repr=False)
class Events:
    api: WebApi
    directory: SlackDirectory
    intake: Intake
    messages: Messages
    invitations: Invitations
    setups: Setups
    home: Home
    background: Background

    async def handle(self, body: Json, *, retried: bool) -> None:
        event, directory = body.get("event") or {}, self.directory
        match event:
            case {"subtype": "message_deleted", "channel": str(channel), "deleted_ts": str(ts)}:
                await self.intake.deleted(channel, ts)
            case {"subtype": "message_changed", "channel": str(channel), "message": {"subtype": "tombstone", "ts": ts}}:
                await self.intake.deleted(channel, ts)
            case {"subtype": "message_changed", "channel": str(channel), "message": dict(changed)}:
                if (message := message_of(changed | {"channel": channel}, self.api.me)) and message.foreign:
                    await self.messages.observe(message)  # a link has been unfurled
            case {"subtype": "channel_convert_to_public", "channel": str(channel)}:
                directory.channel.forget(channel)
                await self.setups.lapse(channel, lambda grant: grant.lapses(public=True))
            case {"type": "channel_shared", "channel": str(channel)}:
                directory.channel.forget(channel)
                await self.setups.lapse(channel, lambda grant: grant.lapses(shared=True))
            case {"type": "channel_rename" | "group_rename", "channel": {"id": str(channel), "name": str(name)}}:
                directory.channel.forget(channel)
                await self.setups.lapse(channel, lambda grant: grant.lapses(name=name))
            case {"type": "message" | "app_mention"}:
                await self._message(event, bool(body.get("is_ext_shared_channel")), retried)
            case {"type": "app_home_opened", "tab": "home", "user": str(user)}:
                self.background.start(with_retries(lambda: self.home.show(user)))
            case {"type": "member_joined_channel" | "member_left_channel", "user": str(user), "channel": str(channel)}:
                directory.channels_of.forget(user)
                directory.members.forget(channel)
                if user == self.api.me.user:
                    directory.channel.forget(channel)
                    directory.channels_of.clear()
                    if event["type"] == "member_joined_channel":
                        await self.invitations.store(str(body.get("event_id")), channel, event.get("inviter") or "")
            case {"type": "channel_id_changed", "old_channel_id": str(old), "new_channel_id": str(new)}:
                await self.intake.channel_moved(old, new)
                directory.channels_of.clear()
            case {"type": "user_change", "user": {"id": str(user)}}:
                directory.actor.forget(user)
            case {"type": "subteam_members_changed" | "subteam_updated"}:
                directory.group.clear()
            case {"type": str(kind), "channel": {"id": str(channel)} | str(channel)}:
                if kind.startswith(("channel_", "group_")):
                    directory.channel.forget(channel)
                if kind.endswith(("_archive", "_unarchive")):
                    directory.channels_of.clear()

    async def _message(self, event: Json, shared: bool, retried: bool) -> None:
        message = message_of(event, self.api.me, shared=shared)
        if message is None or float((event.get("edited") or {}).get("ts") or 0) - float(message.ts) > EDITS_HEARD_S:
            return
        if await self.messages.store(message):
            if retried and message.addressed and "edited" not in event:
                self.background.start(with_retries(lambda: self._catch_up(message)))
        elif message.thread != message.ts:
            await self.messages.observe(message)

    async def _catch_up(self, late: Message) -> None:
        """Stores the replies that overtook a mention, and were let go since the bot was not yet in the thread."""
        for reply in await threads.replies(self.api, late.channel, late.thread):
            message = message_of(reply | {"channel": late.channel}, self.api.me, shared=late.shared)
            if message and message.ts > late.ts:
                await self.messages.store(message)
