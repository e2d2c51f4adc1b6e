"""What a lead reads in `/skillbook usage` and in the digest: a channel's week, against the weeks before."""

import asyncio
import time

from sqlalchemy import update

from adapters.sandbox import APPROVER, GUEST, MEMBER, MEMBER2, ONCALL, SUPPORT, TEAM
from state.db import tables
from tests.e2e.alerts.conftest import fire, settings
from tests.support.alerts import alertmanager, datadog, grafana_group
from tests.support.bot import SCOPE, BotInLoop
from tests.support.handbook import BROKER
from tests.support.health import figures, let_pass, weekly, wrong
from tests.support.model import calls, fails, says
from tests.support.review import command, press, stored
from tests.support.runs import STEPS, finish, sql, start_run
from tests.support.schedules import come_due, daily, outcomes, schedule
from tests.support.talk import ask, patches, reads

LOOKUP = {"model": None}
ANSWERED, NO_SKILL, FLAGGED = "Answered from a skill", "No skill given", "Answers flagged"


async def usage(bot, **who):
    return figures((await command(bot, "usage", **who)).text)


async def answer(bot, text="$disk-full", **where):
    (post,) = (await ask(bot, text, **where)).posts
    return post


async def test_in_lookup_mode_only_a_skill_that_was_given_is_an_answer(slack, bot):
    bot.put("disk-full", STEPS, "Free space on a host whose disk is full.")
    bot.put("broker", BROKER)
    await bot.start(LOOKUP)

    await answer(bot, "the disk is full on web-1, what now?")
    given = await ask(bot, "$broker split brain")
    pointed = await ask(bot, "ok thanks", thread=given.asked)
    await answer(bot, "marmalade service is down")
    await answer(bot, "help")

    assert "I can only look things up" in pointed.text
    assert await usage(bot) == {ANSWERED: "2", NO_SKILL: "1", FLAGGED: "0"}


async def test_with_a_model_an_edit_small_talk_and_a_skill_that_did_not_fit_are_no_answers(slack, bot, model):
    bot.put("disk-full", STEPS)
    await bot.start()

    await ask(bot, "the disk is full", reads("disk-full"), says("Rotate the logs."))
    await ask(bot, "kafka lags", reads("disk-full"), says("No skill covers that.\nNO_SKILL"))
    await ask(bot, "good morning", says("Good morning."))
    for user in (MEMBER, APPROVER):
        edit = patches("disk-full", "Rotate", "Vacuum")
        await ask(bot, "say vacuum there", reads("disk-full"), edit, says("Done."), user=user)
    assert await usage(bot) == {ANSWERED: "1", NO_SKILL: "1", FLAGGED: "0"}

    model.answer_with(lambda request: fails(400))
    assert "lookup mode" in (await answer(bot)).text
    assert (await usage(bot))[ANSWERED] == "2"


async def test_a_question_whose_call_waits_for_approval_counts_once_when_it_is_answered(slack, bot):
    bot.put("disk-full", STEPS)
    tool = {"description": "Free space.", "argv": ["echo", "freed"]}
    await bot.start({"tools": {"commands": {"free": tool}}, "channels": {ONCALL: {"tools": ["free"]}}})

    asked = await ask(bot, "the disk is full", reads("disk-full"), calls("free"), says("It has room again."))
    assert await usage(bot) == {}
    await press(bot, asked.posts[-1], "Approve")
    await slack.answer(asked.asked, button="Wrong")
    await bot.idle()

    assert (await usage(bot))[ANSWERED] == "1"


async def test_a_scheduled_check_and_an_investigation_are_no_questions(slack, bot, model):
    bot.put("disk-full", STEPS)
    model.answer_with(lambda request: says("All is well."))
    await bot.start(settings())

    assert not await schedule(bot, f"disk-full {daily(time.time() + 43_200)} check")
    await come_due(bot)
    (card,) = slack.answers(alert := await fire(bot, alertmanager("DiskFull")))
    await press(bot, card, "Investigate")

    assert await outcomes(bot) == ["check"] and "All is well." in slack.messages()[-2].text
    assert "All is well." in slack.answers(alert)[-1].text
    assert await usage(bot) == {"With a runbook": "1", "Without one": "0"}


