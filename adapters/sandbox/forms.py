"""A view's inputs: filling them in, the checks that Slack's client makes, and the state that the app receives."""

from collections.abc import Mapping
from typing import Any

from adapters.sandbox.blocks import options
from adapters.sandbox.errors import Impossible
from adapters.sandbox.records import Json, View


def find_input(view: View, name: str) -> tuple[Json, Json]:
    for block, element in view.inputs:
        if name in (block["block_id"], element["action_id"], block["label"]["text"]):
            return block, element
    raise Impossible(f"There is no input {name!r}, only {list(view.values)}.")


def problems(view: View) -> dict[str, str]:
    found = {}
    for block, element in view.inputs:
        value, most = view.value(block, element), element.get("max_length", 3000)
        if not value and not block.get("optional"):
            found[block["block_id"]] = "Please complete this required field."
        elif value and len(value) > most:
            found[block["block_id"]] = f"Please use at most {most:,} characters."
        elif value and len(value) < element.get("min_length", 0):
            found[block["block_id"]] = f"Please use at least {element['min_length']:,} characters."
    return found


def state(view: View, origin: str) -> Json:
    values = {
        block["block_id"]: {element["action_id"]: _state(element, view.value(block, element), origin)}
        for block, element in view.inputs
    }
    return {"values": values}


def option(element: Json, name: str) -> Json:
    for choice in options(element):
        if name in (choice["value"], choice["text"]["text"]):
            return choice
    raise Impossible(f"There is no option {name!r}.")


def _state(element: Json, value: Any, origin: str) -> Mapping[str, Any]:
    match kind := element["type"]:
        case "static_select" | "radio_buttons":
            return {"type": kind, "selected_option": option(element, value) if value else None}
        case "checkboxes" | "multi_static_select":
            return {"type": kind, "selected_options": [option(element, name) for name in value or []]}
        case "users_select" | "conversations_select" | "channels_select":
            return {"type": kind, f"selected_{kind.removesuffix('s_select')}": value or None}
        case "multi_users_select":
            return {"type": kind, "selected_users": list(value or [])}
        case "file_input":
            return {"type": kind, "files": [file.wire(origin) for file in value or []]}
    return {"type": kind, "value": value or None}
