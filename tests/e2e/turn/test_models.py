"""Every provider drives a turn, and whatever the model does, the turn ends visibly."""

import secrets

import pytest

from adapters.sandbox import APPROVER
from tests.support.model import Answer, calls, fails, hangs, hangs_up, says, sends, too_long
from tests.support.talk import ask, reads, writes


@pytest.fixture
def database_url():
    """Nothing here depends on the database, so SQLite is enough."""


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr("app.model.model.RETRY_PAUSES_S", (0.01, 0.01, 0.01))


@pytest.mark.parametrize(("provider", "api"), [("anthropic", "anthropic"), ("openai", "responses"), (None, "chat")])
async def test_each_provider_reads_a_skill_and_follows_the_thread(model, bot, monkeypatch, provider, api):
    for name, url in (("ANTHROPIC", model.origin), ("OPENAI", model.base_url)):
        monkeypatch.setenv(f"{name}_BASE_URL", url)
        monkeypatch.setenv(f"{name}_API_KEY", secrets.token_hex(16))
    bot.put("disk-full", "Vacuum the journal.")
    await bot.start({"model": {"name": f"{provider}:stand-in", "base_url": None}} if provider else {})

    first = await ask(bot, "disk?", says("Looking.") + reads("disk-full") + calls("skill_list"), says("Vacuum it."))
    second = await ask(bot, "", says("Anything else?"), thread=first.asked)

    assert "Vacuum the journal." in first.results[0]
    assert first.text.startswith("Vacuum it.")
    assert second.text.startswith("Anything else?")
    assert {(each.api, each.peer) for each in model.requests} == {(api, model.requests[0].peer)}


async def test_a_passing_failure_is_tried_again(bot):
    await bot.start()

    assert (await ask(bot, "hello", fails(429), hangs_up(), fails(503), says("Here."))).text.startswith("Here.")


@pytest.mark.parametrize(
    "answer",
    [fails(500), fails(401), fails(404), hangs(), sends("<html>Sign in</html>"), sends({"choices": []})],
    ids=["500", "401", "404", "silence", "html", "no choice"],
)
async def test_when_the_model_is_down_the_answer_says_so_and_is_the_skill_itself(model, bot, answer):
    bot.put("disk-full", "Vacuum the journal.", "Free space on a full disk.")
    model.answer_with(lambda request: answer)
    await bot.start({"model": {"timeout_s": 1}})

    turn = await ask(bot, "the disk is full")

    assert len(turn.posts) == 1
    for words in ("The model is not available", "lookup mode", "Vacuum the journal.", "Read: disk-full"):
        assert words in turn.text


async def test_the_model_is_used_again_as_soon_as_it_is_back(model, bot):
    await bot.start()
    await model.stop()
    assert "lookup mode" in (await ask(bot)).text

    await model.start()

    assert (await ask(bot)).text.startswith("OK")


async def test_a_change_made_before_the_model_failed_still_gets_its_receipt(bot):
    bot.put("disk-full", "Vacuum the journal.", "Free space on a full disk.")
    await bot.start()

    turn = await ask(bot, "save how we rotate keys", writes("rotate-keys"), fails(401), user=APPROVER)

    assert "The model is not available" in turn.text
    assert "no skill here matches" not in turn.text
    assert "Undo" in turn.buttons


async def test_a_thread_too_long_for_the_model_keeps_its_alert_and_its_end(slack, model, bot):
    thread = await slack.say("ALERT: disk full")
    for number in range(40):
        await slack.say(f"remark {number}. " + "word " * 300, thread=thread)
    model.answer_with(lambda request: too_long() if len(request.text) > 12_000 else "It fits.")
    await bot.start()

    turn = await ask(bot, "why?", thread=thread)

    assert "It fits." in turn.text
    assert "part of it was left out" in turn.text
    assert "ALERT: disk full" in turn.requests[-1].text
    assert "remark 39." in turn.requests[-1].text


async def test_when_nothing_fits_the_answer_says_what_to_do(model, bot):
    model.answer_with(lambda request: too_long())
    await bot.start()

    turn = await ask(bot)

    assert "too long for the model's context" in turn.text
    assert len(turn.requests) == 1


async def test_a_cut_reply_is_called_so_and_a_cut_call_is_not_run(bot):
    await bot.start()

    assert "cut short" in (await ask(bot, "hello", says("First, you", cut_short=True))).text
    await ask(bot, "save", Answer(calls=writes("half").calls, cut_short=True), user=APPROVER)
    assert bot.read("half") is None
