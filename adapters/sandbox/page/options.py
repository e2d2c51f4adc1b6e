"""What the command that serves the page tells it."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

# By channel and user: `folder`, `files` (each a `path` and its `text`), how many `more` there are, and the last turn's
# `catalog`, which is None if there has been no turn.
Panel = Callable[[str, str], Awaitable[Mapping[str, Any]]]


@dataclass(frozen=True)
class Example:
    """Something to try, as it would be typed (`@skillbook …`, `/skillbook …`). `channel` is an id, or `dm`."""

    channel: str
    text: str
    needs_model: bool = False


@dataclass(frozen=True)
class PageOptions:
    shortcuts: Sequence[tuple[str, str]] = ()
    examples: Sequence[Example] = ()
    has_model: bool = True
    model_hint: str = ""
    panel: Panel | None = None
