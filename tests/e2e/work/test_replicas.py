"""Several replicas on one PostgreSQL and one data folder."""

import asyncio
import re
import signal

import pytest

from adapters.sandbox import APPROVER, MEMBER
from tests.support.bot import BotInLoop, ForkedBot
from tests.support.model import calls, says
from tests.support.replica import until

SOON = {"limits": {"takeover_s": 3}}


@pytest.fixture
async def replica(tmp_path, slack, model, postgres_url):
    """Makes one, not yet started."""
    made = []

    def make(kind=BotInLoop):
        made.append(kind(tmp_path, slack, model, postgres_url, f"replica-{len(made)}"))
        return made[-1]

    yield make
    for each in made:
        await (each.kill() if isinstance(each, ForkedBot) else each.stop())


def question(request):
    return int(re.findall(r"question ([0-9]+)", request.last_user)[-1])


def echo(request):
    return says(f"Answer {question(request)}.").after(0.05)


def said(slack, message):
    return [answer.text.splitlines()[0] for answer in slack.answers(message)]


async def finished(replica):
    return sum(map(float, re.findall(r"^skillbook_turns_total\S* (.*)", (await replica.get("/metrics"))[1], re.M)))


@pytest.mark.parametrize("mode", ["socket", "http"])
async def test_any_replica_takes_any_event_and_a_thread_keeps_its_order(slack, model, replica, mode):
    model.answer_with(echo)
    both = [await replica().start({"slack": {"mode": mode}, "limits": {"slots": 2}}) for _ in range(2)]
    slack.faults.repeat_deliveries()

    roots = [await slack.mention("question 0") for _ in range(6)]
    for number in range(1, 5):
        await slack.delivered()
        for root in roots:
            await slack.say(f"question {number}", thread=root)
    await both[0].idle()

    assert [said(slack, root) for root in roots] == [[f"Answer {number}." for number in range(5)]] * 6
    assert all([await finished(each) for each in both])
    assert not slack.delivery.lost


async def test_a_dead_replicas_turn_is_resumed_by_another(slack, model, replica):
    doomed = replica(ForkedBot)
    doomed.put("disk-full", "Vacuum the journal.")
    model.script(
        calls("skill_patch", name="disk-full", old_text="journal", new_text="journal, twice"),
        says("Never sent.").held(asyncio.Event()),
        "Changed.",
        "And the next.",
    )
    settings = {"limits": {"takeover_s": 12}}  # or a busy machine could pass for a dead replica
    await doomed.start(settings)
    asked = await slack.mention("say twice", user=APPROVER)
    await model.asked(2)
    survivor = await replica().start(settings)

    await doomed.kill()
    await slack.say("and then?", thread=asked)
    await survivor.idle()

    assert said(slack, asked) == ["Changed.", "And the next."]
    assert survivor.read("disk-full").count("twice") == 1


async def test_a_paused_replica_that_wakes_makes_no_second_change(slack, model, replica):
    sleeper, woken = replica(ForkedBot), asyncio.Event()
    sleeper.put("disk-full", "Vacuum the journal.")
    late = calls("skill_write", name="late", description="From the sleeper.", content="Too late.")
    patch = calls("skill_patch", name="disk-full", old_text="journal", new_text="journal, twice")
    model.script((patch + late).held(woken), patch, "Changed.")
    await sleeper.start(SOON)
    asked = await slack.mention("say twice", user=APPROVER)
    await model.asked()
    await slack.delivered()

    sleeper.process.send_signal(signal.SIGSTOP)
    other = await replica().start(SOON)
    await slack.answer(asked, "Changed.", timeout=60)
    await other.stop()
    woken.set()
    sleeper.process.send_signal(signal.SIGCONT)
    await slack.answer(await slack.mention("are you back?"), "OK", timeout=60)
    assert await sleeper.stop() == 0

    assert said(slack, asked) == ["Changed."]
    assert sleeper.read("late") is None
    assert [each["action"] for each in await sleeper.history("disk-full")] == ["create", "update"]


async def test_a_paused_replica_deletes_its_duplicate_post_though_slack_fails_at_first(slack, model, replica):
    sleeper = await replica(ForkedBot).start(SOON)
    slack.faults.fail("chat.postMessage", 429, retry_after=2)
    slack.faults.fail("chat.delete", 500, times=5)
    asked = await slack.mention("hello")
    await slack.wait_for(lambda: slack.faults.injected, 60)

    sleeper.process.send_signal(signal.SIGSTOP)
    await replica().start(SOON)
    kept = await slack.answer(asked, timeout=60)
    sleeper.process.send_signal(signal.SIGCONT)

    await slack.wait_for(lambda: len(slack.posts) == 2 and slack.answers(asked) == [kept], 60)


