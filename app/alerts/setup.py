"""`/skillbook alerts`: the bots that post in a channel, and the setting that puts a card under their alerts."""

from dataclasses import dataclass

from app.access.permissions import DeniedError, Permissions
from app.access.resolver import Access
from app.chat.layout import Bold, Card, Code, Mono, Part, line, note
from app.chat.vocabulary import Chat, ChatRefusedError
from app.settings.sections import alerts_setting
from skills_store.phrases import counted

_BOTS_SHOWN = 15


@dataclass(repr=False)
class AlertSetup:
    chat: Chat
    permissions: Permissions

    async def page(self, access: Access) -> Card:
        channel = access.channel
        if channel.kind != "channel":
            raise DeniedError("Run this in the channel where the alerts are posted.")
        try:
            bots = (await self.chat.bots_in(channel.id))[:_BOTS_SHOWN]
        except ChatRefusedError as error:
            raise DeniedError(f"I could not read this channel ({error}). If I am not in it, invite me.") from error
        current = self.permissions.channel_settings(channel.id).alerts
        parts: list[Part] = [line(Bold(f"Alert cards are {'on' if current else 'off'} here."))]
        new = [bot for bot in bots if not self.permissions.posts_alerts(channel.id, bot.ids)]
        for bot in bots:
            facts = f" · {counted(bot.posts, 'recent post')} · {'not listed' if bot in new else 'listed'}"
            parts.append(line(Bold(bot.name[:80]), " ", Mono(bot.ids[0]), facts))
        if not bots:
            parts.append(line("No bot has posted here lately. Send a test alert, and run this again."))
        if new:
            parts.append(line("An operator puts this in skillbook.toml and restarts me:"))
            parts.append(Code(alerts_setting(channel.id, current, [bot.ids[0] for bot in new])))
            parts.append(note("Leave out any bot that posts no alerts. If the table exists, add the line to it."))
        return Card("Alerts", tuple(parts))
