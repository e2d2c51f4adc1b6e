"""One request through pydantic-ai, and what its failures mean. Slow to import, so only `Model.warm` does."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace

import pydantic_ai
import structlog
from pydantic_ai import exceptions, models
from pydantic_ai.direct import model_request
from pydantic_ai.messages import InstructionPart, ModelResponse
from pydantic_ai.settings import ModelSettings

from app.model.connection import ProviderConnection
from app.model.errors import ContextTooLongError, Flaw, ModelDownError
from app.model.masker import Masker
from app.model.messages import to_messages, to_reply
from app.model.providers.provider import ModelChoice
from app.model.replies import judged
from app.model.transcript import NOOP, Entry, Reply, TextMessage, ToolSpec
from skills_store.format.document import encodable
from skills_store.guard.masking import masked, start_of

pydantic_ai.BANNER_ENABLED = False  # the online version check goes with it

# Local servers each word it their own way, under any status.
_TOO_LONG = re.compile(
    r"context[ _](length|size|window|limit)|(prompt|input) (is )?too long|maximum model length|too many tokens", re.I
)

_FILTERED = re.compile(r"content_filter|content_policy_violation|data_inspection_failed")
_BUSY = (408, 429, 502, 503, 504, 529)
_SAID_CHARS = 500
_MESSAGE_KEYS = ("error", "message", "detail", "Error", "Message")  # the last two are botocore's
_NO_TOOLS = re.compile(r"support tool(s| use)|function calling is not enabled", re.I)

_REASONS: tuple[tuple[type[Exception], str, bool], ...] = (
    (exceptions.ModelQuotaExceededError, "the account is out of credit or quota", False),
    (exceptions.ModelRateLimitError, "the provider is limiting our requests", True),
    (exceptions.ModelOverloadedError, "the provider is overloaded", True),
    (exceptions.ModelConnectionError, "its server could not be reached", True),
    (exceptions.ContentFilterError, "the provider's content filter stopped the answer", False),
)

log = structlog.get_logger()


class Client:
    """Sends masked requests to one model. It is built in a worker thread, and used on the event loop."""

    def __init__(self, choice: ModelChoice, secrets: Sequence[str]) -> None:
        self._choice = choice
        self._secrets = secrets
        self._masker = Masker(secrets)
        self._connection = ProviderConnection(choice)
        # The libraries import modules and build validators on first use; a rehearsal keeps that off the event loop.
        asyncio.run(self._rehearse())
        self._connection.open()

    async def ask(
        self, instructions: str, transcript: Sequence[Entry], tools: Sequence[ToolSpec], *, may_call: bool
    ) -> tuple[Reply, Flaw | None]:
        """The model's reply to one request, and its flaw if it has one."""
        masker = self._masker
        both = [await masker.tool(tool) for tool in tools]
        tools = [safe for safe, _ in both]
        messages = await to_messages(transcript, masker)
        parameters = models.ModelRequestParameters(
            function_tools=[definition for _, definition in both],
            instruction_parts=[InstructionPart(await masker.text(encodable(instructions)))] if instructions else [],
        )
        # Or the library tells some models that a <system> tag in a user's turn, which anyone can type, has authority.
        settings = ModelSettings(framing_announcement="never")
        if tools and not may_call:
            settings["tool_choice"] = "none"
        model = await self._connection.model()
        try:
            response = await model_request(
                model, messages, model_settings=settings, model_request_parameters=parameters, instrument=False
            )
            reply = to_reply(response, transcript)
        except Exception as error:
            failure = self._connection.failed(error) or _explain(error, self._choice)
            # The provider's own words may quote the conversation or the key, so they are not logged.
            status = getattr(error, "status_code", None)
            log.warning("model_request_failed", error=type(error).__name__, status=status, reason=str(failure))
            if isinstance(failure, ModelDownError):
                said = await masked(start_of(_words(getattr(error, "body", None)), 8 * _SAID_CHARS), self._secrets)
                failure.busy = status in _BUSY
                failure.server_said = start_of(" ".join(said.split()), _SAID_CHARS)
            raise failure from None
        if response.finish_reason == "error":
            raise ModelDownError("its server failed in the middle of an answer", passing=True)
        if response.finish_reason == "content_filter":
            return replace(reply, text="", calls=()), _refusal(response)
        return await judged(reply, tools, self._secrets)

    async def close(self) -> None:
        await self._connection.close()

    async def _rehearse(self) -> None:
        hello = TextMessage("user", "Hello")
        reply, _ = await self.ask("Be brief.", [hello], [NOOP], may_call=True)
        await self.ask("Be brief.", [hello, reply], [NOOP], may_call=False)


def _refusal(response: ModelResponse) -> Flaw:
    details = response.provider_details or {}
    return Flaw.REFUSED if "refusal" in details or details.get("finish_reason") == "refusal" else Flaw.FILTERED


def _words(body: object) -> str:
    """The message in an error's body."""
    if isinstance(body, dict) and not body.get("metadata"):  # where OpenRouter puts its provider's words
        return _words(next(filter(None, map(body.get, _MESSAGE_KEYS)), None) or str(body))
    return encodable(str(body or ""))


def _explain(error: Exception, choice: ModelChoice) -> Exception:
    status = error.status_code if isinstance(error, exceptions.ModelHTTPError) else None
    body = str(getattr(error, "body", None) or "")[:4000]
    if isinstance(error, exceptions.ModelContextWindowExceededError) or status == 413:
        return ContextTooLongError()
    if status not in (None, 429) and _TOO_LONG.search(body):
        return ContextTooLongError()
    if isinstance(error, exceptions.ModelAuthenticationError):
        if not (choice.key or choice.signs_in):
            return ModelDownError(f"the provider refused the API key, as there is none; set {choice.credentials_hint}")
        refused = "credentials" if choice.signs_in else "API key"
        # Clouds answer the same for a wrong key, and for a right one that may not use this model.
        rights = ", and access to the model" if status == 403 else ""
        return ModelDownError(f"the provider refused the {refused}; check {choice.credentials_hint}{rights}")
    if isinstance(error, exceptions.ModelNotFoundError):
        return ModelDownError(f"the provider has no such model; check {choice.provider.model_hint}")
    wait = getattr(error, "retry_after", None) or 0
    for kind, reason, passing in _REASONS:
        if isinstance(error, kind):
            return ModelDownError(reason, passing=passing, retry_after_s=wait)
    if status is None:
        return ModelDownError("its server sent an answer that could not be read", passing=True)
    if status >= 500 or status in (408, 409, 429):
        return ModelDownError(f"its server failed (HTTP {status})", passing=True, retry_after_s=wait)
    if _FILTERED.search(body):
        return ModelDownError("the provider's content filter refused the request")
    if _NO_TOOLS.search(body):
        return ModelDownError("this model cannot call tools; choose one that can")
    return ModelDownError(f"the provider refused the request (HTTP {status})")
