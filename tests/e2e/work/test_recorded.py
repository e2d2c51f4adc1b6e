"""Payloads that real Slack sent. They are not part of the project, so these tests skip without them."""

import json

import pytest

from adapters.sandbox import Sandbox
from tests.support.bot import BotInLoop
from tests.support.paths import SHARED

RECORDED = SHARED / "slack/recorded"
# Every mention is for the bot. So are these: a DM, and replies in threads that a recorded mention starts.
ALSO_FOR_THE_BOT = {"dmMessage", "dmRequest", "followUp"}

pytestmark = pytest.mark.skipif(not RECORDED.exists(), reason="the recorded payloads are not beside the checkout")


@pytest.mark.parametrize("mode", ["socket", "http"])
@pytest.mark.parametrize("path", sorted(RECORDED.glob("*.json")), ids=lambda path: path.stem)
async def test_every_payload_is_acked_and_each_message_for_the_bot_is_answered_once(tmp_path, model, path, mode):
    recording = json.loads(path.read_text())
    payloads = {
        name: each for name, each in recording.items() if isinstance(each, dict) and {"event", "trigger_id"} & set(each)
    }
    async with Sandbox(bot=recording["botUserId"]) as slack:
        bot = await BotInLoop(tmp_path, slack, model).start({"slack": {"mode": mode}})
        try:
            await slack.wait_for(lambda: mode == "http" or len(slack.sockets))
            for name, payload in payloads.items():
                for retry in range(2 if "event" in payload else 1):
                    before = model.count, len(slack.posts)
                    receipt = await slack.deliver(payload, retry=retry, adopt=True)
                    await bot.idle()

                    owed = int(not retry and ("mention" in name.lower() or name in ALSO_FOR_THE_BOT))
                    assert (receipt.acked, receipt.attempts) == (True, 1), name
                    hello = int(not retry and name == "memberJoinedChannel")  # the bot's own invitation
                    assert (model.count, len(slack.posts)) == (before[0] + owed, before[1] + owed + hello), name
        finally:
            await bot.stop()
    assert payloads
