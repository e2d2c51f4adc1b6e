"""Delivers a payload to the app, over a socket or signed HTTP, with Slack's deadline and retries."""

import asyncio
import hashlib
import hmac
import json
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import urlencode

import aiohttp

from adapters.sandbox.faults import Faults
from adapters.sandbox.records import Json
from adapters.sandbox.sockets import Sockets


@dataclass
class Receipt:
    """What became of one payload. `seconds` is how long the acked attempt took; `response` came with the ack."""

    payload: Json = field(repr=False)
    acked: bool = False
    attempts: int = 0
    seconds: float = 0.0
    response: Json = field(default_factory=dict)
    failure: str = ""


class _Unacked(Exception):
    def __init__(self, reason: str, *, final: bool = False) -> None:
        self.reason = reason
        self.final = final


class PayloadDelivery:
    def __init__(self, sockets: Sockets, faults: Faults) -> None:
        self.signing_secret = secrets.token_hex(16)
        self.request_urls: list[str] = []  # taken in turn; with none, Socket Mode is used
        self.retry_delays: Sequence[float] = (0.2, 2.0, 10.0)  # sooner than Slack's 0, 60 and 300 s
        self.deadline = 3.0
        self.wait_for_socket = True  # when false, an attempt made while no socket is open is spent
        self.ack_seconds: list[float] = []
        self.retries = 0
        self.lost: list[Receipt] = []
        self._sockets = sockets
        self._faults = faults
        self._tasks: set[asyncio.Task[Receipt]] = set()
        self._session: aiohttp.ClientSession | None = None
        self._lanes = asyncio.Semaphore(100)
        self._turn = 0

    @property
    def pending(self) -> int:
        return len(self._tasks)

    def start(self, payload: Json, first_attempt: int = 0) -> asyncio.Task[Receipt]:
        task = asyncio.create_task(self._deliver(payload, first_attempt))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._session:
            await self._session.close()
            self._session = None

    async def _deliver(self, payload: Json, first_attempt: int) -> Receipt:
        receipt = Receipt(payload)
        is_event = _kind(payload) == "events_api"
        delays = list(self.retry_delays) if is_event else []
        repeats = self._faults.repeats() if is_event else 0
        while True:
            while is_event and self.wait_for_socket and not self.request_urls and not self._sockets.any_open.is_set():
                await self._sockets.any_open.wait()
            number = first_attempt + receipt.attempts
            self.retries += receipt.attempts > 0
            receipt.attempts += 1
            try:
                receipt.response, receipt.seconds = await self._attempt(payload, number, receipt.failure)
            except _Unacked as unacked:
                receipt.failure = unacked.reason
                if unacked.final or not delays:
                    break
                await asyncio.sleep(delays.pop(0))
                continue
            receipt.acked = True
            self.ack_seconds.append(receipt.seconds)
            if not repeats:
                break
            repeats -= 1
        if not receipt.acked:
            self.lost.append(receipt)
        return receipt

    async def _attempt(self, payload: Json, number: int, reason: str) -> tuple[Json, float]:
        # The clock starts once a lane is free, so that a burst is not blamed on the app.
        async with self._lanes:
            started = time.monotonic()
            try:
                async with asyncio.timeout(self.deadline):
                    if self.request_urls:
                        response = await self._post(payload, number, reason or "http_timeout")
                    else:
                        response = await self._sockets.send(_envelope(payload, number))
            except TimeoutError:
                raise _Unacked("http_timeout" if self.request_urls else "timeout") from None
            except (aiohttp.ClientError, ConnectionError):
                raise _Unacked("connection_failed") from None
            return response, time.monotonic() - started

    async def _post(self, payload: Json, number: int, reason: str) -> Json:
        body, content_type = _body(payload)
        now = str(int(time.time()))
        digest = hmac.new(self.signing_secret.encode(), f"v0:{now}:{body}".encode(), hashlib.sha256).hexdigest()
        headers = {"Content-Type": content_type, "X-Slack-Request-Timestamp": now, "X-Slack-Signature": f"v0={digest}"}
        if number:
            headers |= {"X-Slack-Retry-Num": str(number), "X-Slack-Retry-Reason": reason}
        url = self.request_urls[self._turn % len(self.request_urls)]
        self._turn += 1
        self._session = self._session or aiohttp.ClientSession()
        async with self._session.post(url, data=body.encode(), headers=headers) as answer:
            text = await answer.text()
        if not 200 <= answer.status < 300:
            raise _Unacked("http_error", final=answer.headers.get("X-Slack-No-Retry") == "1")
        if text and answer.content_type == "application/json":
            return dict(json.loads(text))
        return {"text": text} if text else {}


def _kind(payload: Json) -> str:
    if "command" in payload:
        return "slash_commands"
    events = ("event_callback", "url_verification", "app_rate_limited")
    return "events_api" if payload.get("type") in events else "interactive"


def _envelope(payload: Json, number: int) -> Json:
    kind = _kind(payload)
    envelope = {"type": kind, "payload": payload, "accepts_response_payload": kind != "events_api"}
    if kind == "events_api":
        envelope |= {"retry_attempt": number, "retry_reason": "timeout" if number else ""}
    return envelope


def _body(payload: Json) -> tuple[str, str]:
    kind = _kind(payload)
    if kind == "events_api":
        return json.dumps(payload), "application/json"
    form = payload if kind == "slash_commands" else {"payload": json.dumps(payload)}
    return urlencode(form), "application/x-www-form-urlencoded"
