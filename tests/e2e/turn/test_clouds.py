"""A whole turn with each cloud's model."""

import json
import os

import pytest

from tests.support.cloud_wire import signed
from tests.support.clouds import KEY, NAMES, running_cloud
from tests.support.model import hangs, says
from tests.support.talk import reads


@pytest.fixture
def database_url():
    """Nothing here depends on the database, so SQLite is enough."""


@pytest.fixture
async def model(tmp_path):
    async with running_cloud(tmp_path) as cloud:
        yield cloud


@pytest.mark.parametrize("provider", NAMES)
async def test_a_turn_reads_a_skill_and_is_finished_after_a_restart(slack, model, bot, monkeypatch, provider):
    monkeypatch.setattr("adapters.server.bot.DRAIN_S", 0.01)
    os.environ.update({"GEMINI_API_KEY": KEY} if provider == "google-cloud" else {}, **model.credentials(provider))
    bot.put("disk-full", "Vacuum the journal.")
    model.script(reads("disk-full").thinks("Private."), hangs(), says("Vacuum it."))
    await bot.start({"model": {"name": NAMES[provider], "base_url": None}})
    asked = await slack.mention(f"is {KEY} why the disk is full?")
    await model.asked(2)

    await bot.restart()

    answer = await slack.answer(asked, "Vacuum it.")
    assert "Read: disk-full" in answer.text and "Private." not in answer.text
    _, interrupted, resumed = model.requests
    assert "Vacuum the journal." in resumed.tool_results[0]
    assert resumed.messages == interrupted.messages
    if provider != "azure":  # Chat Completions has no signed thinking
        assert ("Private." if provider == "azure-responses" else signed("Private.")) in json.dumps(resumed.body)
    assert "is [redacted] why" in resumed.text
