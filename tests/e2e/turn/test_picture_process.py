"""The program that shrinks a picture: what it is given, what it may take, and when it ends."""

import asyncio
import sys

import psutil
import pytest

from app.chat.vocabulary import UnreadableFileError
from app.turn.pictures import shrunk
from tests.support.pictures import plain

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
async def test_it_gets_no_secret_and_ends_when_its_turn_is_stopped(slack, model, bot, monkeypatch, tmp_path):
    (program := tmp_path / "never_done.py").write_text("import signal; signal.pause()")
    monkeypatch.setattr("app.turn.pictures._SHRINK", str(program))
    monkeypatch.setenv("SOME_TOKEN", "hush")
    await bot.start()

    def running():
        return [
            each for each in psutil.Process().children() if each.status() != "zombie" and str(program) in each.cmdline()
        ]

    asked = await slack.mention("why?", files={"graph.png": plain()})
    async with asyncio.timeout(30):
        while not running():
            await asyncio.sleep(0.05)
    [child] = running()
    variables = child.environ()
    await slack.say("stop", thread=asked)
    await slack.answer(asked, "Stopped.")

    assert "PATH" in variables and not [name for name in variables if "TOKEN" in name or "KEY" in name]
    assert not child.is_running() and not model.requests


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits its memory")
async def test_the_largest_screenshot_fits_its_memory_and_a_picture_that_needs_more_is_refused():
    assert (await shrunk(plain(size=(6300, 4750)), "It")).pictures
    with pytest.raises(UnreadableFileError, match="unpack"):
        await shrunk(plain(size=(6000, 3500), kind="WEBP"), "It")
