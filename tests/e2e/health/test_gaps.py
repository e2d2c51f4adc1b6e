"""What is missing, on the page, the Home tab and the weekly digest."""

import asyncio
import time

import pytest

from adapters.sandbox import APPROVER, MEMBER, MEMBER2, ONCALL, SUPPORT
from state.cleanup import retention
from tests.e2e.alerts.conftest import fire, settings
from tests.support.alerts import alertmanager, datadog
from tests.support.bot import BotInLoop
from tests.support.health import DAY, age, found, weekly, with_metadata
from tests.support.model import calls, says
from tests.support.review import BODY, ask, command, form, page, press, records, said, stored, submit
from tests.support.search import indexed, model_folder

LOOKUP = {"model": None}
TWICE = ("how do I rotate the kafka certificates?", "kafka certificate rotation, anyone know the steps")


async def mention(bot, *texts, **where):
    asked = [await bot.slack.mention(text, **where) for text in texts]
    await bot.idle()
    return asked[-1]


async def gaps(bot):
    return {each["detail"]: each["count"] for each in await found(bot, "gap")}


async def test_two_wordings_are_one_gap_among_chatter_until_it_is_written(slack, bot):
    await bot.start(LOOKUP)
    await mention(bot, "good morning!", "are you there?", "thanks a lot", "lunch anyone?", *TWICE)
    await mention(bot, "how do I rotate the postgres certificates?", channel=SUPPORT)
    await mention(bot, "marmalade service is down", channel=slack.dm(MEMBER))

    assert list((await gaps(bot)).values()) == [2] and "marmalade" not in stored(bot)
    shown = await command(bot, "health", APPROVER)
    assert "was asked 2 times" in shown.text and "postgres" not in shown.text
    await page(slack, shown, "Write it", APPROVER)
    await submit(bot, {"Name": "new-certs", "Description": "Renew them.", "Steps": "Run the playbook."})

    assert not await gaps(bot) and "Nothing needs doing" in (await command(bot, "health")).text
    assert "Read: new-certs" in said(slack, await mention(bot, TWICE[1]))
    assert "no longer missing" in (await page(slack, shown, "Write it", APPROVER)).text


async def test_a_skill_that_is_written_any_other_way_closes_its_gap_and_no_other(slack, bot):
    await bot.start(LOOKUP)
    await mention(bot, *TWICE, "redis is out of memory")

    await form(slack, "new rotate-kafka-certificates")
    await submit(bot, {"Description": "Rotate the certificates of Kafka.", "Steps": BODY})

    assert await gaps(bot) == {"redis is out of memory": 1}


async def test_a_members_tie_is_reviewed_and_then_puts_the_runbook_under_the_alert(slack, bot):
    before = bot.put("disk-full", BODY).read_text()
    await bot.start(LOOKUP | settings())
    for host in ("web-1", "db"):
        await fire(bot, datadog(f"Volume is filling on host:{host}"))
    await fire(bot, alertmanager("QueueDeep"))
    await fire(bot, alertmanager("QueueStuck"))
    await mention(bot, "[FIRING:1] QueueDeep (prod)")
    assert await gaps(bot) == {"QueueDeep": 2, "Volume is filling on host:*": 2, "QueueStuck": 1}

    await page(slack, await command(bot, "health"), "Tie to a skill", nth=1)
    await submit(bot, {"Skill": "disk-full"}, MEMBER)
    assert bot.read("disk-full") == before
    await press(bot, slack.messages(ONCALL)[-1], "Approve")

    assert "  finds: |\n    Volume is filling on host:*\n" in bot.read("disk-full")
    assert list(await gaps(bot)) == ["QueueDeep", "QueueStuck"]
    assert "Read: disk-full" in said(slack, await fire(bot, datadog("Volume is filling on host:web-9")))


async def test_a_skill_that_the_model_read_and_found_no_use_leaves_a_gap(slack, bot):
    bot.put("disk-full", BODY, "Free space on a full disk.")
    await bot.start()
    read = calls("skill_read", name="disk-full")

    async def answered(text, reply, **where):
        bot.model.script(*([] if where else [read]), says(reply))
        return await mention(bot, text, **where)

    marked = await answered("the mailbox is full", "Dazu gibt es nichts.\n\nNO_SKILL")
    await answered("the disk of my laptop is full", "The disk-full runbook doesn't cover laptops. NO_SKILL")
    helped = await answered("the disk is full", "Vacuum the journal. If that does not apply, page someone.")
    await answered("which port was that?", "8080.", thread=helped)

    assert set(await gaps(bot)) == {"the mailbox is full", "the disk of my laptop is full"}
    assert "NO_SKILL" not in said(slack, marked)
    assert "Dazu gibt es nichts." in said(slack, await ask(bot, says("Dazu gibt es nichts. NO_SKILL")))


