"""A channel's id is enough for a scope, also before the bot has seen that channel."""

import subprocess

from adapters.sandbox import TEAM
from tests.support.review import ask, write
from tests.support.setups import reach

NEW, INC = "C0NEW", "C0INC"


def repository(folder):
    folder.mkdir()
    (folder / "disk-full.md").write_text("Use this when a disk is full.\n\n1. Vacuum the journal.\n")
    for words in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Add a runbook"]):
        git = ["git", "-C", folder, "-c", "user.name=Ann", "-c", "user.email=ann@example.com"]
        subprocess.run([*git, *words], check=True, capture_output=True)
    return {"url": str(folder), "scope": NEW.lower()}


async def test_sync_takes_an_id_before_the_bot_has_ever_run(bot, tmp_path):
    bot.configure({"git": {"runbooks": repository(tmp_path / "runbooks")}})
    no_token = await bot.cli("sync", env=bot.environment | {"SLACK_BOT_TOKEN": ""}, check=False)
    assert no_token.returncode == 2 and "Set SLACK_BOT_TOKEN" in no_token.stderr

    await bot.cli("sync")

    assert bot.read("disk-full", f"channel/{TEAM}/{NEW}")
    bot.environment["SLACK_BOT_TOKEN"] = ""
    assert [each["name"] for each in await bot.records("skills", "list", "--scope", NEW)] == ["disk-full"]
    assert [each["name"] for each in await bot.records("audit", "--scope", NEW)] == ["disk-full"]


async def test_the_bot_syncs_into_reads_from_and_proposes_to_a_channel_that_it_has_not_seen(slack, bot, tmp_path):
    slack.add_channel(NEW, "new")
    channels = {"C0SUPPORT": {"also_read": [NEW]}, "inc-*": {"propose_to": NEW}}
    git = {"runbooks": repository(tmp_path / "runbooks")}
    await bot.start({"git": git, "channels": channels, "tools": {"commands": {}}})
    await slack.wait_for(lambda: bot.read("disk-full", f"channel/{TEAM}/{NEW}"))
    slack.invite(slack.add_channel(INC, "inc-1", with_bot=False))
    await bot.idle()

    assert await reach(bot, "C0SUPPORT") == await reach(bot, INC) == (["disk-full"], [])
    await ask(bot, write("failover"), channel=INC)
    assert any("Approve" in each.buttons for each in slack.messages(NEW))
    assert not [each for each in await bot.records("doctor") if each["check"] == "skills" and each["fix"]]
