"""Each due time gives one run, one skip or one miss, and a schedule stops when it may no longer fire."""

import shutil
import time

import pytest
from sqlalchemy import select, update
from structlog.testing import capture_logs

from adapters.sandbox import APPROVER, GUEST, MEMBER, MEMBER2, ONCALL, SUPPORT, TEAM
from state.cleanup.retention import DAY, prune
from state.db.tables import firings, runs, schedules
from tests.e2e.runs.test_keeping import restore
from tests.support.bot import SCOPE, BotInLoop
from tests.support.health import found, with_metadata
from tests.support.review import command, inbox_of, press, records, send
from tests.support.runs import STEPS, finish, run_cards, sql
from tests.support.schedules import come_due, news, outcomes, schedule, set_back, settled

TWO_APPROVERS = {"model": None, "slack": {"approvers": {"users": [APPROVER, MEMBER2]}}}


@pytest.fixture
async def scheduled(bot):
    await bot.start()
    await schedule(bot)


async def test_a_run_starts_and_the_next_is_skipped_while_it_is_open(slack, bot, scheduled):
    await come_due(bot, 55)
    [card] = run_cards(slack)
    assert "Started by a schedule, daily" in card.text

    await come_due(bot, 2)
    assert "I skipped" in news(slack)[-1].text
    assert card.ts.replace(".", "") in str(news(slack)[-1].body)
    assert "Last: skipped" in (await command(bot, "schedule")).text

    assert "Started on a schedule made by" in (await finish(bot, card)).text
    await come_due(bot, 1)
    assert (len(run_cards(slack)), await outcomes(bot)) == (2, ["run", "skipped", "run"])


async def test_a_run_is_for_an_owner_who_can_work_it_or_else_for_the_maker(slack, bot, scheduled):
    slack.add_user("U0AWAY", channels=[SUPPORT])
    slack.add_group("S0DISKS", [GUEST, MEMBER2], handle="disks")
    owners = {MEMBER: MEMBER, "@disks": MEMBER2, "@nobody": APPROVER, GUEST: APPROVER, "U0AWAY": APPROVER}

    for minutes, (written, user) in enumerate(owners.items()):
        with_metadata(bot, "disk-full", f'owner: "{written}"')
        await come_due(bot, minutes)
        assert await sql(bot, select(runs.c.owner).where(runs.c.status == "open")) == [(user,)]
        await sql(bot, update(runs).values(status="finished"))


async def test_after_an_outage_each_time_that_is_over_an_hour_ago_is_a_miss_in_health(slack, bot, scheduled):
    await bot.stop()
    await set_back(bot, 3 * 24 * 60 + 30)
    await bot.start()
    await settled(bot)

    assert (len(run_cards(slack)), await outcomes(bot)) == (1, ["missed", "missed", "missed", "run"])
    assert [(each["name"], each["count"]) for each in await found(bot, "missed")] == [("disk-full", 3)]
    assert "was missed 3 times" in (await command(bot, "health")).text
    assert "was missed" not in (await command(bot, "health", channel=SUPPORT)).text


async def test_years_of_misses_are_bounded_and_all_is_pruned_once_it_has_ended(slack, bot, scheduled):
    await come_due(bot, 4000 * 24 * 60 + 61)
    assert await outcomes(bot) == ["missed"] * 91

    await press(bot, await command(bot, "schedule", APPROVER), "End")
    with records(bot) as connection:
        prune(connection, time.time() + 91 * DAY)
    assert (await sql(bot, select(schedules)), await outcomes(bot), run_cards(slack)) == ([], [], [])


@pytest.mark.parametrize("trouble", [503, "user_not_visible"])
@pytest.mark.parametrize(("minutes", "outcome"), [(59, "run"), (61, "missed")])
async def test_a_lookup_that_fails_is_neither_a_yes_nor_a_stop(slack, bot, scheduled, trouble, minutes, outcome):
    slack.faults.fail("users.info", trouble, rate=1)
    await set_back(bot, 1)
    await slack.wait_for(lambda: len(slack.faults.injected) > 1)
    assert await outcomes(bot) == []

    await set_back(bot, minutes)
    await slack.wait_for(lambda: minutes < 60 or outcomes(bot), 30)
    slack.faults.clear()
    await settled(bot)
    assert (await outcomes(bot), len(run_cards(slack)), len(news(slack))) == ([outcome], outcome == "run", 1)


async def test_a_run_that_was_started_just_before_a_crash_is_not_started_again_or_missed(slack, bot, scheduled):
    await come_due(bot)
    [(at,)] = await sql(bot, select(firings.c.at))
    await sql(bot, firings.delete())
    await sql(bot, update(schedules).values(due_at=at, wake_at=at, run=None))
    await settled(bot)

    assert (len(run_cards(slack)), await outcomes(bot)) == (1, ["run"])


async def test_two_replicas_start_one_run(slack, bot, scheduled, database_url):
    if database_url is None:
        pytest.skip("replicas need PostgreSQL")
    other = await BotInLoop(bot.folder, slack, None, database_url, "other").start()
    try:
        for minutes in (4, 3, 2, 1):
            await come_due(bot, minutes)
    finally:
        await other.stop()

    assert (len(run_cards(slack)), len(news(slack))) == (1, 4)
    assert await outcomes(bot) == ["run", "skipped", "skipped", "skipped"]


