"""The introduction, and incident channels."""

import pytest

from adapters.sandbox import APPROVER, GUEST, MEMBER, ONCALL
from app.chat.vocabulary import ChatUnavailableError
from app.setup.invitations import Invitations
from tests.support.bot import merged
from tests.support.review import opens, press, send
from tests.support.setups import ADMIN, SETTINGS, reach, setup_form

INCIDENTS = merged(SETTINGS, {"channels": {"inc-*": {"also_read": [ONCALL], "tools": ["uptime"]}}})
ON, NO_TOOLS, OFF = (["disk-full"], ["uptime"]), (["disk-full"], []), ([], [])
INC = "C0INC"


async def invited(bot, name="inc-101", by=APPROVER, **options):
    bot.slack.add_channel(INC, name, members=[APPROVER, MEMBER, ADMIN], with_bot=False, **options)
    bot.slack.invite(INC, by=by)
    await bot.idle()
    return bot.slack.messages(INC)


@pytest.mark.parametrize("by", [MEMBER, None])
async def test_it_introduces_itself_once_with_a_button_for_the_set_up(slack, bot, room, by):
    await bot.start(SETTINGS)
    slack.faults.repeat_deliveries = 1

    (hello,) = await invited(bot, "billing", by)
    slack.invite(INC, GUEST)
    slack.leave(INC)
    await bot.idle()

    assert slack.messages(INC) == [hello]
    assert "no skills here yet" in hello.text and APPROVER in str(hello.body) and hello.buttons == ["Set up"]
    slack.room(INC).members.add(slack.bot)
    assert "Instructions" in (await opens(slack, APPROVER, slack.click(hello, "Set up", user=APPROVER))).values


async def test_it_stays_silent_where_it_is_not_allowed(bot, room):
    await bot.start(merged(INCIDENTS, {"slack": {"allow": {"channels": [ONCALL]}}}))

    assert await invited(bot) == []


async def test_an_approvers_invitation_turns_the_pattern_on(bot, room):
    await bot.start(INCIDENTS)

    (hello,) = await invited(bot)

    assert "1 skill here" in hello.text and "uptime" in hello.text and hello.buttons == ["Set up"]
    assert await reach(bot, INC) == ON


async def test_after_anyone_elses_it_says_why_it_is_off_and_an_approvers_click_turns_it_on(slack, bot, room):
    await bot.start(INCIDENTS)
    (hello,) = await invited(bot, by=MEMBER)
    assert "inc-*" in hello.text and "until an approver" in hello.text
    assert "Only an approver" in await press(bot, hello, "Turn on", MEMBER)
    assert await reach(bot, INC) == OFF

    await press(bot, hello, "Turn on")

    assert await reach(bot, INC) == ON
    assert hello.buttons == ["Set up"] and "1 skill here" in hello.text


async def test_the_click_does_nothing_once_the_name_no_longer_fits(slack, bot, room):
    await bot.start(INCIDENTS)
    (hello,) = await invited(bot, by=MEMBER)
    slack.room(INC).name = "random"

    assert "no longer fits" in await press(bot, hello, "Turn on")
    assert await reach(bot, INC) == OFF


@pytest.mark.parametrize("who", ["guest", "outsider", "unknown"])
async def test_a_pattern_gives_no_tool_while_there_may_be_a_guest_or_an_outsider(slack, bot, room, who):
    await bot.start(INCIDENTS)
    await invited(bot)
    assert await reach(bot, INC) == ON
    if who == "unknown":
        slack.faults.fail("conversations.members", "access_denied")
    else:
        slack.add_user("U0NEW", channels=[INC], **{who: True})  # with no event

    assert await reach(bot, INC) == NO_TOOLS

    slack.faults.clear()
    slack.room(INC).members.discard("U0NEW")
    assert await reach(bot, INC) == ON


async def test_a_rename_ends_the_tools_even_if_it_is_undone_until_an_approver_turns_them_on_again(slack, bot, room):
    await bot.start(INCIDENTS)
    await invited(bot)

    slack.rename(INC, "inc-101-database")
    await bot.idle()
    slack.rename(INC, "inc-101")
    await bot.idle()

    assert await reach(bot, INC) == NO_TOOLS
    await slack.wait_for(lambda: any("has been renamed" in each.text for each in slack.messages(INC)))
    form = await setup_form(bot, APPROVER, INC)
    await slack.click(form, "Turn on")
    await slack.wait_for(lambda: "Turn on" not in form.buttons)
    assert await reach(bot, INC) == ON


async def test_a_rename_while_the_bot_was_down_ends_them_too(slack, bot, room):
    await bot.start(INCIDENTS)
    await invited(bot)
    slack.room(INC).name = "inc-102"
    await bot.restart()

    assert await reach(bot, INC) == NO_TOOLS


async def test_two_clicks_on_turn_on_leave_one_receipt_however_often_each_is_tried(slack, bot, room, monkeypatch):
    await bot.start(INCIDENTS)
    (hello,) = await invited(bot, by=MEMBER)
    second, introduction, tries = slack.click_payload(hello, "Turn on", user=APPROVER), Invitations._introduction, []

    async def at_the_second_try(self, channel):
        tries.append(channel)
        if len(tries) % 2:
            raise ChatUnavailableError("http_500")
        return await introduction(self, channel)

    monkeypatch.setattr(Invitations, "_introduction", at_the_second_try)
    await press(bot, hello, "Turn on")
    await send(bot, second)

    assert (len(tries), sum("has turned on" in each.text for each in slack.messages(INC))) == (4, 1)
