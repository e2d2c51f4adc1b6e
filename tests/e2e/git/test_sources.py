"""An answer links to its file in git, and gives the age of its text."""

import json
import re
import time
from datetime import UTC, datetime, timedelta

import pytest

from adapters.sandbox import APPROVER, SUPPORT, TEAM
from state.db import tables
from tests.support.bot import SCOPE
from tests.support.git import Repository, runbook
from tests.support.health import records
from tests.support.model import calls
from tests.support.talk import ask, patches

WEB = "https://git.example.com/team/books/blob/main"


def days_ago(days):
    return (datetime.now(UTC) - timedelta(days)).isoformat(timespec="seconds")


@pytest.fixture
async def git(tmp_path, bot):
    """It is synced, and the bot runs."""
    made = Repository(tmp_path / "team")
    made.commit({f"docs/{name}.md": runbook(name) for name in ("disk", "dns", "pods")}, date=days_ago(800))
    made.edit("docs/dns.md", "Part 3", "Größe & *more*", date=days_ago(100))
    table = {"url": str(made.bare), "scope": SCOPE, "path": "docs", "push_to": "skillbook", "every_s": 0}
    await bot.start({"git": {"team": table | {"web_url": WEB}}})
    await bot.cli("sync")
    return made


async def footer(bot, name, section=None, **where):
    """What the footer says, and each link's address and label."""
    turn = await ask(bot, "how?", calls("skill_read", name=name, section=section), **where)
    blocks = json.dumps(turn.posts[-1].blocks, ensure_ascii=False)
    return re.search(r"Read: .*?(old|now)\)", blocks)[0], *re.findall(r"<(https://[^|]*)\|([^>]*)>", blocks)


async def test_the_link_follows_the_file_and_the_age_follows_its_text(bot, git):
    assert await footer(bot, "disk") == ("Read: disk (revision 1, 2 years old)", (f"{WEB}/docs/disk.md", "Source"))
    assert await footer(bot, "dns", "Größe & more") == (
        "Read: dns › Größe & more (revision 1, 3 months old)",
        (f"{WEB}/docs/dns.md#gr%C3%B6%C3%9Fe--more", "Source"),
    )

    git.rename("docs/disk.md", "docs/a|b #1/full disk.md")
    await bot.cli("sync")
    said, (url, _) = await footer(bot, "full-disk")
    assert said.endswith("2 years old)") and url == f"{WEB}/docs/a%7Cb%20%231/full%20disk.md"


async def test_the_link_says_so_while_git_lacks_an_edit(bot, git):
    await ask(bot, "change it", patches("dns", "Step 1 of dns.", "Flush."), user=APPROVER)
    ahead = ("Read: dns (revision 2, written just now)", (f"{WEB}/docs/dns.md", "Source (lacks the latest change)"))
    assert await footer(bot, "dns") == ahead
    await bot.cli("sync")
    assert (await footer(bot, "dns"))[1] == ahead[1]

    git.merge()
    await bot.cli("sync")
    assert (await footer(bot, "dns"))[1] == (f"{WEB}/docs/dns.md", "Source")


async def test_a_skill_that_has_left_git_has_no_link(bot, git):
    await ask(bot, "change it", patches("dns", "Step 1 of dns.", "Flush."), user=APPROVER)
    git.commit({"docs/dns.md": None})
    await bot.cli("sync", check=False)  # a conflict
    assert (await footer(bot, "dns"))[1:] == ()

    await bot.cli("skills", "move", "disk", "--scope", SCOPE, "--to-scope", f"channel/{TEAM}/{SUPPORT}")
    assert await footer(bot, "disk", channel=SUPPORT) == ("Read: disk (revision 2, 2 years old)",)

    await bot.restart({})
    assert await footer(bot, "pods") == ("Read: pods (revision 1, 2 years old)",)


async def test_skills_that_were_dated_by_their_sync_get_their_commits_date(bot, git):
    await ask(bot, "change it", patches("pods", "Step 1 of pods.", "Wait."), user=APPROVER)
    with records(bot) as connection:
        for table in (tables.heads, tables.revisions):
            connection.execute(table.update().values(at=time.time() - 2.5 * 86_400))
        connection.execute(tables.git_remotes.update().values(branch=None))

    await bot.cli("sync")
    ages = [(await footer(bot, name))[0].partition(", ")[2] for name in ("disk", "dns", "pods")]
    assert ages == ["2 years old)", "3 months old)", "2 days old)"]
