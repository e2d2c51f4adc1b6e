"""What a release stored still works: upgraded in place, or restored from its backup into the other database."""

import asyncio
import subprocess

import aiohttp
import pytest

from adapters.sandbox import ONCALL
from tests.support.bot import SCOPE, SKILLBOOK
from tests.support.laptop import Laptop, token_for
from tests.support.model import says
from tests.support.release import RELEASES, having, posts, printed, unpack
from tests.support.review import press

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def with_the_keys_of(old, new):
    """A later release may print more."""
    return [{key: now[key] for key in then} for then, now in zip(old, new, strict=True)]


async def test_every_history_is_whole_and_keeps_its_numbers(bot, kept):
    for name, revisions in kept.story["histories"].items():
        history = ("skills", "history", name, "--scope", SCOPE)
        now = [printed(bot, *history, "--diff", each["revision"])[0] for each in printed(bot, *history)]
        assert with_the_keys_of(revisions, now) == revisions
    trail = [each for each in printed(bot, "audit") if each["event"] != "call_unknown"]  # which a restore adds
    assert with_the_keys_of(kept.story["audit"], trail) == kept.story["audit"]
    assert bot.path("by-hand").with_name("check.sh").read_text() == "echo ok\n"

    await bot.cli("skills", "restore", "old-pager", 1, "--scope", SCOPE)
    assert "Call the old pager." in bot.read("old-pager")


async def test_the_turn_in_flight_finishes_and_the_token_and_the_old_buttons_work(bot, model, kept, way):
    model.answer_with(lambda request: says("Ask the rota." if "on call" in request.last_user else "It is done."))
    await bot.start()
    await bot.idle()

    said = [message.text for message in posts(bot, kept, "in_flight")]
    assert "It is done." in said[0] and "Ask the rota." in said[-1]
    resumed = next(each for each in model.requests if "drain the queue" in each.last_user)
    assert len(resumed.tool_results) == 1  # it went on from its checkpoint
    assert having("Undo", posts(bot, kept, "in_flight"))

    async with aiohttp.request(
        "GET", f"{bot.url}/api/skills", headers={"Authorization": f"Bearer {kept.story['token']}"}
    ) as response:
        assert "queue-drain" in [skill["name"] for skill in (await response.json())["skills"]]

    await press(bot, having("Approve", posts(bot, kept, "proposal")), "Approve")
    assert "1. Rotate the journal.\n2. Check the port 9090." in bot.read("disk-full")

    if way == "upgraded":
        await press(bot, having("Approve", posts(bot, kept, "call")), "Approve")
    ending = "It is done." if way == "upgraded" else "about your call"
    await bot.slack.wait_for(lambda: any(ending in message.text for message in posts(bot, kept, "call")))
    assert not any("Approve" in message.buttons for message in posts(bot, kept, "call"))
    assert (bot.folder / "worker").is_dir() == (way == "upgraded")

    await press(bot, having("Undo", posts(bot, kept, "undoable")), "Undo")
    assert "Promote the standby." in bot.read("db-failover")

    histories = await asyncio.gather(*map(bot.history, ("queue-drain", "disk-full", "db-failover")))
    assert [[each["revision"] for each in history] for history in histories] == [[1], [1, 2, 3], [1, 2, 3, 4]]


@pytest.mark.parametrize(
    ("database_url", "way"), [("sqlite", "upgraded"), ("postgresql", "restored")], indirect=True, ids=str
)
async def test_a_laptop_is_still_connected_and_pull_still_knows_which_files_it_wrote(bot, kept, release, tmp_path):
    laptop = Laptop(tmp_path / "laptop")
    unpack(release / "laptop.tar.gz", laptop.home)
    connection = laptop.home / ".config/skillbook/connection.json"
    connection.write_text(connection.read_text().replace(kept.story["url"], bot.url))
    pulled = laptop.home / ".claude/skills"
    (pulled / "refunds/SKILL.md").write_text("My own way.")
    bot.put("disk-full", "Grow the volume.")
    bot.path("cert-renewal").unlink()
    await bot.start()

    done = await asyncio.to_thread(laptop.run, "pull")

    assert done.returncode == 0, done.stderr
    assert "Grow the volume." in (pulled / "disk-full/SKILL.md").read_text()
    assert (pulled / "refunds/SKILL.md").read_text() == "My own way."
    assert not (pulled / "cert-renewal").exists()

    edited = pulled / "db-failover/SKILL.md"
    edited.write_text(edited.read_text() + "Tell the channel.\n")
    assert "can only read" in (await laptop.skillbook("propose", edited)).stderr


@pytest.mark.parametrize(("database_url", "way"), [("sqlite", "upgraded")], indirect=True, ids=str)
async def test_an_edit_of_a_copy_that_the_release_pulled_can_be_proposed(bot, kept, release, tmp_path):
    laptop = Laptop(tmp_path / "laptop")
    unpack(release / "laptop.tar.gz", laptop.home)
    connection = laptop.home / ".config/skillbook/connection.json"
    connection.write_text(connection.read_text().replace(kept.story["url"], bot.url))
    edited, before = laptop.home / ".claude/skills/db-failover/SKILL.md", bot.read("db-failover")
    edited.write_text(edited.read_text() + "Tell the channel.\n")
    await bot.start()

    token = await token_for(bot.slack, "connect propose")
    assert "in place of" in (await laptop.skillbook("connect", bot.url, stdin=token)).stdout
    assert (await laptop.skillbook("propose", edited)).returncode == 0
    await press(bot, [each for each in bot.slack.messages(ONCALL) if "from a terminal" in each.text][-1], "Approve")

    assert bot.read("db-failover") == before + "Tell the channel.\n"


def test_remembered_loadouts_are_still_there(release, tmp_path):
    unpack(release / "laptop.tar.gz", tmp_path)
    where = {"env": {"HOME": str(tmp_path), "LANG": "C.UTF-8"}, "cwd": "/"}
    assert subprocess.check_output([SKILLBOOK, "agents"], text=True, **where).splitlines() == [
        "actor: claude/claude-opus-5:high · 2 skills: db-failover, disk-full",
        "reviewer: codex/gpt-5.5 · no skills",
    ]
