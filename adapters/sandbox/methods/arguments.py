"""Reading a method's arguments. They come as JSON, a form or a query string, so any of them may be a string."""

import base64
import json
from collections.abc import Sequence
from typing import Any, TypeVar

from adapters.sandbox.api_state import ApiState
from adapters.sandbox.errors import SlackError
from adapters.sandbox.records import Json

T = TypeVar("T")


def is_true(args: Json, name: str) -> bool:
    return args.get(name) in (True, "1", "true", "True")


def structured(args: Json, name: str, error: str) -> Any:
    value = args.get(name)
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise SlackError(error) from None


def paged(slack: ApiState, args: Json, items: Sequence[T], default: int = 100) -> tuple[Sequence[T], Json]:
    """One page, and the part of the answer that leads to the next."""
    try:
        start = int(base64.b64decode(args.get("cursor") or "MA==", validate=True))
    except ValueError:
        raise SlackError("invalid_cursor") from None
    if not str(args.get("limit", 0)).isdecimal():
        raise SlackError("invalid_limit")
    end = start + min(int(args.get("limit", 0)) or default, slack.faults.page_size or 1000)
    cursor = base64.b64encode(str(end).encode()).decode() if end < len(items) else ""
    return items[start:end], {"has_more": bool(cursor), "response_metadata": {"next_cursor": cursor}}
