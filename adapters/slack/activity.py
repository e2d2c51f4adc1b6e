"""The signs that a message is being worked on. Neither may hold its answer up, so their failures are only logged."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

import structlog

from adapters.slack.background import Background, with_retries
from adapters.slack.web_api import WebApi
from app.chat.vocabulary import ChatError, ChatRefusedError, Place, Working

log = structlog.get_logger()

STATUS = "is working on it…"
STATUS_S = 90  # Slack clears a status after two minutes
REACTION = "eyes"
REACTION_AFTER_S = 1.0  # Slack allows about 20 removals a minute, and a quick answer needs no sign
UNASKED_AFTER_S = 3.0  # time for a model to find that thanks need no answer


class Activity:
    """A status line, which Slack has deprecated, and a reaction."""

    def __init__(self, api: WebApi, background: Background) -> None:
        self._api = api
        self._background = background
        self._logged: set[tuple[str, str]] = set()

    @asynccontextmanager
    async def shown(self, place: Place, ts: str, *, resumed: bool, asked: bool) -> AsyncIterator[Working]:
        over, working, wait = asyncio.Event(), Working(), 0 if asked or resumed else UNASKED_AFTER_S
        status = asyncio.create_task(self._keep_status(place, over, wait))
        self._background.start(self._keep_reaction(place.channel, ts, over, wait, resumed))
        try:
            yield working
        except Exception:
            working.answer_follows = False
            raise
        finally:
            over.set()
            was_shown = await status  # so that it cannot arrive after the answer
            if was_shown and not working.answer_follows:
                await self._status(place, "")

    async def _keep_status(self, place: Place, over: asyncio.Event, wait: float) -> bool:
        """Shows the status after `wait` seconds, until the work is over. Says whether it may be showing."""
        if wait and await _ends_within(over, wait):
            return False
        while not over.is_set():
            await self._status(place, STATUS)
            await _ends_within(over, STATUS_S)
        return True

    async def _keep_reaction(self, channel: str, ts: str, over: asyncio.Event, wait: float, may_show: bool) -> None:
        reaction = {"channel": channel, "timestamp": ts, "name": REACTION}
        if not await _ends_within(over, wait + REACTION_AFTER_S):
            may_show = await self._try("reactions.add", **reaction) or may_show
            await over.wait()
        if may_show:
            with suppress(ChatRefusedError):
                await with_retries(partial(self._api.call, "reactions.remove", **reaction))

    async def _status(self, place: Place, status: str) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(1):
                where = {"channel_id": place.channel, "thread_ts": place.thread}
                await self._try("assistant.threads.setStatus", status=status, **where)

    async def _try(self, method: str, **arguments: str | None) -> bool:
        """Makes the call once, and says whether it may have had its effect."""
        try:
            await self._api.once(method, patient=False, **arguments)
        except ChatError as error:
            if (method, error.code) not in self._logged:
                self._logged.add((method, error.code))
                log.warning("no_sign_of_work", method=method, error=str(error))
            return not isinstance(error, ChatRefusedError) or error.code == "already_reacted"
        return True


async def _ends_within(over: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await over.wait()
    return over.is_set()
