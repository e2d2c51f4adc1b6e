"""A release's installation, upgraded in place or restored from its backup into the other database."""

import asyncio
import shutil

import pytest

from adapters.sandbox import Sandbox
from adapters.slack.manifest import BOT_SCOPES
from tests.support.databases import fresh_postgres
from tests.support.release import Kept, run


def pytest_itemcollected(item):
    item.add_marker("slow")


@pytest.fixture
def postgres_url():
    """Empty, for the release's own schema."""
    with fresh_postgres() as url:
        yield url


@pytest.fixture(params=["upgraded", "restored"])
def way(request):
    return request.param


@pytest.fixture
def kept(release, database_url, way):
    from_postgres = bool(database_url) == (way == "upgraded")
    return Kept(release / ("postgresql" if from_postgres else "sqlite"))


@pytest.fixture
async def slack(kept, tmp_path):
    """With the messages and buttons that the release posted."""
    journal = shutil.copyfile(kept.folder / "slack.jsonl", tmp_path / "slack.jsonl")
    async with Sandbox(scopes=BOT_SCOPES, state_file=journal) as sandbox:
        yield sandbox


@pytest.fixture
async def bot(bot, kept, way):
    """With the release's settings and data, not yet started."""
    bot.configure(kept.story["settings"])
    if way == "upgraded":
        kept.put_back(bot)
    else:
        await asyncio.to_thread(run, bot, "restore", kept.backup, "--keep-tokens")
    kept.make_recent(bot)
    return bot
