"""Slack's Web API: one session, rate limits honoured, and failures sorted into those that pass and those that stay.

slack_sdk's own retries are off: they would post again after a dropped connection, without looking for the post.
"""

import asyncio
import logging
import os
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit
from urllib.request import proxy_bypass

import aiohttp
from cachetools import LRUCache
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from app.chat.vocabulary import ChatRefusedError, ChatUnavailableError
from app.settings.values import is_loopback
from app.work.metrics import Metrics

Json = dict[str, Any]

TIMEOUT_S = 20
PAUSES_S = (0.1, 0.4, 1.0)
_RATE_LIMITS_WAITED_OUT = 6
_RATE_LIMITED = {"ratelimited", "rate_limited"}
_PASSING = {
    "fatal_error",
    "fetch_members_failed",
    "internal_error",
    "invalid_cursor",
    "org_login_required",  # the workspace is being moved into an organisation
    "request_timeout",
    "service_unavailable",
    "team_added_to_org",
}
# Work that was acked waits for the operator to mend the token.
BAD_TOKEN = {"invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"}


@dataclass(frozen=True, slots=True)
class Identity:
    user: str = ""
    bot: str = ""
    team: str = ""
    enterprise: str | None = None
    url: str = ""


class WebApi:
    def __init__(self, url: str, token: str, metrics: Metrics) -> None:
        self.me = Identity()
        self.session = aiohttp.ClientSession(
            timeout=aiohttp.ClientTimeout(total=TIMEOUT_S), cookie_jar=aiohttp.DummyCookieJar()
        )
        # The SDK warns at each status line, whose successor is only for apps that are declared as agents.
        os.environ.setdefault("SLACKCLIENT_SKIP_DEPRECATION", "1")
        logger = logging.getLogger("slack_sdk")
        logger.setLevel(logging.WARNING)
        self.client = AsyncWebClient(token, url, session=self.session, retry_handlers=[], logger=logger)
        if is_loopback(url) or proxy_bypass(urlsplit(url).hostname or ""):
            self.client.proxy = None  # the SDK would use one for every address
        self._metrics = metrics
        self._closed_until: LRUCache[str, float] = LRUCache(1000)

    async def identify(self) -> None:
        found = await self.call("auth.test")
        url = found.get("url") or "https://slack.com/"
        self.me = Identity(found["user_id"], found.get("bot_id", ""), found["team_id"], found.get("enterprise_id"), url)

    async def call(self, method: str, **arguments: Any) -> Json:
        """Calls a method that does no harm when it is repeated, with a few retries."""
        for pause in PAUSES_S:
            try:
                return await self.once(method, **arguments)
            except ChatUnavailableError as error:
                if error.code in BAD_TOKEN or error.code == "ratelimited":
                    raise
            await asyncio.sleep(pause)
        return await self.once(method, **arguments)

    async def once(self, method: str, *, patient: bool = True, **arguments: Any) -> Json:
        """Calls a method, and sends it again only after a 429, which is sure to have had no effect."""
        limit = f"{method} {arguments['channel']}" if method == "chat.postMessage" else method
        for _ in range(_RATE_LIMITS_WAITED_OUT):
            while (wait := self._closed_until.get(limit, 0) - time.monotonic()) > 0:
                if not patient:
                    raise ChatUnavailableError("ratelimited")
                await asyncio.sleep(wait)
            try:
                data: Json = (await getattr(self.client, method.replace(".", "_"))(**arguments)).data
                return data
            except SlackApiError as error:
                status, code, retry_after = _failure(error)
            except (aiohttp.ClientError, TimeoutError):
                status, code, retry_after = 503, "unreachable", 0
            self._metrics.slack_errors.labels(code).inc()
            if status != 429 and code not in _RATE_LIMITED:
                passing = passes(status) or code in _PASSING or code in BAD_TOKEN
                raise (ChatUnavailableError if passing else ChatRefusedError)(code)
            self._closed_until[limit] = time.monotonic() + retry_after
        raise ChatUnavailableError("ratelimited")

    async def pages(self, method: str, key: str, *, limit: int = 200, **arguments: Any) -> AsyncIterator[list[Any]]:
        cursor = None
        while True:
            page = await self.call(method, limit=limit, cursor=cursor, **arguments)
            yield page.get(key) or []
            if not (cursor := _cursor(page)):
                return

    async def first(self, method: str, key: str, pages: int, **arguments: Any) -> tuple[list[Any], bool]:
        """What the first pages hold, each as large as Slack allows, and whether that is all."""
        found: list[Any] = []
        cursor = None
        for _ in range(pages):
            page = await self.call(method, limit=1000, cursor=cursor, **arguments)
            found += page.get(key) or []
            if not (cursor := _cursor(page)):
                break
        return found, not cursor

    async def close(self) -> None:
        await self.session.close()


def _cursor(page: Json) -> str | None:
    return (page.get("response_metadata") or {}).get("next_cursor")


def passes(status: int) -> bool:
    return status >= 500 or status in (408, 429)


def _failure(error: SlackApiError) -> tuple[int, str, float]:
    response = error.response  # aiohttp's own, when the body was not JSON
    status = getattr(response, "status_code", None) or getattr(response, "status", 500)
    data = getattr(response, "data", None)
    code = data.get("error") if isinstance(data, dict) else None
    retry_after = next((value for name, value in response.headers.items() if name.lower() == "retry-after"), "")
    if not isinstance(code, str):
        # Not Slack's word, but a proxy's. Only a request that is too large would meet the same again.
        status, code = (status if status in (413, 429) else 502), f"http_{status}"
    return status, code[:60], float(retry_after) if retry_after.replace(".", "", 1).isdecimal() else 1.0
