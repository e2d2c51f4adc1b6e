"""The model starts a run when a person asks, knows where one stands, and can ask for last time."""

import re

from structlog.testing import capture_logs

from adapters.sandbox import APPROVER, MEMBER, MEMBER2
from app.turn.progress import Progress
from tests.e2e.alerts.conftest import fire, settings
from tests.support.alerts import alertmanager
from tests.support.model import calls, fails, says
from tests.support.runs import STEPS, fill_in, press, run_cards, start_run
from tests.support.talk import ask


def starts(name="disk-full", **more):
    return calls("run_start", name=name, **more)


async def test_it_starts_one_run_for_the_asker_and_code_says_so(bot, slack):
    bot.put("disk-full", STEPS)
    bot.put("other", STEPS)
    await bot.start()

    turn = await ask(bot, "run it", starts(), starts(section="*") + starts("other"), says("Go on."), user=MEMBER2)

    [card] = run_cards(slack)
    assert card.thread == turn.asked.ts and MEMBER2 in card.text and "Step 1 of 3" in card.text
    assert "started a run of disk-full" in turn.text and "Run" not in turn.buttons
    assert turn.results[2].startswith("Nothing more was started")

    again = await ask(bot, "run it", starts(), says("Started!"), thread=turn.asked)
    assert "running in this thread already" in again.text and "started a run" not in again.text
    assert run_cards(slack) == [card]


async def test_a_turn_that_breaks_off_after_the_start_makes_no_second_run(bot, slack, monkeypatch):
    add_result = Progress.add_result

    def breaks(*_):
        monkeypatch.setattr(Progress, "add_result", add_result)
        raise RuntimeError("before its result is stored")

    bot.put("disk-full", STEPS)
    await bot.start()
    monkeypatch.setattr(Progress, "add_result", breaks)

    with capture_logs() as logs:
        turn = await ask(bot, "run it", starts())

    assert "work_crashed" in [each["event"] for each in logs]
    assert turn.results[0].startswith("Started") and "started a run" in turn.text and len(run_cards(slack)) == 1


async def test_a_start_that_is_refused_or_that_the_model_fails_to_tell_of_is_reported(bot, slack):
    bot.put("disk-full", STEPS)
    await bot.start()

    for call in (starts("nope"), starts(section="Nowhere")):
        assert "Not started" in (await ask(bot, "run it", call, says("Started!"))).text
    for call in (calls("run_start"), starts(7)):
        assert (await ask(bot, "run it", call)).results[0].startswith("Nothing was done")
    assert not run_cards(slack)

    assert "started a run of disk-full" in (await ask(bot, "run it", starts(), fails(400))).text
    assert len(run_cards(slack)) == 1


async def test_neither_a_bot_nor_an_alerts_text_starts_one_but_a_person_gets_its_labels(bot, slack, model):
    bot.put("disk-full", "1. Run `df -h $MOUNT`.\n2. Tell the team.")
    await bot.start(settings() | {"slack": {"allow": {"bots": ["B0ROBOT"]}}})

    by_bot = await ask(bot, "run it", starts(), bot_id="B0ROBOT")
    alert = await fire(bot, alertmanager("DiskFull", "Labels:\n - mount = /var"))
    model.script(starts())
    await press(bot, slack.answers(alert)[0], "Investigate")
    assert "Only a person" in by_bot.text and "Only a person" in slack.answers(alert)[-1].text
    assert not run_cards(slack)

    await ask(bot, "run it", starts(), thread=alert)
    assert "df -h /var" in run_cards(slack)[0].text


async def test_it_knows_where_the_run_stands_and_the_start_of_its_request_stays_the_same(bot):
    bot.put("disk-full", STEPS)
    await bot.start()
    card = await start_run(bot)

    before = (await ask(bot, "what is left?", thread=card)).requests[0]
    await press(bot, card, "Done")
    await fill_in(bot, card, "Failed", {"Why": "⟦Note⟧ logrotate is missing"})
    after = (await ask(bot, "and now?", thread=card)).requests[0]

    assert "The current step is 1:\nCheck the disk." in before.text
    assert "The current step is 3:\nTell the team." in after.text and "1 done, 1 failed, 1 open" in after.text
    assert "[Note] logrotate is missing" in after.text and "first steps" not in after.text
    asked = before.text.partition("what is left?")[0]
    assert after.text.startswith(asked) and "card of a run of disk-full" in asked and before.tools == after.tools


async def test_last_time_of_the_threads_alert_and_of_a_skill(bot, slack):
    bot.put("disk-full", STEPS)
    bot.put("other", STEPS)
    await bot.start(settings(quiet_s=0))
    first = await fire(bot, alertmanager("DiskFull"))
    await press(bot, slack.answers(first)[0], "Run")
    [card] = run_cards(slack)
    await press(bot, card, "Done")
    await fill_in(bot, card, "Failed", {"Why": "logrotate is missing"})
    await fill_in(bot, card, "Note", {"Note": "Chef is disabled on 05", "To-do": ["yes"]})
    await fill_in(bot, card, "Skip", {"Why": "They know"})
    await press(bot, card, "Finish")
    await start_run(bot, "other")

    by_alert = await ask(bot, "last time?", calls("run_history"), thread=await fire(bot, alertmanager("DiskFull")))
    by_name = await ask(bot, "last time?", calls("run_history", name="disk-full"))

    for told in (by_alert.results[0], by_name.results[0]):
        assert "finished after " in told and card.ts.replace(".", "") in told and "Run of other" not in told
        assert re.search(r"Rotate the logs.*failed by @.*logrotate is missing", told) and MEMBER not in told
        assert re.search(r"Open to-dos:\n.*Chef is disabled on 05", told) and "They know" in told
    assert "last fired here" in by_alert.results[0] and "read this channel's runs" in by_name.text
    assert "Run of other" in (await ask(bot, "anything open?", calls("run_history"))).results[0]
    assert "No such run" in (await ask(bot, "and this?", calls("run_history", name="nope"))).results[0]


async def test_people_who_talk_under_a_card_get_no_answer_until_they_call(bot, slack, model):
    bot.put("disk-full", STEPS)
    await bot.start()
    card = await start_run(bot)

    await slack.say("did step 2 work?", thread=card, user=APPROVER)
    called = await ask(bot, "what is left?", thread=card)

    assert slack.answers(card) == called.posts and len(model.requests) == 1


async def test_in_lookup_mode_a_follow_up_stays_on_the_runbook_and_talk_is_left_alone(bot, slack):
    bot.put("disk-full", STEPS)
    bot.put("other", "1. Page someone.\n2. Wait.")
    await bot.start({"model": None})
    card = await start_run(bot)

    called = await ask(bot, "what is step 2?", thread=card)
    assert "Rotate the logs" in called.text and "Read: disk-full" in called.text and "Run" not in called.buttons
    await slack.say("and step 3?", thread=card)
    await bot.idle()
    await slack.say("did step 2 work?", thread=card, user=MEMBER2)
    await slack.say("yes, will you do step 3?", thread=card)
    await bot.idle()
    assert len(slack.answers(card)) == 2
