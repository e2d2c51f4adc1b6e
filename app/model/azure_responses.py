"""Azure OpenAI over the Responses API, which OpenAI's newer models need for tools."""

import httpx2
from pydantic_ai.models.openai import OpenAIResponsesModel, OpenAIResponsesModelSettings

from app.model import azure, openai

Pool = azure.Pool
SAMPLE_RESPONSE = openai.SAMPLE_RESPONSE
sign_in_failure = azure.sign_in_failure


def build(name: str, key: str, base_url: None, http: httpx2.AsyncClient) -> OpenAIResponsesModel:
    return OpenAIResponsesModel(
        name,
        provider=azure.provider(key, http),
        profile={"json_schema_transformer": None},
        settings=OpenAIResponsesModelSettings(openai_store=False),  # or Azure keeps each conversation for retrieval
    )