async def test_an_answer_is_flagged_once_whoever_flags_it_and_stays_so_when_the_flag_is_gone(slack, bot):
    bot.put("disk-full", STEPS)
    bot.put("broker", "1. Restart it.")
    await bot.start(LOOKUP)
    both, other = await answer(bot, "$disk-full $broker"), await answer(bot)
    await answer(bot)

    await wrong(bot, both, "Old.")
    await wrong(bot, both, "Very old.", MEMBER2)
    assert (await usage(bot))[FLAGGED] == "1"

    let_pass(bot, 8)
    await wrong(bot, both, "Still old.", APPROVER)
    await wrong(bot, other)
    await bot.cli("skills", "purge", "disk-full", "--scope", SCOPE, "--yes")
    assert await usage(bot) == {ANSWERED: "0", NO_SKILL: "0", FLAGGED: "1"}


async def test_an_alert_counts_once_however_often_it_fires_and_not_when_it_resolves(slack, bot):
    bot.put("disk-full", STEPS)
    await bot.start(LOOKUP | settings())

    for post in (
        *[alertmanager("DiskFull")] * 2,
        alertmanager("DiskFull", firing=False),
        alertmanager("CertExpired", firing=False),
        grafana_group(["DiskFull", "KafkaLag"], resolved=["CertExpired"]),
        alertmanager("KafkaLag"),
        *(datadog(f"Load is high on host:web-{number}") for number in range(2)),
    ):
        await fire(bot, post)
    assert await usage(bot) == {"With a runbook": "1", "Without one": "2"}

    bot.put("kafka-lag", STEPS)
    await slack.wait_for(lambda: _gets_a_card(bot, "KafkaLag"))
    assert await usage(bot) == {"With a runbook": "2", "Without one": "1"}

    await bot.restart(LOOKUP)
    assert "Alerts are off here now" in (await command(bot, "usage")).text


async def _gets_a_card(bot, name):
    return bot.slack.answers(await fire(bot, alertmanager(name)))


async def test_deleting_a_message_takes_an_alert_out_and_leaves_a_question_counted(slack, bot):
    bot.put("disk-full", STEPS)
    bot.put("queue-stuck", STEPS)
    await bot.start(LOOKUP | settings())
    await fire(bot, alertmanager("QueueStuck"))
    gone = [await fire(bot, alertmanager(name)) for name in ("DiskFull", "KafkaLag")]
    gone.append((await ask(bot, "marmalade service is down")).asked)

    for message in gone:
        await slack.delete(message)
    await bot.idle()

    assert "marmalade" not in stored(bot)
    assert await usage(bot) == {ANSWERED: "0", NO_SKILL: "1", FLAGGED: "0", "With a runbook": "1", "Without one": "0"}


async def test_the_time_of_runs_is_the_median_of_those_that_were_finished(slack, bot):
    bot.put("disk-full", STEPS)
    await bot.start(LOOKUP)
    runs = tables.runs

    for hours in (1, 5, 20):
        card = await start_run(bot)
        await sql(bot, update(runs).where(runs.c.card == card.ts).values(at=runs.c.at - hours * 3600))
        await finish(bot, card)
    abandoned, _ = await start_run(bot), await start_run(bot)
    await sql(bot, update(runs).where(runs.c.card == abandoned.ts).values(status="abandoned", ended_at=time.time()))

    assert await usage(bot) == {"Finished": "3", "Median time": "5h"}


async def test_only_whole_weeks_on_record_are_compared_and_pruning_takes_nothing_from_them(slack, bot):
    bot.put("disk-full", STEPS)
    await bot.start(LOOKUP | settings())
    assert "No question, alert or finished run is on record" in (await command(bot, "usage")).text
    await answer(bot)
    assert "Questions, on record since" in (await command(bot, "usage")).text

    let_pass(bot, 3)
    await answer(bot)
    let_pass(bot, 5)
    assert (await usage(bot))[ANSWERED] == "1"  # the week before began before the bot came

    await wrong(bot, await answer(bot))
    await answer(bot, "marmalade service is down")
    await finish(bot, await start_run(bot))
    let_pass(bot, 27.5)
    await answer(bot)
    await fire(bot, alertmanager("DiskFull"))

    shown = await usage(bot)
    assert shown.pop("Median time").startswith("none (none · none · ")
    assert shown == {
        ANSWERED: "1 (0 · 0 · 1)",
        NO_SKILL: "0 (0 · 0 · 1)",
        FLAGGED: "0 (0 · 0 · 1)",
        "With a runbook": "1",  # alerts may have been off until now
        "Without one": "0",
        "Finished": "0 (0 · 0 · 1)",
    }


