"""A reply that does not mention the bot goes to the model, and thanks cost their author nothing."""

import asyncio

import pytest

from adapters.sandbox import GUEST, MEMBER2
from tests.support.health import found
from tests.support.model import fails, says
from tests.support.review import BODY, page
from tests.support.talk import Exchange, ask, reads

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture(autouse=True)
def skill(bot):
    bot.put("disk-full", BODY, "Free space on a full disk.")


async def reply(bot, first, text, *script, **more):
    before = len(bot.model.requests)
    bot.model.script(*script)
    asked = await bot.slack.say(text, thread=first.asked, raw=True, **more)
    await bot.idle()
    return Exchange(asked, bot.slack.answers(asked), bot.model.requests[before:])


async def test_a_reply_reaches_the_model_however_it_is_worded(bot):
    await bot.start({"limits": {"turns_per_minute": 0}})
    first = await ask(bot, "the disk is full")
    texts = ["thanks, now the replica is down", "thanks, disk is full again", "Redis, do you have a runbook for it?"]

    for text in (*texts, "@types/node is missing", f"is it <@{MEMBER2}> who owns it", "ok", ":+1:"):
        turn = await reply(bot, first, text, "Here it is.")

        assert len(turn.requests) == 1 and "Here it is." in turn.text, text


async def test_a_reply_that_opens_by_mentioning_someone_else_is_theirs_unless_it_calls_the_bot_too(slack, bot):
    await bot.start()
    first = await ask(bot, "the disk is full")

    for opening in (f"<@{MEMBER2}>", f":wave: *<@{MEMBER2}>*,", "<!subteam^S0SRE|@sre>", "<!here>"):
        turn = await reply(bot, first, f"{opening} what was step 2?", files={"df.txt": "100%"})

        assert not (turn.requests or turn.posts), opening
    assert (await reply(bot, first, f"<@{MEMBER2}> <@{slack.bot}> what was step 2?")).posts


async def test_thanks_leave_no_post_and_no_sign_of_work_and_use_up_no_turn(slack, bot):
    await bot.start({"limits": {"turns_per_minute": 2}})
    first = await ask(bot, "the disk is full")

    for files in ({}, {}, {"df.txt": "40%"}):
        thanks = await reply(bot, first, "thanks!", "NO_REPLY", files=files)

        assert thanks.requests and not (thanks.posts or thanks.asked.reactions or slack.status(first.asked))
    assert "Vacuum it." in (await reply(bot, first, "and then?", "Vacuum it.")).text


async def test_thanks_never_show_a_sign_of_work_and_usage_counts_only_their_tokens(slack, bot, monkeypatch):
    monkeypatch.setattr("adapters.slack.activity.UNASKED_AFTER_S", 600)
    await bot.start()
    first = await ask(bot, "the disk is full")
    bot.model.script(says("NO_REPLY").held(gate := asyncio.Event()))

    await slack.say("thanks!", thread=first.asked)
    await bot.model.asked(2)
    status = slack.status(first.asked)
    gate.set()
    await bot.idle()

    [total] = [each for each in await bot.records("usage") if each["kind"] == "turns"]
    assert not status and (total["turns"], total["input_tokens"]) == (1, 200)


@pytest.mark.parametrize(("text", "after_s"), [("and then?", 600), ("now the replica is down", 0.01)])
async def test_a_question_shows_the_sign_at_once_and_any_reply_if_it_is_slow(slack, bot, monkeypatch, text, after_s):
    monkeypatch.setattr("adapters.slack.activity.UNASKED_AFTER_S", after_s)
    await bot.start()
    first = await ask(bot, "the disk is full")
    bot.model.script(says("NO_REPLY").held(gate := asyncio.Event()))

    await slack.say(text, thread=first.asked)
    await slack.wait_for(lambda: slack.status(first.asked))
    gate.set()
    await bot.idle()

    assert not slack.status(first.asked)


async def test_the_mark_for_silence_is_never_posted(bot):
    await bot.start()
    first = await ask(bot, "the disk is full")

    for mark in ('"NO_REPLY"', "NO_REPLY\nNO_SKILL", "no_reply", "NO_REPLY (it is only thanks)"):
        assert not (await reply(bot, first, "thanks", mark)).posts, mark
    assert "nothing to add" in (await ask(bot, "thanks", "NO_REPLY")).text and not await found(bot, "gap")


