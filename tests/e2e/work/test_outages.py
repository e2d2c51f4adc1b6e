"""The database, Slack or the process itself goes down, and what was acked is still answered once."""

import asyncio
import random
import re

import pytest

from adapters.sandbox import APPROVER, MEMBER
from tests.support.databases import outage
from tests.support.model import calls, hangs, says

pytestmark = pytest.mark.slow

on_postgres = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def said(slack, message):
    return [answer.text.splitlines()[0] for answer in slack.answers(message)]


@on_postgres
@pytest.mark.parametrize("mode", ["socket", "http"])
async def test_with_the_database_down_nothing_is_acked_and_the_bot_recovers_by_itself(slack, model, bot, mode):
    release = asyncio.Event()
    bot.put("disk-full", "Vacuum the journal.")
    patch = calls("skill_patch", name="disk-full", old_text="journal", new_text="journal, twice")
    model.script(patch.held(release))
    await bot.start({"slack": {"mode": mode}})
    before = await slack.mention("say twice", user=APPROVER)
    await model.asked()
    await slack.delivered()
    slack.delivery.retry_delays, slack.events.mention_as = (), ("app_mention",)

    with outage(bot.database_url):
        release.set()
        during = await slack.mention("anyone there?")
        await slack.delivered()
        (unacked,) = slack.delivery.lost
        assert await bot.get("/readyz") == (503, "not ready: the database is not answering\n")
        assert await bot.get("/healthz") == (200, "ok\n")
        assert "\nskillbook_database_up 0.0" in (await bot.get("/metrics"))[1]
        assert "twice" not in bot.read("disk-full")
    assert (await slack.deliver(unacked.payload, retry=1)).acked
    await bot.idle()

    assert await bot.get("/readyz") == (200, "ready\n")
    assert said(slack, before) == said(slack, during) == ["OK"]
    assert bot.read("disk-full").count("twice") == 1


@on_postgres
async def test_a_click_is_not_acked_while_the_database_is_down_and_works_afterwards(slack, model, bot):
    model.script(calls("skill_write", name="keys", description="Rotate the keys.", content="Do it."))
    await bot.start()
    asked = await slack.mention("save it", user=MEMBER)
    card = await slack.answer(asked, button="Approve")
    await bot.idle()

    with outage(bot.database_url):
        assert not (await slack.click(card, "Approve", user=APPROVER)).acked
    assert bot.read("keys") is None
    assert (await slack.click(card, "Approve", user=APPROVER)).acked

    await slack.answer(asked, button="Undo")
    assert "Do it." in bot.read("keys")


@pytest.mark.parametrize("error", [500, "disconnect", "internal_error"])
async def test_an_answer_that_slack_took_and_then_failed_on_is_not_posted_again(slack, bot, error):
    await bot.start()
    slack.faults.fail("chat.postMessage", error, after=True)
    slack.faults.fail("conversations.replies", 500, times=4)  # so the first look for it fails too

    asked = await slack.mention("hello")
    await bot.idle()

    assert said(slack, asked) == ["OK"]


@on_sqlite
async def test_an_answer_waits_for_slack_to_come_back_and_is_not_counted_as_a_crash(slack, model, bot, monkeypatch):
    monkeypatch.setattr("adapters.slack.chat.PAUSES_S", ())
    await bot.start()
    slack.faults.fail("chat.postMessage", 503, times=5)

    asked = await slack.mention("hello")
    await bot.idle()

    assert (said(slack, asked), model.count) == (["OK"], 1)


@on_sqlite
@pytest.mark.parametrize("trouble", ["drop", "refresh"])
async def test_the_bot_connects_again_when_slack_ends_its_socket(slack, bot, trouble):
    await bot.start()
    await slack.connected()

    slack.sockets.drop() if trouble == "drop" else await slack.sockets.refresh()
    await slack.wait_for(lambda: slack.sockets.opened > 1)

    await slack.answer(await slack.mention("hello"), "OK")


@on_sqlite
async def test_readyz_fails_while_slack_refuses_a_new_socket(slack, bot):
    async def status_is(wanted):
        return (await bot.get("/readyz"))[0] == wanted

    await bot.start()
    await slack.connected()
    slack.faults.fail("apps.connections.open", 500, rate=1)
    slack.sockets.drop()

    await slack.wait_for(lambda: status_is(503))
    assert await bot.get("/readyz") == (503, "not ready: not connected to Slack\n")
    slack.faults.clear()
    await slack.wait_for(lambda: status_is(200), 60)


@pytest.mark.slow
async def test_a_turn_that_kills_the_process_five_times_is_given_up_and_its_neighbours_are_not(slack, model, process):
    fatal_times, survived = [], asyncio.Event()

    def answer(request):
        if "harmless" in request.last_user:
            return says("OK").held(survived)
        fatal_times.append(request)
        return hangs()

    model.answer_with(answer)
    await process.start({"limits": {"takeover_s": 3}})
    fatal = await slack.mention("fatal")
    await model.asked()
    neighbours = [await slack.mention("harmless") for _ in range(3)]
    await slack.say("harmless", thread=fatal)
    await slack.delivered()
    await model.asked(4)

    for crashes in range(1, 6):
        await slack.wait_for(lambda crashes=crashes: len(fatal_times) == crashes, 60)
        await process.kill()
        if crashes == 3:  # from here they take turns, and a neighbour that goes first must be able to end
            survived.set()
        await process.start()
    await process.idle()

    given_up, next_answer = said(slack, fatal)
    assert "failed five times" in given_up
    assert (next_answer, len(fatal_times)) == ("OK", 5)
    assert [said(slack, each) for each in neighbours] == [["OK"]] * 3
    assert 'skillbook_turns_total{outcome="failed"} 1.0' in (await process.get("/metrics"))[1]


@on_sqlite
@pytest.mark.slow
async def test_100_messages_with_random_kills_give_100_answers_none_twice(slack, model, process):
    chance, asked, cut_off = random.Random(2), [], 0

    def answer(request):
        number = re.findall(r"question (\d+)", request.last_user)[-1]
        reply = says(f"Answer {number}.") if request.tool_results else calls("skill_read", name="disk-full")
        return reply.after(chance.uniform(0, 0.3))

    model.answer_with(answer)
    slack.faults.latency(0.1, "chat.postMessage")  # so that a kill finds posts on their way
    process.put("disk-full", "Vacuum the journal.")
    await process.start()
    for _ in range(10):
        for old in asked[:-20]:  # one that is cut off five times with no step done would rightly be given up
            await slack.answer(old, timeout=60)
        count = model.count
        asked += [await slack.mention(f"question {len(asked) + number}") for number in range(10)]
        await model.asked(count + chance.randint(1, 18), timeout=60)
        await process.kill()
        cut_off += len(asked) - len(slack.posts)
        await process.start()
    await process.idle()

    assert cut_off >= 5
    assert [said(slack, each) for each in asked] == [[f"Answer {number}."] for number in range(100)]
