"""What people are told of a schedule between its times."""

from adapters.sandbox import APPROVER, MEMBER, ONCALL
from tests.support.restores import back_up, restore
from tests.support.review import command, inbox_of, press
from tests.support.schedules import come_due, news, schedule, settled


async def test_the_list_answers_whoever_asks_for_help_or_an_end(slack, bot):
    await bot.start()
    await schedule(bot, "disk-full every Monday at 9am EST")

    assert "monday 09:00 EST" in news(slack)[-1].text and "America/New_York" in news(slack)[-1].text
    for words in ("LIST", "help", "end", "end disk-full"):
        assert (await command(bot, f"schedule {words}", APPROVER)).buttons == ["End"]
    assert "To list or end schedules" in await schedule(bot, "cancel disk-full")


async def test_the_list_warns_of_a_maker_who_has_lost_the_right(slack, bot):
    await bot.start()
    await schedule(bot)
    slack.leave(ONCALL, APPROVER)
    await bot.idle()
    assert "no longer in this channel" in (await command(bot, "schedule", MEMBER)).text

    slack.invite(ONCALL, APPROVER)
    await bot.idle()
    assert "⚠️" not in (await command(bot, "schedule", MEMBER)).text


async def test_it_stops_in_a_private_channel_that_the_bot_was_removed_from(slack, bot):
    room = slack.add_channel("C0HIDDEN", private=True)
    bot.put("disk-full", "1. Look.", scope=f"channel/{slack.team}/{room}")
    await bot.start()
    await schedule(bot, channel=room)
    slack.leave(room)
    await bot.idle()
    await come_due(bot)

    assert "I am no longer in it" in inbox_of(slack, APPROVER)[-1].text


async def test_the_card_of_a_suspended_one_loses_its_buttons_once_that_is_decided(slack, bot):
    await bot.start()
    await schedule(bot)
    for button, said in (("Resume", "has resumed it"), ("End", "has ended it")):
        await restore(bot, await back_up(bot))
        await bot.start()
        await settled(bot)
        card = news(slack)[-1]

        await press(bot, card, button)

        assert not card.buttons and said in card.text
