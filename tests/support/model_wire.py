"""The three model APIs on the wire: a request of any of them in one neutral form, and an answer in each."""

import base64
import json
import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Call:
    id: str
    name: str
    arguments: dict


@dataclass(frozen=True)
class Message:
    role: str  # user, assistant or tool
    text: str
    calls: tuple = ()
    call_id: str = ""


@dataclass(frozen=True)
class Request:
    api: str  # chat, responses or anthropic
    system: str
    messages: list
    tools: dict  # name -> {"description", "parameters"}
    may_call: bool
    body: dict
    headers: dict
    peer: tuple

    @classmethod
    def parse(cls, api, body, headers, peer):
        messages = list(api.messages(body))
        tools = [tool.get("function", tool) for tool in body.get("tools", ())]
        return cls(
            api=api.name,
            system="\n\n".join(message.text for message in messages if message.role in ("system", "developer")),
            messages=[message for message in messages if message.role not in ("system", "developer")],
            tools={
                tool["name"]: {
                    "description": tool.get("description", ""),
                    "parameters": tool.get("parameters") or tool.get("input_schema"),
                }
                for tool in tools
            },
            may_call=bool(tools) and body.get("tool_choice") not in ("none", {"type": "none"}),
            body=body,
            headers=headers,
            peer=peer,
        )

    @property
    def model(self):
        return self.body["model"]

    @property
    def last_user(self):
        """The last user message. User messages in a row arrive joined into one."""
        return next((message.text for message in reversed(self.messages) if message.role == "user"), "")

    @property
    def tool_results(self):
        """The text of each tool result, oldest first."""
        return [message.text for message in self.messages if message.role == "tool"]

    @property
    def tool_calls(self):
        """The calls that the model made earlier in this conversation."""
        return [call for message in self.messages for call in message.calls]

    @property
    def pictures(self):
        """Each picture's media type and bytes, in whichever form its API has them."""
        found = []
        for message in self.body.get("messages") or self.body.get("input") or self.body["contents"]:
            blocks = message.get("content") or message.get("parts")
            found += filter(None, map(_picture, blocks if isinstance(blocks, list) else ()))
        return [(media_type, base64.urlsafe_b64decode(data)) for media_type, data in found]

    @property
    def tool_names(self):
        """The tools on offer."""
        return list(self.tools)

    @property
    def text(self):
        """Everything that the model was shown."""
        arguments = [json.dumps(call.arguments, ensure_ascii=False) for call in self.tool_calls]
        return "\n".join([self.system, *(m.text for m in self.messages), *arguments, json.dumps(self.tools)])

    def fault(self):
        """Why a real provider would refuse this request, if it would."""
        waiting = set()
        for message in self.messages:
            if message.role == "tool":
                if message.call_id not in waiting:
                    return "A tool result answers no call."
                waiting.remove(message.call_id)
            elif waiting and message.role == "user":
                break
            waiting |= {call.id for call in message.calls}
        if waiting:
            return "A tool call has no result."
        if self.api == "anthropic" and (self.messages[0].role, self.messages[-1].role).count("assistant"):
            return "The conversation must start and end with the user."
        if self.api != "chat":
            return next((fault for tool in self.tools.values() for fault in schema_faults(tool["parameters"])), None)
        return None


