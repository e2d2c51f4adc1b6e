"""A restore runs no tool a second time, wherever its call stood at the backup."""

import asyncio
import shutil
import sys
from contextlib import ExitStack

import pytest

from adapters.sandbox import APPROVER, ONCALL
from tests.support.databases import fresh_postgres
from tests.support.model import calls, says
from tests.support.release import run
from tests.support.review import press, said, send, trail
from tests.support.talk import ask

# Notes that it ran, and then lasts for as long as the file "hold" is there.
RESTART = (
    'import os, time\nprint("ran", file=open("ran", "a"), flush=True)\nwhile os.path.exists("hold"): time.sleep(0.05)'
)
COMMANDS = {
    "restart": {"description": "Restart", "argv": [sys.executable, "-c", RESTART]},
    "flush": {"description": "Flush", "argv": [sys.executable, "-c", RESTART], "approve": False},
}
TOOLS = {"tools": {"commands": COMMANDS}, "channels": {ONCALL: {"tools": list(COMMANDS)}}}


def runs(bot):
    return len((bot.folder / "ran").read_text().split()) if (bot.folder / "ran").exists() else 0


async def back_up(bot):
    await asyncio.to_thread(run, bot, "backup", bot.folder / "backup")


@pytest.fixture
def lose_and_restore(bot):
    """Once the call has run. Gives what `restore` printed."""

    async def restore():
        await bot.slack.wait_for(lambda: runs(bot))
        await bot.idle()
        await bot.stop()
        shutil.rmtree(bot.data, ignore_errors=True)  # on PostgreSQL there is none without a skill
        bot.database_url = bot.database_url and stack.enter_context(fresh_postgres())
        bot.configure()
        printed = await asyncio.to_thread(run, bot, "restore", bot.folder / "backup")
        await bot.start()
        await bot.idle()
        return printed

    with ExitStack() as stack:
        yield restore


async def held(bot):
    await bot.start(TOOLS)
    turn = await ask(bot, "restart it", calls("restart"))
    return turn.asked, turn.posts[-1]


async def assert_ended_as_unknown(bot, asked, card, printed):
    await bot.slack.answer(asked, "about your call")
    await bot.idle()
    assert "Ended 1 waiting or approved call as unknown" in printed
    assert "Outcome unknown" in card.text and not card.buttons
    assert said(bot.slack, asked).count("about your call") == 1 and "did not run" not in said(bot.slack, asked)
    assert [event for event, *_ in trail(bot)].count("call_unknown") == runs(bot) == 1


async def test_a_call_that_waited_cannot_be_approved_again(slack, bot, lose_and_restore):
    asked, card = await held(bot)
    await back_up(bot)
    click, again = (slack.click_payload(card, "Approve", user=APPROVER) for _ in range(2))
    await send(bot, click)

    printed = await lose_and_restore()

    assert "Nothing was changed" in await send(bot, again)
    await assert_ended_as_unknown(bot, asked, card, printed)


async def test_a_click_that_was_queued_approves_nothing(slack, bot, lose_and_restore):
    asked, card = await held(bot)
    slack.faults.fail("users.info", rate=1)
    await slack.click(card, "Approve", user=APPROVER)
    await back_up(bot)
    assert card.buttons
    slack.faults.clear()

    await assert_ended_as_unknown(bot, asked, card, await lose_and_restore())


async def test_a_call_that_was_approved_and_had_not_started_does_not_run_again(slack, model, bot, lose_and_restore):
    asked, card = await held(bot)
    model.script(says("I think so.").held(gate := asyncio.Event()))
    await slack.mention("is it safe?", thread=asked)
    await model.asked(2)
    await slack.click(card, "Approve", user=APPROVER)
    await slack.wait_for(lambda: not card.buttons)
    await back_up(bot)
    gate.set()

    await assert_ended_as_unknown(bot, asked, card, await lose_and_restore())


async def test_a_call_that_was_running_does_not_run_again(slack, bot, lose_and_restore):
    asked, card = await held(bot)
    (bot.folder / "hold").touch()
    try:
        await slack.click(card, "Approve", user=APPROVER)
        await slack.wait_for(lambda: runs(bot))
        await back_up(bot)
    finally:
        (bot.folder / "hold").unlink()

    await assert_ended_as_unknown(bot, asked, card, await lose_and_restore())


async def test_a_call_whose_card_was_still_to_be_posted_gets_no_live_one(slack, model, bot, lose_and_restore):
    await bot.start(TOOLS)
    slack.faults.fail("chat.postMessage", rate=1)
    model.script(says("I will restart it.") + calls("restart"))
    asked = await slack.mention("restart it")
    await slack.wait_for(lambda: slack.faults.injected)
    await back_up(bot)
    slack.faults.clear()
    await press(bot, card := await slack.answer(asked, button="Approve"), "Approve")

    await lose_and_restore()

    await slack.answer(asked, "about your call")
    assert "Outcome unknown" in card.text and not any(each.buttons for each in slack.answers(asked))
    assert runs(bot) == 1


async def test_a_turn_in_flight_does_not_run_a_tool_that_needs_no_approval_again(slack, model, bot, lose_and_restore):
    await bot.start(TOOLS)
    model.script(calls("flush").held(gate := asyncio.Event()))
    model.answer_with(lambda request: says("Done.") if request.tool_results else calls("flush"))
    await slack.mention("flush it")
    await model.asked(1)
    await back_up(bot)
    gate.set()

    await lose_and_restore()

    assert runs(bot) == 1 and "may have run already" in model.requests[-1].tool_results[0]
    await ask(bot, "flush it once more")
    assert runs(bot) == 2
