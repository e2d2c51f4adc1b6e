"""Each form that does not open is put down to its cause, and only silence from a running bot fails the run."""

import asyncio
from functools import partial

import pytest

from adapters.sandbox import APPROVER, GUEST, Sandbox
from adapters.slack.manifest import BOT_SCOPES
from tests.faults.forms import ANSWERED, Forms
from tests.support.bot import ForkedBot

pytestmark = pytest.mark.slow


@pytest.fixture
async def bot(tmp_path, monkeypatch):
    monkeypatch.setattr("tests.faults.forms.FORM_S", 0)
    async with Sandbox(scopes=BOT_SCOPES) as slack:
        slack.backend.trigger_seconds = slack.delivery.deadline = 60  # however busy the machine is
        made = await ForkedBot(tmp_path, slack).start()
        yield made
        await made.kill()


async def outcome(bot, user=APPROVER, faults=()):
    forms = Forms(bot.slack, [bot], lambda since: set(faults))
    await forms.ask(user, partial(bot.slack.slash, "new", user=user))
    [label] = forms.counts
    return label, [promise for promise, _ in forms.broken]


def strike_dumb(slack):
    for method in ("views.open", "chat.postEphemeral", "chat.postMessage"):
        slack.faults.fail(method, "access_denied", rate=1)


async def test_a_form_or_a_reason_keeps_the_promise(bot):
    slack = bot.slack
    label, broken = await outcome(bot)
    assert label.startswith("opened") and not broken
    assert await outcome(bot, GUEST) == ("not opened: refused on purpose, with the reason (new)", [])

    slack.backend.trigger_seconds = 0
    expired = "not opened: told to try again (the 3 s had passed; {})"
    assert await outcome(bot, faults=["SIGSTOP"]) == (expired.format("a bot was paused"), [])
    assert await outcome(bot, faults=["full disk"]) == (expired.format("the database was away"), [])
    assert await outcome(bot) == (expired.format("no fault, so a slow machine or a slow Slack"), [])

    slack.faults.fail("views.open", 500, rate=1)
    assert await outcome(bot) == ("not opened: told to try again (Slack failed the call)", [])

    await bot.kill()
    unacked = "not opened: no ack, which Slack shows as an error (a bot was down)"
    assert await outcome(bot, faults=["kill -9"]) == (unacked, [])


async def test_silence_from_a_running_bot_breaks_it_whatever_else_is_wrong(bot, monkeypatch):
    monkeypatch.setattr("tests.faults.forms.SILENT_S", 1)
    strike_dumb(bot.slack)

    assert await outcome(bot, faults=["SIGSTOP"]) == ("not opened: silence from a bot that was running", [ANSWERED])


async def test_silence_from_a_bot_that_is_killed_does_not(bot):
    strike_dumb(bot.slack)
    asking = asyncio.create_task(outcome(bot))
    await bot.slack.wait_for(lambda: bot.slack.delivery.ack_seconds)

    await bot.kill()

    assert await asking == ("not opened: a bot ended after the ack", [])
