"""Anthropic's Messages API."""

import httpx2
from anthropic import AsyncAnthropic, DefaultAioHttpClient
from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
from pydantic_ai.providers.anthropic import AnthropicProvider

Pool = DefaultAioHttpClient

SAMPLE_RESPONSE = {
    "id": "sample",
    "type": "message",
    "role": "assistant",
    "model": "sample",
    "content": [
        {"type": "thinking", "thinking": "Hm.", "signature": "sample"},
        {"type": "text", "text": "Hello"},
        {"type": "tool_use", "id": "sample", "name": "noop", "input": {}},
    ],
    "stop_reason": "tool_use",
    "usage": {"input_tokens": 1, "output_tokens": 1},
}


def build(name: str, key: str, base_url: None, http: httpx2.AsyncClient) -> AnthropicModel:
    # With a timeout of its own, the SDK does not insist on streaming a long answer.
    client = AsyncAnthropic(api_key=key, http_client=http, max_retries=0, timeout=httpx2.Timeout(None, connect=10))
    return AnthropicModel(
        name,
        provider=AnthropicProvider(anthropic_client=client),
        profile={"json_schema_transformer": None},
        # One cache mark after the stable instructions serves every turn; the moving one serves a turn's later steps.
        settings=AnthropicModelSettings(max_tokens=32_000, anthropic_cache_instructions=True, anthropic_cache=True),
    )
