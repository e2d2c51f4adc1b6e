"""What was acked is finished: it waits out Slack's trouble, and does not wait for someone else's flood."""

import json
import time

import aiohttp
import pytest

from adapters.sandbox import APPROVER, MEMBER, MEMBER2, ONCALL
from state.db import tables
from state.records import approvals
from tests.support.health import wrong
from tests.support.model import hangs, says
from tests.support.review import (
    BODY,
    ask,
    form,
    page,
    patch,
    press,
    propose,
    records,
    said,
    story,
    trail,
    write,
)

pytestmark = pytest.mark.slow

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
BY_GROUP = {"slack": {"approvers": {"users": [], "groups": ["S0LEADS"]}}}
SPELL = 11  # failures in a row, which outlast every retry of a single call


@pytest.fixture(autouse=True)
def skill(bot, monkeypatch):
    monkeypatch.setattr("adapters.slack.web_api.PAUSES_S", (0, 0, 0))
    bot.put("disk-full", BODY)


async def test_ten_questions_and_a_click_wait_out_an_outage(slack, bot):
    await bot.start()
    _, card = await propose(bot)
    people = [slack.add_user(f"U0NEW{number}") for number in range(10)]
    slack.faults.fail("users.info", 503, rate=1)

    asked = [await slack.mention("hello", user=user) for user in people]
    await slack.click(card, "Approve", user=APPROVER)
    await slack.wait_for(lambda: len(slack.faults.injected) > 100)  # each has met it more than once
    slack.faults.clear()
    await bot.idle()

    assert [said(slack, each).splitlines()[0] for each in asked] == ["OK"] * 10
    assert "Rotate" in bot.read("disk-full")


@on_sqlite
@pytest.mark.parametrize("error", [503, 429, "rate_limited", 407, "disconnect"])
@pytest.mark.parametrize(
    "method", ["users.info", "conversations.info", "conversations.replies", "usergroups.users.list"]
)
async def test_whichever_lookup_fails_an_approvers_change_lands_with_its_thread_read(slack, model, bot, method, error):
    slack.add_group("S0LEADS", [APPROVER])
    await bot.start(BY_GROUP)
    first = await slack.say("it is web-3", user=APPROVER)
    slack.faults.fail(method, error, times=1 if error == "rate_limited" else SPELL, retry_after=0)

    await ask(bot, patch(), user=APPROVER, thread=first)

    assert "it is web-3" in json.dumps(model.requests[0].body)
    assert story(bot)[-1] == ("update", APPROVER, None)


@on_sqlite
async def test_a_dm_waits_to_learn_its_askers_channels(slack, model, bot):
    await bot.start()
    slack.faults.fail("users.conversations", 503, times=SPELL)

    await ask(bot, channel=slack.dm(MEMBER))

    assert "disk-full" in model.requests[0].system


@on_sqlite
async def test_an_upload_waits_for_its_file(slack, bot):
    await bot.start({"skills": {"confirm": "never"}})
    slack.faults.fail("download", 503, times=2)

    await ask(bot, text="save this", user=APPROVER, files={"keys.md": "Rotate the keys."})

    assert "Rotate the keys." in bot.read("keys")


@on_sqlite
async def test_a_form_that_is_sent_during_an_outage_is_saved_after_it(slack, bot):
    await bot.start()
    await form(slack, "new")
    slack.faults.fail("users.conversations", 503, times=2 * SPELL)

    receipt = await slack.submit({"Name": "keys", "Description": "Keys.", "Steps": "Rotate."}, user=APPROVER)
    await bot.idle()

    assert receipt.acked and "Rotate." in bot.read("keys")


@on_sqlite
async def test_a_command_waits_for_a_lookup_and_a_form_that_cannot_open_says_so(slack, bot):
    await bot.start()
    slack.faults.fail("users.info", 503, times=SPELL)
    await slack.slash("list", user=MEMBER)
    await slack.wait_for(lambda: "disk-full" in getattr(slack.modal(MEMBER) or [*slack.ephemerals(), 0][0], "text", ""))

    slack.faults.fail("views.open", 503, rate=1)
    await slack.slash("new", user=APPROVER)
    await slack.wait_for(lambda: any("did not let me open" in each.text for each in slack.ephemerals(APPROVER)))


async def test_one_persons_flood_holds_up_no_one_elses_question(slack, model, bot):
    await bot.start({"limits": {"slots": 4, "turns_per_minute": 0}})
    model.answer_with(lambda request: hangs() if "flood" in request.last_user else says("OK"))
    for channel in (ONCALL, slack.dm(MEMBER2)) * 4:
        await slack.mention("flood", user=MEMBER2, channel=channel)
    await slack.delivered()

    await slack.answer(await slack.mention("hello"), "OK")

    assert sum("flood" in each.last_user for each in model.requests) <= 2


