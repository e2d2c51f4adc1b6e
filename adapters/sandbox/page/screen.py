"""What one person sees, as data for the page."""

from dataclasses import asdict

from adapters.sandbox.blocks import render
from adapters.sandbox.file_types import is_picture
from adapters.sandbox.interaction_driver import InteractionDriver
from adapters.sandbox.mrkdwn import with_emoji
from adapters.sandbox.nodes import Names, preformatted
from adapters.sandbox.records import Json, SandboxChannel, SandboxFile, SandboxMessage, View

MESSAGES_SHOWN = 100
PREVIEW_BYTES = 20_000


def screen(slack: InteractionDriver, user: str, channel: str, thread: str) -> Json:
    workspace, options, direct = slack.workspace, slack.page_options, slack.dm(user)
    rooms = [
        room for room in workspace.channels.values() if user in room.members and room.kind in ("channel", "group")
    ] + [slack.room(direct)]
    wanted = direct if channel == "dm" else channel
    room = next((room for room in rooms if room.id == wanted), rooms[0])
    ephemerals = slack.ephemerals(user, room.id)
    timeline = [room.messages[ts] for ts in room.timeline[-MESSAGES_SHOWN:]]
    replies = workspace.thread(room, thread)
    people = [person for person in workspace.users.values() if not (person.bot_id or person.deleted)]
    people.sort(key=lambda person: (person.guest, person.name))
    hidden = [each.id for each in workspace.channels.values() if each.kind != "channel" and user not in each.members]
    names = workspace.names | dict.fromkeys(hidden)

    def listed(messages: list[SandboxMessage]) -> list[Json]:
        return [_message(slack, message, names) for message in sorted(messages, key=lambda message: message.ts)]

    return {
        "version": workspace.version,
        "origin": slack.origin,
        "connected": bool(len(slack.sockets) or slack.delivery.request_urls),
        "user": user,
        "people": [{"id": person.id, "name": person.name.capitalize()} for person in people],
        "channels": [_channel(slack, room) for room in rooms],
        "channel": _channel(slack, room),
        "messages": listed(timeline + [message for message in ephemerals if message.thread == message.ts]),
        "thread": listed(replies + [message for message in ephemerals if replies and message.thread == thread]),
        "status": workspace.status(room.id, thread),
        "modal": _view(slack.modal(user), names),
        "home": _view(slack.home(user), names),
        "command": slack.command,
        "shortcuts": list(options.shortcuts),
        "examples": [
            asdict(example)
            for example in options.examples
            if example.channel in (room.id, "dm" if room.kind == "im" else room.name)
        ],
        "has_model": options.has_model,
        "model_hint": options.model_hint,
        "has_panel": options.panel is not None,
    }


def _channel(slack: InteractionDriver, room: SandboxChannel) -> Json:
    direct = room.kind == "im"
    last = room.messages[room.timeline[-1]] if room.timeline else None
    return {
        "id": room.id,
        "key": "dm" if direct else room.id,
        "name": "Skillbook" if direct else room.name,
        "private": room.kind == "group",
        "latest": last.ts if last and last.user == slack.bot else "",
    }


def _message(slack: InteractionDriver, message: SandboxMessage, names: Names) -> Json:
    body = message.body
    return {
        "ts": message.ts,
        "thread": message.thread,
        "user": message.user,
        "name": str(names.get(message.user) or body.get("username") or "Slack").capitalize(),
        "is_app": "bot_id" in body,
        "ephemeral": message.only_for is not None,
        "edited": "edited" in body,
        "content": render(message.blocks, names, body.get("text", ""), body.get("attachments") or []),
        "files": [_file(file) for file in message.files],
        "reactions": [with_emoji(f":{name}:") for name in message.reactions],
        "replies": len(message.room.replies.get(message.ts, ())),
        "status": slack.workspace.status(message.channel, message.ts),
    }


def _file(file: SandboxFile) -> Json:
    start = file.content[:PREVIEW_BYTES]
    text = start.decode(errors="replace") + ("\n…" if len(file.content) > PREVIEW_BYTES else "")
    preview = None if b"\0" in start else preformatted(text)
    facts = {"id": file.id, "name": file.name, "size": len(file.content), "deleted": file.deleted}
    return facts | {"preview": preview, "picture": is_picture(file.name)}


def _view(view: View | None, names: Names) -> Json | None:
    if view is None:
        return None
    inputs = [(block, element) for block, element in view.inputs if element["type"] != "file_input"]
    return {
        "id": view.id,
        "hash": view.body["hash"],
        "title": view.title,
        "submit": view.body.get("submit", {}).get("text"),
        "close": view.body.get("close", {}).get("text", "Cancel" if "submit" in view.body else "Close"),
        "content": render(view.blocks, names),
        "values": {block["block_id"]: view.value(block, element) for block, element in inputs},
        "errors": view.errors,
    }
