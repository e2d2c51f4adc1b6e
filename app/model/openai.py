"""OpenAI's Responses API: its newer models refuse tools over Chat Completions."""

import httpx2
from openai import AsyncOpenAI, DefaultAioHttpClient
from pydantic_ai.models.openai import OpenAIResponsesModel, OpenAIResponsesModelSettings
from pydantic_ai.providers import Provider
from pydantic_ai.providers.openai import OpenAIProvider

Pool = DefaultAioHttpClient

SAMPLE_RESPONSE = {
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


def build(name: str, key: str, base_url: None, http: httpx2.AsyncClient) -> OpenAIResponsesModel:
    client = AsyncOpenAI(api_key=key, http_client=http, max_retries=0)
    return responses_model(name, OpenAIProvider(openai_client=client))


def responses_model(name: str, provider: Provider[AsyncOpenAI]) -> OpenAIResponsesModel:
    return OpenAIResponsesModel(
        name,
        provider=provider,
        profile={"json_schema_transformer": None},
        settings=OpenAIResponsesModelSettings(openai_store=False),  # or each conversation is kept for retrieval
    )
