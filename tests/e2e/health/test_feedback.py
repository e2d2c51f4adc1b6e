"""Usage, the limits on turns and tokens, "stop", and deleting a message."""

import asyncio

import pytest

from adapters.sandbox import APPROVER, GUEST, MEMBER, MEMBER2, ONCALL, TEAM
from tests.support import talk
from tests.support.bot import SCOPE
from tests.support.model import calls, hangs, says
from tests.support.review import BODY, ask, patch, press, propose, said, send, stored, story, write

READ = calls("skill_read", name="disk-full")


@pytest.fixture(autouse=True)
def before(bot):
    return bot.put("disk-full", BODY, "Free space on a full disk.").read_text()


async def test_usage_shows_reads_unanswered_questions_turns_and_tokens(slack, bot):
    await bot.start()
    await ask(bot, READ)
    await talk.ask(bot, "who waters the plants?", "NO_SKILL")
    await talk.ask(bot, "a private worry", "NO_SKILL", channel=slack.dm(MEMBER))

    rows = await bot.records("usage")

    assert {"kind": "skill", "scope": SCOPE, "name": "disk-full", "reads": 1} in rows
    assert {"kind": "turns", "channel": ONCALL, "turns": 2, "input_tokens": 300, "output_tokens": 30} in rows
    assert [row["question"] for row in rows if row["kind"] == "unanswered"] == ["who waters the plants?", None]


async def test_one_person_is_held_to_turns_per_minute(slack, model, bot):
    await bot.start({"limits": {"turns_per_minute": 2}})

    mine = [await slack.answer(await slack.mention("hello")) for _ in range(3)]
    theirs = await slack.answer(await slack.mention("hello", user=MEMBER2))

    assert ["2 turns a minute" in each.text for each in (*mine, theirs)] == [False, False, True, False]
    assert model.count == 3


async def test_past_daily_tokens_the_answer_is_the_skill_itself_even_after_a_restart(slack, model, bot):
    await bot.start({"limits": {"daily_tokens": 100}})
    await ask(bot)
    await bot.restart()

    answer = await slack.answer(await slack.mention("the disk is full"))

    assert "midnight UTC" in answer.text and "Vacuum the journal." in answer.text and model.count == 1


@pytest.mark.parametrize("word", ["stop", "Stop!"])
async def test_stop_ends_the_turn_and_drops_its_draft(slack, model, bot, word):
    model.script(patch(), hangs())
    await bot.start()
    asked = await slack.mention("say rotate")
    await model.asked(2)

    await slack.say(word, thread=asked)
    await slack.answer(asked, "Stopped.")
    await bot.idle()

    assert len(slack.answers(asked)) == 1 and not slack.status(asked) and model.count == 2
    assert "nothing to stop" in (await slack.answer(await slack.say("stop", thread=asked))).text


async def test_a_change_made_before_stop_still_gets_its_receipt(slack, model, bot, before):
    model.script(patch(), hangs())
    await bot.start()
    asked = await slack.mention("say rotate", user=APPROVER)
    await model.asked(2)

    await slack.say("stop", thread=asked, user=APPROVER)
    await press(bot, await slack.answer(asked, "Stopped.", button="Undo"), "Undo")

    assert bot.read("disk-full") == before


async def test_a_guest_cannot_stop_a_turn(slack, model, bot):
    model.script(says("All of it.").held(gate := asyncio.Event()))
    await bot.start()
    asked = await slack.mention("hello")
    await model.asked()

    await slack.say("stop", thread=asked, user=GUEST)
    await slack.delivered()
    gate.set()

    assert "All of it." in (await slack.answer(asked)).text


async def test_deleting_a_question_erases_it_whether_it_runs_waits_or_is_answered(slack, model, bot):
    await bot.start()
    answered = (await talk.ask(bot, "where is the marmalade?", "NO_SKILL")).asked
    model.script(hangs())
    running = await slack.mention("marmalade two")
    await model.asked(2)
    waiting = await slack.mention("marmalade three", thread=running)
    await slack.delivered()
    assert stored(bot).count("marmalade") >= 3

    for message in (waiting, running, answered):
        await slack.delete(message)
        await slack.delivered()
    await bot.idle()

    assert "marmalade" not in stored(bot) and model.count == 2 and len(slack.posts) == 1


async def test_deleting_a_message_withdraws_its_proposal(slack, bot):
    await bot.start()
    asked, card = await propose(bot, write("jam", "marmalade", reason="marmalade"), text="marmalade")
    late = slack.click_payload(card, "Approve", user=APPROVER)

    await slack.delete(asked)
    await slack.wait_for(lambda: "Withdrawn" in card.text)

    assert "Withdrawn" in await send(bot, late)
    assert "marmalade" not in card.text + stored(bot) and bot.read("jam") is None


async def test_deleting_a_message_leaves_the_revision_that_it_made(slack, bot):
    await bot.start()
    asked, card = await propose(bot)
    await press(bot, card, "Approve")

    await slack.delete(asked)
    await slack.wait_for(lambda: "Rotate" not in card.text)

    assert "Approved by" in card.text and said(slack, asked).count("Updated disk-full") == 1
    assert "Rotate" in bot.read("disk-full") and story(bot, scope=f"channel/{TEAM}/{ONCALL}")[-1][0] == "update"
