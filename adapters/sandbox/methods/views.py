"""Modals and the Home tab."""

from typing import Any

from adapters.sandbox.api_state import ApiState
from adapters.sandbox.errors import SlackError
from adapters.sandbox.limits import checked_view
from adapters.sandbox.methods.arguments import structured
from adapters.sandbox.records import Json, View, new_id
from adapters.sandbox.workspace import APP, BOT_ID, Workspace


def open_modal(slack: ApiState, args: Json) -> Json:
    body = checked_view(_view(args), "modal")
    user = slack.spend_trigger(args["trigger_id"])
    slack.workspace.modals[user].clear()
    return {"view": stack(slack.workspace, user, body).body}


def push(slack: ApiState, args: Json) -> Json:
    body = checked_view(_view(args), "modal")
    user = slack.spend_trigger(args["trigger_id"])
    if not slack.workspace.modals[user]:
        raise SlackError("not_found")
    return {"view": stack(slack.workspace, user, body).body}


def update(slack: ApiState, args: Json) -> Json:
    shown = [view for views in slack.workspace.modals.values() for view in views] + [*slack.workspace.homes.values()]
    key, wanted = ("id", args["view_id"]) if args.get("view_id") else ("external_id", args.get("external_id"))
    if not wanted:
        raise SlackError("invalid_arguments", "either view_id or external_id is required")
    view = next((view for view in shown if view.body.get(key) == wanted), None)
    if view is None:
        raise SlackError("not_found")
    _check_hash(view, args)
    redraw(slack.workspace, view, checked_view(_view(args), view.body["type"]))
    return {"view": view.body}


def publish(slack: ApiState, args: Json) -> Json:
    workspace, user = slack.workspace, args["user_id"]
    if user not in workspace.users:
        raise SlackError("invalid_arguments", "unknown user_id")
    body = checked_view(_view(args), "home")
    if user in workspace.homes:
        _check_hash(workspace.homes[user], args)
    view = workspace.homes.setdefault(user, View(user, {"id": new_id("V")}))
    redraw(workspace, view, body)
    return {"view": view.body}


def stack(workspace: Workspace, user: str, body: Json) -> View:
    views = workspace.modals[user]
    if len(views) >= 3:
        raise SlackError("push_limit_reached")
    key = new_id("V")
    lineage = {"root_view_id": views[0].id if views else key, "previous_view_id": views[-1].id if views else None}
    views.append(view := View(user, {"id": key, **lineage}))
    redraw(workspace, view, body)
    return view


def redraw(workspace: Workspace, view: View, body: Json) -> None:
    """Gives a view a new body. What was typed survives in the inputs that keep their block and action ids."""
    kept = {key: view.body.get(key) for key in ("id", "root_view_id", "previous_view_id")}
    view.body = body | kept | {"hash": new_id("h"), "team_id": workspace.team, "app_id": APP, "bot_id": BOT_ID}
    inputs = {(block["block_id"], element["action_id"]) for block, element in view.inputs}
    view.typed = {key: value for key, value in view.typed.items() if key in inputs}
    view.errors = {}
    workspace.touch()


def _view(args: Json) -> Any:
    return structured(args, "view", "invalid_arguments")


def _check_hash(view: View, args: Json) -> None:
    if args.get("hash") and args["hash"] != view.body["hash"]:
        raise SlackError("hash_conflict")
