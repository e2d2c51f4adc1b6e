"""The bot and a git repository, as people in Slack see them."""

import asyncio

import pytest

from adapters.sandbox import APPROVER, MEMBER, ONCALL, SUPPORT, TEAM
from tests.support import forks
from tests.support.bot import SCOPE, SKILLBOOK, BotInLoop
from tests.support.git import Repository, runbook
from tests.support.review import command, pinged, press, propose, story, token
from tests.support.review import patch as patches
from tests.support.talk import ask


@pytest.fixture
def git(tmp_path):
    made = Repository(tmp_path / "team")
    made.commit({f"{name}.md": runbook(name) for name in ("disk", "dns", "pods")})
    return made


def remote(git, **changes):
    return {"git": {"team": {"url": str(git.bare), "scope": SCOPE, "push_to": "skillbook", "every_s": 0.2} | changes}}


def notes(slack):
    return [each for each in slack.messages(ONCALL) if "From git" in each.text]


async def posted(slack, words, count=1):
    found = await slack.wait_for(lambda: [each for each in slack.messages(ONCALL) if words in each.text][count - 1 :])
    return found[0]


async def test_a_commit_goes_live_with_one_note_and_an_approved_edit_goes_back(bot, slack, git):
    await bot.start(remote(git))
    assert "Added disk, dns, pods." in (await posted(slack, "From git (team)")).text.replace("`", "")

    files = {"pods.md": runbook("pods", "Step 2 of pods.", "Do NOT delete the pod."), "leak.md": token()}
    commit = git.commit(files, "Warn <!channel>", date="2024-03-01T10:00:00Z")
    note = await posted(slack, "From git (team)", 2)
    assert all(words in note.text for words in ("Updated", f"{commit[:7]} by Git Author", "leak.md"))
    assert (token() in note.text, pinged(slack)) == (False, set())
    shown = (await command(bot, "show pods")).text
    assert "Do NOT delete the pod." in shown and "years old" in shown
    assert f"by git\nView\n2024-03-01 10:00 UTC · Commit {commit}" in (await command(bot, "history pods")).text

    _, card = await propose(bot, patches("Step 1 of dns.", "Flush the cache.", "dns"))
    await press(bot, card, "Approve")
    await slack.wait_for(git.pull_request)
    assert f"Asked by member ({MEMBER}), approved by approver ({APPROVER})" in git.remote("log", "-1", "skillbook")
    assert len(notes(slack)) == 2


@pytest.mark.parametrize(("label", "winner"), [("Take git's", "Git's way."), ("Keep Slack's", "Slack's way.")])
async def test_only_an_approver_settles_a_conflict_on_its_one_card(bot, slack, git, label, winner):
    await bot.start(remote(git, every_s=0))
    await bot.cli("sync")
    _, proposal = await propose(bot, patches("Step 1 of dns.", "Slack's way.", "dns"))
    await press(bot, proposal, "Approve")
    git.edit("dns.md", "Step 1 of dns.", "Git's way.")
    assert [(await bot.cli("sync", check=False)).returncode for _ in range(2)] == [1, 1]
    card = await posted(slack, "Conflict")
    assert "-Slack's way." in card.text and "+Git's way." in card.text
    assert "dns" in (await command(bot, "pending")).text

    assert "Only an approver" in await press(bot, card, label, user=MEMBER)
    await press(bot, card, label)
    assert winner in bot.read("dns") and "side" in card.text and not card.buttons
    await bot.cli("sync")
    assert winner in bot.read("dns") and git.pull_request() == ["M dns.md"] * (label == "Keep Slack's")
    assert sum("Conflict" in each.text for each in slack.messages(ONCALL)) == 1


@pytest.mark.parametrize("file", ["Rotate-keys_65538.html", "rotate-keys.rst"])
async def test_a_converted_file_is_read_only_in_slack(bot, slack, git, file):
    git.commit({file: "<html><body><p>Rotate them now.</p></body></html>" if "html" in file else "Rotate them now."})
    await bot.start(remote(git))
    await posted(slack, "rotate-keys")
    for words in ("edit rotate-keys", "delete rotate-keys", "rename rotate-keys keys"):
        assert f"made from {file} in git" in (await command(bot, words, user=APPROVER)).text
    await bot.restart({})
    await command(bot, "delete rotate-keys", user=APPROVER)
    assert bot.read("rotate-keys") is None


async def test_replicas_take_turns(tmp_path, slack, postgres_url, git):
    bots = [BotInLoop(tmp_path, slack, None, postgres_url, name=f"replica{number}") for number in range(3)]
    try:
        for each in bots:
            await each.start(remote(git, every_s=0.01))
        await posted(slack, "From git")
        for number in range(2, 5):
            git.edit("dns.md", "Step 1", f"Step 1 ({number})")
            await asyncio.gather(bots[0].cli("sync"), posted(slack, "From git", number))
    finally:
        for each in bots:
            await each.stop()
    assert (len(notes(slack)), len(story(bots[0], "dns")), len(story(bots[0], "disk"))) == (4, 4, 1)


@pytest.mark.slow
async def test_a_kill_in_mid_round_loses_nothing(bot, slack, git):
    names = [f"page{number}" for number in range(40)]
    bot.configure(remote(git, every_s=0))
    for version in ("First", "Second", "Third"):
        git.commit({f"{name}.md": runbook(name, "Step 1", version) for name in names})
        round = forks.Process([SKILLBOOK, "--config", bot.config, "sync"], env=bot.environment)
        while sum(version in (bot.read(name) or "") for name in names) < 5:
            await asyncio.sleep(0.01)
        round.kill()
    await bot.cli("sync")
    assert all("Third" in bot.read(name) for name in names) and git.pull_request() == []
    assert {row["status"] for row in await bot.records("sync")} == {"unchanged"}
    await bot.start()
    assert "and 38 more" in (await posted(slack, "From git")).text


async def test_a_channels_id_is_enough_wherever_the_settings_name_a_scope(bot, slack, git):
    await bot.start(remote(git, scope=ONCALL) | {"channels": {"inc-*": {"also_read": [SUPPORT], "propose_to": ONCALL}}})
    bot.put("refunds", "Ask finance.", scope=f"channel/{TEAM}/{SUPPORT}")
    await posted(slack, "From git (team)")
    slack.invite(incident := slack.add_channel("C0INC", "inc-42", with_bot=False))
    await bot.idle()

    turn = await ask(bot, "fix it", patches("Step 1 of dns.", "Flush the cache.", "dns"), channel=incident)

    assert turn.catalog == ["disk", "dns", "pods", "refunds"]
    await posted(slack, "Flush the cache.")


async def test_a_first_sync_asks_slack_whose_channel_that_is(bot, git):
    bot.configure(remote(git, scope=ONCALL))
    await bot.cli("sync")
    assert "Step 1 of dns." in bot.read("dns")
