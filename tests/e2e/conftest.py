"""A sandbox, a stand-in model and a bot on each database. A call that Slack would refuse fails the test."""

import pytest
from structlog.testing import capture_logs

from adapters.sandbox import Sandbox
from adapters.slack.manifest import BOT_SCOPES
from tests.support.bot import BotInLoop, ForkedBot
from tests.support.model import ModelServer

_MALFORMED = (
    "invalid_blocks",
    "invalid_arguments",
    "msg_too_long",
    "msg_blocks_too_long",
    "missing_scope",
    "unknown_method",
)


@pytest.fixture
async def slack():
    async with Sandbox(scopes=BOT_SCOPES) as sandbox:
        yield sandbox
    assert not [each for each in sandbox.refused if each.error in _MALFORMED]


@pytest.fixture
async def model():
    async with ModelServer() as server:
        yield server


@pytest.fixture
async def bot(tmp_path, slack, model, database_url, monkeypatch):
    """Not yet started."""
    monkeypatch.setattr("adapters.server.bot.DRAIN_S", 2)  # a test may leave a turn waiting for the model
    with capture_logs() as logs:
        made = BotInLoop(tmp_path, slack, model, database_url)
        yield made
        await made.stop()
    assert not [each for each in logs if each.get("exc_info")]


@pytest.fixture
async def process(tmp_path, slack, model, database_url):
    """`skillbook run`, not yet started."""
    made = ForkedBot(tmp_path, slack, model, database_url)
    yield made
    await made.kill()
