"""`/skillbook alerts`: the bots that post in a channel, each with a button that puts a card under its alerts."""

from app.access.permissions import DeniedError, Permissions
from app.access.resolver import Access
from app.chat.layout import Bold, Button, Card, Mono, Part, line
from app.chat.vocabulary import Chat
from app.setup.buttons import AddAlertingBot, OpenSetup
from app.setup.form import bots_seen
from skills_store.phrases import counted

_BOTS_SHOWN = 15


async def alerts_page(chat: Chat, permissions: Permissions, access: Access) -> Card:
    channel = access.channel.id
    if access.channel.kind != "channel":
        raise DeniedError("Run this in the channel where the alerts are posted.")
    bots = list((await bots_seen(chat, channel)).values())[:_BOTS_SHOWN]
    is_on, can_set = permissions.channel_settings(channel).alerts, permissions.setups.can_set(channel, "alerts")
    parts: list[Part] = [line(Bold(f"Alert cards are {'on' if is_on else 'off'} here."))]
    for bot in bots:
        is_listed = permissions.posts_alerts(channel, bot.ids)
        facts = f" · {counted(bot.posts, 'recent post')} · {'listed' if is_listed else 'not listed'}"
        if can_set and not is_listed:  # beside a button, only plain text is safe from markup
            parts.append(line(bot.name[:80], facts, button=Button("Turn on", AddAlertingBot(channel, bot.ids[0]))))
        else:
            parts.append(line(Bold(bot.name[:80]), " ", Mono(bot.ids[0]), facts))
    if not bots:
        parts.append(line("No bot has posted here lately. Send a test alert, and run this again."))
    who = "An approver chooses the bots." if can_set else "This channel's list is fixed in skillbook.toml."
    parts.append(line(who, button=Button("Set up", OpenSetup(channel))))
    return Card("Alerts", tuple(parts))
