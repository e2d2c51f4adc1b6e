"""The server at `model.base_url`: any that speaks Chat Completions."""

from app.model.providers import openai
from app.model.providers.provider import ModelChoice, Pool, Provider, SdkModel
from app.model.providers.variables import optional_key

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
                "reasoning_content": "Hm.",
                "tool_calls": [{"id": "sample", "type": "function", "function": {"name": "noop", "arguments": "{}"}}],
            },
        }
    ],
    "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
}


def _build(choice: ModelChoice, http: Pool) -> SdkModel:
    from app.model.providers.compatible_sdk import lenient_model

    return lenient_model(choice.model, choice.key, choice.base_url, http)


PROVIDER = Provider(
    prefix="",
    reserved_keys=("MODEL_API_KEY",),
    read_key=lambda: optional_key("MODEL_API_KEY"),
    dotenv="# The key of the server at model.base_url, if it needs one. It gets none of the keys above.\n"
    "MODEL_API_KEY=",
    key_hint="MODEL_API_KEY",
    model_hint="`model.name` and `model.base_url`",
    build=_build,
    pool=openai.pool,
    sample_response=SAMPLE_RESPONSE,
)
