"""A restore brings back a channel's plain settings, and none of its rights."""

from contextlib import ExitStack

import pytest

from adapters.sandbox import APPROVER, MEMBER, MEMBER2, ONCALL, SUPPORT
from tests.support.bot import merged
from tests.support.databases import fresh_postgres
from tests.support.restores import back_up, restore
from tests.support.review import press
from tests.support.schedules import schedule
from tests.support.setups import ADMIN, LEAD, READS, SETTINGS, TEAM_ROOM, card_with, reach, set_up
from tests.support.talk import ask

INC = "C0INC"
INCIDENTS = merged(SETTINGS, {"channels": {"inc-*": {"also_read": [ONCALL], "tools": ["status"]}}})
ALL = [(["disk-full"], ["uptime"]), (["disk-full"], ["status"]), True]
NONE = [([], []), (["disk-full"], []), False]  # the settings, and no one in Slack, give a pattern its skills


@pytest.fixture
def empty_database():
    with ExitStack() as stack:
        yield lambda kind="sqlite": stack.enter_context(fresh_postgres()) if kind == "postgresql" else None


@pytest.fixture
async def granted(slack, bot, room):
    """A consent, an admin's tools, approvers, a pattern's tools and a schedule."""
    await bot.start(INCIDENTS)
    await set_up(bot, {READS: ["#oncall"], "Tools": ["uptime"], "Instructions": "Answer in German."}, ADMIN)
    await set_up(bot, {"Approvers": [MEMBER2]}, ADMIN, SUPPORT)
    slack.invite(slack.add_channel(INC, "inc-1", members=[APPROVER, MEMBER], with_bot=False))
    await schedule(bot)


async def rights(bot):
    approves = not await set_up(bot, {}, MEMBER2, SUPPORT)
    if not approves:
        await bot.slack.close_modal(MEMBER2)
    return [await reach(bot), await reach(bot, INC), approves]


async def resume_cards(bot, since, count):
    """The cards with Resume that were posted after `since`, once there are so many."""

    def cards():
        posts = (each for room in (ONCALL, SUPPORT, TEAM_ROOM, INC) for each in bot.slack.messages(room))
        return [each for each in posts if "Resume" in each.buttons and each.ts > since]

    await bot.slack.wait_for(lambda: len(cards()) >= count, 60)
    await bot.idle()
    return cards()


@pytest.mark.parametrize("into", ["sqlite", "postgresql"])
async def test_each_right_is_suspended_and_one_click_from_live(slack, bot, granted, empty_database, into):
    said = await restore(bot, await back_up(bot), database_url=empty_database(into))
    waiting = [each for each in await bot.records("doctor") if "is suspended" in each["message"]]
    await bot.start()
    await resume_cards(bot, "", 5)
    posts = len(slack.posts)
    await bot.restart()
    await bot.idle()

    assert "Suspended 4 grants (consents, approvers and tools) and 1 schedule." in said and len(waiting) == 4
    assert len(slack.posts) == posts
    assert "Answer in German." in (await ask(bot, channel=TEAM_ROOM)).requests[0].system
    cards = {each.channel: each for each in await resume_cards(bot, "", 5) if "schedule" not in each.text}
    deciders = {ONCALL: (LEAD, APPROVER), TEAM_ROOM: (LEAD, ADMIN), SUPPORT: (MEMBER2, ADMIN), INC: (MEMBER, APPROVER)}
    slack.invite(ONCALL, LEAD)
    for channel, (wrong, _) in deciders.items():
        assert "Only an" in await press(bot, cards[channel], "Resume", wrong)
    assert await rights(bot) == NONE
    assert await set_up(bot, {"Instructions": "Mine now."}, APPROVER, SUPPORT)  # nor are the general approvers back
    for channel, (_, right) in deciders.items():
        await press(bot, cards[channel], "Resume", right)
    assert await rights(bot) == ALL
    assert ["schedule" in each.text for each in await resume_cards(bot, "", 1)] == [True]


@pytest.mark.parametrize("into", ["sqlite", "postgresql"])
async def test_a_planned_move_keeps_all(slack, bot, granted, empty_database, into):
    await bot.stop()
    said = await restore(bot, await back_up(bot), "--keep-tokens", database_url=empty_database(into))
    await bot.start()

    assert "Suspended 0 grants" in said and "0 schedules" in said
    assert await rights(bot) == ALL and not await resume_cards(bot, "", 0)


async def test_a_second_restore_suspends_what_was_resumed_and_still_offers_the_rest(slack, bot, granted):
    await restore(bot, await back_up(bot))
    await bot.start()
    await resume_cards(bot, "", 5)
    await press(bot, await card_with(slack, "Resume", TEAM_ROOM), "Resume", ADMIN)
    await press(bot, await card_with(slack, "Resume", INC), "End")
    since = slack.workspace.next_ts()

    said = await restore(bot, await back_up(bot))
    await bot.start()

    cards = await resume_cards(bot, since, 4)
    assert "Suspended 3 grants" in said and "1 schedule." in said
    assert [each.channel for each in cards] == [ONCALL, ONCALL, SUPPORT, TEAM_ROOM]
    assert await rights(bot) == NONE
    for card in cards:
        await press(bot, card, "Resume", ADMIN)
    assert await rights(bot) == [ALL[0], NONE[1], True]


@pytest.mark.parametrize("options", [(), ("--keep-tokens",)])
async def test_a_click_or_an_invitation_that_was_still_queued_grants_only_after_a_planned_move(
    slack, bot, room, options
):
    await bot.start(INCIDENTS)
    await set_up(bot, {READS: ["#oncall"]})
    card = await card_with(slack, "Allow")
    slack.add_channel(INC, "inc-1", members=[APPROVER, MEMBER], with_bot=False)
    slack.faults.fail("conversations.info", "service_unavailable", rate=1)  # so that both wait
    slack.invite(INC)
    await slack.click(card, "Allow", user=APPROVER)
    await slack.delivered()
    await bot.stop()
    slack.faults.clear()

    await restore(bot, await back_up(bot), *options)
    await bot.start()
    await bot.idle()

    expected = [(["disk-full"], []), (["disk-full"], ["status"])] if options else [([], []), ([], [])]
    assert [await reach(bot), await reach(bot, INC)] == expected
