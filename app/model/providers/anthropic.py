"""Anthropic's Messages API."""

from typing import Any

from app.model.providers.provider import ModelChoice, Pool, Provider, SdkModel

_SAMPLE_RESPONSE = {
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


class Anthropic(Provider):
    prefix = "anthropic"
    keys = ("ANTHROPIC_API_KEY",)
    other_secrets = ("ANTHROPIC_AUTH_TOKEN",)
    reserved = True
    sample_response = _SAMPLE_RESPONSE

    def pool(self, **options: Any) -> Pool:
        from anthropic import DefaultAioHttpClient

        return DefaultAioHttpClient(**options)

    def build(self, choice: ModelChoice, http: Pool) -> SdkModel:
        from anthropic import AsyncAnthropic
        from httpx2 import Timeout
        from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
        from pydantic_ai.providers.anthropic import AnthropicProvider

        # With a timeout of its own, the SDK does not insist on streaming a long answer.
        client = AsyncAnthropic(api_key=choice.key, http_client=http, max_retries=0, timeout=Timeout(None, connect=10))
        return AnthropicModel(
            choice.model,
            provider=AnthropicProvider(anthropic_client=client),
            profile={"json_schema_transformer": None},
            # A cache mark after the instructions serves every turn; the moving one, a turn's later steps.
            settings=AnthropicModelSettings(max_tokens=32_000, anthropic_cache_instructions=True, anthropic_cache=True),
        )