@pytest.mark.parametrize("then", ["killed", "cut off from Slack"])
async def test_a_duplicate_post_goes_though_its_own_replica_cannot_take_it_back(slack, model, replica, then):
    sleeper = await replica(ForkedBot).start(SOON)
    slack.faults.fail("chat.postMessage", 429, retry_after=2)
    asked = await slack.mention("hello")
    await slack.wait_for(lambda: slack.faults.injected, 60)
    sleeper.process.send_signal(signal.SIGSTOP)
    successor = await replica().start(SOON)
    kept = await slack.answer(asked, timeout=60)
    await successor.idle()
    await successor.stop()

    if then == "killed":
        slack.faults.fail("chat.delete", 500, times=1000)
    else:  # so it never learns that its post was taken
        slack.faults.fail("chat.postMessage", 500, after=True)
        slack.faults.fail("conversations.replies", 500, times=1000)
    sleeper.process.send_signal(signal.SIGCONT)
    await slack.wait_for(lambda: len(slack.answers(asked)) == 2, 60)
    if then == "killed":
        await sleeper.kill()
    else:
        await until(lambda: "work_delayed" in sleeper.log)
    slack.faults.clear()
    await replica().start(SOON)

    await slack.wait_for(lambda: slack.answers(asked) == [kept], 60)


async def test_a_change_on_one_replica_is_seen_by_the_next_turn_on_any(slack, model, replica, monkeypatch):
    monkeypatch.setattr("app.skills.library.SWEEP_S", 3600)  # so that only the database can tell them
    both = [await replica().start({"model": {"name": name}, "limits": {"slots": 1}}) for name in ("one", "two")]

    async def a_turn_on_each():
        release, before = asyncio.Event(), model.count
        model.script(*[says("OK").held(release)] * 2)
        for _ in both:
            await slack.mention("what do you know?")
        await model.asked(before + 2)
        release.set()
        await both[0].idle()
        return {request.model: "Rotate the keys." in request.system for request in model.requests[-2:]}

    assert await a_turn_on_each() == {"one": False, "two": False}
    for change, listed in (
        (calls("skill_write", name="keys", description="Rotate the keys.", content="Do it."), True),
        (calls("skill_delete", name="keys"), False),
    ):
        model.script(change, "Done.")
        await slack.answer(await slack.mention("change it", user=APPROVER), button="Undo")
        assert await a_turn_on_each() == {"one": listed, "two": listed}


async def test_two_approvals_that_reach_two_replicas_make_one_change(slack, model, replica):
    both = [await replica().start() for _ in range(2)]
    both[0].put("disk-full", "Vacuum the journal.")
    model.script(calls("skill_patch", name="disk-full", old_text="journal", new_text="journal, twice"))
    asked = await slack.mention("say twice", user=MEMBER)
    card = await slack.answer(asked, button="Approve")

    await asyncio.gather(*map(slack.deliver, [slack.click_payload(card, "Approve", user=APPROVER) for _ in range(4)]))
    await slack.answer(asked, button="Undo")
    await both[0].idle()

    assert both[1].read("disk-full").count("twice") == 1
    assert sum("Undo" in post.buttons for post in slack.answers(asked)) == 1


async def test_replicas_start_together_on_an_empty_database_and_a_rolling_restart_drops_nothing(slack, model, replica):
    model.answer_with(lambda request: echo(request).after(0.5))
    three = await asyncio.gather(*(replica(ForkedBot).start() for _ in range(3)))
    asked, restarted = [], asyncio.Event()

    async def keep_asking():
        while not restarted.is_set():  # a cancellation could fall between a post and its place in `asked`
            asked.append(await slack.mention(f"question {len(asked)}"))
            await asyncio.sleep(0.2)

    asking = asyncio.create_task(keep_asking())
    try:
        await model.asked(3, timeout=60)
        for each in three:
            assert await each.stop() == 0
            await each.start()
    finally:
        restarted.set()
        await asking
    await three[0].idle()

    assert [said(slack, each) for each in asked] == [[f"Answer {number}."] for number in range(len(asked))]
    assert [each.log for each in three if "work_taken_over" in each.log or "Traceback" in each.log] == []
    assert sorted(map(question, model.requests)) == list(range(len(asked)))  # no turn was cut off and run again