async def test_it_follows_a_rename_and_a_channels_new_id(slack, bot, scheduled):
    await command(bot, "rename disk-full disk-space", APPROVER)
    bot.put("disk-full", "1. Something else.")
    slack.change_channel_id(ONCALL, "C0NEW")
    await bot.idle()
    assert "disk-space" in (await command(bot, "schedule", channel="C0NEW")).text
    await come_due(bot)

    [card] = run_cards(slack, "C0NEW")
    assert "Run of disk-space" in card.text


async def test_it_stops_as_soon_as_its_skill_is_deleted(slack, bot, scheduled):
    await command(bot, "delete disk-full", APPROVER)

    await slack.wait_for(lambda: "Its skill has been deleted" in news(slack)[-1].text)
    assert "no schedule here" in (await command(bot, "schedule")).text


async def test_it_waits_for_a_folder_that_is_away(slack, bot, scheduled, monkeypatch):
    monkeypatch.setattr("app.skills.library.SWEEP_S", 0)
    (bot.data / "skills").rename(bot.folder / "away")
    with capture_logs() as logs:
        await set_back(bot, 1)
        await slack.wait_for(lambda: any(each["event"] == "work_delayed" for each in logs), 10)
    (bot.folder / "away").rename(bot.data / "skills")
    await settled(bot)

    assert (len(run_cards(slack)), len(news(slack))) == (1, 1)


async def test_a_purge_stops_it_and_erases_its_section(slack, bot):
    bot.put("disk-full", f"## Use hunter2\n\n{STEPS}")
    await bot.start()
    await schedule(bot, "disk-full#use-hunter2 monthly 1 09:00")
    await bot.cli("skills", "purge", "disk-full", "--scope", SCOPE, "--yes")

    await slack.wait_for(lambda: "has been purged" in news(slack)[-1].text)
    assert "hunter2" not in news(slack)[-1].text + str(await sql(bot, select(schedules)))


async def test_it_stops_when_the_channel_no_longer_reads_its_skill(slack, bot):
    bot.put("theirs", STEPS, scope=f"channel/{TEAM}/{SUPPORT}")
    await bot.start({"model": None, "channels": {ONCALL: {"also_read": [SUPPORT]}}})
    await schedule(bot, "theirs monthly 1 09:00")
    await bot.restart({"model": None})
    bot.put("theirs", "1. Another skill of that name.")
    await come_due(bot)

    assert "can no longer be read here" in news(slack)[-1].text
    assert (run_cards(slack), await outcomes(bot)) == ([], ["skipped"])


@pytest.mark.parametrize(
    "why", ["no longer an approver", "no longer in this channel", "deactivated", "no longer use me"]
)
async def test_it_stops_when_its_maker_loses_the_right(slack, bot, scheduled, why):
    with slack.events.muted():
        if "approver" in why:
            await bot.restart({"model": None, "slack": {"approvers": {"users": [MEMBER2]}}})
        elif "channel" in why:
            slack.leave(ONCALL, APPROVER)
        else:
            slack.change_user(APPROVER, **({"deleted": True} if why == "deactivated" else {"guest": True}))
    await come_due(bot)

    assert "I stopped" in news(slack)[-1].text
    assert why in news(slack)[-1].text
    assert run_cards(slack) == []


async def test_its_maker_is_told_if_the_channel_cannot_be(slack, bot, scheduled):
    slack.archive(ONCALL)
    await come_due(bot)

    assert "Its channel is archived" in inbox_of(slack, APPROVER)[-1].text


async def test_a_restore_suspends_it_until_an_approver_resumes_it(slack, bot, scheduled):
    await bot.stop()
    await set_back(bot, 1)
    await bot.cli("backup", bot.folder / "backup")
    await restore(bot, None)
    await bot.start({"model": None, "slack": {"approvers": {"users": [MEMBER2]}}})
    await settled(bot)
    [_, card] = news(slack)
    assert "Suspended" in (await command(bot, "schedule")).text
    assert "Only an approver" in await press(bot, card, "Resume", MEMBER)
    assert "no longer an approver" in await press(bot, card, "Resume", MEMBER2)

    await bot.restart(TWO_APPROVERS)
    late = slack.click_payload(card, "Resume", user=MEMBER2)
    assert not await press(bot, card, "Resume", MEMBER2)
    assert "live already" in await send(bot, late)
    await settled(bot)
    assert (len(news(slack)), await outcomes(bot)) == (3, [])
    await come_due(bot, 0)
    assert len(run_cards(slack)) == 1


async def test_it_goes_on_after_a_planned_move(slack, bot, scheduled):
    await bot.stop()
    await set_back(bot, 1)
    await bot.cli("backup", bot.folder / "backup")
    shutil.rmtree(bot.data)
    bot.database_url = None
    bot.configure()
    await bot.cli("restore", bot.folder / "backup", "--keep-tokens")
    await bot.start()
    await settled(bot)

    assert (len(run_cards(slack)), len(news(slack))) == (1, 1)
