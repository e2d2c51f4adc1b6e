"""The model's draft in the form that a finished run offers."""

import asyncio

import pytest

from adapters.sandbox import APPROVER, MEMBER, ONCALL
from tests.support import review
from tests.support.bot import SCOPE
from tests.support.model import calls, fails, says
from tests.support.runs import STEPS, boxes, fail_second_step, fill_in, finish, open_window, press, start_run, timelines

IMPROVE = "Improve runbook"
FIXED = STEPS.replace("Rotate the logs", "Vacuum the journal")


async def offered(bot, *replies, settings=None):
    """The timeline of a run with a failed step, after the model has given these replies."""
    bot.put("disk-full", STEPS)
    await bot.start(settings)
    bot.model.script(*replies)
    return await finish(bot, await fail_second_step(bot))


async def test_the_draft_is_marked_and_changes_nothing_until_it_is_submitted(bot, model):
    timeline = await offered(bot, says(FIXED, tokens=(300, 40)))

    [request] = model.requests
    assert not request.body.get("tools")
    assert "logrotate is missing" in str(request.body)
    form = await open_window(bot, timeline, IMPROVE, user=APPROVER)
    assert boxes(form) == {"Steps": FIXED}
    assert "Draft" in form.text
    assert "-2. Rotate the logs.\n+2. Vacuum the journal." in form.text
    assert STEPS in bot.read("disk-full")
    [used] = [each for each in await bot.records("usage") if "turns" in each]
    assert (used["turns"], used["input_tokens"], used["output_tokens"]) == (0, 300, 40)

    await review.submit(bot, {})
    assert FIXED in bot.read("disk-full")
    assert "Draft" not in (await open_window(bot, timeline, IMPROVE)).text


async def test_the_current_text_is_a_click_away_even_after_typing(bot, slack):
    form = await open_window(bot, await offered(bot, FIXED), IMPROVE)
    slack.fill({"Steps": f"{FIXED}\n4. Rest."})

    plain = await open_window(bot, form, "Use the current text")

    assert boxes(plain) == {"Steps": STEPS}
    assert boxes(await open_window(bot, plain, "Use the draft")) == {"Steps": FIXED}


@pytest.mark.parametrize(
    "reply",
    [
        says("OK"),
        fails(401),
        says(FIXED, cut_short=True),
        calls("skill_write", name="disk-full", description="Mine.", content="Mine."),
        says(f"{FIXED}\n4. export SLACK_TOKEN={review.token()}"),
    ],
    ids=["nonsense", "down", "cut", "call", "credential"],
)
async def test_a_bad_reply_leaves_the_plain_form(bot, reply):
    form = await open_window(bot, await offered(bot, reply), IMPROVE)

    assert boxes(form) == {"Steps": STEPS}
    assert "so this is the current text" in form.text
    assert len(await bot.history("disk-full")) == 1
    assert review.token() not in review.stored(bot)


async def test_no_draft_is_asked_for_past_the_days_tokens(bot, model):
    await offered(bot, says(FIXED), settings={"limits": {"daily_tokens": 100}})

    form = await open_window(bot, await finish(bot, await fail_second_step(bot)), IMPROVE)

    assert (model.count, boxes(form)) == (1, {"Steps": STEPS})
    assert "token limit" in form.text


async def finish_while_held(bot, gate):
    bot.put("disk-full", STEPS)
    await bot.start()
    bot.model.script(says(FIXED).held(gate))
    card = await fail_second_step(bot)
    await fill_in(bot, card, "Note", {"Note": "Turn Chef on", "To-do": ["yes"]})
    await press(bot, card, "Done")
    await bot.slack.click(card, "Finish", user=MEMBER)
    await bot.model.asked()
    return card, (await bot.slack.wait_for(lambda: timelines(bot.slack)))[0]


async def test_a_slow_model_holds_nothing_up(bot, slack, monkeypatch):
    monkeypatch.setattr("app.runs.drafting._WAIT_S", 0)
    card, timeline = await finish_while_held(bot, gate := asyncio.Event())

    await slack.click(card, "Tick off", user=MEMBER)
    await slack.wait_for(lambda: "Tick off" not in card.buttons)
    form = await open_window(bot, timeline, IMPROVE)
    assert boxes(form) == {"Steps": STEPS}

    gate.set()
    await bot.idle()
    assert boxes(await open_window(bot, form, "Use the draft")) == {"Steps": FIXED}


@pytest.mark.parametrize("is_drafted", [True, False])
async def test_a_purge_erases_the_draft_even_one_that_is_being_written(bot, is_drafted):
    await finish_while_held(bot, gate := asyncio.Event())
    if is_drafted:
        gate.set()
        await bot.idle()
        assert "Vacuum" in review.stored(bot)

    await bot.cli("skills", "purge", "disk-full", "--scope", SCOPE, "--yes")
    gate.set()
    await bot.idle()

    assert "Vacuum" not in review.stored(bot)


async def test_a_runs_value_reaches_neither_the_model_nor_the_draft(bot, model):
    bot.put("disk-full", "1. Run `ssh $HOST df`.\n2. Tell the team.")
    await bot.start()
    model.script("1. Run `ssh db-07 df -l`.\n2. Tell the team.")
    card = await start_run(bot)
    await fill_in(bot, card, "Fill in", {"$HOST": "db-07"})
    await fill_in(bot, card, "Failed", {"Why": "df hangs on db-07"})

    form = await open_window(bot, await finish(bot, card), IMPROVE)

    assert "db-07" not in str(model.requests[0].body)
    assert boxes(form) == {"Steps": "1. Run `ssh $HOST df -l`.\n2. Tell the team."}


async def test_a_command_is_in_the_timeline_and_its_output_goes_only_to_the_model(bot, model):
    bot.put("disk-full", "1. Run `expr 6000 + 789`.\n2. Tell the team.")
    command = {"description": "Add", "argv": ["expr", "6000", "+", "789"], "approve": False}
    await bot.start({"tools": {"commands": {"add": command}}, "channels": {ONCALL: {"tools": ["add"]}}})
    card = await start_run(bot)
    await press(bot, card, "Run step")
    await fill_in(bot, card, "Failed")

    timeline = await finish(bot, card)

    assert "Command run by" in timeline.text
    assert "6789" not in timeline.text
    assert "6789" in str(model.requests[0].body)
