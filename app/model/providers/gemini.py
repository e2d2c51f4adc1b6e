"""Google's Gemini API, with a key."""

from app.model.providers.extras import Extra
from app.model.providers.provider import ModelChoice, Pool, Provider, SdkModel

_SAMPLE_RESPONSE = {
    "candidates": [
        {
            "content": {
                "role": "model",
                "parts": [
                    {"text": "Hm.", "thought": True},
                    {"text": "Hello"},
                    {"functionCall": {"name": "noop", "args": {}}, "thoughtSignature": "c2FtcGxl"},
                ],
            },
            "finishReason": "STOP",
        }
    ],
    "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
}


class Gemini(Provider):
    prefix = "google"
    extra = Extra("google", library="google.genai")
    keys = ("GOOGLE_API_KEY", "GEMINI_API_KEY")
    sample_response = _SAMPLE_RESPONSE

    def build(self, choice: ModelChoice, http: Pool) -> SdkModel:
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider

        # The SDK retries only when it is given retry options.
        return GoogleModel(choice.model, provider=GoogleProvider(api_key=choice.key, http_client=http))
