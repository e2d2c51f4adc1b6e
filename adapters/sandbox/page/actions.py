"""What a person does on the page, carried out with the same drivers as the tests use."""

import base64

from adapters.sandbox.delivery import Receipt
from adapters.sandbox.errors import Impossible
from adapters.sandbox.interaction_driver import InteractionDriver
from adapters.sandbox.records import Json, SandboxChannel, SandboxMessage, View
from adapters.sandbox.webhooks import post_as

LONGEST_MESSAGE = 40_000


async def perform(slack: InteractionDriver, request: Json) -> Json:
    user = slack.person(request["user"]).id
    match request["action"]:
        case "say":
            return await _say(slack, user, request)
        case "webhook":
            return {"thread": (await post_as(slack, request["channel"], *request["webhook"])).thread}
        case "delete":
            message = _message(slack, user, request)
            if user not in (message.user, message.only_for):
                raise Impossible("You can delete only your own messages.")
            await slack.delete(message)
        case "click":
            _fill(slack, user, request)
            where = _view(slack, user, request["view"]) if request.get("view") else _message(slack, user, request)
            payload = slack.action_payload(where, user, request["block"], request["action_id"], request.get("choice"))
            _check(await slack.deliver(payload))
        case "shortcut":
            _check(await slack.shortcut(_message(slack, user, request), request["callback_id"], user=user))
        case "submit":
            _fill(slack, user, request)
            _check(await slack.submit(user=user))
        case "close":
            await slack.close_modal(user)
        case "home":
            await slack.open_home(user, wait=False)
        case other:
            raise Impossible(f"There is no action {other!r}.")
    return {}


async def _say(slack: InteractionDriver, user: str, request: Json) -> Json:
    text, files = str(request["text"]).strip(), _files(request.get("files") or {})
    if len(text) > LONGEST_MESSAGE:
        raise Impossible(f"A message holds at most {LONGEST_MESSAGE:,} characters. Attach it as a file.")
    if not (text or files):
        raise Impossible("Type a message first.")
    command = text.split(maxsplit=1)[0] if text else ""
    if command.startswith("/") and command.count("/") == 1:
        if command not in (slack.command, "/invite"):
            raise Impossible(f"{command} is not a command here. Try {slack.command} help.")
        if request.get("thread") or files:
            raise Impossible(f"Slack does not run {command} in a thread or with a file.")
        rest = text.removeprefix(command).strip()
        if command == "/invite":
            _invite(slack, user, slack.room(request["channel"]), rest)
        else:
            _check(await slack.slash(rest, user=user, channel=request["channel"]))
        return {}
    message = await slack.say(text, user=user, channel=request["channel"], thread=request.get("thread"), files=files)
    for_bot = message.room.kind == "im" or f"<@{slack.bot}>" in message.body["text"]
    return {"thread": message.thread} if for_bot else {}


def _invite(slack: InteractionDriver, user: str, room: SandboxChannel, handle: str) -> None:
    if room.kind == "im" or slack.person(user).guest:
        raise Impossible("You cannot invite anyone here.")
    if (invited := slack.workspace.handles.get(handle.lower(), "")) not in slack.workspace.users:
        raise Impossible("Name one person or app, as in /invite @skillbook.")
    if invited in room.members:
        raise Impossible(f"{handle} is already in this channel.")
    slack.invite(room.id, invited, by=user)


def _fill(slack: InteractionDriver, user: str, request: Json) -> None:
    if typed := request.get("values"):
        slack.fill({name: _files(v) if isinstance(v, dict) else v for name, v in typed.items()}, user=user)


def _files(encoded: Json) -> dict[str, bytes]:
    return {name: base64.b64decode(content) for name, content in encoded.items()}


def _message(slack: InteractionDriver, user: str, request: Json) -> SandboxMessage:
    room = slack.room(request["channel"])
    ephemerals = {message.ts: message for message in slack.ephemerals(user, room.id)}
    if message := room.messages.get(request["ts"]) or ephemerals.get(request["ts"]):
        return message
    raise Impossible("That message is gone.")


def _view(slack: InteractionDriver, user: str, key: str) -> View:
    for view in (slack.modal(user), slack.home(user)):
        if view and view.id == key:
            return view
    raise Impossible("That view is closed.")


def _check(receipt: Receipt) -> None:
    if receipt.acked and receipt.failure:
        raise Impossible(f"Slack would refuse the app's answer: {receipt.failure}.")
    if not receipt.acked and receipt.attempts:
        raise Impossible("The app did not respond in time. See its log, and try again.")
