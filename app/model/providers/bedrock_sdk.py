"""pydantic-ai's Bedrock model and its client. boto3 is synchronous, so each request is signed in a thread."""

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

from app.model.errors import ModelDownError
from app.model.providers import bedrock_transport
from app.model.providers.provider import REHEARSAL_KEY

# Bedrock takes all of a request's limit from the minute's quota at the start, so only a reply that needs more gets it.
_USUAL_TOKENS = 4096
_MOST_TOKENS = 32_000
_API_FILES = create_loader()  # AWS's descriptions of its APIs, which each session would read again


class _KeySession(Session):  # type: ignore[misc]
    """A session with only a Bedrock API key. botocore would search its chain too, down to the instance's metadata."""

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
        with bedrock_transport.sent_through(self.http):
            first = await super().request(messages, model_settings, model_request_parameters)
            filled = first.finish_reason == "length" and first.usage.output_tokens >= _USUAL_TOKENS
            if not (filled and self.most_tokens > _USUAL_TOKENS):
                return first
            roomy = merge_model_settings(model_settings, ModelSettings(max_tokens=self.most_tokens))
            second = await super().request(messages, roomy, model_request_parameters)
        return replace(second, usage=first.usage + second.usage)

    def customize_request_parameters(self, model_request_parameters: ModelRequestParameters) -> ModelRequestParameters:
        # For some models, the library makes a bare `$ref` of a recursive schema. Bedrock wants an object.
        rewritten = super().customize_request_parameters(model_request_parameters)
        pairs = zip(model_request_parameters.function_tools, rewritten.function_tools, strict=True)
        tools = [old if "$ref" in new.parameters_json_schema else new for old, new in pairs]
        return replace(rewritten, function_tools=tools)


def converse_model(name: str, key: str, region: str, http: httpx2.AsyncClient) -> BedrockConverseModel:
    provider = BedrockProvider(bedrock_client=_client(key, region))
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


def _client(key: str, region: str) -> Any:
    session = _KeySession(key) if key else Session()
    session.register_component("data_loader", _API_FILES)
    # As the default, it holds for STS and SSO too, which are all that the timeouts are for.
    session.set_default_client_config(Config(retries={"total_max_attempts": 1}, connect_timeout=10, read_timeout=20))
    if region:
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
    client.meta.events.register("before-send", bedrock_transport.send)
    return client
