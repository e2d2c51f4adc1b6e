"""What a model is shown and what it says, free of any provider. Replies and results can be checkpointed."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True, slots=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]  # a JSON schema


NOOP = ToolSpec("noop", "Does nothing.", {"type": "object", "properties": {}})


@dataclass(frozen=True, slots=True)
class Picture:
    media_type: str
    data: bytes = field(repr=False)


@dataclass(frozen=True, slots=True)
class TextMessage:
    """A chat message, from a person or from an earlier answer of ours."""

    role: Literal["user", "assistant"]
    text: str
    pictures: tuple[Picture, ...] = ()  # of a user's. They cannot be masked, so such a message is never stored


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # JSON as the model wrote it, which may be malformed


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    calls: tuple[ToolCall, ...] = ()
    input_tokens: int = 0
    output_tokens: int = 0
    cut_short: bool = False  # the provider stopped it at its output limit
    replay: str | None = None  # what the provider needs back beyond text and calls, such as signed thinking
    capped: bool = False  # we cut it at our own limit
    read_in_part: bool = False  # the server seems to have dropped much of the request


@dataclass(frozen=True, slots=True)
class ToolResult:
    call_id: str
    name: str
    text: str


Entry = TextMessage | Reply | ToolResult
