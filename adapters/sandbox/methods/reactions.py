"""The bot's reactions to messages. Nobody else reacts here."""

import re

from adapters.sandbox.api_state import ApiState
from adapters.sandbox.errors import SlackError
from adapters.sandbox.records import Json, SandboxMessage


def add(slack: ApiState, args: Json) -> Json:
    message, name = _named(slack, args)
    if message.room.archived:
        raise SlackError("is_archived")
    if name in message.reactions:
        raise SlackError("already_reacted")
    return _set(slack, message, [*message.reactions, name])


def remove(slack: ApiState, args: Json) -> Json:
    message, name = _named(slack, args)
    if name not in message.reactions:
        raise SlackError("no_reaction")
    return _set(slack, message, [other for other in message.reactions if other != name])


def _named(slack: ApiState, args: Json) -> tuple[SandboxMessage, str]:
    if not (args.get("channel") and args.get("timestamp")):
        raise SlackError("no_item_specified")
    if not re.fullmatch(r"[a-z0-9_+'-]+(::skin-tone-[2-6])?", args["name"]):
        raise SlackError("invalid_name")
    return slack.message(args["channel"], args["timestamp"]), args["name"]


def _set(slack: ApiState, message: SandboxMessage, names: list[str]) -> Json:
    reactions = [{"name": name, "users": [slack.workspace.bot], "count": 1} for name in names]
    rest = {key: value for key, value in message.body.items() if key != "reactions"}
    message.body = rest | ({"reactions": reactions} if reactions else {})
    slack.workspace.save_message(message)
    return {}
