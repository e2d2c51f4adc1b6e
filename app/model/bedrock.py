"""Amazon Bedrock's Converse API. boto3 is synchronous, so pydantic-ai has it sign each request in a thread."""

import ssl
from dataclasses import replace
from typing import Any

import httpx2
from botocore import exceptions
from botocore.config import Config
from botocore.loaders import create_loader
from botocore.session import Session
from botocore.tokens import FrozenAuthToken
from pydantic_ai.exceptions import UserError
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.models.bedrock import BedrockConverseModel, BedrockModelSettings
from pydantic_ai.providers.bedrock import BedrockModelProfile, BedrockProvider
from pydantic_ai.settings import ModelSettings, merge_model_settings

from app.model import boto_transport
from app.model.credentials import REHEARSAL_KEY, aws_region
from app.model.errors import ModelDownError

SAMPLE_RESPONSE = {
    "output": {
        "message": {
            "role": "assistant",
            "content": [
                {"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": "sample"}}},
                {"text": "Hello"},
                {"toolUse": {"toolUseId": "sample", "name": "noop", "input": {}}},
            ],
        }
    },
    "stopReason": "tool_use",
    "usage": {"inputTokens": 1, "outputTokens": 1, "totalTokens": 2},
}

# Bedrock takes all of a request's limit from the minute's quota at the start, so only a reply that needs more gets it.
_USUAL_TOKENS = 4096
_MOST_TOKENS = 32_000
_API_FILES = create_loader()  # AWS's descriptions of its APIs, which each session would read again
_NO_CREDENTIALS = (
    exceptions.NoCredentialsError,
    exceptions.PartialCredentialsError,
    exceptions.CredentialRetrievalError,
    exceptions.SSOError,
    exceptions.TokenRetrievalError,
)


class _KeySession(Session):  # type: ignore[misc]
    """With a Bedrock API key, botocore would still search its chain, down to the instance's metadata."""

    def __init__(self, key: str) -> None:
        super().__init__()
        self._key = FrozenAuthToken(key)

    def get_auth_token(self, **_: object) -> FrozenAuthToken:
        return self._key

    def get_credentials(self) -> None:
        return None


class _Model(BedrockConverseModel):
    http: httpx2.AsyncClient
    most_tokens: int  # 0 if the model's limit is not known, and so is left to Bedrock

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        with boto_transport.sent_through(self.http):
            first = await super().request(messages, model_settings, model_request_parameters)
            filled = first.finish_reason == "length" and first.usage.output_tokens >= _USUAL_TOKENS
            if not (filled and self.most_tokens > _USUAL_TOKENS):
                return first
            roomy = merge_model_settings(model_settings, ModelSettings(max_tokens=self.most_tokens))
            second = await super().request(messages, roomy, model_request_parameters)
        return replace(second, usage=first.usage + second.usage)

    def customize_request_parameters(self, model_request_parameters: ModelRequestParameters) -> ModelRequestParameters:
        """For some models, the library makes a bare `$ref` of a recursive schema. Bedrock wants an object."""
        rewritten = super().customize_request_parameters(model_request_parameters)
        pairs = zip(model_request_parameters.function_tools, rewritten.function_tools, strict=True)
        tools = [old if "$ref" in new.parameters_json_schema else new for old, new in pairs]
        return replace(rewritten, function_tools=tools)


class BedrockPool(httpx2.AsyncClient):
    def __init__(self, **options: Any) -> None:
        bundle = Session().get_config_variable("ca_bundle")  # AWS_CA_BUNDLE, or the profile's
        super().__init__(verify=ssl.create_default_context(cafile=bundle) if bundle else True, **options)


def build(name: str, key: str, base_url: None, http: httpx2.AsyncClient) -> BedrockConverseModel:
    provider = BedrockProvider(bedrock_client=_client(key))
    known: dict[str, Any] = dict(provider.model_profile(name) or {})
    settings = BedrockModelSettings(bedrock_cache_instructions=True, bedrock_cache_messages=True)  # where a model can
    if most := known.get("anthropic_max_output_tokens") or 0:  # which the library would ask for
        settings["max_tokens"] = min(most, _USUAL_TOKENS)
    # An inference profile's ARN does not say which model it is, and one that signs its reasoning wants it back.
    profile = None if known else BedrockModelProfile(bedrock_send_back_thinking_parts=True)
    try:
        model = _Model(name, provider=provider, profile=profile, settings=settings)
    except UserError:
        raise ModelDownError("Bedrock's Converse API does not serve this model; check `model.name`") from None
    model.http, model.most_tokens = http, min(most, _MOST_TOKENS)
    return model


def sign_in_failure(error: BaseException) -> bool | None:
    """Whether it may pass, or none if it is no failure to sign in."""
    if isinstance(error, exceptions.ClientError) and error.operation_name != "Converse":  # from STS or SSO
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        return bool(status >= 500 or status == 429 or error.response.get("Error", {}).get("Code") == "Throttling")
    return False if isinstance(error, _NO_CREDENTIALS) else None


def _client(key: str) -> Any:
    session = _KeySession(key) if key else Session()
    session.register_component("data_loader", _API_FILES)
    # As the default, it holds for STS and SSO too, which are all that the timeouts are for.
    session.set_default_client_config(Config(retries={"total_max_attempts": 1}, connect_timeout=10, read_timeout=20))
    if region := aws_region():
        session.set_config_variable("region", region)  # botocore itself reads only AWS_DEFAULT_REGION
    try:
        if not (key or session.get_credentials()):
            raise exceptions.NoCredentialsError
        client = session.create_client(
            "bedrock-runtime",
            endpoint_url="https://rehearsal.invalid" if key == REHEARSAL_KEY else None,
            config=Config(signature_version="bearer" if key else "v4"),
        )
    except exceptions.ProfileNotFound:
        raise ModelDownError("AWS's files have no such profile; check AWS_PROFILE") from None
    except (exceptions.NoRegionError, exceptions.InvalidRegionError):
        raise ModelDownError("it has no valid region; set AWS_REGION, to one such as us-east-1") from None
    if key and not client.meta.endpoint_url.startswith("https:"):
        raise ModelDownError("boto3 sends an API key only over HTTPS; check AWS_ENDPOINT_URL_BEDROCK_RUNTIME")
    client.meta.events.register("before-send", boto_transport.send)
    return client
