"""Posting, changing and deleting messages."""

import re
import time

from adapters.sandbox.api_state import ApiState
from adapters.sandbox.errors import SlackError
from adapters.sandbox.limits import checked_blocks
from adapters.sandbox.methods.arguments import is_true, structured
from adapters.sandbox.records import Json, SandboxChannel, SandboxMessage

_CONTENT = ("text", "blocks", "attachments", "link_names")


def content(args: Json) -> Json:
    """The checked parts of a message."""
    text, blocks = str(args.get("text") or ""), structured(args, "blocks", "invalid_blocks_format")
    attachments = structured(args, "attachments", "invalid_attachments")
    if not (text or blocks or attachments):
        raise SlackError("no_text")
    if attachments and len(attachments) > 100:
        raise SlackError("too_many_attachments")
    parts = {
        "blocks": blocks and checked_blocks(blocks),
        "attachments": attachments,
        "link_names": is_true(args, "link_names"),
        "metadata": _metadata(args),
    }
    return {"text": text[:40_000]} | {key: value for key, value in parts.items() if value}


def post_message(slack: ApiState, args: Json) -> Json:
    room = _writable(slack, args["channel"])
    message = slack.post(room, content(args), _thread(args))
    return {"channel": room.id, "ts": message.ts, "message": message.wire(slack.workspace.origin)}


def post_ephemeral(slack: ApiState, args: Json) -> Json:
    room = _writable(slack, args["channel"])
    if args["user"] not in room.members:
        raise SlackError("user_not_in_channel")
    return {"message_ts": slack.post_ephemeral(room, args["user"], content(args), _thread(args)).ts}


def update(slack: ApiState, args: Json) -> Json:
    message = _own(slack, args, "cant_update_message")
    if message.room.archived:
        raise SlackError("is_inactive")
    if len(args.get("text") or "") > 4000:
        raise SlackError("msg_too_long")
    _replace(slack, message, content(args))
    shape = message.wire(slack.workspace.origin)
    return {"channel": message.channel, "ts": message.ts, "text": shape["text"], "message": shape}


def delete(slack: ApiState, args: Json) -> Json:
    message = _own(slack, args, "cant_delete_message")
    slack.events.delete(message)
    return {"channel": message.channel, "ts": message.ts}


def permalink(slack: ApiState, args: Json) -> Json:
    message = slack.message(args["channel"], args["message_ts"])
    url = f"{slack.workspace.origin}/archives/{message.channel}/p{message.ts.replace('.', '')}"
    query = f"?thread_ts={message.thread}&cid={message.channel}" if message.thread != message.ts else ""
    return {"channel": message.channel, "permalink": url + query}


def set_status(slack: ApiState, args: Json) -> Json:
    room = slack.room(args["channel_id"])
    if args["thread_ts"] not in room.messages:
        raise SlackError("invalid_thread_ts")
    slack.workspace.statuses[room.id, args["thread_ts"]] = (args.get("status") or "", time.monotonic())
    slack.workspace.touch()
    return {}


def respond(slack: ApiState, key: str, args: Json) -> None:
    """Takes a post to a `response_url`, which needs no token and no membership."""
    url = slack.response_urls.get(key)
    if url is None or time.monotonic() - url.issued > 1800:
        raise SlackError("expired_url")
    if url.uses >= 5:
        raise SlackError("used_url")
    url.uses += 1
    source = url.source
    is_there = source and (source.only_for or source.ts in source.room.messages)
    if source and is_there and args.get("replace_original") not in (False, "false"):
        _replace(slack, source, _webhook_content(args))
    else:
        answer(slack, url.room, url.user, args)


def answer(slack: ApiState, room: SandboxChannel, user: str, args: Json) -> None:
    parts = _webhook_content(args)
    if args.get("response_type") == "in_channel":
        slack.post(room, parts, _thread(args))
    else:
        slack.post_ephemeral(room, user, parts, _thread(args))


def _webhook_content(args: Json) -> Json:
    parts = content(args)
    if any(block["type"] == "markdown" for block in parts.get("blocks", ())):
        raise SlackError("invalid_blocks", "a webhook takes no markdown block")
    return parts


def _replace(slack: ApiState, message: SandboxMessage, parts: Json) -> None:
    kept = {key: value for key, value in message.body.items() if key not in _CONTENT}
    slack.events.change(message, kept | parts)
    if not message.only_for:
        slack.note_pings(message)


def _metadata(args: Json) -> Json | None:
    metadata = structured(args, "metadata", "invalid_metadata_format")
    if not metadata:
        return None
    if not isinstance(metadata, dict) or not isinstance(metadata.get("event_payload"), dict):
        raise SlackError("invalid_metadata_schema")
    # Slack posts the message all the same, and drops metadata whose type it does not like.
    return metadata if re.fullmatch(r"[A-Za-z0-9_-]+", str(metadata.get("event_type", ""))) else None


def _thread(args: Json) -> str | None:
    thread = args.get("thread_ts") or None
    if thread is not None and not (isinstance(thread, str) and re.fullmatch(r"\d+\.\d{6}", thread)):
        raise SlackError("invalid_thread_ts")
    return thread


def _writable(slack: ApiState, channel: str) -> SandboxChannel:
    if channel in slack.workspace.users:
        return slack.workspace.direct([channel])
    room = slack.room(channel, member=True)
    if room.archived:
        raise SlackError("is_archived")
    return room


def _own(slack: ApiState, args: Json, error: str) -> SandboxMessage:
    message = slack.message(args["channel"], args["ts"])
    if message.user != slack.workspace.bot:
        raise SlackError(error)
    return message
