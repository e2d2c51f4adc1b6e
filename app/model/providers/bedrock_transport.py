"""Sends botocore's signed requests through httpx, on the event loop.

botocore would wait for the model in a thread, which cannot be cancelled: a turn that was stopped would go on costing
tokens, and the process could not exit until its answer came.
"""

import asyncio
import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any

import anyio.to_thread
import httpx2
from botocore import exceptions
from botocore.awsrequest import AWSPreparedRequest, AWSResponse


class _Exchange:
    def __init__(self, http: httpx2.AsyncClient) -> None:
        self._http = http
        self._loop = asyncio.get_running_loop()
        self._sending: asyncio.Task[Any] | None = None
        self._over = False

    def send(self, request: AWSPreparedRequest) -> AWSResponse:
        try:
            response = asyncio.run_coroutine_threadsafe(self._send(request), self._loop).result()
        except httpx2.TransportError as error:
            raise exceptions.ConnectionError(error=error) from error
        body = SimpleNamespace(stream=lambda: [response.content])
        return AWSResponse(request.url, response.status_code, dict(response.headers), body)

    def end(self) -> None:
        self._over = True
        if self._sending:
            self._sending.cancel()

    async def _send(self, request: AWSPreparedRequest) -> httpx2.Response:
        if self._over:  # while its credentials were being refreshed
            raise asyncio.CancelledError
        self._sending = asyncio.current_task()
        return await self._http.request(
            request.method, request.url, headers=dict(request.headers), content=request.body
        )


_current: ContextVar[_Exchange] = ContextVar("exchange")


def send(request: AWSPreparedRequest, **_: object) -> AWSResponse:
    """Handles `before-send`, in a thread that has the context of a `sent_through` block."""
    return _current.get().send(request)


@contextmanager
def sent_through(http: httpx2.AsyncClient) -> Iterator[None]:
    """Sends the block's requests through `http`. Leaving the block ends one that is under way."""
    # Each request keeps one of anyio's threads, of which there would be 40. `limits.slots` is the limit.
    anyio.to_thread.current_default_thread_limiter().total_tokens = math.inf
    token = _current.set(exchange := _Exchange(http))
    try:
        yield
    finally:
        exchange.end()
        _current.reset(token)