def schema_faults(schema):
    """What Anthropic or OpenAI refuses in a tool's schema."""
    if schema.get("type") != "object" or schema.keys() & {"anyOf", "oneOf", "allOf", "enum", "not"}:
        yield "A schema must be a plain object at the top."
    inside = [schema]
    for each in inside:
        if isinstance(each, dict):
            if not all(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", key) for key in each.get("properties", ())):
                yield "A property's name has other characters than letters, digits, _, . and -."
            if each.get("type") == "array" and "items" not in each:
                yield "An array has no items."
        inside += each.values() if isinstance(each, dict) else each if isinstance(each, list) else ()


def _picture(block):
    match block:
        case {"type": "image_url", "image_url": {"url": url}} | {"type": "input_image", "image_url": url}:
            return url.removeprefix("data:").split(";base64,")
        case {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}:
            return media_type, data
        case {"image": {"format": kind, "source": {"bytes": data}}}:
            return f"image/{kind}", data
        case {"inlineData": inline}:
            return inline.get("mimeType") or inline["mime_type"], inline["data"]
    return None


def _text(content):
    if isinstance(content, list):
        return "\n\n".join(block["text"] for block in content if "text" in block)
    return content or ""


def _openai_error(answer):
    if answer.error == "too_long":
        message = "This model's maximum context length is 8192 tokens."
        return {"error": {"message": message, "type": "invalid_request_error", "code": "context_length_exceeded"}}
    return {"error": {"message": answer.error, "type": "error", "code": None}}


class Chat:
    name = "chat"
    error = staticmethod(_openai_error)

    @staticmethod
    def messages(body):
        for message in body["messages"]:
            calls = tuple(
                Call(call["id"], call["function"]["name"], json.loads(call["function"]["arguments"]))
                for call in message.get("tool_calls", ())
            )
            yield Message(message["role"], _text(message.get("content")), calls, message.get("tool_call_id", ""))

    @staticmethod
    def reply(answer, model, key):
        message = {"role": "assistant", "content": answer.text or None}
        if answer.thinking:
            message["reasoning_content"] = answer.thinking
        if answer.calls:
            message["tool_calls"] = [
                {"id": f"call_{key}{place}", "type": "function", "function": {"name": name, "arguments": arguments}}
                for place, (name, arguments) in enumerate(answer.calls)
            ]
        finish = "length" if answer.cut_short else "tool_calls" if answer.calls else "stop"
        if answer.stopped_by == "refusal":
            message["refusal"] = "I cannot help with that."
        elif answer.stopped_by:
            finish = "content_filter"
        asked, answered = answer.tokens
        return {
            "id": f"chatcmpl-{key}",
            "object": "chat.completion",
            "created": 1,
            "model": model,
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": {"prompt_tokens": asked, "completion_tokens": answered, "total_tokens": asked + answered},
        }


class Responses:
    name = "responses"
    error = staticmethod(_openai_error)

    @staticmethod
    def messages(body):
        if body.get("instructions"):
            yield Message("system", body["instructions"])
        for item in body["input"]:
            if item.get("type") == "function_call":
                yield Message("assistant", "", (Call(item["call_id"], item["name"], json.loads(item["arguments"])),))
            elif item.get("type") == "function_call_output":
                yield Message("tool", _text(item["output"]), call_id=item["call_id"])
            elif "role" in item:
                yield Message(item["role"], _text(item["content"]))

    @staticmethod
    def reply(answer, model, key):
        output = []
        if answer.thinking:
            output.append({"type": "reasoning", "id": f"rs_{key}", "summary": [], "encrypted_content": answer.thinking})
        if answer.text:
            content = [{"type": "output_text", "text": answer.text, "annotations": []}]
            if answer.stopped_by == "refusal":
                content.append({"type": "refusal", "refusal": "I cannot help with that."})
            output.append(
                {"type": "message", "id": f"msg_{key}", "role": "assistant", "status": "completed", "content": content}
            )
        for place, (name, arguments) in enumerate(answer.calls):
            ids = {"id": f"fc_{key}{place}", "call_id": f"call_{key}{place}"}
            output.append({"type": "function_call", **ids, "name": name, "arguments": arguments})
        asked, answered = answer.tokens
        cause = "content_filter" if answer.stopped_by == "filter" else answer.cut_short and "max_output_tokens"
        return {
            "id": f"resp_{key}",
            "object": "response",
            "created_at": 1,
            "model": model,
            "status": "incomplete" if cause else "completed",
            "incomplete_details": {"reason": cause} if cause else None,
            "output": output,
            "usage": {"input_tokens": asked, "output_tokens": answered, "total_tokens": asked + answered},
        }


class Anthropic:
    name = "anthropic"

    @staticmethod
    def messages(body):
        yield Message("system", _text(body.get("system")))
        for message in body["messages"]:
            content = message["content"]
            blocks = content if isinstance(content, list) else []
            for block in blocks:
                if block["type"] == "tool_result":
                    yield Message("tool", _text(block["content"]), call_id=block["tool_use_id"])
            calls = tuple(Call(b["id"], b["name"], b["input"]) for b in blocks if b["type"] == "tool_use")
            if calls or _text(content):
                yield Message(message["role"], _text(content), calls)

    @staticmethod
    def reply(answer, model, key):
        content = []
        if answer.thinking:
            content.append({"type": "thinking", "thinking": answer.thinking, "signature": f"signed-{key}"})
        if answer.text:
            content.append({"type": "text", "text": answer.text})
        for place, (name, arguments) in enumerate(answer.calls):
            content.append(
                {"type": "tool_use", "id": f"toolu_{key}{place}", "name": name, "input": json.loads(arguments)}
            )
        stop = "max_tokens" if answer.cut_short else "tool_use" if answer.calls else "end_turn"
        return {
            "id": f"msg_{key}",
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": content,
            "stop_reason": "refusal" if answer.stopped_by else stop,
            "usage": {"input_tokens": answer.tokens[0], "output_tokens": answer.tokens[1]},
        }

    @staticmethod
    def error(answer):
        kinds = {401: "authentication_error", 404: "not_found_error", 429: "rate_limit_error", 529: "overloaded_error"}
        kind = kinds.get(answer.status, "api_error" if answer.status >= 500 else "invalid_request_error")
        message = "prompt is too long: 210000 tokens > 200000 maximum" if answer.error == "too_long" else answer.error
        return {"type": "error", "error": {"type": kind, "message": message}}


APIS = {"chat/completions": Chat, "responses": Responses, "messages": Anthropic}
