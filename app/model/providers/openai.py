"""OpenAI's Responses API: its newer models refuse tools over Chat Completions."""

from typing import Any

from app.model.providers.provider import ModelChoice, Pool, Provider, SdkModel
from app.model.providers.variables import required_key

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


def pool(**options: Any) -> Pool:
    from openai import DefaultAioHttpClient

    return DefaultAioHttpClient(**options)


def responses_model(name: str, provider: Any) -> SdkModel:
    from pydantic_ai.models.openai import OpenAIResponsesModel, OpenAIResponsesModelSettings

    settings = OpenAIResponsesModelSettings(openai_store=False)  # or each conversation is kept for retrieval
    return OpenAIResponsesModel(name, provider=provider, profile={"json_schema_transformer": None}, settings=settings)


def _build(choice: ModelChoice, http: Pool) -> SdkModel:
    from openai import AsyncOpenAI
    from pydantic_ai.providers.openai import OpenAIProvider

    client = AsyncOpenAI(api_key=choice.key, http_client=http, max_retries=0)
    return responses_model(choice.model, OpenAIProvider(openai_client=client))


PROVIDER = Provider(
    prefix="openai",
    reserved_keys=("OPENAI_API_KEY",),
    read_key=lambda: required_key("OPENAI_API_KEY"),
    dotenv="OPENAI_API_KEY=",
    key_hint="OPENAI_API_KEY",
    build=_build,
    pool=pool,
    sample_response=SAMPLE_RESPONSE,
)
