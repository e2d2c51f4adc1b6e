"""A run in which nothing happens."""

import pytest
from sqlalchemy import select, update

from adapters.sandbox import MEMBER, MEMBER2, ONCALL
from app.runs.idle import ABANDON_S, REMIND_S
from state.db.tables import inbox, runs
from tests.support.bot import BotInLoop
from tests.support.runs import STEPS, fill_in, press, sql, start_run


@pytest.fixture
async def card(bot, monkeypatch):
    monkeypatch.setattr("app.runs.feature.LOOK_S", 0.05)
    bot.put("disk-full", STEPS)
    await bot.start({"model": None})
    return await start_run(bot)


async def wait(bot, seconds):
    """Lets the run be idle for so long, and waits until the bot has noticed."""
    idle = select(inbox.c.id).where(inbox.c.key.like("remind:%") | inbox.c.key.like("abandon:%"))
    before = await sql(bot, idle)
    await sql(bot, update(runs).values(active_at=runs.c.active_at - seconds))

    async def has_noticed():
        return await sql(bot, idle) != before

    await bot.slack.wait_for(has_noticed)


def told(slack, user):
    return [each.text for each in slack.messages(slack.dm(user))]


async def test_its_owner_is_reminded_once_and_after_a_week_its_to_dos_stay(slack, bot, card, monkeypatch):
    await press(bot, card, "Take over", user=MEMBER2)
    await fill_in(bot, card, "Note", {"Note": "Re-enable Chef", "To-do": ["yes"]})

    await wait(bot, REMIND_S)
    await bot.idle()
    await bot.restart()
    monkeypatch.setattr("app.runs.idle.ABANDON_S", REMIND_S)
    await slack.wait_for(lambda: "Abandoned" in card.text)
    await bot.idle()

    [reminder] = told(slack, MEMBER2)
    assert "Your run of disk-full is still open" in reminder
    assert not told(slack, MEMBER)
    assert (await bot.records("runs"))[0]["status"] == "abandoned"
    assert "Re-enable Chef" in (await slack.open_home(MEMBER2)).text
    await press(bot, card, "Tick off")
    assert "Tick off" not in card.buttons


async def test_after_a_week_down_the_owner_hears_only_that_it_is_abandoned(slack, bot, card):
    await wait(bot, ABANDON_S)
    await bot.idle()

    [news] = told(slack, MEMBER)
    assert "is abandoned" in news
    assert "Abandoned" in card.text


async def test_two_replicas_send_one_reminder(slack, bot, card, database_url):
    if database_url is None:
        pytest.skip("replicas need PostgreSQL")
    other = await BotInLoop(bot.folder, slack, None, database_url, "other").start()
    try:
        await wait(bot, REMIND_S)
        await bot.idle()
    finally:
        await other.stop()

    assert len(told(slack, MEMBER)) == 1


async def test_a_click_that_came_in_time_and_still_waits_wins(slack, bot, card):
    slack.faults.fail("users.info", rate=1)
    await slack.click(card, "Done", user=MEMBER2)
    await wait(bot, ABANDON_S)
    slack.faults.clear()
    await bot.idle()

    assert "Step 2 of 3" in card.text
    assert not told(slack, MEMBER)


async def test_an_owner_who_has_left_the_channel_is_told_nothing(slack, bot, card):
    slack.leave(ONCALL, MEMBER)
    await wait(bot, REMIND_S)
    await bot.idle()

    assert not told(slack, MEMBER)
