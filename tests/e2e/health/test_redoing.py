"""Health works out again only what has changed, and says only what it knows."""

from adapters.sandbox import APPROVER, ONCALL
from app.health.report import Health
from app.search.embedder import Embedder
from state.db import tables
from tests.support.backlog import add_channels, leave_unanswered, scope_of
from tests.support.bot import SCOPE
from tests.support.git import Repository, runbook
from tests.support.health import DAY, found
from tests.support.review import BODY, command, records, token
from tests.support.search import indexed, model_folder


async def test_a_new_miss_is_the_only_question_embedded_and_its_channel_the_only_one_checked(slack, bot, monkeypatch):
    channels, embedded, checked = add_channels(slack, 3), [], []
    monkeypatch.setattr("state.records.marks._HOUR", float("inf"))  # on the hour, every channel is checked again
    embed, findings = Embedder.embed, Health.findings
    monkeypatch.setattr(Embedder, "embed", lambda self, text: embedded.append(text) or embed(self, text))
    monkeypatch.setattr(Health, "findings", lambda self, *about: checked.append(about[2]) or findings(self, *about))
    for channel in channels:
        bot.put("disk-full", BODY, scope=scope_of(channel))
    await bot.start({"model": None, "search": {"model": str(model_folder())}})
    await indexed(bot)
    for channel in channels:
        await command(bot, "list", channel=channel)
    earlier = {each: [f"the printer of {each} is jammed", f"how do I renew the VPN of {each}?"] for each in channels}
    leave_unanswered(bot, earlier)
    home = await slack.open_home(APPROVER)
    await slack.wait_for(lambda: "printer" in home.text and "still checking" not in home.text)
    checked.clear()

    await slack.mention("why is redis out of memory?", channel=channels[1])
    await slack.wait_for(lambda: "redis" in home.text)

    assert checked == [channels[1]]
    assert {embedded.count(text) for texts in earlier.values() for text in texts} == {1}


async def test_only_a_skill_that_has_been_here_for_ninety_days_is_unread_in_ninety_days(slack, bot, tmp_path):
    (git := Repository(tmp_path / "team")).commit({"dns.md": runbook("dns")}, date="2020-01-01T00:00:00Z")
    bot.put("disk-full", BODY)
    await bot.start({"git": {"team": {"url": str(git.bare), "scope": SCOPE, "every_s": 0}}})
    assert "90 days" not in (await command(bot, "health")).text
    with records(bot) as connection:
        connection.execute(tables.audit.update().values(at=tables.audit.c.at - 91 * DAY))

    await bot.cli("sync")

    said = {each["name"]: each["detail"] for each in await found(bot, "unread")}
    assert "90 days" in said["disk-full"] and said["dns"] == "It is new here, and has not been read."
    shown = (await command(bot, "health")).text
    assert "last 90 days: 1 skill (disk-full)" in shown and "not read yet: 1 skill (dns)" in shown


async def test_an_open_home_learns_that_git_has_a_text_that_was_refused(slack, bot, tmp_path):
    (git := Repository(tmp_path / "team")).commit({"dns.md": runbook("dns")})
    await bot.start({"git": {"team": {"url": str(git.bare), "scope": SCOPE, "every_s": 0.2}}})
    await slack.wait_for(lambda: slack.messages(ONCALL))
    home = await slack.open_home(APPROVER)

    git.edit("dns.md", "Step 1 of dns.", token())

    await slack.wait_for(lambda: "Behind git" in home.text)
