"""What the model writes beside a tool call reaches the thread, once, however the turn ends."""

import pytest

from adapters.sandbox import APPROVER, MEMBER, ONCALL
from tests.support.model import calls, fails, hangs, says, too_long
from tests.support.review import BODY, patch, press, said
from tests.support.talk import ask, reads

ANSWER = "Rotate the journal with `journalctl --rotate`."
COMMANDS = {
    "restart": {"description": "Restart", "argv": ["true"]},
    "status": {"description": "Status", "argv": ["echo", "up"], "approve": False},
}
TOOLS = {"tools": {"commands": COMMANDS}, "channels": {ONCALL: {"tools": list(COMMANDS)}}}


@pytest.fixture(autouse=True)
def skill(bot):
    bot.put("disk-full", BODY)


@pytest.mark.parametrize("call", [patch(), reads("disk-full"), calls("status")], ids=["patch", "read", "tool"])
async def test_an_answer_beside_a_call_is_posted_once_whatever_follows(bot, call):
    await bot.start(TOOLS)
    endings = [["done"], ["", ""], [ANSWER], [f"{ANSWER}\n\nThat is all."], [fails(400)], [too_long()]]

    for ending in endings:
        turn = await ask(bot, "the disk is full", says(f"{ANSWER}\n\nOne moment.") + call, *ending)

        assert turn.text.count("Rotate the journal with") == 1, ending


@pytest.mark.parametrize("user", [APPROVER, MEMBER])
async def test_a_model_that_has_nothing_to_add_to_its_change_has_not_failed(bot, user):
    await bot.start()

    turn = await ask(bot, "what now? and fix step 1", says(ANSWER) + patch(), "", "", user=user)

    assert "Rotate the journal with" in turn.text and "empty answer" not in turn.text


async def test_a_word_before_a_read_gives_way_to_the_answer(bot):
    await bot.start()

    turn = await ask(bot, "the disk is full", says("Let me read the runbook.") + reads("disk-full"), ANSWER)

    assert turn.text.startswith("Rotate the journal with")


async def test_the_answer_outlives_a_restart(slack, model, bot):
    await bot.start()
    model.script(says(ANSWER) + patch(), hangs(), "done")
    asked = await slack.mention("what now? and fix step 1", user=APPROVER)
    await model.asked(2)

    await bot.restart()
    await bot.idle()

    assert said(slack, asked).count("Rotate the journal with") == 1 and "Updated" in said(slack, asked)


async def test_an_answer_stands_above_a_later_calls_card_and_not_again_after_it(slack, model, bot):
    await bot.start(TOOLS)
    turn = await ask(bot, "fix it all", says(ANSWER) + patch(), calls("restart"), user=APPROVER)
    assert "Rotate the journal with" in turn.posts[0].text

    model.script(f"{ANSWER}\n\nIt is back.")
    await press(bot, turn.posts[-1], "Approve")

    assert said(slack, turn.asked).count("Rotate the journal with") == 1 and "It is back." in said(slack, turn.asked)


async def test_what_was_said_by_the_step_limit_is_posted(bot):
    await bot.start()
    searches = [calls("skill_list", query=f"disk {number}") for number in range(10)]

    turn = await ask(bot, "help, disk", says(ANSWER) + reads("disk-full"), *searches, says("Page Ann.") + reads("x"))

    assert all(each in turn.text for each in ("Rotate the journal with", "Page Ann.", "limit of 12 steps"))


async def test_an_answer_to_a_reply_is_posted_though_the_model_ends_with_no_reply(slack, model, bot):
    await bot.start()
    first = await ask(bot, "the disk is full", user=APPROVER)

    model.script(says(ANSWER) + patch(), "NO_REPLY")
    await slack.say("what about the journal?", thread=first.asked, user=APPROVER)
    await bot.idle()

    assert "Rotate the journal with" in said(slack, first.asked) and "NO_REPLY" not in said(slack, first.asked)
