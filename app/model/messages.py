"""Our transcript to and from pydantic-ai's messages."""

import json
import uuid
from collections.abc import Sequence
from functools import cache

from pydantic import TypeAdapter, ValidationError
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    ModelResponsePart,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from app.model.masker import Masker
from app.model.transcript import Entry, Reply, TextMessage, ToolCall, ToolResult
from skills_store.format.document import encodable

REASONING = "reasoning_details"  # OpenRouter's form of signed thinking
# The library would cut <think> out of an answer that quotes it, so it gets tags that no model writes.
THINKING_TAGS = ("<earlier-thinking>", "</earlier-thinking>")

_CALLS_KEPT = 100  # well past what a turn takes from one reply; a model that is stuck can write thousands


async def to_messages(transcript: Sequence[Entry], masker: Masker) -> list[ModelMessage]:
    """The masked transcript. Roles alternate, from the user to the user, as Anthropic and many templates demand."""
    messages: list[ModelMessage] = []
    for message in filter(None, map(_message, transcript)):
        await masker.message(message)
        if not (messages and _absorbs(messages[-1], message)):
            messages.append(message)
    if not messages or isinstance(messages[0], ModelResponse):
        messages.insert(0, ModelRequest([UserPromptPart("(The conversation starts here.)")]))
    if isinstance(messages[-1], ModelResponse):
        messages.append(ModelRequest([UserPromptPart("(Go on.)")]))
    return messages


def to_reply(response: ModelResponse, transcript: Sequence[Entry]) -> Reply:
    taken = {call.id for entry in transcript if isinstance(entry, Reply) for call in entry.calls}
    dropped = set(map(id, response.tool_calls[_CALLS_KEPT:]))
    response.parts = [part for part in response.parts if id(part) not in dropped]
    calls = []
    for part in response.tool_calls:
        # Some local servers number their calls from zero in every reply.
        if part.tool_call_id in taken:
            part.tool_call_id = f"call_{uuid.uuid4().hex[:24]}"
        taken.add(part.tool_call_id)
        arguments = part.args if isinstance(part.args, str) else json.dumps(part.args or {})
        calls.append(ToolCall(part.tool_call_id, encodable(part.tool_name), encodable(arguments.strip()) or "{}"))
    return Reply(
        text=encodable(response.text or "").strip(),
        calls=tuple(calls),
        input_tokens=response.usage.input_tokens,
        output_tokens=response.usage.output_tokens,
        cut_short=response.finish_reason == "length",
        replay=_replay(response) if calls else None,
    )


@cache
def replay_format() -> TypeAdapter[ModelResponse]:
    return TypeAdapter(ModelResponse)


def _replay(response: ModelResponse) -> str | None:
    plain = all(isinstance(part, TextPart | ToolCallPart) and not part.provider_details for part in response.parts)
    # Some models need the thinking that they wrote into their text, which `Reply.text` loses.
    if plain and "</" not in (response.text or "") and REASONING not in (response.provider_details or {}):
        return None
    return replay_format().dump_json(response, exclude_none=True).decode()


def _message(entry: Entry) -> ModelMessage | None:
    match entry:
        case TextMessage(_, text) if not text.strip():
            return None
        case TextMessage("user", text):
            return ModelRequest([UserPromptPart(encodable(text))])
        case TextMessage(_, text):
            return ModelResponse([TextPart(encodable(text))])
        case ToolResult(call_id, name, text):
            return ModelRequest([ToolReturnPart(name, encodable(text) or "(no output)", call_id)])
        case Reply():
            return _response(entry)


def _response(reply: Reply) -> ModelResponse | None:
    if reply.replay:
        try:
            return replay_format().validate_json(reply.replay)
        except ValidationError:
            pass  # a checkpoint in another form of the library's; the text and calls are enough to go on with
    parts: list[ModelResponsePart] = [TextPart(reply.text)] if reply.text.strip() else []
    parts += [ToolCallPart(call.name, call.arguments, call.id) for call in reply.calls]
    return ModelResponse(parts) if parts else None


def _absorbs(earlier: ModelMessage, later: ModelMessage) -> bool:
    """Add `later` to `earlier` if both are from the same side."""
    if isinstance(earlier, ModelRequest) and isinstance(later, ModelRequest):
        last, new = earlier.parts[-1], later.parts[0]
        if isinstance(last, UserPromptPart) and isinstance(new, UserPromptPart):
            last.content = f"{last.content}\n\n{new.content}"
        else:
            earlier.parts = [*earlier.parts, new]
        return True
    if isinstance(earlier, ModelResponse) and isinstance(later, ModelResponse) and not later.provider_name:
        said, [added, *rest] = earlier.parts[-1], later.parts
        if isinstance(said, TextPart) and isinstance(added, TextPart):
            said.content = f"{said.content}\n\n{added.content}"
            earlier.parts = [*earlier.parts, *rest]
        else:
            earlier.parts = [*earlier.parts, *later.parts]
        return True
    return False
