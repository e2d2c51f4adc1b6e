"""Azure OpenAI, with a key or with Entra ID.

Every deployment speaks Chat Completions, but OpenAI's newer models take tools only over the Responses API.
"""

import re
from collections.abc import Awaitable, Callable
from typing import Any

from app.model.errors import ModelSetupError
from app.model.providers.compatible import Compatible
from app.model.providers.extras import Extra
from app.model.providers.openai import OpenAI, OpenAISdkProvider, responses_model
from app.model.providers.provider import SET_IT, ModelChoice, Pool, SdkModel, optional_key, variable

_ENTRA = ("AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE_PASSWORD", "AZURE_PASSWORD", "IDENTITY_HEADER", "MSI_SECRET")
_SCOPE = "https://cognitiveservices.azure.com/.default"


class _NoTokenError(Exception):
    """Entra ID gave no token. azure-identity does not say whether that may pass."""


class Azure(OpenAISdkProvider):
    prefix = "azure"
    placeholder = "<deployment>"
    keys = ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN")
    other_secrets = _ENTRA
    dotenv = "AZURE_OPENAI_API_KEY=\nAZURE_OPENAI_ENDPOINT="
    key_hint = "AZURE_OPENAI_API_KEY (or AZURE_OPENAI_AD_TOKEN) and AZURE_OPENAI_ENDPOINT"
    sign_in_hint = (
        "AZURE_CLIENT_ID, AZURE_TENANT_ID and AZURE_CLIENT_SECRET, or the identity that AZURE_TOKEN_CREDENTIALS picks"
    )
    model_hint = "that `model.name` is a deployment at AZURE_OPENAI_ENDPOINT, and OPENAI_API_VERSION"
    sample_response = Compatible.sample_response

    def read_key(self) -> str:
        if not re.fullmatch(r"https?://[^\s/?#]+[^\s?#]*", endpoint := variable("AZURE_OPENAI_ENDPOINT")):
            problem = "is not a resource's address" if endpoint else "is not set"
            raise ModelSetupError(f"AZURE_OPENAI_ENDPOINT {problem}.", f"{SET_IT}, like https://NAME.openai.azure.com.")
        if key := optional_key(*self.keys):
            return key
        # Entra ID has to be asked for, so that a forgotten key is an error at the start.
        if not variable("AZURE_CLIENT_ID", "AZURE_TOKEN_CREDENTIALS"):
            fix = f"{SET_IT}, or set AZURE_CLIENT_ID or AZURE_TOKEN_CREDENTIALS to sign in with Entra ID."
            raise ModelSetupError("AZURE_OPENAI_API_KEY is not set.", fix)
        Extra("azure", library="azure.identity").require("With no AZURE_OPENAI_API_KEY, signing in with Entra ID")
        return ""

    def build(self, choice: ModelChoice, http: Pool) -> SdkModel:
        from pydantic_ai.models.openai import OpenAIChatModel

        from app.model.messages import THINKING_TAGS

        resource = _resource(choice.key, http)
        return OpenAIChatModel(choice.model, provider=resource, profile={"thinking_tags": THINKING_TAGS})

    def sign_in_failure(self, error: BaseException) -> bool | None:
        return False if isinstance(error, _NoTokenError) else None


class AzureResponses(Azure):
    prefix = "azure-responses"
    dotenv = ""
    sample_response = OpenAI.sample_response

    def build(self, choice: ModelChoice, http: Pool) -> SdkModel:
        return responses_model(choice.model, _resource(choice.key, http))


def _resource(key: str, http: Pool) -> Any:
    """pydantic-ai's provider for the resource. It speaks the v1 API, which has no versions, unless one is named."""
    from pydantic_ai.providers.azure import AzureProvider

    from app.model.providers.openai_sdk import AzureClient, OtherClient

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


def _entra_tokens() -> Callable[[], Awaitable[str]]:
    import asyncio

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