async def test_clicks_do_not_wait_for_a_model_even_with_every_slot_taken(slack, model, bot):
    await bot.start({"limits": {"slots": 1}})
    asked, card = await propose(bot)
    answer = await slack.answer(await ask(bot, text="$disk-full"), button="Wrong")
    model.answer_with(lambda _: hangs())
    count = model.count
    await slack.say("and now?", thread=answer)
    await model.asked(count + 1)

    await page(slack, answer, "Wrong")
    await slack.submit()
    await slack.wait_for(lambda: any("told the approvers" in each.text for each in slack.ephemerals()))

    await slack.click(card, "Approve", user=APPROVER)
    await slack.answer(asked, button="Undo")


async def test_a_change_that_a_crash_cut_off_gets_its_receipt_eight_days_later(slack, model, bot):
    model.script(patch(), hangs())
    await bot.start()
    asked = await slack.mention("change it", user=APPROVER)
    await model.asked(2)
    await bot.stop()
    with records(bot) as connection:
        connection.execute(tables.inbox.update().values(stored_at=time.time() - 8 * 86_400))

    await bot.start()

    await slack.answer(asked, "Updated disk-full", button="Undo")


@on_sqlite
@pytest.mark.parametrize(
    "body", ["[" * 900_000, '{"a":' * 100_000, "payload=" + "[" * 900_000], ids=["list", "object", "form"]
)
async def test_a_request_that_is_nested_too_deep_is_a_bad_request(bot, body):
    await bot.start({"slack": {"mode": "http"}})
    kind = "application/x-www-form-urlencoded" if body.startswith("payload") else "application/json"

    async with aiohttp.ClientSession() as session:
        response = await session.post(f"{bot.url}/slack/events", data=body, headers={"Content-Type": kind})

    assert response.status == 400


@on_sqlite
async def test_a_file_host_that_never_answers_does_not_silence_the_thread(slack, bot, monkeypatch):
    monkeypatch.setattr("adapters.slack.files.WAIT_S", 0.5)
    await bot.start()
    slack.faults.fail("download", "disconnect", rate=1)

    asked = await ask(bot, files={"web.log": "ENOSPC"})

    assert "Not read: web.log (Slack's file host does not answer)" in said(slack, asked)


async def test_a_click_in_time_counts_though_the_card_expires_while_it_waits(slack, bot):
    await bot.start()
    _, card = await propose(bot)
    slack.faults.fail("users.info", 503, rate=1)
    await slack.click(card, "Approve", user=APPROVER)

    with records(bot) as connection:
        connection.execute(tables.approvals.update().values(expires_at=time.time()))
        approvals.expire(connection)
    slack.faults.clear()
    await bot.idle()

    assert "Rotate" in bot.read("disk-full")


@on_sqlite
async def test_a_click_that_waits_is_in_the_audit_trail_once(slack, bot):
    await bot.start()
    _, card = await propose(bot)
    answer = await slack.answer(await ask(bot, text="$disk-full"), button="Wrong")

    slack.faults.fail("chat.postEphemeral", 503, times=SPELL)
    await press(bot, card, "Approve", MEMBER2)
    slack.faults.fail("chat.postEphemeral", 503, times=SPELL)
    await wrong(bot, answer, user=MEMBER2)

    assert [event for event, actor, _ in trail(bot) if actor == MEMBER2] == ["click_refused", "marked_wrong"]


@on_sqlite
@pytest.mark.parametrize(("method", "lines"), [("chat.postMessage", 1), ("files.completeUploadExternal", 900)])
async def test_what_slack_took_and_then_failed_on_is_erased_with_its_message(slack, model, bot, method, lines):
    await bot.start()
    root = await slack.say("breakfast")

    def slack_fails(_):
        slack.faults.fail(method, 503, after=True)
        slack.faults.fail("conversations.replies", 503, rate=1)
        return says("Proposed.")

    def shown():
        return [each for each in slack.thread(root) if "marmalade" in each.text + str([f.content for f in each.files])]

    model.script(write("toast", "Spread the marmalade.\n" * lines), slack_fails)
    asked = await slack.mention("save it", thread=root)
    await slack.wait_for(shown)
    await slack.delete(asked)
    await slack.delivered()
    slack.faults.clear()

    await slack.wait_for(lambda: not shown())
