"""Making, listing and ending schedules with the slash command."""

import time

from adapters.sandbox import APPROVER, GUEST, MEMBER, SUPPORT
from tests.support.review import command, press, token
from tests.support.runs import run_cards
from tests.support.schedules import come_due, daily, news, outcomes, schedule, settled

SECTIONS = "## Inodes\n\n1. Count the files.\n\n## Full journal\n\n1. Vacuum it.\n\n## Nothing yet\n"


async def test_an_approver_makes_one_in_their_own_zone_and_ends_it_from_the_list(slack, bot):
    slack.change_user(APPROVER, tz="Asia/Tokyo")
    await bot.start()

    assert not await schedule(bot, "disk-full Monday 9:00")
    assert "scheduled a run of disk-full, monday 09:00 Asia/Tokyo" in news(slack)[0].text.replace("`", "")
    assert "no schedule here" in (await command(bot, "schedule", channel=SUPPORT)).text
    assert "Only an approver or its maker" in await press(bot, await command(bot, "schedule"), "End", MEMBER)
    listed = await command(bot, "schedule list", APPROVER)
    assert "Next: Mon " in listed.text

    assert not await press(bot, listed, "End")
    assert "is over" in await press(bot, listed, "End")
    assert len(news(slack)) == 2
    assert "ended the scheduled run" in news(slack)[1].text
    assert "no schedule here" in (await command(bot, "schedule")).text
    events = [(each["event"], each["actor"]) for each in await bot.audit() if each["event"].startswith("schedule")]
    assert events == [("schedule made", APPROVER), ("schedule ended", APPROVER)]


async def test_a_refusal_says_why_and_repeats_what_was_typed(slack, bot, monkeypatch):
    monkeypatch.setattr("app.schedules.keeper.MOST", 2)
    bot.put("disks", SECTIONS)
    await bot.start()
    await schedule(bot, "disk-full daily 09:00 UTC")

    for user, words, why in [
        (MEMBER, "disk-full daily 10:00", "Only an approver"),
        (GUEST, "disk-full daily 10:00", "Guests are not allowed"),
        (APPROVER, "disk-full daily 10:00 Europe/Berlim", "Did you mean Europe/Berlin?"),
        (APPROVER, "disk-full daily 10:00 please", "known time zone"),
        (APPROVER, "disk-full", "say when"),
        (APPROVER, "disk-full hourly 10:00", "say when"),
        (APPROVER, "disk-full daily 24:00", "24-hour"),
        (APPROVER, "disk-full monthly 32 10:00", "say when"),
        (APPROVER, "disk-ful daily 10:00", "disk-full"),
        (APPROVER, "disks Swap daily 10:00", "no section"),
        (APPROVER, "disks Nothing yet daily 10:00", "nothing to run"),
        (APPROVER, "disk-full daily 10:00 check", "needs a model"),
        (APPROVER, "disk-full DAILY 9:00 utc", "has that schedule already"),
    ]:
        said = await schedule(bot, words, user=user)
        assert why in said
        assert f"/skillbook schedule {words}" in said
    assert token() not in await schedule(bot, f"disk-full {token()}")
    assert not await schedule(bot, "disk-full weekdays 10:00")
    assert "can have 2 schedules" in await schedule(bot, "disk-full friday 10:00")
    assert len(news(slack)) == 2


async def test_a_section_is_run_alone(slack, bot):
    bot.put("disks", SECTIONS)
    await bot.start()
    await schedule(bot, "$disks Full journal monthly 1 09:00 america/new_york")
    await come_due(bot)

    [card] = run_cards(slack)
    assert "monthly 1 09:00 America/New_York" in news(slack)[0].text
    assert "Vacuum it" in card.text
    assert "Count the files" not in card.text


async def test_a_new_one_does_not_fire_for_a_time_before_it_was_made(slack, bot):
    await bot.start()
    await schedule(bot, f"disk-full {daily(time.time())}")
    await settled(bot)

    assert (len(news(slack)), await outcomes(bot)) == (1, [])