async def test_each_conversation_has_only_its_own_figures_and_they_name_no_one(slack, bot):
    private = slack.add_channel("G0SECRET", private=True, members=[MEMBER])
    await bot.start(LOOKUP | {"skills": {"scope": "agent"}, "slack": {"allow": {"users": [MEMBER, MEMBER2]}}})
    bot.put("disk-full", STEPS, scope="agent")
    for channel, count in ((ONCALL, 1), (private, 2), (slack.dm(MEMBER), 3)):
        for _ in range(count):
            await answer(bot, channel=channel)

    seen = await command(bot, "usage", MEMBER2)
    assert figures(seen.text)[ANSWERED] == "1" and "@" not in seen.text and MEMBER not in str(seen.body["blocks"])
    assert (await usage(bot, channel=private))[ANSWERED] == "2"
    own = await command(bot, "usage", channel=slack.dm(MEMBER))
    assert figures(own.text)[ANSWERED] == "3" and "only this conversation" in own.text
    assert await usage(bot, user=MEMBER2, channel=slack.dm(MEMBER2)) == {}
    assert await usage(bot, channel=SUPPORT) == {}
    assert await usage(bot, user=GUEST) == {}
    assert figures((await command(bot, f"usage <#{private}>", MEMBER2)).text)[ANSWERED] == "1"


async def test_a_channel_keeps_its_figures_under_a_new_id(slack, bot):
    bot.put("disk-full", STEPS)
    await bot.start(LOOKUP)
    await answer(bot)

    slack.change_channel_id(ONCALL, "C0MOVED")
    await bot.idle()
    await answer(bot, channel="C0MOVED")

    assert (await usage(bot, channel="C0MOVED"))[ANSWERED] == "2"


async def test_a_digest_has_the_figures_up_to_its_time_even_with_nothing_to_do(slack, bot):
    bot.put("disk-full", STEPS)
    await bot.start(LOOKUP | settings())
    await answer(bot)
    await fire(bot, alertmanager("DiskFull"))
    await finish(bot, await start_run(bot))
    let_pass(bot, 1)
    shown = await usage(bot)
    await answer(bot)  # which is for the next digest

    await bot.restart(LOOKUP | settings(digest=weekly(3600)))

    digest = await slack.wait_for(lambda: next((each for each in slack.messages() if "digest" in each.text), None))
    assert "digest: nothing to do" in digest.text and MEMBER not in str(digest.body["blocks"])
    assert figures(digest.text) == shown and len(shown) == 7


async def test_a_quiet_week_gets_no_digest_unless_there_is_something_to_do(slack, bot):
    bot.put("disk-full", STEPS)
    bot.put("disk-full", "See [this](nowhere.md).", scope=f"channel/{TEAM}/{SUPPORT}")
    await bot.start(LOOKUP)
    for _ in range(2):
        for channel in (ONCALL, SUPPORT):
            await answer(bot, channel=channel)
        let_pass(bot, 8)
    before = len(slack.messages(ONCALL))

    await bot.restart(LOOKUP | {"channels": {channel: {"digest": weekly(60)} for channel in (ONCALL, SUPPORT)}})
    digest = await slack.wait_for(lambda: next((it for it in slack.messages(SUPPORT) if "digest" in it.text), None))
    await bot.idle()

    assert "1 thing to do" in digest.text and figures(digest.text)[ANSWERED] == "0 (1)"
    assert f"digest:{ONCALL}" in stored(bot) and len(slack.messages(ONCALL)) == before


async def test_two_replicas_count_once_what_slack_delivers_twice_and_what_is_tried_again(
    tmp_path, slack, model, postgres_url
):
    one, two = (BotInLoop(tmp_path, slack, model, postgres_url, name) for name in "ab")
    one.put("disk-full", STEPS)
    slack.faults.repeat_deliveries()
    try:
        await asyncio.gather(one.start(LOOKUP | settings()), two.start(LOOKUP | settings()))
        slack.faults.fail("chat.postMessage", 503, times=2, after=True)
        await wrong(one, await answer(one))
        await fire(one, alertmanager("DiskFull"))

        counted = {ANSWERED: "1", NO_SKILL: "0", FLAGGED: "1", "With a runbook": "1", "Without one": "0"}
        assert await usage(two) == counted and slack.faults.injected
    finally:
        await asyncio.gather(one.stop(), two.stop())
