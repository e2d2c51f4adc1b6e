"""While git has a newer text than the one that is live, every answer, card and page says so."""

import pytest

from adapters.sandbox import APPROVER, ONCALL
from tests.e2e.alerts.conftest import fire, settings
from tests.support.alerts import alertmanager
from tests.support.bot import SCOPE
from tests.support.git import Repository, runbook
from tests.support.health import found
from tests.support.review import command, form, press, submit, token


@pytest.fixture
async def git(bot, tmp_path):
    made = Repository(tmp_path / "team")
    made.commit({f"{name}.md": runbook(name) for name in ("DiskFull", "dns")})
    remote = {"url": str(made.bare), "scope": SCOPE, "every_s": 0}
    await bot.start({"model": None, "git": {"team": remote}} | settings(quiet_s=0))
    await bot.cli("sync")
    return made


async def everywhere(bot):
    """What a reader of disk-full is told, by the place."""
    slack = bot.slack
    told = {"answer": (await slack.answer(await slack.mention("$disk-full"), button="Wrong")).text}
    told["alert"] = (await slack.answer(await fire(bot, alertmanager("DiskFull")), button="Wrong")).text
    for text in ("show disk-full", "list", "search disk full", "health"):
        told[text] = (await command(bot, text)).text
    return told | {"doctor": (await bot.cli("doctor", check=False)).stdout}


def silent(told, words):
    return [place for place, text in told.items() if words not in text]


async def test_a_refused_file_is_named_until_it_is_mended(bot, git):
    git.commit({"DiskFull.md": runbook("DiskFull") + f"\nSTOP: never purge everything. {token()}\n"})
    await bot.cli("sync", check=False)

    told = await everywhere(bot)
    assert not silent(told, "Git has a newer text") and token() not in str(told)
    assert all(told[place].index("newer text") < told[place].index("Step 1") for place in ("answer", "alert"))
    assert [each["name"] for each in await found(bot, "behind_git")] == ["disk-full"]

    git.commit({"DiskFull.md": runbook("DiskFull") + "\nSTOP: never purge everything.\n"})
    await bot.cli("sync")
    assert "newer text" not in str(await everywhere(bot))


async def test_a_conflict_is_named_until_it_is_decided(slack, bot, git):
    await form(slack, "edit disk-full")
    await submit(bot, {"Steps": runbook("DiskFull", "Step 1 of DiskFull.", "Slack's way.")})
    git.edit("DiskFull.md", "Step 1 of DiskFull.", "Git's way.")
    await bot.cli("sync", check=False)

    assert not silent(await everywhere(bot), "Git has a newer text, which conflicts")

    (card,) = await slack.wait_for(lambda: [each for each in slack.messages(ONCALL) if "Take git's" in each.buttons])
    await press(bot, card, "Take git's", APPROVER)
    assert "newer text" not in str(await everywhere(bot))


async def test_a_sync_that_keeps_failing_is_named_and_one_failure_is_not(bot, git):
    git.bare.rename(git.bare.with_name("gone"))
    await bot.cli("sync", check=False)
    assert "failing" not in (await command(bot, "show disk-full")).text

    for _ in range(2):
        await bot.cli("sync", check=False)

    assert not silent(await everywhere(bot), "has been failing since")


async def test_health_lists_a_skill_that_holds_conflict_markers(bot):
    bot.put("pods", "<<<<<<< ours\nDelete it.\n=======\nKeep it.\n>>>>>>> theirs")

    assert [each["name"] for each in await found(bot, "conflict")] == ["pods"]
