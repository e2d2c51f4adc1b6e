"""The Web API methods that the sandbox answers."""

from collections.abc import Callable
from typing import NamedTuple

from adapters.sandbox.api_state import ApiState
from adapters.sandbox.methods import chat, conversations, files, identity, reactions, views
from adapters.sandbox.records import Json


class Method(NamedTuple):
    run: Callable[[ApiState, Json], Json]
    required: str = ""
    scope: str = ""  # the conversations methods choose theirs by the kind of channel


METHODS = {
    "apps.connections.open": Method(identity.open_connection),
    "assistant.threads.setStatus": Method(chat.set_status, "channel_id thread_ts", "chat:write"),
    "auth.test": Method(identity.auth_test),
    "chat.delete": Method(chat.delete, "channel ts", "chat:write"),
    "chat.getPermalink": Method(chat.permalink, "channel message_ts"),
    "chat.postEphemeral": Method(chat.post_ephemeral, "channel user", "chat:write"),
    "chat.postMessage": Method(chat.post_message, "channel", "chat:write"),
    "chat.update": Method(chat.update, "channel ts", "chat:write"),
    "conversations.history": Method(conversations.history, "channel"),
    "conversations.info": Method(conversations.info, "channel"),
    "conversations.list": Method(conversations.listing),
    "conversations.members": Method(conversations.members, "channel"),
    "conversations.open": Method(conversations.open_direct),
    "conversations.replies": Method(conversations.replies, "channel ts"),
    "files.completeUploadExternal": Method(files.complete_upload, "files", "files:write"),
    "files.delete": Method(files.delete, "file", "files:write"),
    "files.getUploadURLExternal": Method(files.begin_upload, "filename length", "files:write"),
    "files.info": Method(files.info, "file", "files:read"),
    "reactions.add": Method(reactions.add, "name", "reactions:write"),
    "reactions.remove": Method(reactions.remove, "name", "reactions:write"),
    "usergroups.list": Method(identity.list_groups, "", "usergroups:read"),
    "usergroups.users.list": Method(identity.group_members, "usergroup", "usergroups:read"),
    "users.conversations": Method(conversations.of_user),
    "users.info": Method(identity.user_info, "user", "users:read"),
    "users.list": Method(identity.list_users, "", "users:read"),
    "views.open": Method(views.open_modal, "trigger_id view"),
    "views.publish": Method(views.publish, "user_id view"),
    "views.push": Method(views.push, "trigger_id view"),
    "views.update": Method(views.update, "view"),
}

_OF_METHODS = {method.scope for method in METHODS.values() if method.scope}
_OF_CHANNELS = {f"{kind}:{right}" for kind in conversations.SCOPE_FAMILY.values() for right in ("history", "read")}
ALL_SCOPES = tuple(sorted({"app_mentions:read", "commands", "im:write", "mpim:write"} | _OF_METHODS | _OF_CHANNELS))
