"""Google's Gemini API, with a key."""

from typing import Any

import anyio
import httpx2
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.providers.google import GoogleProvider

SAMPLE_RESPONSE = {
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


class GeminiPool(httpx2.AsyncClient):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        anyio.run(anyio.sleep, 0)  # or httpx's first connection imports anyio's backend, on the event loop


def build(name: str, key: str, base_url: None, http: httpx2.AsyncClient) -> GoogleModel:
    # The SDK retries only when it is given retry options.
    return GoogleModel(name, provider=GoogleProvider(api_key=key, http_client=http))
