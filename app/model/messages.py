"""Our transcript to and from pydantic-ai's messages."""

import json
import uuid
from collections.abc import Sequence
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_ai.messages import (
    BinaryContent,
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
_REPLAY = TypeAdapter(ModelResponse)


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


def _replay(response: ModelResponse) -> str | None:
    plain = all(isinstance(part, TextPart | ToolCallPart) and not part.provider_details for part in response.parts)
    # Some models need the thinking that they wrote into their text, which `Reply.text` loses.
    if plain and "</" not in (response.text or "") and REASONING not in (response.provider_details or {}):
        return None
    return _REPLAY.dump_json(response, exclude_none=True).decode()


def _message(entry: Entry) -> ModelMessage | None:
    match entry:
        case TextMessage(_, text) if not text.strip():
            return None
        case TextMessage("user", text, pictures) if pictures:
            shown = [BinaryContent(each.data, media_type=each.media_type) for each in pictures]
            return ModelRequest([UserPromptPart([encodable(text), *shown])])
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
            return _REPLAY.validate_json(reply.replay)
        except ValidationError:
            pass  # a checkpoint in another form of the library's; the text and calls are enough to go on with
    parts: list[ModelResponsePart] = [TextPart(reply.text)] if reply.text.strip() else []
    parts += [ToolCallPart(call.name, call.arguments, call.id) for call in reply.calls]
    return ModelResponse(parts) if parts else None


def _absorbs(earlier: ModelMessage, later: ModelMessage) -> bool:
    """Adds `later` to `earlier` if both are from one side, and says whether it did. A replayed reply stays apart."""
    if earlier.kind != later.kind or (isinstance(later, ModelResponse) and later.provider_name):
        return False
    last = earlier.parts[-1]
    added: list[Any] = list(later.parts)
    if isinstance(last, UserPromptPart | TextPart) and isinstance(added[0], type(last)):
        last.content = _joined(last.content, added.pop(0).content)
    earlier.parts = [*earlier.parts, *added]
    return True


def _joined(*contents: Any) -> Any:
    """Texts as one text, or as a list of pieces if any has pictures."""
    if all(isinstance(each, str) for each in contents):
        return "\n\n".join(contents)
    return [piece for each in contents for piece in ([each] if isinstance(each, str) else each)]
