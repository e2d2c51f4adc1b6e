"""The Slack app that the bot needs, as a manifest to paste at api.slack.com/apps."""

from typing import Any

from app.settings import Settings, SettingsError

SAVE_THREAD = "save_thread"
EVENTS_PATH = "/slack/events"

# Each scope, with what stops working without it.
PURPOSES = {
    "app_mentions:read": "hear mentions",
    "channels:history": "read threads and messages in public channels",
    "channels:read": "look up public channels",
    "chat:write": "answer",
    "commands": "offer its slash command and shortcut",
    "files:read": "read attached files",
    "files:write": "send a long diff as a file",
    "groups:history": "read threads and messages in private channels",
    "groups:read": "look up private channels",
    "im:history": "read direct messages",
    "im:read": "look up direct messages",
    "im:write": "send proposals to approvers",
    "mpim:history": "read group messages",
    "mpim:read": "look up group messages",
    "reactions:write": "show that it is working on a message",
    "usergroups:read": "see who is in a user group",
    "users:read": "tell members from guests and outsiders",
}
BOT_SCOPES = tuple(PURPOSES)

BOT_EVENTS = (
    "app_home_opened",
    "app_mention",
    "channel_archive",
    "channel_id_changed",
    "channel_left",
    "channel_rename",
    "channel_shared",
    "channel_unarchive",
    "channel_unshared",
    "group_archive",
    "group_left",
    "group_rename",
    "group_unarchive",
    "member_joined_channel",
    "member_left_channel",
    "message.channels",
    "message.groups",
    "message.im",
    "message.mpim",
    "subteam_members_changed",
    "subteam_updated",
    "user_change",
)


def manifest(settings: Settings) -> dict[str, Any]:
    socket = settings.slack.mode == "socket"
    url = None if socket else _request_url(settings)
    requests = {"request_url": url} if url else {}
    command = {
        "command": settings.slack.command,
        "description": "Browse and manage this channel's skills",
        "usage_hint": "help",
        "should_escape": True,  # people and channels then arrive as ids
    }
    shortcut = {
        "name": "Save as a skill",
        "type": "message",
        "callback_id": SAVE_THREAD,
        "description": "Draft a skill from this thread, for review",
    }
    return {
        "display_information": {
            "name": "Skillbook",
            "description": "Answers from your channel's runbooks, and keeps them as reviewed skills.",
        },
        "features": {
            "app_home": {
                "home_tab_enabled": True,
                "messages_tab_enabled": True,
                "messages_tab_read_only_enabled": False,
            },
            "bot_user": {"display_name": "skillbook", "always_online": True},
            "shortcuts": [shortcut],
            "slash_commands": [command | ({"url": url} if url else {})],
        },
        "oauth_config": {"scopes": {"bot": list(BOT_SCOPES)}},
        "settings": {
            "event_subscriptions": {**requests, "bot_events": list(BOT_EVENTS)},
            "interactivity": {"is_enabled": True, **requests},
            "org_deploy_enabled": False,
            "socket_mode_enabled": socket,
            "token_rotation_enabled": False,
        },
    }


def _request_url(settings: Settings) -> str:
    if not settings.http.public_url:
        raise SettingsError(
            'slack.mode is "http", so Slack needs an address to call. '
            "Set http.public_url to the https:// address that leads to this bot."
        )
    return settings.http.public_url.removesuffix(EVENTS_PATH) + EVENTS_PATH
