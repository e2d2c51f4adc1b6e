"""OpenAI's Responses API: its newer models refuse tools over Chat Completions."""

from typing import Any

from app.model.providers.provider import ModelChoice, Pool, Provider, SdkModel

_SAMPLE_RESPONSE = {
    "id": "sample",
    "object": "response",
    "created_at": 1,
    "model": "sample",
    "status": "completed",
    "output": [
        {"type": "reasoning", "id": "rs_sample", "summary": [], "encrypted_content": "sample"},
        {
            "type": "message",
            "id": "msg_sample",
            "role": "assistant",
            "status": "completed",
            "content": [{"type": "output_text", "text": "Hello", "annotations": []}],
        },
        {"type": "function_call", "id": "fc_sample", "call_id": "sample", "name": "noop", "arguments": "{}"},
    ],
    "usage": {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2},
}


class OpenAISdkProvider(Provider):
    def pool(self, **options: Any) -> Pool:
        from openai import DefaultAioHttpClient

        return DefaultAioHttpClient(**options)


class OpenAI(OpenAISdkProvider):
    prefix = "openai"
    keys = ("OPENAI_API_KEY",)
    reserved = True
    sample_response = _SAMPLE_RESPONSE

    def build(self, choice: ModelChoice, http: Pool) -> SdkModel:
        from openai import AsyncOpenAI
        from pydantic_ai.providers.openai import OpenAIProvider

        client = AsyncOpenAI(api_key=choice.key, http_client=http, max_retries=0)
        return responses_model(choice.model, OpenAIProvider(openai_client=client))


def responses_model(name: str, provider: Any) -> SdkModel:
    from pydantic_ai.models.openai import OpenAIResponsesModel, OpenAIResponsesModelSettings

    settings = OpenAIResponsesModelSettings(openai_store=False)  # or each conversation is kept for retrieval
    return OpenAIResponsesModel(name, provider=provider, profile={"json_schema_transformer": None}, settings=settings)