async def test_a_gap_goes_with_its_message_and_after_thirty_days(slack, bot):
    await bot.start(LOOKUP)
    first = await slack.say("marmalade service is down", user=MEMBER2)
    await mention(bot, "is there a runbook for this?", thread=first)
    await mention(bot, "redis is out of memory")
    assert set(await gaps(bot)) == {"marmalade service is down", "redis is out of memory"}

    await slack.delete(first)
    await bot.idle()
    assert list(await gaps(bot)) == ["redis is out of memory"] and "marmalade" not in stored(bot)
    with records(bot) as connection:
        retention.prune(connection, time.time() + 31 * DAY)

    assert not await gaps(bot)


async def test_with_a_search_model_other_words_for_the_same_thing_are_one_gap(bot):
    bot.put("disk-full", BODY)
    await bot.start(LOOKUP | {"search": {"model": str(model_folder())}})
    await indexed(bot)

    await mention(bot, "customer wants their money back", "how do I refund a customer?", "the printer is jammed")

    assert sorted((await gaps(bot)).values()) == [1, 2]
    assert "was asked 2 times" in (await command(bot, "health")).text


async def test_with_a_search_model_small_talk_is_no_gap_and_a_subject_far_from_every_skill_is(bot):
    bot.put("disk-full", BODY)
    await bot.start(LOOKUP | {"search": {"model": str(model_folder())}, "limits": {"turns_per_minute": 0}})
    await indexed(bot)
    real = ("who approves travel expenses?", "kafka is down", "good morning, the billing API returns 500")

    await mention(bot, "have a great weekend all", "who wants pizza tonight?", "happy birthday, Tom", *real)

    assert set(await gaps(bot)) == set(real)


async def test_by_words_alone_what_may_be_small_talk_comes_last(bot):
    await bot.start(LOOKUP)
    asked = ["who approves travel expenses?", "have a great weekend all", "web-3 drops packets", "sorry, wrong channel"]

    for text in asked:
        await mention(bot, text)

    assert list(await gaps(bot)) == [asked[2], asked[0], asked[3], asked[1]]


async def test_home_shows_what_is_worth_doing_and_drops_it_once_it_is_done(slack, bot):
    with_metadata(bot, "disk-full", "review_days: 30")
    await bot.start(LOOKUP)
    await command(bot, "list")
    age(bot, 40)
    home = await slack.open_home(APPROVER)

    await mention(bot, *TWICE)
    await slack.wait_for(lambda: "Write it" in home.buttons)
    await press(bot, home, "Still correct")

    await slack.wait_for(lambda: "Overdue" not in home.text)


async def test_the_digest_is_posted_once_by_two_replicas_and_after_a_restart(tmp_path, slack, model, postgres_url):
    one, two = (BotInLoop(tmp_path, slack, model, postgres_url, name) for name in "ab")
    for number in range(7):
        one.put(f"skill-{number}", "See [this](nowhere.md).")
    channels = {"channels": {ONCALL: {"digest": weekly(600)}}}
    try:
        await asyncio.gather(one.start(channels), two.start(channels))
        await slack.wait_for(lambda: slack.messages(ONCALL))
        await two.restart()
        await mention(two, "help", channel=SUPPORT)

        (digest,) = slack.messages(ONCALL)
        assert digest.buttons.count("Edit") == 5 and "7 things to do" in (await page(slack, digest, "See all")).text
    finally:
        await asyncio.gather(one.stop(), two.stop())


@pytest.mark.parametrize("scope", ["agent", "user"])
async def test_where_skills_are_not_a_channels_its_digest_has_only_its_own_questions(slack, bot, scope):
    await bot.start(LOOKUP | {"skills": {"scope": scope}})
    await mention(bot, "marmalade service is down", channel=SUPPORT)
    await mention(bot, "redis is out of memory")

    await bot.restart(LOOKUP | {"skills": {"scope": scope}, "channels": {ONCALL: {"digest": weekly(60)}}})

    digest = await slack.wait_for(
        lambda: next((each for each in slack.messages(ONCALL) if "digest" in each.text), None)
    )
    assert "redis" in digest.text and "marmalade" not in digest.text


async def test_there_is_no_digest_with_nothing_to_do_or_long_after_its_time(slack, bot):
    bot.put("unread", BODY)
    bot.put("broken", "See [this](nowhere.md).", scope=f"channel/{slack.team}/{SUPPORT}")

    await bot.start({"channels": {ONCALL: {"digest": weekly(60)}, SUPPORT: {"digest": weekly(2 * DAY)}}})
    await slack.wait_for(lambda: f"digest:{ONCALL}" in stored(bot))
    await bot.idle()

    assert not slack.posts
