"""A call to a tool, from the model's arguments to its outcome."""

import json
import math
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from app.model.transcript import ToolSpec
from skills_store.printable import is_legible

SHOWN_CHARS = 6000


@dataclass(frozen=True, slots=True)
class OfferedTools:
    specs: tuple[ToolSpec, ...]
    down: dict[str, str]  # a server's name, and a clause of our own that is safe to show in chat


@dataclass(frozen=True, slots=True)
class PreparedCall:
    source: str  # the name in the settings
    tool: str  # the name that the model knows
    shown: str  # two calls that differ never show the same
    needs_approval: bool
    argv: tuple[str, ...] = field(default=(), repr=False)  # of the command, or of the server
    remote_name: str = ""
    arguments: dict[str, Any] = field(default_factory=dict, repr=False)
    values: tuple[str, ...] = field(default=(), repr=False)  # what the model chose, and may be a path on this machine


@dataclass(frozen=True, slots=True)
class Invalid:
    message: str  # for the model
    refused: PreparedCall | None = None  # a sound call that must not run. The message then says why, for people too


@dataclass(frozen=True, slots=True)
class CallResult:
    ok: bool
    text: str
    summary: str


class ArgumentError(Exception):
    """A call cannot be made as the model wrote it. The message tells the model what to do."""


class ServerError(Exception):
    """An MCP server failed. `reason` is a clause of ours; `detail` is the server's text, for the operator only."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.detail = detail


TOO_LONG = (
    f"The call is over {SHOWN_CHARS:,} characters, which is more than an approver can be shown. "
    "Use shorter arguments, or several calls."
)


def parse_arguments(text: str) -> dict[str, Any]:
    if len(text) > SHOWN_CHARS * 12:  # an emoji may be spelled in 12 characters
        raise ArgumentError(TOO_LONG)
    try:
        arguments = json.loads(text.strip() or "{}", parse_float=_finite, parse_constant=_finite)
        json.dumps(arguments, ensure_ascii=False).encode()  # half of an emoji cannot be sent on
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        raise ArgumentError('The arguments are not a valid JSON object. Call again with one, as in {"name": "value"}.')
    return arguments


def show_argv(argv: Sequence[str]) -> str:
    """The command as bash would read it, though no shell is used."""
    return " ".join(map(_show_word, argv))


def show_json(tool: str, arguments: dict[str, Any]) -> str:
    return _visible(f"{tool} {json.dumps(arguments, ensure_ascii=False)}", lambda char: json.dumps(char)[1:-1])


def _show_word(word: str) -> str:
    if is_legible(word):
        return shlex.quote(word)
    quoted = word.replace("\\", "\\\\").replace("'", "\\'")
    return f"$'{_visible(quoted, lambda char: char.encode('unicode_escape').decode())}'"


def _visible(text: str, spell: Callable[[str], str]) -> str:
    return "".join(char if is_legible(char) else spell(char) for char in text)


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number
