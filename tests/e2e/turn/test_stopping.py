"""A message that starts with "stop" or "cancel" ends its author's work there, and no one else's."""

import asyncio

import pytest

from adapters.sandbox import APPROVER, MEMBER, MEMBER2, ONCALL
from state.db import tables
from state.records import approvals
from state.records.approval_kinds import Status
from tests.support.bot import BotInLoop
from tests.support.model import calls, hangs, says
from tests.support.review import BODY, press, propose, records, said, send, trail
from tests.support.talk import ask

TOOLS = {
    "tools": {"commands": {"restart": {"description": "Restart", "argv": ["touch", "ran"]}}},
    "channels": {ONCALL: {"tools": ["restart"]}},
}


async def held(bot):
    turn = await ask(bot, "restart it", calls("restart"))
    return turn.asked, turn.posts[-1]


def ran(bot):
    return (bot.folder / "ran").exists()


async def test_a_message_that_starts_with_the_word_withdraws_the_call(slack, model, bot):
    await bot.start(TOOLS | {"limits": {"turns_per_minute": 0}})
    ways = ["stop, do not restart it", "cancel the restart", "*STOP* - wrong cluster", "_Cancel_.", "`stop`"]
    ways += ["Cancel, it is back", "stop please", "STOP STOP"]
    ways += [f"<@{slack.bot}> stop, not now", f"*<@{slack.bot}>: cancel it*", ":warning: Stop\n" + "why " * 200]

    for words in ways:
        asked, card = await held(bot)
        late, asks = slack.click_payload(card, "Approve", user=APPROVER), model.count

        await slack.say(words, thread=asked, raw=True)
        await bot.idle()
        await send(bot, late)

        assert "Withdrawn" in card.text and not ran(bot) and model.count == asks, words


@pytest.mark.parametrize("trigger", [{}, {"thread_trigger": "mention"}], ids=["followed", "only mentions"])
async def test_any_other_reply_of_the_askers_is_told_that_the_call_still_waits(slack, bot, trigger):
    await bot.start(TOOLS | {"slack": trigger})
    asked, card = await held(bot)
    replies = ["do not restart it", "thanks", "stopped it by hand", "cancel-order is down", f"<@{MEMBER2}> stop that"]

    for words in replies:
        await slack.say(words, thread=asked, raw=True)
        await bot.idle()
    await slack.say("thanks", thread=asked, user=MEMBER2)
    await bot.idle()

    assert said(slack, asked).count("Your call of restart still waits") == len(replies) and card.buttons


async def test_someone_elses_cancel_withdraws_nothing_and_is_told_so(slack, bot):
    await bot.start(TOOLS)
    asked, card = await held(bot)

    turn = await ask(bot, "cancel the restart", "I have cancelled it.", thread=asked, user=MEMBER2)

    assert "a call still waits" in turn.posts[-1].text
    await press(bot, card, "Approve")
    assert ran(bot)


async def test_stop_in_a_dms_main_box_ends_the_running_turn_and_the_rest_is_not_lost_unsaid(slack, model, bot):
    await bot.start()
    dm = slack.dm(MEMBER)

    for words, told in (("stop", False), ("Stop. How do I drain a node?", True)):
        model.script(hangs())
        asks, asked = model.count, await slack.say("think hard", channel=dm)
        await model.asked(asks + 1)

        stop = await slack.say(words, channel=dm)
        await bot.idle(timeout=20)

        assert said(slack, asked) == "Stopped."
        assert ("did nothing with the rest" in said(slack, stop)) is told


async def test_stop_leaves_a_colleagues_turn_running(slack, model, bot):
    await bot.start()
    model.script(says("All of it.").held(gate := asyncio.Event()))
    asked = await slack.mention("think hard")
    await model.asked()

    await slack.say("stop", thread=asked, user=MEMBER2)
    await slack.mention("stop", user=MEMBER2)
    await slack.delivered()
    gate.set()
    await bot.idle()

    assert "All of it." in said(slack, asked) and "Stopped." not in said(slack, asked)


async def test_with_no_work_of_ones_own_it_is_an_ordinary_question(slack, bot):
    await bot.start()

    first = await ask(bot, "stop the consumer: how?", "Scale it to zero.")
    reply = await ask(bot, "cancel its jobs too?", "Drain the queue.", thread=first.asked)

    assert "Scale it to zero." in first.text and "Drain the queue." in reply.text
    assert "stop the consumer: how?" in str(first.requests[0].body)


async def test_a_stop_just_after_the_click_keeps_the_call_from_starting(slack, bot):
    await bot.start(TOOLS)
    asked, card = await held(bot)
    with records(bot) as connection:  # as a replica leaves it that dies right after the click
        [call] = approvals.calls_in(connection, ONCALL)
        approvals.settle(connection, call, Status.APPROVED, APPROVER, announced=True)

    await slack.say("stop", thread=asked)
    await bot.idle()
    with records(bot) as connection:
        connection.execute(tables.approvals.update().values(announced=False))
    await slack.answer(asked, "restart did not run")
    await bot.idle()

    assert not ran(bot) and not card.buttons


async def test_a_stop_that_races_a_click_is_never_followed_by_a_run_that_goes_unsaid(slack, bot):
    await bot.start(TOOLS | {"limits": {"turns_per_minute": 0}})

    for _ in range(5):
        asked, card = await held(bot)
        before = len(trail(bot))

        await asyncio.gather(slack.click(card, "Approve", user=APPROVER), slack.say("stop", thread=asked))
        await bot.idle()
        await bot.idle()

        started = "call_started" in [event for event, *_ in trail(bot)[before:]]
        assert ("Ran restart" if started else "did not run") in said(slack, asked) and not card.buttons


async def test_cancel_withdraws_ones_proposal_in_its_thread_but_a_stop_that_ends_a_turn_does_not(slack, model, bot):
    bot.put("disk-full", BODY)
    await bot.start()
    asked, card = await propose(bot)
    model.script(hangs())
    asks = model.count
    await slack.say("and why is that?", thread=asked)
    await model.asked(asks + 1)

    await slack.say("stop", thread=asked)
    await slack.mention("cancel that")
    await bot.idle()
    assert card.buttons

    await slack.say("cancel that", thread=asked)
    await slack.answer(asked, "Withdrawn")
    assert not card.buttons


async def test_a_stop_reaches_a_turn_whichever_replica_runs_it(tmp_path, slack, model, postgres_url):
    both = [await BotInLoop(tmp_path, slack, model, postgres_url, name).start() for name in ("one", "two")]
    model.answer_with(lambda _: hangs())
    dm = slack.dm(MEMBER)
    try:
        asked = [await slack.say(f"question {number}", channel=dm) for number in range(4)]
        await slack.delivered()
        await model.asked()

        await slack.say("Cancel!", channel=dm)
        await both[0].idle()

        assert [said(slack, each) for each in asked] == ["Stopped."] * 4
    finally:
        for each in both:
            await each.stop()
