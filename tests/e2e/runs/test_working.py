"""Working a run from its card."""

import re

import pytest

from adapters.sandbox import APPROVER, GUEST, MEMBER, MEMBER2, ONCALL, SUPPORT
from tests.support.runs import STEPS, fill_in, open_window, press, run_cards, start_run

KEY = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@pytest.fixture
async def card(bot):
    bot.put("disk-full", STEPS)
    await bot.start({"model": None})
    return await start_run(bot)


def told(slack, user=MEMBER):
    return "\n".join(each.text for each in slack.ephemerals(user))


async def test_a_run_is_one_card_from_start_to_finish(bot, slack, card):
    assert {"Done", "Skip", "Failed", "Note", "Take over", "Finish"} <= set(card.buttons)
    assert "Step 1 of 3" in card.text

    await press(bot, card, "Done")
    await fill_in(bot, card, "Failed", {"Why": "logrotate is missing"}, user=MEMBER2)
    await fill_in(bot, card, "Skip", {"Why": "They know"})
    await press(bot, card, "Finish")

    assert "1 done, 1 skipped, 1 failed" in card.text
    assert f"2. Rotate the logs. · failed by @{MEMBER2}" in card.text
    assert "logrotate is missing" in card.text
    assert card.buttons == ["All steps"]
    assert slack.modal(MEMBER) is None
    assert run_cards(slack) == [card]


async def test_a_double_click_ticks_one_step_and_says_nothing(bot, slack, card):
    for payload in [slack.click_payload(card, "Done", user=MEMBER) for _ in range(2)]:
        await slack.deliver(payload)
    await bot.idle()

    assert "1 done, 2 open" in card.text
    assert not slack.ephemerals(MEMBER)


async def test_of_two_people_on_one_step_the_first_counts_and_the_other_loses_no_words(bot, slack, card):
    stale = slack.click_payload(card, "Done", user=APPROVER)
    await open_window(bot, card, "Failed", user=MEMBER2)
    await press(bot, card, "Done")

    await slack.submit({"Why": "df hangs"}, user=MEMBER2)
    await slack.deliver(stale)
    await bot.idle()

    assert "1 done, 2 open" in card.text
    assert re.search(rf"Note by @{MEMBER2} on step 1 at [\d: -]+: df hangs", card.text)
    assert "kept what you wrote as a note" in told(slack, MEMBER2)
    assert f"Step 1 was marked as done by @{MEMBER}" in told(slack, APPROVER)


async def test_a_stale_skip_opens_no_form(bot, slack, card):
    stale = slack.click_payload(card, "Skip", user=MEMBER2)
    await press(bot, card, "Done")

    await slack.deliver(stale)

    view = await slack.wait_for(lambda: slack.modal(MEMBER2))
    assert "Step 1 was marked as done" in view.text
    assert "submit" not in view.body


async def test_a_tick_is_taken_back_and_a_stale_undo_spares_the_next_tick(bot, slack, card):
    await press(bot, card, "Done")
    stale = slack.click_payload(card, "Undo", user=APPROVER)
    await press(bot, card, "Undo", user=MEMBER2)
    assert "Step 1 of 3" in card.text

    await press(bot, card, "Done", user=MEMBER2)
    await slack.deliver(stale)
    await bot.idle()

    assert f"done by @{MEMBER2}" in card.text
    assert "has done that already" in told(slack, APPROVER)


async def test_an_older_tick_is_taken_back_and_a_later_step_is_ticked_in_the_window(bot, slack, card):
    await press(bot, card, "Done")
    await press(bot, card, "Done")

    steps = await open_window(bot, card, "All steps")
    steps = await open_window(bot, await open_window(bot, steps, "Open"), "Undo")
    steps = await open_window(bot, await open_window(bot, steps, "Open", nth=2), "Done")
    await bot.idle()

    assert "2 done, 1 open" in steps.text
    assert "Step 1 of 3" in card.text


async def test_a_to_do_outlasts_the_run_until_someone_ticks_it(bot, slack, card):
    await fill_in(bot, card, "Note", {"Note": "Chef is disabled on 05", "To-do": ["yes"]})
    form = await fill_in(bot, card, "Finish", {"Last note": "It was the journal"})
    assert "3 steps of 3 will stay open" in form.text
    assert "To do: Chef is disabled on 05" in card.text
    assert "It was the journal" in card.text

    await press(bot, card, "Tick off", user=MEMBER2)

    assert "(ticked off): Chef is disabled on 05" in card.text
    assert card.buttons == ["All steps"]


async def test_a_to_do_that_the_card_has_no_room_for_is_ticked_in_the_window(bot, card):
    for number in range(6):
        await fill_in(bot, card, "Note", {"Note": f"Undo change {number}", "To-do": ["yes"]})
    assert "And 1 more to-do" in card.text

    steps = await open_window(bot, await open_window(bot, card, "All steps"), "Tick off", nth=5)

    assert "(ticked off): Undo change 5" in steps.text


async def test_finish_with_steps_open_changes_nothing_until_its_form_is_sent(bot, slack, card):
    await open_window(bot, card, "Finish")
    await slack.close_modal()
    await bot.idle()

    assert "Step 1 of 3" in card.text


async def test_after_the_end_a_tick_is_refused_and_a_note_is_kept(bot, slack, card):
    stale = slack.click_payload(card, "Done", user=APPROVER)
    await open_window(bot, card, "Note", user=MEMBER2)
    await fill_in(bot, card, "Finish")

    await slack.deliver(stale)
    await slack.submit({"Note": "one more thing"}, user=MEMBER2)
    await bot.idle()

    assert "This run is finished" in told(slack, APPROVER)
    assert "3 open" in card.text
    assert "one more thing" in card.text


