import pytest

from adapters.sandbox import ONCALL
from tests.support.alerts import BOT

STEPS = "1. Run `df -h`.\n2. Vacuum the journal.\n3. Prune old images.\n4. Grow the volume with `lvextend`."


def settings(quiet_s=3600, **channel):
    return {"channels": {ONCALL: {"alerts": {"bots": [BOT], "quiet_s": quiet_s}, **channel}}}


async def fire(bot, post, **where):
    alert = await bot.slack.say(**({"bot_id": BOT} | post | where))
    await bot.idle()
    return alert


@pytest.fixture
def stocked(bot):
    bot.put("disk-full", STEPS, "Free space on a host.")
    bot.put("queue-stuck", "1. Drain it.", "Get a queue moving.\nmetadata:\n  finds: Jobs are piling up on host:*")
    return bot
