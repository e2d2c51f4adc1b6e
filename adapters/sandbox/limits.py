"""Slack's documented limits on blocks and views. The SDK checks none of them for plain dicts."""

import hashlib
import json
from typing import Any

from adapters.sandbox.blocks import controls, options, visible_text
from adapters.sandbox.errors import SlackError
from adapters.sandbox.records import Json, new_id

_ANYWHERE = {"section", "header", "divider", "context", "actions", "input", "rich_text", "image", "video"}
_MESSAGES_ONLY = {"markdown", "table", "file"}
_PICKERS = {"static_select", "external_select", "users_select", "conversations_select", "channels_select"}
_CHOICES = _PICKERS | {f"multi_{kind}" for kind in _PICKERS} | {"checkboxes", "radio_buttons", "datepicker"}
_ACTIONS = _CHOICES | {"button", "overflow"}
_INPUTS = _CHOICES | {"plain_text_input", "file_input", "number_input", "url_text_input", "email_text_input"}
_MOST_OPTIONS = {"overflow": 5, "checkboxes": 10, "radio_buttons": 10, "static_select": 100, "multi_static_select": 100}
# Each kind's required key, and then its other keys.
_RICH_LEAVES = {
    "text": ("text", "style"),
    "link": ("url", "text", "unsafe", "style"),
    "user": ("user_id", "style"),
    "usergroup": ("usergroup_id", "style"),
    "channel": ("channel_id", "style"),
    "broadcast": ("range", "style"),
    "emoji": ("name", "unicode", "url", "style"),
    "date": ("format", "timestamp", "url", "fallback", "style"),
}
_RICH_PARENTS = {
    "rich_text_section": ("elements",),
    "rich_text_list": ("elements", "style", "indent", "offset", "border"),
    "rich_text_preformatted": ("elements", "border", "language"),
    "rich_text_quote": ("elements", "border"),
}
_RICH_CHILDREN = {"rich_text_list": {"rich_text_section"}, "rich_text_preformatted": {"text", "link"}}
_RICH_STYLES = {"bold", "italic", "strike", "code", "underline", "highlight", "client_highlight", "unlink"}


class _Violation(Exception):
    def __init__(self, problem: str, path: str) -> None:
        super().__init__(f"{problem} [json-pointer:{path}]")


def checked_blocks(blocks: Any) -> list[Json]:
    """A message's blocks, with the ids that Slack fills in."""
    if not isinstance(blocks, list):
        raise SlackError("invalid_blocks_format")
    try:
        checked = _blocks(blocks, "/blocks", 50, _ANYWHERE | _MESSAGES_ONLY)
    except _Violation as violation:
        raise SlackError("invalid_blocks", str(violation)) from None
    rich = [block for block in checked if block["type"] == "rich_text"]
    if len(visible_text(rich)) > 13_200:  # not documented; others have met it at about this size
        raise SlackError("msg_blocks_too_long")
    return checked


def checked_view(view: Any, kind: str) -> Json:
    try:
        _typed(view, "/view", {kind})
        blocks = _blocks(view.get("blocks"), "/view/blocks", 100, _ANYWHERE)
        _optional(view, "/view", private_metadata=3000, callback_id=255, external_id=255)
        if kind == "modal":
            _text(view.get("title"), "/view/title", 24)
            if "submit" not in view and any(block["type"] == "input" for block in blocks):
                raise _Violation("must define `submit` to use an input block", "/view")
            for key in view.keys() & {"submit", "close"}:
                _text(view[key], f"/view/{key}", 24)
    except _Violation as violation:
        raise SlackError("invalid_arguments", str(violation)) from None
    if len(json.dumps(view, ensure_ascii=False).encode()) > 250_000:
        raise SlackError("view_too_large")
    return {"private_metadata": "", "callback_id": "", **view}


def _blocks(blocks: Any, path: str, most: int, kinds: set[str]) -> list[Json]:
    for block, where in _items(blocks, path, most, least=0):
        _typed(block, where, kinds)
        _block(block, where)
        # A block that is sent again unchanged keeps its id, so a click that crosses a refresh still counts.
        block.setdefault("block_id", "b" + hashlib.sha256(json.dumps([where, block]).encode()).hexdigest()[:10])
        action_ids = [element.setdefault("action_id", new_id("a")) for _, element in controls([block])]
        _unique(action_ids, "action_id", where)
    _unique([block["block_id"] for block in blocks], "block_id", path)
    if sum(len(block["text"]) for block in blocks if block["type"] == "markdown") > 12_000:
        raise _Violation("markdown blocks must hold at most 12000 characters in all", path)
    return list(blocks)


def _block(block: Json, path: str) -> None:
    _optional(block, path, block_id=255)
    match block["type"]:
        case "markdown":
            _string(block.get("text"), f"{path}/text", 12_000)
            block.pop("block_id", None)
        case "header":
            _text(block.get("text"), f"{path}/text", 150)
        case "section":
            if "text" in block or "fields" not in block:
                _text(block.get("text"), f"{path}/text", 3000, mrkdwn=True)
            for field, where in _items(block.get("fields", []), f"{path}/fields", 10, least=0):
                _text(field, where, 2000, mrkdwn=True)
            if "accessory" in block:
                _element(block["accessory"], f"{path}/accessory", _ACTIONS | {"image"})
        case "context":
            for element, where in _items(block.get("elements"), f"{path}/elements", 10):
                if _typed(element, where, {"image", "mrkdwn", "plain_text"}) != "image":
                    _text(element, where, 3000, mrkdwn=True)
        case "actions":
            for element, where in _items(block.get("elements"), f"{path}/elements", 25):
                _element(element, where, _ACTIONS)
        case "input":
            _text(block.get("label"), f"{path}/label", 2000)
            if "hint" in block:
                _text(block["hint"], f"{path}/hint", 2000)
            _element(block.get("element"), f"{path}/element", _INPUTS)
        case "rich_text":
            _rich(block, path, set(_RICH_PARENTS))
        case "table":
            for row, where in _items(block.get("rows"), f"{path}/rows", 100):
                for cell, inner in _items(row, where, 20):
                    if _typed(cell, inner, {"raw_text", "rich_text"}) == "rich_text":
                        _block(cell, inner)