async def test_whoever_takes_over_is_told_where_it_stands(bot, slack, card):
    await fill_in(bot, card, "Failed", {"Why": "df hangs"})
    await fill_in(bot, card, "Note", {"Note": "Re-enable Chef", "To-do": ["yes"]})

    await press(bot, card, "Take over", user=MEMBER2)

    assert f"Owner: @{MEMBER2}" in card.text
    assert all(each in told(slack, MEMBER2) for each in ("Next is step 2. Rotate", "df hangs", "Re-enable Chef"))


async def test_what_people_type_is_masked_and_stays_text(bot, slack, card):
    await fill_in(bot, card, "Note", {"Note": f"<!channel> *used* {KEY}", "To-do": ["yes"]})
    await fill_in(bot, card, "Failed", {"Why": f"<!here> _old_ {KEY} was refused"})

    assert "<!channel> *used*" in card.text
    assert "<!here> _old_" in card.text
    assert KEY not in str(slack.posts) + str(card.body)
    assert {who for each in slack.pings for who in each.who} == {MEMBER}  # its owner


@pytest.mark.parametrize("label", ["Done", "Take over", "Finish", "Skip", "Failed", "Note", "All steps"])
async def test_a_guest_changes_and_opens_nothing(bot, slack, card, label):
    slack.invite(ONCALL, GUEST)
    before = card.text

    await press(bot, card, label, user=GUEST)

    said = await slack.wait_for(lambda: slack.modal(GUEST) or next(iter(slack.ephemerals(GUEST)), None))
    assert "Guests are not allowed" in said.text
    assert card.text == before


async def test_a_form_from_someone_who_has_left_the_channel_is_refused(bot, slack, card):
    await open_window(bot, card, "Skip", user=MEMBER2)
    slack.leave(ONCALL, MEMBER2)
    await bot.idle()

    await slack.submit({"Why": "no need"}, user=MEMBER2)
    await bot.idle()

    assert "3 open" in card.text
    assert "not in that channel" in slack.messages(slack.dm(MEMBER2))[-1].text


async def test_the_card_says_what_became_of_the_skill_and_keeps_its_steps(bot, slack, card):
    bot.put("disk-full", "1. Something else.")
    await slack.slash("show disk-full")
    await slack.wait_for(lambda: "has changed since this run began" in card.text)

    await slack.slash("delete disk-full", user=APPROVER)
    await slack.wait_for(lambda: "has been deleted or moved" in card.text)
    await press(bot, card, "Done")

    assert "Rotate the logs." in card.text
    assert "Something else" not in card.text


@pytest.mark.parametrize("event_is_lost", [False, True])
async def test_a_deleted_card_comes_back_as_the_record_has_it(bot, slack, card, event_is_lost):
    stale = slack.click_payload(card, "Done", user=MEMBER)
    if event_is_lost:
        slack.workspace.remove(card)
    else:
        await slack.delete(card)
        await slack.wait_for(lambda: run_cards(slack))

    await slack.deliver(stale)
    await bot.idle()

    [new] = run_cards(slack)
    assert new is not card
    assert "1 done, 2 open" in new.text


async def test_twenty_quick_clicks_share_a_few_redraws_and_end_on_the_true_card(bot, slack):
    bot.put("disk-full", "\n".join(f"{number}. Do thing {number}." for number in range(1, 31)))
    await bot.start({"model": None})
    card = await start_run(bot)
    slack.faults.rate_limit("chat.update", 50)
    slack.faults.latency(0.1, "chat.update")

    for step in range(1, 21):
        payload = slack.click_payload(card, "Done", user=MEMBER)
        payload["actions"][0]["value"] = f"{payload['actions'][0]['value'].split()[0]} {step}"
        await slack.deliver(payload)
    await bot.idle()

    assert "Step 21 of 30" in card.text
    assert "20 done, 10 open" in card.text
    assert slack.calls["chat.update"] < 20
    assert not slack.faults.injected


async def test_a_kill_between_the_click_and_the_redraw_leaves_one_tick_on_the_card(process, slack):
    process.put("disk-full", STEPS)
    await process.start({"model": None, "limits": {"takeover_s": 3}})
    card = await start_run(process)
    slack.faults.fail("chat.update", rate=1.0)

    await slack.click(card, "Done", user=MEMBER)
    await slack.wait_for(lambda: slack.faults.injected)
    await process.kill()
    slack.faults.clear()
    await process.start()
    await process.idle()

    assert "1 done, 2 open" in card.text
    assert run_cards(slack) == [card]


async def test_a_card_that_slack_took_before_it_failed_is_not_posted_again(bot, slack):
    bot.put("disk-full", STEPS)
    await bot.start({"model": None})
    slack.faults.fail("chat.postMessage", after=True)

    card = await start_run(bot)
    await press(bot, card, "Done")

    assert "1 done" in card.text


async def test_a_click_that_names_the_run_from_another_channel_needs_its_channel(bot, slack, card):
    slack.leave(ONCALL, MEMBER2)
    payload = slack.click_payload(card, "Done", user=MEMBER)
    payload["user"]["id"], payload["container"]["channel_id"] = MEMBER2, SUPPORT

    await slack.deliver(payload)
    await bot.idle()

    assert "3 open" in card.text
    assert "not in that channel" in told(slack, MEMBER2)
