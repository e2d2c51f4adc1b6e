"""pydantic-ai's chat model, for a server that speaks Chat Completions loosely."""

import json
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, cast
from urllib.parse import urlsplit

import httpx2
from openai import Omit
from openai.types import CompletionUsage
from openai.types.chat import ChatCompletion
from pydantic_ai.exceptions import ModelInvalidResponseError
from pydantic_ai.messages import FinishReason, ModelResponse
from pydantic_ai.models import ModelRequestParameters, get_user_agent
from pydantic_ai.models.openai import LenientChatCompletion, OpenAIChatModel
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.usage import RequestUsage
from pydantic_core import to_json

from app.model.messages import REASONING, THINKING_TAGS
from app.model.providers.openai_sdk import OtherClient

_PROFILE = OpenAIModelProfile(
    json_schema_transformer=None,  # it serves strict mode, which we do not use, and walks every schema on every request
    context_window=None,  # or the table of every provider's prices is loaded to look for it
    openai_system_prompt_role="system",
    openai_chat_supports_multiple_system_messages=False,  # many chat templates take only one
    thinking_tags=THINKING_TAGS,
)

# Gateways pass on their providers' own words.
_ENDINGS: dict[str, FinishReason] = {
    **dict.fromkeys(("refusal", "content_filtered", "guardrail_intervened", "sensitive"), "content_filter"),
    **dict.fromkeys(("safety", "prohibited_content", "recitation", "blocklist"), "content_filter"),
    **dict.fromkeys(("max_tokens", "model_length"), "length"),
    **dict.fromkeys(("error", "abort", "insufficient_system_resource"), "error"),
}

# llama.cpp makes one grammar of all the tools. A pattern with no anchors fails the whole request, and one with `\d`, or
# a bound in the thousands, fails the grammar. The limits still hold: we or the MCP server check each call.
_NOT_FOR_A_GRAMMAR = ("pattern", "minLength", "maxLength", "minItems", "maxItems")
_HOLD_SCHEMAS = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf")
_HOLD_SCHEMAS_BY_NAME = ("properties", "$defs", "definitions")


class _LenientChatModel(OpenAIChatModel):
    _last_prepared: tuple[object, Any] = (None, None)

    @cached_property
    def _mapped_tools(self) -> dict[str, tuple[ToolDefinition, Any]]:
        return {}

    def prepare_request(
        self, model_settings: ModelSettings | None, model_request_parameters: ModelRequestParameters
    ) -> Any:
        """The library's result, which is the same for each step of a turn and for most turns of a channel."""
        if (given := (model_settings, model_request_parameters)) != self._last_prepared[0]:
            self._last_prepared = given, super().prepare_request(*given)
        return self._last_prepared[1]

    def validate_completion(self, response: ChatCompletion) -> Any:
        return response  # `_create` has

    def _map_tool_definition(self, f: ToolDefinition, model_settings: ModelSettings) -> Any:
        known = self._mapped_tools.get(f.name)
        if known is None or (known[0] is not f and known[0] != f):
            plain = replace(f, parameters_json_schema=_with_limits_in_words(f.parameters_json_schema))
            known = self._mapped_tools[f.name] = f, super()._map_tool_definition(plain, model_settings)
        return known[1]

    def _map_finish_reason(self, key: str) -> FinishReason | None:
        return _ENDINGS.get(key.lower()) or super()._map_finish_reason(key.lower())

    def _process_provider_details(self, response: ChatCompletion) -> dict[str, Any] | None:
        details = super()._process_provider_details(response) or {}
        reasoning = (response.choices[0].message.model_extra or {}).get(REASONING)
        return details | {REASONING: reasoning} if reasoning else details

    def _map_model_response(self, message: ModelResponse) -> Any:
        sent = super()._map_model_response(message)
        reasoning = (message.provider_details or {}).get(REASONING)
        return {**sent, REASONING: reasoning} if sent and reasoning else sent

    def _map_usage(self, response: ChatCompletion) -> RequestUsage:
        # The library's version searches its price table for the provider on every request.
        usage = cast(CompletionUsage, response.usage)
        return RequestUsage(input_tokens=usage.prompt_tokens, output_tokens=usage.completion_tokens)


