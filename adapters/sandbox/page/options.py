"""What the command that serves the page tells it."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

# By channel and user: `folder`, `files` (each a `path` and its `text`), how many `more` there are, and the last turn's
# `catalog`, which is None if there has been no turn.
Panel = Callable[[str, str], Awaitable[Mapping[str, Any]]]


@dataclass(frozen=True)
class Example:
    """Something to try, as it would be typed (`@skillbook …`, `/skillbook …`). `channel` is an id, or `dm`.

    With a `webhook`, a bot's id and what it posts, `text` is only the label of the button that posts it.
    """

    channel: str
    text: str
    needs_model: bool = False
    webhook: tuple[str, Mapping[str, Any]] | None = None


@dataclass(frozen=True)
class PageOptions:
    shortcuts: Sequence[tuple[str, str]] = ()
    examples: Sequence[Example] = ()
    has_model: bool = True
    model_hint: str = ""
    panel: Panel | None = None
    guide: Callable[[str], Awaitable[str]] | None = None  # what to try next in a channel, if anything
