"""A provider's model in pydantic-ai, with its credentials and its sockets. Made in a worker thread."""

import asyncio
import threading
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

import httpx2
import structlog
from pydantic_ai import exceptions, models

from app.model.errors import ModelDownError
from app.model.providers.provider import REHEARSAL_KEY, ModelChoice

# `Model.reply` holds the deadline. Idle connections are kept long enough to span a person's reply.
_POOL: dict[str, Any] = {
    "timeout": httpx2.Timeout(None, connect=10),
    "limits": httpx2.Limits(max_connections=1000, max_keepalive_connections=100, keepalive_expiry=60),
}

log = structlog.get_logger()


class ProviderConnection:
    """A provider's model. Until `open`, it gives the provider's sample response and reaches nothing."""

    def __init__(self, choice: ModelChoice) -> None:
        self._choice = choice
        canned = httpx2.MockTransport(lambda _: httpx2.Response(200, json=choice.provider.sample_response))
        self._http = httpx2.AsyncClient(transport=canned, timeout=None)
        self._model: Future[models.Model] = Future()
        self._model.set_result(self._build(REHEARSAL_KEY))
        self._refused = False

    def open(self) -> None:
        self._http = self._choice.provider.pool(**_POOL)
        if self._choice.signs_in:
            self._start_signing_in()
        else:
            self._model = Future()
            self._model.set_result(self._build(self._choice.key))

    async def model(self) -> models.Model:
        """The model, once signed in. Credentials that failed are looked for again, so new ones need no restart."""
        if self._model.done() and (self._refused or self._model.exception()):
            self._start_signing_in()
        return self._model.result() if self._model.done() else await asyncio.wrap_future(self._model)

    def failed(self, error: Exception) -> ModelDownError | None:
        """Notes a request's error. Gives its meaning if it came of getting credentials, and not of asking the model."""
        if not self._choice.signs_in:
            return None
        failure = self._sign_in_failure(error)
        if (failure and not failure.passing) or isinstance(error, exceptions.ModelAuthenticationError):
            self._refused = True
        return failure

    async def close(self) -> None:
        await self._http.aclose()

    def _sign_in_failure(self, error: Exception) -> ModelDownError | None:
        for each in filter(None, (error, error.__cause__)):
            if (passing := self._choice.provider.sign_in_failure(each)) is not None:
                problem = "could not be reached" if passing else "gave no credentials"
                return ModelDownError(f"its sign-in {problem}; check {self._choice.credentials_hint}", passing=passing)
        return None

    def _build(self, key: str) -> models.Model:
        return self._choice.provider.build(replace(self._choice, key=key), self._http)

    def _start_signing_in(self) -> None:
        """Signs in on a thread of its own, so that a credential helper that hangs holds up no start and no exit."""
        self._model, self._refused = Future(), False
        self._model.set_running_or_notify_cancel()  # or a turn that is stopped would cancel it for the others
        threading.Thread(target=self._sign_in, args=[self._model], name="sign-in", daemon=True).start()

    def _sign_in(self, model: Future[models.Model]) -> None:
        try:
            model.set_result(self._build(""))
        except Exception as error:
            unknown = ModelDownError(
                f"its sign-in failed ({type(error).__name__}); check {self._choice.credentials_hint}"
            )
            failure = error if isinstance(error, ModelDownError) else self._sign_in_failure(error) or unknown
            log.warning("model_sign_in_failed", error=type(error).__name__, reason=failure.reason)
            model.set_exception(failure)
