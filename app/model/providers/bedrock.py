"""Amazon Bedrock's Converse API, with a Bedrock API key or AWS's usual credentials."""

import os
import ssl
from typing import Any

from app.model.errors import ModelSetupError
from app.model.providers.extras import Extra
from app.model.providers.provider import SET_IT, ModelChoice, Pool, Provider, SdkModel, optional_key, variable

_AWS = ("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN", "AWS_CONTAINER_AUTHORIZATION_TOKEN")
_REGION = ("AWS_REGION", "AWS_DEFAULT_REGION")
_REGION_FILES = {"AWS_CONFIG_FILE": "~/.aws/config", "AWS_SHARED_CREDENTIALS_FILE": "~/.aws/credentials"}
_SAMPLE_RESPONSE = {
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


class Bedrock(Provider):
    prefix = "bedrock"
    extra = Extra("bedrock", library="boto3")
    keys = ("AWS_BEARER_TOKEN_BEDROCK",)
    other_secrets = _AWS
    dotenv = f"# bedrock: finds AWS's usual credentials, or takes a Bedrock API key.\nAWS_REGION=\n{keys[0]}="
    key_hint = "AWS_BEARER_TOKEN_BEDROCK and AWS_REGION"
    sign_in_hint = (
        "AWS_PROFILE, or AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN, or the machine's role"
    )
    model_hint = "`model.name` and AWS_REGION"
    sample_response = _SAMPLE_RESPONSE

    def read_key(self) -> str:
        files = (os.path.expanduser(variable(name) or default) for name, default in _REGION_FILES.items())
        if not (variable(*_REGION) or any(map(os.path.isfile, files))):
            raise ModelSetupError("AWS_REGION is not set.", f"{SET_IT}, to a region such as us-east-1.")
        key = optional_key(*self.keys)
        if not key and optional_key("AWS_ACCESS_KEY_ID") and not optional_key("AWS_SECRET_ACCESS_KEY"):
            raise ModelSetupError("AWS_SECRET_ACCESS_KEY is not set, though AWS_ACCESS_KEY_ID is.", f"{SET_IT}.")
        return key

    def pool(self, **options: Any) -> Pool:
        from botocore.session import Session
        from httpx2 import AsyncClient

        bundle = Session().get_config_variable("ca_bundle")  # AWS_CA_BUNDLE, or the profile's
        return AsyncClient(verify=ssl.create_default_context(cafile=bundle) if bundle else True, **options)

    def build(self, choice: ModelChoice, http: Pool) -> SdkModel:
        from app.model.providers.bedrock_sdk import converse_model

        return converse_model(choice.model, choice.key, variable(*_REGION), http)

    def sign_in_failure(self, error: BaseException) -> bool | None:
        from botocore import exceptions as aws

        if isinstance(error, aws.ClientError) and error.operation_name != "Converse":  # from STS or SSO
            status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
            return bool(status >= 500 or status == 429 or error.response.get("Error", {}).get("Code") == "Throttling")
        missing = aws.NoCredentialsError | aws.PartialCredentialsError | aws.CredentialRetrievalError
        return False if isinstance(error, missing | aws.SSOError | aws.TokenRetrievalError) else None
