"""Azure OpenAI over the Responses API, which OpenAI's newer models need for tools."""

import httpx2
from pydantic_ai.models.openai import OpenAIResponsesModel

from app.model import azure, openai

Pool = azure.Pool
SAMPLE_RESPONSE = openai.SAMPLE_RESPONSE
sign_in_failure = azure.sign_in_failure


def build(name: str, key: str, base_url: None, http: httpx2.AsyncClient) -> OpenAIResponsesModel:
    return openai.responses_model(name, azure.provider(key, http))
