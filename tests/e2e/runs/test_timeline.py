"""The timeline that Finish posts."""

from math import inf

import pytest

from adapters.sandbox import MEMBER, MEMBER2
from state.db.tables import run_events
from tests.support import review
from tests.support.runs import (
    STEPS,
    fail_second_step,
    fill_in,
    finish,
    open_window,
    press,
    sql,
    start_run,
    timelines,
)

NO_MODEL = {"model": None}


async def test_it_tells_what_happened_in_order_and_pings_no_one(bot, slack):
    bot.put("disk-full", STEPS)
    await bot.start(NO_MODEL)
    card = await fail_second_step(bot)
    await press(bot, card, "Take over", user=MEMBER2)
    await press(bot, card, "Undo", user=MEMBER2)
    await fill_in(bot, card, "Note", {"Note": "<!channel> Turn Chef on", "To-do": ["yes"]}, user=MEMBER2)
    await press(bot, card, "Done", user=MEMBER2)

    timeline = await finish(bot, card, user=MEMBER2)

    first, second = (f"@{slack.person(each).name}" for each in (MEMBER, MEMBER2))
    told = [
        "It took ",
        f"Started by {first}",
        f"1. Check the disk. · done by {first}",
        f"2. Rotate the logs. · failed by {first} (taken back): logrotate is missing",
        f"Taken over by {second}",
        f"Tick taken back by {second} on step 2",
        f"To-do by {second} on step 2: <!channel> Turn Chef on",
        f"2. Rotate the logs. · done by {second}",
        f"Finished by {second}",
        "Left open\n◻️ 3. Tell the team.",
        f"Open to-dos\n⚑ To-do by {second} on step 2 at ",
    ]
    places = [timeline.text.index(each) for each in told]
    assert places == sorted(places)
    assert slack.answers(card) == [timeline]
    assert timeline not in [each.message for each in slack.pings]


async def test_a_to_do_is_ticked_off_on_its_page_though_the_card_was_deleted(bot, slack):
    bot.put("disk-full", STEPS)
    await bot.start(NO_MODEL)
    card = await start_run(bot)
    await fill_in(bot, card, "Note", {"Note": "Turn Chef on", "To-do": ["yes"]})
    await open_window(bot, card, "Finish")
    await slack.delete(card)
    await review.submit(bot, {}, MEMBER)

    [timeline] = timelines(slack)
    assert "Tick off" not in timeline.buttons
    page = await open_window(bot, timeline, "To-dos and full timeline")
    page = await open_window(bot, page, "Tick off")

    assert f"To-do ticked off by @{MEMBER} on step 1: Turn Chef on" in page.text
    assert "Tick off" not in page.buttons


async def test_the_longest_run_is_one_post_that_keeps_what_went_wrong(bot, slack):
    bot.put("disk-full", "\n".join(f"{at}. Restart the node number {at}." for at in range(1, 201)))
    await bot.start(NO_MODEL)
    card = await fail_second_step(bot)
    [(run, at)] = await sql(bot, run_events.select().with_only_columns(run_events.c.run, run_events.c.at).limit(1))
    made = [("done", step, "") for step in range(3, 201)]
    made += [(kind, 5, "🔥" * 1500) for kind in ("note", "to-do") * 249]
    rows = [
        {
            "run": run,
            "number": n,
            "id": str(n),
            "at": at,
            "kind": kind,
            "by": MEMBER,
            "step": step,
            "name": "",
            "text": text,
        }
        for n, (kind, step, text) in enumerate(made, 100)
    ]
    await sql(bot, run_events.insert().values(rows))

    await press(bot, card, "Finish")

    [timeline] = slack.answers(card)
    assert "logrotate is missing" in timeline.text
    assert "more to-dos" in timeline.text
    assert "Page 1 of 46" in (await open_window(bot, timeline, "To-dos and full timeline")).text
    assert "logrotate is missing" in (await open_window(bot, timeline, "Improve runbook")).text


@pytest.mark.slow
async def test_a_kill_just_after_slack_took_it_leaves_one(process, slack):
    process.put("disk-full", "Reboot it.")
    await process.start(NO_MODEL)
    card = await start_run(process)
    await fill_in(process, card, "Failed")
    slack.faults.fail("chat.postMessage", after=True)
    slack.faults.fail("conversations.replies", times=inf)  # so it cannot learn that the post was taken
    await slack.click(card, "Finish", user=MEMBER)
    await slack.wait_for(lambda: timelines(slack))

    await process.kill()
    slack.faults.clear()
    await process.start()
    await process.idle()

    assert len(timelines(slack)) == 1
