"""Git, digests and health hold up no answer, no card and no probe."""

import threading

import pytest

from adapters.sandbox import APPROVER, ONCALL
from app.search.embedder import Embedder
from app.skills.ledger import GIT
from app.skills.writer import SkillWriter
from tests.e2e.alerts.conftest import settings as with_alerts
from tests.support.alerts import BOT, alertmanager
from tests.support.backlog import add_channels, digests, leave_unanswered, remotes, scope_of, silent_host
from tests.support.bot import merged
from tests.support.git import Repository, runbook
from tests.support.review import BODY, patch, propose
from tests.support.search import indexed, model_folder

UNANSWERED = "how do I rotate the kafka certificates?", "the printer is jammed"


class Gate:
    def __init__(self):
        self.arrived, self._open = [], threading.Event()

    def wait(self, who):
        self.arrived.append(who)
        self._open.wait(300)

    def open(self):
        self._open.set()


@pytest.fixture
def gate(bot):
    made = Gate()
    yield made
    made.open()


@pytest.fixture
def slow_to_compare(gate, monkeypatch):
    """The settings for a search model that does not get through the unanswered questions until the gate opens."""
    embed = Embedder.embed

    def slowly(self, text):
        if text in UNANSWERED:
            gate.wait(text)
        return embed(self, text)

    monkeypatch.setattr(Embedder, "embed", slowly)
    return {"search": {"model": str(model_folder())}}


async def serves_as_usual(slack, bot):
    assert "Read: disk-full" in (await slack.answer(await slack.mention("$disk-full"), timeout=60)).text
    assert "Read: disk-full" in (await slack.answer(await slack.say(bot_id=BOT, **alertmanager("DiskFull")))).text
    assert await bot.get("/readyz") == (200, "ready\n")


async def test_twenty_silent_remotes_hold_up_no_answer_no_other_remote_and_no_stop(slack, process, tmp_path):
    healthy, *stalled = add_channels(slack, 21)
    (git := Repository(tmp_path / "team")).commit({"dns.md": runbook("dns")})
    process.put("disk-full", BODY)
    async with silent_host() as (url, callers):
        urls = dict.fromkeys(stalled, url) | {healthy: git.bare}
        await process.start({"model": None} | with_alerts() | remotes(urls, every_s=1))
        await slack.wait_for(lambda: len(callers) == 20, 60)

        await serves_as_usual(slack, process)
        git.commit({"pods.md": runbook("pods")})
        await slack.wait_for(lambda: process.read("pods", scope_of(healthy)), 60)

        assert await process.stop() == 0
        assert len(callers) == 20


async def test_a_question_is_answered_in_the_middle_of_six_first_syncs(slack, bot, gate, tmp_path, monkeypatch):
    channels, apply = add_channels(slack, 6), SkillWriter.apply
    (git := Repository(tmp_path / "team")).commit({f"{name}.md": runbook(name) for name in ("cron", "dns", "pods")})

    def slowly(self, scope, edit, source, **more):
        if source.author == GIT and edit.name == "dns":
            gate.wait(scope)
        return apply(self, scope, edit, source, **more)

    monkeypatch.setattr(SkillWriter, "apply", slowly)
    bot.put("disk-full", BODY)
    await bot.start({"model": None} | with_alerts() | remotes(dict.fromkeys(channels, git.bare)))
    await slack.wait_for(lambda: len(gate.arrived) == 6, 60)

    await serves_as_usual(slack, bot)

    gate.open()
    await slack.wait_for(lambda: all(bot.read("pods", scope_of(each)) for each in channels), 60)


async def test_twenty_digests_that_are_due_at_once_come_after_an_answer_and_a_card(slack, bot, gate, slow_to_compare):
    channels = add_channels(slack, 20)
    for channel in (ONCALL, *channels):
        bot.put("disk-full", BODY, scope=scope_of(channel))
    settings = {"model": None, "limits": {"slots": 4}} | slow_to_compare | with_alerts()
    await bot.start(settings)
    await indexed(bot)
    leave_unanswered(bot, dict.fromkeys(channels, UNANSWERED))
    await bot.restart(merged(settings, digests(channels)))
    await slack.wait_for(lambda: gate.arrived, 60)

    await serves_as_usual(slack, bot)
    assert not any(map(slack.messages, channels))

    gate.open()
    await bot.idle()
    assert all("2 things to do" in digest.text for (digest,) in map(slack.messages, channels))


async def test_home_shows_a_proposal_before_the_channels_health_is_known(slack, bot, gate, slow_to_compare):
    bot.put("disk-full", BODY)
    await bot.start(slow_to_compare)
    await indexed(bot)
    await propose(bot, patch())
    leave_unanswered(bot, {ONCALL: UNANSWERED})

    home = await slack.open_home(APPROVER)
    assert "Review" in home.buttons and "still checking 1 channel" in home.text

    gate.open()
    await slack.wait_for(lambda: "printer" in home.text and "still checking" not in home.text)
