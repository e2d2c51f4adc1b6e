"""Two channels each have a db-failover, and one of them may be archived."""

import aiohttp
import pytest

from adapters.sandbox import APPROVER, MEMBER, MEMBER2, ONCALL, SUPPORT, TEAM
from tests.support.bot import SCOPE
from tests.support.health import wrong
from tests.support.laptop import token_for
from tests.support.review import command, page, press, said, submit
from tests.support.talk import ask, patches, reads

THEIRS = f"channel/{TEAM}/{SUPPORT}"
OTHER = "db-failover in #support"
LOOKUP = {"model": None}


@pytest.fixture(autouse=True)
def skills(bot):
    bot.put("db-failover", "1. Fence the primary.\n2. Promote orders.", "Fail the database over.")
    bot.put("db-failover", "1. Warn the desk.\n2. Promote tickets.", "Fail the database over.", THEIRS)


async def in_dm(bot, *script, user=MEMBER, text="how do I fail the database over?", **where):
    return await ask(bot, text, *script, user=user, channel=bot.slack.dm(user), **where)


@pytest.mark.parametrize("settings", [LOOKUP, {}], ids=["lookup", "model"])
async def test_the_answer_names_its_channel_and_its_button_gives_the_other(slack, bot, settings):
    await bot.start(settings)

    turn = await in_dm(bot, reads("db-failover"))
    assert ONCALL in turn.text and "\nRead: db-failover (" in turn.text
    await press(bot, turn.posts[-1], OTHER, MEMBER)

    other = slack.answers(turn.asked)[-1]
    assert "Promote tickets" in other.text and SUPPORT in other.text and "\nRead: db-failover (" in other.text
    await press(bot, other, "db-failover in #oncall", MEMBER)
    assert "Promote orders" in slack.answers(turn.asked)[-1].text


async def test_run_under_the_chosen_one_runs_that_one(slack, bot):
    await bot.start(LOOKUP)
    turn = await in_dm(bot)
    await press(bot, turn.posts[-1], OTHER, MEMBER)

    await press(bot, slack.answers(turn.asked)[-1], "Run", MEMBER)
    await bot.idle()

    assert "Step 1 of 2" in (card := slack.answers(turn.asked)[-1]).text and "Warn the desk" in card.text


async def test_a_follow_up_stays_with_the_one_that_was_chosen_and_a_new_thread_does_not(slack, bot):
    await bot.start(LOOKUP)
    turn = await in_dm(bot)
    await press(bot, turn.posts[-1], OTHER, MEMBER)
    await bot.restart()

    step = await in_dm(bot, text="what was step 2?", thread=turn.asked)

    assert "Promote tickets" in step.posts[-1].text and "Promote orders" in (await in_dm(bot)).text


async def test_a_change_in_that_thread_is_proposed_to_the_channel_that_was_chosen(slack, bot):
    await bot.start()
    turn = await in_dm(bot, reads("db-failover"))
    await press(bot, turn.posts[-1], OTHER, MEMBER)

    await in_dm(bot, patches("db-failover", "the desk", "everyone"), text="warn everyone", thread=turn.asked)

    assert "Approve" in slack.messages(SUPPORT)[-1].buttons and not slack.messages(ONCALL)


async def test_edit_after_wrong_opens_the_one_that_was_flagged(slack, bot):
    await bot.start(LOOKUP)
    turn = await in_dm(bot)
    await press(bot, turn.posts[-1], OTHER, MEMBER)
    await wrong(bot, slack.answers(turn.asked)[-1])

    await page(slack, slack.ephemerals(MEMBER)[-1], "Edit")
    await submit(bot, {"Steps": "1. Warn everyone.\n2. Promote tickets."}, MEMBER)

    assert not slack.messages(ONCALL) and "-1. Warn the desk." in slack.messages(SUPPORT)[-1].text


async def test_the_button_gives_nothing_to_someone_who_has_left_that_channel(slack, bot):
    await bot.start(LOOKUP)
    turn = await in_dm(bot)
    slack.leave(SUPPORT, MEMBER)
    await bot.idle()

    await press(bot, turn.posts[-1], OTHER, MEMBER)

    assert "any more" in slack.answers(turn.asked)[-1].text and "tickets" not in said(slack, turn.asked)


async def test_an_inherited_namesake_is_offered_without_a_private_channels_name(slack, bot):
    secret = slack.add_channel("C0VAULT", "project-x", private=True, members=[APPROVER])
    bot.put("db-failover", "Promote the vault.", scope=f"channel/{TEAM}/{secret}")
    await bot.start(LOOKUP | {"channels": {ONCALL: {"also_read": [f"channel/{TEAM}/{secret}"]}}})

    turn = await ask(bot, "$db-failover")
    await press(bot, turn.posts[-1], "db-failover in another channel", MEMBER2)

    assert "Promote the vault" in said(slack, turn.asked) and "project-x" not in said(slack, turn.asked)


async def test_an_archived_channel_is_left_out_of_a_dm_and_of_home_until_it_is_unarchived(slack, bot):
    await bot.start(LOOKUP)
    await in_dm(bot)

    slack.archive(ONCALL)
    await bot.idle()
    turn = await in_dm(bot)
    home = await slack.open_home(MEMBER)
    assert "Promote tickets" in turn.text and ONCALL not in turn.text and turn.buttons == ["Run", "Wrong", "Edit"]
    assert SUPPORT in home.text and ONCALL not in home.text

    slack.archive(ONCALL, archived=False)
    await bot.idle()
    assert "Promote orders" in (await in_dm(bot)).text


async def test_an_archived_channel_that_the_settings_name_comes_last_and_is_named_as_archived(slack, bot):
    bot.put("disk-full", "Vacuum the journal.")
    here = slack.add_channel("C0NEW")
    slack.archive(ONCALL)
    await bot.start(LOOKUP | {"channels": {here: {"also_read": [SCOPE, THEIRS]}}})

    both, only_there = await ask(bot, "$db-failover", channel=here), await ask(bot, "$disk-full", channel=here)

    assert "Promote tickets" in both.text and both.buttons == ["Run", "Wrong"]
    assert "Vacuum the journal" in only_there.text and "which is archived" in only_there.text


async def test_a_token_reads_nothing_while_its_channel_is_archived(slack, bot):
    await bot.start(LOOKUP)
    headers = {"Authorization": f"Bearer {await token_for(slack)}"}

    async with aiohttp.ClientSession(bot.url, headers=headers) as session:
        for archived, status in ((True, 403), (False, 200)):
            slack.archive(ONCALL, archived)
            await bot.idle()

            assert (await session.get("/api/skills")).status == status


async def test_a_dm_says_when_a_channels_folder_is_away(bot):
    await bot.start(LOOKUP)
    await command(bot, "list")
    folder = bot.path("db-failover").parents[1]
    folder.rename(bot.folder / "away")

    assert "cannot be read just now" in (await in_dm(bot)).text
