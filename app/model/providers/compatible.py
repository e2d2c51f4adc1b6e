"""The server at `model.base_url`: any that speaks Chat Completions."""

from app.model.providers.openai import OpenAISdkProvider
from app.model.providers.provider import ModelChoice, Pool, SdkModel, optional_key

_SAMPLE_RESPONSE = {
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
                "reasoning_content": "Hm.",
                "tool_calls": [{"id": "sample", "type": "function", "function": {"name": "noop", "arguments": "{}"}}],
            },
        }
    ],
    "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
}


class Compatible(OpenAISdkProvider):
    keys = ("MODEL_API_KEY",)
    reserved = True
    dotenv = (
        "# The key of the server at model.base_url, if it needs one. It gets none of the keys above.\nMODEL_API_KEY="
    )
    model_hint = "`model.name` and `model.base_url`"
    sample_response = _SAMPLE_RESPONSE

    def read_key(self) -> str:
        return optional_key(*self.keys)

    def build(self, choice: ModelChoice, http: Pool) -> SdkModel:
        from app.model.providers.compatible_sdk import lenient_model

        return lenient_model(choice.model, choice.key, choice.base_url, http)
