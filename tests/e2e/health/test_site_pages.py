"""A site's page in Slack: its upload, its owner and its review."""

import pytest

from adapters.sandbox import APPROVER, GUEST, ONCALL, SUPPORT
from tests.support.health import found, weekly, wrong
from tests.support.review import BODY, command, form, inbox_of, press, submit

OUTRIGHT = {"model": None, "skills": {"confirm": "never"}}
DATED = "owner_slack: '#storage'\nlast_reviewed_on: 2020-01-31\nreview_in: 6 months"


async def test_pages_are_uploaded_under_their_own_names(slack, bot):
    bot.put("old-html", BODY)
    await bot.start(OUTRIGHT)
    page = "---\ntitle: Disk full\n---\n# <%= current_page.data.title %>\n\nFree some space.\n"
    files = {"disk.html.md.erb": page, "old.html.md": "Renew the old one.", "queue.rst": "Queue\n=====\n\nRun ``ls``."}

    await slack.mention("save this", user=APPROVER, files=files)
    await bot.idle()

    assert bot.read("disk").endswith(page.removeprefix("---\n")) and "# Queue\n\nRun `ls`." in bot.read("queue")
    assert "Renew the old one." in bot.read("old-html") and bot.read("old") is None


async def test_a_page_is_overdue_by_its_own_date_until_it_is_found_still_correct(slack, bot):
    before = bot.put("disk-full", BODY, f"A full disk.\n{DATED}").read_text()
    await bot.start({"model": None})
    assert "overdue for review" in (await slack.answer(await slack.mention("$disk-full"))).text
    assert "Owner: #storage" in (await command(bot, "health")).text

    await form(slack, "edit disk-full")
    await submit(bot, {})
    shown = await command(bot, "show disk-full", APPROVER)
    assert "Owner: #storage" in shown.text and "checked today" in await press(bot, shown, "Still correct")

    assert await found(bot, "overdue") == [] and bot.read("disk-full") == before


@pytest.mark.parametrize(("owner", "is_told"), [("#olga", False), ("#S0STORE1", False), ("#storage, @olga", True)])
async def test_an_owner_that_is_a_channel_is_not_messaged(slack, bot, owner, is_told):
    olga = slack.add_user("U0OLGA")
    slack.add_group("S0STORE1", [olga, GUEST], "storage")
    bot.put("disk-full", BODY, f"A full disk.\nowner_slack: '{owner}'")
    await bot.start({"model": None})

    said = await wrong(bot, await slack.answer(await slack.mention("$disk-full")), "It is gone.")

    assert ("its owner" in said) == bool(inbox_of(slack, olga)) == is_told


@pytest.mark.parametrize(("owner", "shown"), [("#storage", "#storage"), (f"#{SUPPORT}", "#support")])
async def test_the_digest_names_an_owner_that_is_a_channel_and_posts_nowhere_else(slack, bot, owner, shown):
    bot.put("disk-full", BODY, f"A full disk.\n{DATED.replace('#storage', owner)}")

    await bot.start({"model": None, "channels": {ONCALL: {"digest": weekly(60)}}})
    (digest,) = await slack.wait_for(lambda: slack.messages(ONCALL))
    await bot.idle()

    assert "Overdue" in digest.text and f"Owner: {shown}" in digest.text and len(slack.posts) == 1