async def test_at_the_limit_a_question_is_told_so_and_thanks_are_not(slack, bot):
    await bot.start({"limits": {"turns_per_minute": 1}})
    first = await ask(bot, "the disk is full")

    thanks = await reply(bot, first, "thanks!")

    assert not (thanks.posts or thanks.requests or slack.status(first.asked))
    assert "limit of 1" in (await reply(bot, first, "and then?")).text


async def test_a_guests_thanks_get_no_refusal(slack, bot):
    await bot.start()
    first = await ask(bot, "the disk is full")

    thanks = await reply(bot, first, "thanks!", user=GUEST)

    assert not (thanks.posts or thanks.requests or slack.ephemerals(GUEST))


async def test_while_the_model_is_down_thanks_get_no_notice_and_a_question_does(slack, model, bot):
    await bot.start()
    first = await ask(bot, "the disk is full", reads("disk-full"))
    model.answer_with(lambda _: fails(401))

    assert not (await reply(bot, first, "thanks, that worked")).posts and not slack.status(first.asked)
    assert "not available" in (await reply(bot, first, "what was step 2?")).text


async def test_whoever_writes_while_the_model_is_down_is_told_alone_that_it_was_not_read(slack, model, bot):
    await bot.start()
    first = await ask(bot, "the disk is full", reads("disk-full"))
    await reply(bot, first, "thanks", "NO_REPLY", user=MEMBER2)
    assert not slack.ephemerals(MEMBER2)
    model.answer_with(lambda _: fails(401))

    assert not (await reply(bot, first, "add the cleanup job to it", user=MEMBER2)).posts

    [told] = slack.ephemerals(MEMBER2)
    assert told.thread == first.asked.ts and "not available" in told.text and "again with a mention" in told.text


async def test_a_gap_is_what_the_model_marked_and_nothing_else(bot):
    await bot.start()

    await ask(bot, "What can you do?", says("I keep runbooks."))
    await ask(bot, "restart checkout", says("I have no tool or runbook for that."))
    await ask(bot, "stripe keys", says("Dazu gibt es nichts.\nNO_SKILL"))

    assert [each["detail"] for each in await found(bot, "gap")] == ["stripe keys"]


async def test_with_no_model_thanks_and_follow_ups_are_no_gaps_and_a_new_question_is(bot):
    await bot.start({"model": None})
    first = await ask(bot, "the disk is full")

    for text in ("thanks, worked like a charm", "which command do I run?"):
        await ask(bot, text, thread=first.asked)
    for text in ("hello", "thanks a lot", "What can you do?", "kafka is down"):
        await ask(bot, text)

    assert [each["detail"] for each in await found(bot, "gap")] == ["kafka is down"]


async def test_help_needs_no_model_unless_it_is_under_someone_elses_message(slack, bot):
    await bot.start()

    for text in ("", "*Help!*"):
        alone, under = await ask(bot, text), await ask(bot, text, thread=await slack.say("it is down", user=MEMBER2))

        assert "This is what I can do" in alone.text and not alone.requests and under.requests


async def test_save_this_without_a_file_goes_to_the_model_or_else_opens_the_form_with_the_thread(slack, model, bot):
    await bot.start()
    first = await ask(bot, "the vpn drops at noon")

    assert "Which part?" in (await reply(bot, first, "save this", "Which part?")).text
    model.answer_with(lambda _: fails(401))
    turn = await reply(bot, first, "Save this as vpn")

    values = (await page(slack, turn.posts[0], "New skill")).values
    assert values["Name"] == "vpn" and values["Steps"].startswith("the vpn drops at noon")


async def test_other_words_that_a_failed_model_never_saw_are_in_the_form_too(slack, model, bot):
    model.answer_with(lambda _: fails(401))
    await bot.start()

    typed = "merk dir: certbot renew, dann nginx neu laden"

    turn = await ask(bot, typed)

    assert "nothing changed" in turn.text
    assert (await page(slack, turn.posts[0], "New skill")).values["Steps"] == typed
