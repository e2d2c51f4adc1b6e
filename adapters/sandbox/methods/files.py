"""The three steps of an upload, facts about a file, and deleting one."""

from adapters.sandbox.api_state import ApiState
from adapters.sandbox.errors import SlackError
from adapters.sandbox.limits import checked_blocks
from adapters.sandbox.methods.arguments import structured
from adapters.sandbox.records import Json, SandboxFile, new_id


def info(slack: ApiState, args: Json) -> Json:
    file = slack.file(args["file"])
    shares: Json = {}
    for room in slack.workspace.channels.values():
        if posts := [{"ts": message.ts} for message in room.messages.values() if file in message.files]:
            shares.setdefault("public" if room.kind == "channel" else "private", {})[room.id] = posts
    return {"file": file.wire(slack.workspace.origin) | {"shares": shares}}


def delete(slack: ApiState, args: Json) -> Json:
    file = slack.file(args["file"])
    if file.user != slack.workspace.bot:
        raise SlackError("cant_delete_file")
    file.deleted, file.content = True, b""
    slack.workspace.save_file(file)
    return {}


def begin_upload(slack: ApiState, args: Json) -> Json:
    if not str(args["length"]).isdecimal() or int(args["length"]) == 0:
        raise SlackError("invalid_arguments", "length must be greater than 0")
    file = SandboxFile(new_id("F"), args["filename"], slack.workspace.bot)
    slack.uploads[file.id] = file
    return {"file_id": file.id, "upload_url": f"{slack.workspace.origin}/slack/upload/{file.id}"}


def receive(slack: ApiState, key: str, content: bytes) -> None:
    if key not in slack.uploads:
        raise SlackError("file_not_found")
    slack.uploads[key].content = content


def complete_upload(slack: ApiState, args: Json) -> Json:
    named = structured(args, "files", "invalid_arguments")
    if not all(item["id"] in slack.uploads and slack.uploads[item["id"]].content for item in named):
        raise SlackError("file_not_found")
    channel = args.get("channel_id") or args.get("channels")
    room = slack.room(channel, member=True) if channel else None
    if room and room.archived:
        raise SlackError("posting_to_channel_denied")
    body: Json = {"text": args.get("initial_comment") or "", "subtype": "file_share", "upload": True}
    if not body["text"] and args.get("blocks"):
        body["blocks"] = checked_blocks(structured(args, "blocks", "invalid_blocks"))
    files = []
    for item in named:
        file = slack.uploads.pop(item["id"])
        file.title = item.get("title") or ""
        files.append(slack.workspace.save_file(file))
    if room:
        slack.post(room, body, args.get("thread_ts"), files)
    return {"files": [file.wire(slack.workspace.origin) for file in files]}
