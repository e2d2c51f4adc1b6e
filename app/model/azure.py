"""Azure OpenAI over Chat Completions, which every deployment speaks, with a key or with Entra ID."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import httpx2
from openai import DefaultAioHttpClient
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.azure import AzureProvider

from app.model.credentials import variable
from app.model.messages import THINKING_TAGS
from app.model.openai_clients import AzureClient, OtherClient

Pool = DefaultAioHttpClient

SAMPLE_RESPONSE = {
    "id": "sample",
    "object": "chat.completion",
    "created": 1,
    "model": "sample",
    "choices": [
        {
            "index": 0,
            "finish_reason": "tool_calls",
            "message": {
                "role": "assistant",
                "content": "Hello",
                "tool_calls": [{"id": "sample", "type": "function", "function": {"name": "noop", "arguments": "{}"}}],
            },
        }
    ],
    "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
}

_SCOPE = "https://cognitiveservices.azure.com/.default"


class _NoTokenError(Exception):
    """Entra ID gave none. azure-identity's own classes cannot be named, as it need not be installed."""


def build(name: str, key: str, base_url: None, http: httpx2.AsyncClient) -> OpenAIChatModel:
    profile = OpenAIModelProfile(thinking_tags=THINKING_TAGS)
    return OpenAIChatModel(name, provider=provider(key, http), profile=profile)


def provider(key: str, http: httpx2.AsyncClient) -> AzureProvider:
    """Speaks the v1 API, which has no versions, unless one is named."""
    endpoint = variable("AZURE_OPENAI_ENDPOINT").rstrip("/")
    version = variable("AZURE_OPENAI_API_VERSION", "OPENAI_API_VERSION")
    resource, tokens = endpoint.removesuffix("/openai"), None if key else _entra_tokens()
    client: Any
    if endpoint.endswith("/v1") or version in ("", "v1"):
        url = endpoint if endpoint.endswith("/v1") else f"{resource}/openai/v1"
        client = OtherClient(base_url=url, api_key=tokens or key, http_client=http, max_retries=0)
    else:
        is_token = key == variable("AZURE_OPENAI_AD_TOKEN")
        auth: dict[str, Any] = (
            {"azure_ad_token_provider": tokens} if tokens else {"azure_ad_token" if is_token else "api_key": key}
        )
        client = AzureClient(azure_endpoint=resource, api_version=version, http_client=http, max_retries=0, **auth)
    return AzureProvider(openai_client=client)


def sign_in_failure(error: BaseException) -> bool | None:
    """Whether it may pass, or none if it is no failure to sign in. azure-identity does not tell the two kinds apart."""
    return False if isinstance(error, _NoTokenError) else None


def _entra_tokens() -> Callable[[], Awaitable[str]]:
    from azure.identity import DefaultAzureCredential, get_bearer_token_provider

    credential = DefaultAzureCredential(retry_total=0, connection_timeout=10, read_timeout=30)
    current = get_bearer_token_provider(credential, _SCOPE)  # keeps a token until it is about to expire
    one_at_a_time = asyncio.Lock()  # or a slow sign-in would take every worker thread

    async def token() -> str:
        try:
            async with one_at_a_time:
                return await asyncio.to_thread(current)
        except Exception as error:
            raise _NoTokenError from error

    return token
