import pytest

from tests.support.runs import STEPS


@pytest.fixture
async def bot(bot, monkeypatch):
    """Not yet started, with a runbook and a quick clock."""
    for name in ("feature.TICK_S", "feature.ORPHANS_S"):
        monkeypatch.setattr(f"app.schedules.{name}", 0.05)
    monkeypatch.setattr("app.schedules.clock.AGAIN_S", 0.3)
    bot.put("disk-full", STEPS)
    bot.configure({"model": None})
    return bot