def _with_limits_in_words(schema: Any) -> Any:
    """A copy of a schema, or of a list of them, in which the descriptions say what a grammar could fail on."""
    if isinstance(schema, list):
        return list(map(_with_limits_in_words, schema))
    if not isinstance(schema, dict):
        return schema
    plain: dict[str, Any] = {}
    limits = []
    for key, value in schema.items():
        if key in _NOT_FOR_A_GRAMMAR:
            limits.append(f"({key}: {value})")
        elif (key, value) == ("$ref", "#"):  # llama.cpp follows every reference but this
            limits.append("(an object of the same form as the tool's arguments)")
        elif key in _HOLD_SCHEMAS_BY_NAME and isinstance(value, dict):
            plain[key] = {name: _with_limits_in_words(each) for name, each in value.items()}
        else:
            plain[key] = _with_limits_in_words(value) if key in _HOLD_SCHEMAS else value
    if limits:
        plain["description"] = " ".join(filter(None, [plain.get("description"), *limits]))
    return plain


def _completion(body: Any, name: str) -> LenientChatCompletion:
    """The response with what local servers leave out, and without what we never read, which could be invalid."""
    choice = body["choices"][0]
    message = choice["message"] | {"role": "assistant", "annotations": None}
    for call in message.get("tool_calls") or ():
        call |= {"id": str(call.get("id") or ""), "type": "function"}  # pydantic-ai makes an id up
        if not isinstance(arguments := call["function"].get("arguments"), str):
            call["function"]["arguments"] = json.dumps(arguments or {})
    usage = body.get("usage")
    asked, answered = _count(usage, "prompt_tokens"), _count(usage, "completion_tokens")
    cached = _count(usage, "prompt_tokens_details", "cached_tokens") or _count(usage, "cache_read_input_tokens")
    if cached > asked:  # this server counts them apart
        asked += cached
    return LenientChatCompletion.model_validate(
        {"id": "", "object": "chat.completion", "created": 0, "model": name}
        | {"choices": [{"index": 0, "finish_reason": choice.get("finish_reason") or "stop", "message": message}]}
        | {"usage": {"prompt_tokens": asked, "completion_tokens": answered, "total_tokens": asked + answered}}
    )


def _count(usage: object, *path: str) -> int:
    for key in path:
        usage = usage.get(key) if isinstance(usage, dict) else None
    return max(usage, 0) if isinstance(usage, int) else 0


async def _create(
    http: httpx2.AsyncClient, empty: httpx2.Request, *, extra_headers: Any, extra_body: Any, timeout: Any, **given: Any
) -> ChatCompletion:
    """Posts the request as it is. The SDK's `create` would walk every message and schema three times."""
    body = {name: value for name, value in given.items() if not isinstance(value, Omit)} | (extra_body or {})
    request = httpx2.Request(
        "POST", empty.url, headers=empty.headers, content=to_json(body), extensions=empty.extensions
    )
    if http.cookies:  # a gateway may route by one
        http.cookies.set_cookie_header(request)
    response = (await http.send(request)).raise_for_status()
    try:
        return _completion(response.json(), body["model"])
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ModelInvalidResponseError(body["model"], "Not a completion", body=_as_sent(response)) from error


def _as_sent(response: httpx2.Response) -> object:
    try:
        return response.json()
    except ValueError:
        return response.text


def lenient_model(name: str, key: str, base_url: str | None, http: httpx2.AsyncClient) -> OpenAIChatModel:
    client = OtherClient(api_key=key or "none", base_url=base_url, http_client=http, max_retries=0)
    parts = urlsplit(base_url or "")
    url = parts._replace(path=f"{parts.path.rstrip('/')}/chat/completions").geturl()
    headers = {name: value for name, value in client.default_headers.items() if isinstance(value, str)}
    headers |= {"Authorization": f"Bearer {client.api_key}", "User-Agent": get_user_agent()}
    empty = http.build_request("POST", url, headers=headers)
    del empty.headers["Content-Length"]
    client.chat.completions.create = partial(_create, http, empty)  # type: ignore[method-assign,assignment]
    return _LenientChatModel(name, provider=OpenAICompatibleProvider("local", openai_client=client), profile=_PROFILE)