def _rich(parent: Json, path: str, kinds: set[str]) -> None:
    for item, where in _items(parent.get("elements"), f"{path}/elements", None):
        kind = _typed(item, where, kinds)
        keys = _RICH_LEAVES.get(kind) or _RICH_PARENTS[kind]
        if extra := item.keys() - {"type", *keys}:
            raise _Violation(f"invalid additional property: {min(extra)}", where)
        if kind in _RICH_LEAVES:
            _string(item.get(keys[0]), f"{where}/{keys[0]}", 3000 if keys[0] == "url" else None)
            style = item.get("style", {})
            if not isinstance(style, dict) or any(
                it not in _RICH_STYLES or type(style[it]) is not bool for it in style
            ):
                raise _Violation("must be an object of known styles, each true or false", f"{where}/style")
            continue
        if kind == "rich_text_list" and item.get("style") not in ("bullet", "ordered"):
            raise _Violation("must be bullet or ordered", f"{where}/style")
        for key, most in (("indent", 8), ("border", 1), ("offset", 10**17)):
            if type(value := item.get(key, 0)) is not int or not 0 <= value <= most:
                raise _Violation(f"must be a whole number from 0 to {most}", f"{where}/{key}")
        _rich(item, where, _RICH_CHILDREN.get(kind, set(_RICH_LEAVES)))


def _element(element: Any, path: str, kinds: set[str]) -> None:
    kind = _typed(element, path, kinds)
    _optional(element, path, action_id=255, url=3000, initial_value=3000)
    if "placeholder" in element:
        _text(element["placeholder"], f"{path}/placeholder", 150)
    if "confirm" in element:
        for key, most in (("title", 100), ("text", 300), ("confirm", 30), ("deny", 30)):
            _text(element["confirm"].get(key), f"{path}/confirm/{key}", most, mrkdwn=key == "text")
    if kind == "button":
        _text(element.get("text"), f"{path}/text", 75)
        if "value" in element:
            _string(element["value"], f"{path}/value", 2000)
        if element.get("style", "primary") not in ("primary", "danger"):
            raise _Violation("must be primary or danger", f"{path}/style")
    if not 1 <= element.get("max_length", 1) <= 3000:
        raise _Violation("must be between 1 and 3000", f"{path}/max_length")
    if kind in _MOST_OPTIONS:
        for group in element.get("option_groups") or [element]:
            for option, where in _items(group.get("options"), f"{path}/options", _MOST_OPTIONS[kind]):
                _text(option.get("text"), f"{where}/text", 75, mrkdwn=kind in ("checkboxes", "radio_buttons"))
                _string(option.get("value"), f"{where}/value", 150)
        chosen = [(element["initial_option"], f"{path}/initial_option")] if "initial_option" in element else []
        if "initial_options" in element:
            chosen += _items(element["initial_options"], f"{path}/initial_options", None)
        for option, where in chosen:
            if option not in options(element):
                raise _Violation("must be exactly one of the options", where)
    for user, where in _items(element.get("initial_users", []), f"{path}/initial_users", None, least=0):
        _string(user, where, None)


def _typed(item: Any, path: str, kinds: set[str]) -> str:
    if not isinstance(item, dict):
        raise _Violation("must provide an object", path)
    if item.get("type") not in kinds:
        raise _Violation(f"unsupported type: {item.get('type')}", f"{path}/type")
    return str(item["type"])


def _text(text: Any, path: str, most: int, *, mrkdwn: bool = False) -> None:
    kind = _typed(text, path, {"plain_text", "mrkdwn"} if mrkdwn else {"plain_text"})
    _string(text.get("text"), f"{path}/text", most)
    if extra := text.keys() - {"type", "text", "verbatim" if kind == "mrkdwn" else "emoji"}:
        raise _Violation(f"invalid additional property: {min(extra)}", path)


def _string(value: Any, path: str, most: int | None) -> None:
    if not isinstance(value, str) or not value:
        raise _Violation("must be more than 0 characters", path)
    if most is not None and len(value) > most:
        raise _Violation(f"must be less than {most + 1} characters", path)


def _optional(item: Json, path: str, **limits: int) -> None:
    for key, most in limits.items():
        if item.get(key, "") != "":
            _string(item[key], f"{path}/{key}", most)


def _items(items: Any, path: str, most: int | None, *, least: int = 1) -> list[tuple[Any, str]]:
    if not isinstance(items, list) or len(items) < least:
        raise _Violation(f"must provide a list of at least {least} items", path)
    if most is not None and len(items) > most:
        raise _Violation(f"no more than {most} items allowed", path)
    return [(item, f"{path}/{index}") for index, item in enumerate(items)]


def _unique(ids: list[str], name: str, path: str) -> None:
    if len(set(ids)) < len(ids):
        raise _Violation(f"`{name}` already exists", path)
