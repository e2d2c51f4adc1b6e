"""The clock goes by what was set up in Slack, and Home shows a miss."""

from adapters.sandbox import APPROVER, MEMBER, ONCALL
from tests.support.health import weekly
from tests.support.review import command
from tests.support.runs import run_cards
from tests.support.schedules import come_due, schedule
from tests.support.setups import set_up


async def test_a_miss_is_on_home_at_once_and_in_a_digest_that_was_set_up_in_slack(slack, bot):
    await bot.start()
    await schedule(bot)
    assert "was missed" not in (await slack.open_home(user=APPROVER)).text
    await come_due(bot, 90)

    async def is_on_home():
        return "was missed" in (await slack.open_home(user=APPROVER)).text

    await slack.wait_for(is_on_home, 30)
    assert not await set_up(bot, {"Weekly digest": weekly(60)}, APPROVER, ONCALL)
    await slack.wait_for(lambda: [it for it in slack.messages(ONCALL) if "digest: 1 thing" in it.text], 30)


async def test_one_in_a_direct_message_is_seen_only_there(slack, bot):
    await bot.start()
    assert not await schedule(bot, channel=slack.dm(APPROVER))
    await come_due(bot)

    assert (len(run_cards(slack, slack.dm(APPROVER))), slack.messages(ONCALL)) == (1, [])
    assert "no schedule here" in (await command(bot, "schedule", MEMBER)).text
