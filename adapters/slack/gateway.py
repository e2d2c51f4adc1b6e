"""Bolt, in Socket Mode or over signed HTTP. All is stored in a middleware, the one place before the ack."""

import asyncio
import logging
import os
import time
from contextlib import suppress

import structlog
from aiohttp import web
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_bolt.request.async_request import AsyncBoltRequest
from slack_bolt.response import BoltResponse

from adapters.slack.events import Events
from adapters.slack.interactions import Interactions
from adapters.slack.manifest import EVENTS_PATH
from adapters.slack.web_api import WebApi
from app.access.setups import Setups
from app.chat.vocabulary import ChatError
from app.settings import Secrets
from state.errors import DatabaseError

log = structlog.get_logger()

PING_S = 5
CHECK_S = 0.5
CONNECT_S = 10
REFRESH_S = 1.0


class Gateway:
    def __init__(
        self, api: WebApi, events: Events, interactions: Interactions, setups: Setups, secrets: Secrets, *, socket: bool
    ) -> None:
        self._api = api
        self._events = events
        self._interactions = interactions
        self._setups = setups
        self._app_token = secrets.app_token
        self._uses_socket = socket
        self._socket: AsyncSocketModeHandler | None = None
        self._watchdog: asyncio.Task[None] | None = None
        self._open = False
        os.environ.pop("SLACK_CLIENT_SECRET", None)  # with it Bolt turns to OAuth, and acks and drops every event
        logger = logging.getLogger("slack_bolt")
        logger.setLevel(logging.ERROR)
        self._app = AsyncApp(
            name="skillbook",
            client=api.client,
            logger=logger,
            authorize=lambda: self._authorize(),  # Bolt cannot call a bound method
            signing_secret=secrets.signing_secret,
            request_verification_enabled=not socket,
            ssl_check_enabled=not socket,
            url_verification_enabled=not socket,
            ignoring_self_events_enabled=False,  # or we would not hear that a post of ours was deleted
            attaching_function_token_enabled=False,
        )
        self._app.use(self._handle)

    def routes(self) -> list[web.RouteDef]:
        return [] if self._uses_socket else [web.post(EVENTS_PATH, self._request)]

    async def start(self) -> None:
        self._open = True
        if self._uses_socket:
            await self._connect()
            self._watchdog = asyncio.create_task(self._watch())

    async def is_listening(self) -> bool:
        if self._uses_socket:
            return self._socket is not None and await self._socket.client.is_connected()
        return self._open

    async def close(self) -> None:
        """Closes the socket. Requests over HTTP are still stored, since Slack would not send a click again."""
        if self._watchdog:
            self._watchdog.cancel()
            await asyncio.wait([self._watchdog])
        await self._disconnect()

    async def _authorize(self) -> AuthorizeResult:
        """The bot's known identity. Bolt's own lookup acks and drops an event whenever its `auth.test` fails."""
        me = self._api.me
        return AuthorizeResult(
            enterprise_id=me.enterprise,
            team_id=me.team,
            bot_user_id=me.user,
            bot_id=me.bot,
            bot_token=self._api.client.token,
        )

    async def _handle(self, request: AsyncBoltRequest) -> BoltResponse:
        arrived = time.monotonic()
        with suppress(DatabaseError, TimeoutError):  # a channel's chatter is acknowledged without the database
            async with asyncio.timeout(REFRESH_S):
                await self._setups.refresh()
        try:
            if request.body.get("type") != "event_callback":
                return BoltResponse(status=200, body=await self._interactions.handle(request.body, arrived) or "")
            retried = request.headers.get("x-slack-retry-num", ["0"])[0] != "0"
            await self._events.handle(request.body, retried=retried)
        except DatabaseError as error:
            log.error("not_acknowledged", cause=str(error))
            return BoltResponse(status=503)
        return BoltResponse(status=200)

    async def _request(self, request: web.Request) -> web.Response:
        if not self._open:
            return web.Response(status=503, text="Starting.")
        try:
            response = await self._app.async_dispatch(await to_bolt_request(request))
        except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
            return web.Response(status=400, text="This is not a request from Slack.")
        if response.status == 401:
            log.warning("bad_signature", fix="check SLACK_SIGNING_SECRET and this machine's clock")
            return web.Response(status=401, text="The signature is wrong, or its timestamp is over five minutes off.")
        return await to_aiohttp_response(response)

    async def _connect(self) -> None:
        # Asked for here, because the SDK retries a bad token, or a dead address, silently and for ever.
        ticket = await self._api.call("apps.connections.open", app_token=self._app_token)
        self._socket = AsyncSocketModeHandler(self._app, self._app_token, ping_interval=PING_S)
        self._socket.client.proxy = self._api.client.proxy
        self._socket.client.wss_uri = ticket["url"]
        with suppress(TimeoutError):
            async with asyncio.timeout(CONNECT_S):
                await self._socket.connect_async()  # type: ignore[no-untyped-call]

    async def _disconnect(self) -> None:
        socket, self._socket = self._socket, None
        if socket:
            with suppress(TimeoutError):
                async with asyncio.timeout(2):
                    await socket.close_async()  # type: ignore[no-untyped-call]
            for task in (
                socket.client.message_processor,
                socket.client.current_session_monitor,
                socket.client.message_receiver,
            ):
                if task:
                    task.cancel()
            await socket.client.aiohttp_client_session.close()

    async def _watch(self) -> None:
        """Replaces the SDK's client when that has not reconnected by itself within a moment."""
        missed, pause = 0, 0.0
        while True:
            await asyncio.sleep(CHECK_S)
            if await self.is_listening():
                missed, pause = 0, 0.0
            elif (missed := missed + 1) > 1:
                log.warning("socket_reconnecting")
                await self._disconnect()
                await asyncio.sleep(pause)
                missed, pause = 0, min(pause * 2 or 1, 20)
                try:
                    await self._connect()
                except ChatError as error:
                    log.error("socket_refused", cause=str(error))
