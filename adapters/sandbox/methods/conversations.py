"""Reading channels and threads."""

import bisect
from decimal import Decimal, InvalidOperation

from adapters.sandbox.api_state import ApiState
from adapters.sandbox.errors import SlackError
from adapters.sandbox.methods.arguments import is_true, paged
from adapters.sandbox.records import Json, SandboxChannel

SCOPE_FAMILY = {"channel": "channels", "group": "groups", "im": "im", "mpim": "mpim"}
_KINDS = {"public_channel": "channel", "private_channel": "group", "im": "im", "mpim": "mpim"}


def info(slack: ApiState, args: Json) -> Json:
    return {"channel": _readable(slack, args, "read").wire(slack.workspace.bot)}


def members(slack: ApiState, args: Json) -> Json:
    page, more = paged(slack, args, sorted(_readable(slack, args, "read").members))
    return {"members": page, **more}


def history(slack: ApiState, args: Json) -> Json:
    room = _readable(slack, args, "history")
    page, more = paged(slack, args, _between(room.timeline, args)[::-1])
    return {"messages": [_wire(slack, room, ts, args) for ts in page], **more}


def replies(slack: ApiState, args: Json) -> Json:
    room = _readable(slack, args, "history")
    if (root := args["ts"]) not in room.messages:
        raise SlackError("thread_not_found")
    page, more = paged(slack, args, _between(room.replies.get(root, []), args), default=1000)
    # The root leads every page, whatever `oldest` says: the harder of the behaviours that have been reported.
    return {"messages": [_wire(slack, room, ts, args) for ts in (root, *page)], **more}


def open_direct(slack: ApiState, args: Json) -> Json:
    named = args.get("users") or []
    users = named.split(",") if isinstance(named, str) else named
    if not users:
        raise SlackError("users_list_not_supplied")
    slack.need("im:write" if len(users) == 1 else "mpim:write")
    for user in map(slack.workspace.users.get, users):
        if user is None:
            raise SlackError("user_not_found")
        if user.deleted or user.bot_id:
            raise SlackError("user_disabled" if user.deleted else "cannot_dm_bot")
    return {"channel": {"id": slack.workspace.direct(users).id}}


def of_user(slack: ApiState, args: Json) -> Json:
    user = args.get("user") or slack.workspace.bot
    if user not in slack.workspace.users:
        raise SlackError("user_not_found")
    return listing(slack, args, user)


def listing(slack: ApiState, args: Json, member: str | None = None) -> Json:
    types = args.get("types") or "public_channel"
    names = [name.strip() for name in types.split(",")] if isinstance(types, str) else types
    if not set(names) <= _KINDS.keys():
        raise SlackError("invalid_types")
    kinds, bot = {_KINDS[name] for name in names}, slack.workspace.bot
    for kind in sorted(kinds):
        slack.need(f"{SCOPE_FAMILY[kind]}:read")
    rooms = [
        room
        for room in slack.workspace.channels.values()
        if room.kind in kinds
        and (room.kind == "channel" or bot in room.members)
        and (member is None or member in room.members)
        and not (room.archived and is_true(args, "exclude_archived"))
    ]
    page, more = paged(slack, args, rooms)
    shapes = [room.wire(bot) for room in page]
    if member:
        shapes = [{key: value for key, value in shape.items() if key != "is_member"} for shape in shapes]
    return {"channels": shapes, **more}


def _readable(slack: ApiState, args: Json, right: str) -> SandboxChannel:
    room = slack.room(args["channel"], member=right == "history")
    slack.need(f"{SCOPE_FAMILY[room.kind]}:{right}")
    return room


def _wire(slack: ApiState, room: SandboxChannel, ts: str, args: Json) -> Json:
    return room.messages[ts].wire(slack.workspace.origin, metadata=is_true(args, "include_all_metadata"))


def _between(stamps: list[str], args: Json) -> list[str]:
    inclusive = is_true(args, "inclusive")
    first, last = (bisect.bisect_left, bisect.bisect_right) if inclusive else (bisect.bisect_right, bisect.bisect_left)
    oldest, latest = _moment(args, "oldest"), _moment(args, "latest") or Decimal("Infinity")
    return stamps[first(stamps, oldest, key=Decimal) : last(stamps, latest, key=Decimal)]


def _moment(args: Json, name: str) -> Decimal:
    try:
        return Decimal(args.get(name) or 0)
    except InvalidOperation:
        raise SlackError(f"invalid_ts_{name}") from None
