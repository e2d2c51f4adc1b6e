"""A sandbox, and a real Bolt app for each test to give its listeners to."""

import asyncio

import aiohttp
import pytest
from aiohttp.test_utils import TestServer
from slack_bolt.adapter.socket_mode.async_handler import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.web.async_client import AsyncWebClient

from adapters.sandbox import Sandbox


def pytest_itemcollected(item):
    if "page" in item.fixturenames:
        item.add_marker("slow")


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    for name in ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
async def slack():
    async with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
async def http():
    async with aiohttp.ClientSession() as session:
        yield session


@pytest.fixture
def client(slack):
    return AsyncWebClient(slack.bot_token, base_url=slack.api_url, retry_handlers=[])


@pytest.fixture
def app(slack, client):
    return AsyncApp(client=client, signing_secret=slack.signing_secret, ignoring_self_events_enabled=False)


@pytest.fixture
async def connect(slack, app):
    closers = []

    async def connect(mode="socket"):
        if mode == "http":
            server = TestServer(app.web_app())
            await server.start_server()
            slack.delivery.request_urls.append(str(server.make_url("/slack/events")))
            closers.append(server.close)
            return
        handler = AsyncSocketModeHandler(app, slack.app_token, ping_interval=0.3)
        closers.append(handler.close_async)
        before = len(slack.sockets)
        await handler.connect_async()
        await slack.connected(before + 1)

    yield connect
    await asyncio.gather(*(close() for close in closers))


@pytest.fixture(params=["socket", "http"])
async def bolt(request, app, connect):
    await connect(request.param)
    return app


@pytest.fixture
def heard(app):
    """Each event that reached the app, as Bolt's request."""
    requests = []

    @app.use
    async def note(request, next):
        if "event" not in request.body:
            return await next()
        requests.append(request)
        return await request.context.ack()

    return requests
