"""The bots that post in the bot's channels, and how to get a card under their alerts."""

from contextlib import suppress

from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from adapters.cli.doctor.channels import Channels, Configured
from adapters.cli.doctor.diagnosis import Diagnosis, ok, warning
from adapters.slack.threads import bots_among
from adapters.slack.web_api import Identity
from app.chat.vocabulary import PostingBot
from app.settings import Settings
from app.settings.sections import alerts_line

_CHANNELS = 20  # beside those that have alerts; each costs a call that Slack limits


async def check_alerts(client: AsyncWebClient, me: Identity, settings: Settings, channels: Channels) -> list[Diagnosis]:
    findings = []
    with suppress(SlackApiError):  # other checks report a missing scope or a busy Slack
        joined = await client.users_conversations(types="public_channel,private_channel", exclude_archived=True)
        names = {channel["id"]: channel.get("name") or "" for channel in joined["channels"]}
        likely = sorted(names, key=lambda channel: "alert" not in names[channel])[:_CHANNELS]
        for channel in dict.fromkeys([*(key for key, each in channels.items() if each.in_force.alerts), *likely]):
            with suppress(SlackApiError):
                recent = (await client.conversations_history(channel=channel, limit=200))["messages"]
                where = f"#{names[channel]}" if channel in names else channel
                findings += _findings(settings, channel, channels.get(channel), where, bots_among(recent, me))
    return findings


def _findings(
    settings: Settings, channel: str, its: Configured | None, where: str, bots: list[PostingBot]
) -> list[Diagnosis]:
    current, allowed = its.in_force.alerts if its else None, settings.slack.allow.channels
    if allowed and set(allowed).isdisjoint(its.ids if its else [channel]):
        unheard = warning("alerts", f"{where} has alerts, but is not allowed.", "Add it to slack.allow.channels.")
        return [unheard] if current else []
    new = [bot for bot in bots if not (current and set(bot.ids) & set(current.bots))]
    if not new:
        return [ok("alerts", f"{where} gets cards for {', '.join(current.bots)}.")] if current else []
    seen = ", ".join(f"{' '.join(bot.name.split())[:80]} ({bot.ids[0]})" for bot in new)
    advice = f"For cards under their alerts, an approver runs `{settings.slack.command} setup` there."
    if its and its.fixed.alerts:
        line = alerts_line(current, [bot.ids[0] for bot in new])
        advice = f"The settings fix its list. For cards under their alerts, change that to: {line}"
    if current and new == bots:
        return [warning("alerts", f"No listed bot has posted in {where} lately, but these have: {seen}.", advice)]
    return [ok("alerts", f"Unlisted bots post in {where}: {seen}. {advice}")]
