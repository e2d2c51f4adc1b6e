"""Who the app is, and who the people are."""

from adapters.sandbox.api_state import ApiState
from adapters.sandbox.errors import SlackError
from adapters.sandbox.methods.arguments import paged
from adapters.sandbox.records import Json
from adapters.sandbox.workspace import BOT_ID


def auth_test(slack: ApiState, args: Json) -> Json:
    workspace = slack.workspace
    bot = {"user": "skillbook", "user_id": workspace.bot, "bot_id": BOT_ID, "is_enterprise_install": False}
    return {"url": f"{workspace.origin}/", "team": "Sandbox", "team_id": workspace.team, **bot}


def open_connection(slack: ApiState, args: Json) -> Json:
    return {"url": f"ws{slack.workspace.origin.removeprefix('http')}/slack/socket?ticket={slack.sockets.ticket()}"}


def user_info(slack: ApiState, args: Json) -> Json:
    if args["user"] not in slack.workspace.users:
        raise SlackError("user_not_found")
    return {"user": slack.workspace.users[args["user"]].wire()}


def list_users(slack: ApiState, args: Json) -> Json:
    users, more = paged(slack, args, list(slack.workspace.users.values()))
    return {"members": [each.wire() for each in users], **more}


def list_groups(slack: ApiState, args: Json) -> Json:
    handles = slack.workspace.group_handles
    return {"usergroups": [{"id": each, "handle": handles.get(each, each.lower())} for each in slack.workspace.groups]}


def group_members(slack: ApiState, args: Json) -> Json:
    if args["usergroup"] not in slack.workspace.groups:
        raise SlackError("no_such_subteam")
    return {"users": slack.workspace.groups[args["usergroup"]]}
