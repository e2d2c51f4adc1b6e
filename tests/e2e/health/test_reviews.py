"""Owners, the review clock, and what the library says on a card."""

import pytest

from adapters.sandbox import APPROVER, MEMBER, ONCALL, SUPPORT, TEAM
from tests.e2e.alerts.conftest import fire, settings
from tests.support.alerts import alertmanager
from tests.support.bot import SCOPE
from tests.support.git import Repository
from tests.support.health import age, found, with_metadata
from tests.support.model import calls
from tests.support.review import BODY, ask, command, form, press, propose, said, story, submit, write

STEPS = """1. List the pods with `kubectl get pods` and find the one that restarts.
2. Read its logs with `kubectl logs --previous`.
3. Check its memory limit against what it uses.
4. Restart the deployment.
5. Tell the channel what you found."""


async def overdue(bot, changes=None):
    before = with_metadata(bot, "disk-full", 'review_days: "90"').read_bytes()
    await bot.start(changes or {"model": None})
    await command(bot, "list")
    age(bot, 100)
    return before


async def is_overdue(bot):
    return "overdue for review" in (await bot.slack.answer(await bot.slack.mention("$disk-full"))).text


async def test_the_form_sets_owner_and_review_days_as_strings_and_clears_them(slack, bot):
    before = bot.put("disk-full", BODY).read_text()
    await bot.start({"model": None})

    view = await form(slack, "edit disk-full")
    await submit(bot, {"Owner": "@storage: #1", "Review days": "often"})
    assert "number of days" in view.errors["review_days"]
    await submit(bot, {"Review days": "90"})

    header = 'metadata:\n  owner: "@storage: #1"\n  review_days: "90"\n---\n\n'
    assert bot.read("disk-full") == before.replace("---\n\n", header)
    assert (await form(slack, "edit disk-full")).values["Owner"] == "@storage: #1"
    await submit(bot, {"Owner": "", "Review days": ""})
    assert bot.read("disk-full") == before


@pytest.mark.parametrize("skills", [{}, {"write_policy": "off"}], ids=["approvers", "off"])
async def test_an_approvers_still_correct_restarts_the_clock_and_leaves_the_file(slack, bot, skills):
    before = await overdue(bot, {"model": None, "skills": skills})
    assert await is_overdue(bot)
    assert [(each["name"], each["count"]) for each in await found(bot, "overdue")] == [("disk-full", 100)]

    assert "Only an approver" in await press(bot, await command(bot, "health"), "Still correct", MEMBER)
    assert await is_overdue(bot)
    assert "checked today" in await press(bot, await command(bot, "show disk-full", APPROVER), "Still correct")

    assert not await is_overdue(bot) and bot.path("disk-full").read_bytes() == before and len(story(bot)) == 1
    age(bot, 91)
    assert await is_overdue(bot)


async def test_a_new_text_restarts_the_clock_but_a_new_name_or_owner_does_not(slack, bot):
    await overdue(bot)

    await command(bot, "rename disk-full full", APPROVER)
    await command(bot, "rename full disk-full", APPROVER)
    await form(slack, "edit disk-full")
    await submit(bot, {"Owner": "storage"})
    assert await is_overdue(bot)
    await form(slack, "edit disk-full")
    await submit(bot, {"Steps": "Grow it."})

    assert not await is_overdue(bot)


async def test_a_models_answer_and_an_alerts_card_say_overdue_too(slack, bot):
    await overdue(bot, settings())

    asked = await ask(bot, calls("skill_read", name="disk-full"))
    alert = await fire(bot, alertmanager("DiskFull"))

    assert all("last checked 100 days ago, and is due every 90 days" in said(slack, each) for each in (asked, alert))


async def test_a_runbook_from_git_is_as_old_as_its_commit(bot, tmp_path):
    git = Repository(tmp_path / "team")
    git.commit(
        {"dns.md": "---\nmetadata:\n  review_days: 30\n---\n# DNS\n\nFlush it all.\n"}, date="2020-01-01T00:00:00Z"
    )
    bot.configure({"git": {"team": {"url": str(git.bare), "scope": SCOPE, "every_s": 0}}})

    await bot.cli("sync")

    assert [each["name"] for each in await found(bot, "overdue")] == ["dns"]


async def test_a_new_skills_card_and_receipt_name_a_near_copy(slack, bot):
    bot.put("pod-crash-loop", STEPS)
    await bot.start()
    copy = STEPS.replace("Restart the deployment", "Delete the namespace")

    _, card = await propose(bot, write("crashing-pods", copy))
    _, other = await propose(bot, write("refund", BODY))
    await form(slack, "new")
    await submit(bot, {"Name": "restarts", "Description": "Pods restart.", "Steps": copy})

    assert "nearly the same as pod-crash-loop" in card.text and "nearly the same" not in other.text
    assert "nearly the same as pod-crash-loop" in slack.messages(ONCALL)[-1].text


async def test_a_card_that_goes_elsewhere_names_no_skill_of_the_authors_private_channel(slack, bot):
    hr = slack.add_channel("C0HR", "hr", private=True, members=[MEMBER])
    bot.put("layoff-plan", STEPS, scope=f"channel/{TEAM}/{hr}")
    await bot.start()

    await ask(bot, write("mine", STEPS), channel=slack.dm(MEMBER))

    (card,) = slack.messages(slack.dm(APPROVER))
    assert "Approve" in card.buttons and "layoff" not in card.text


async def test_a_deletions_card_and_receipt_name_the_runbooks_that_link_to_it(slack, bot):
    bot.put("disk-full", BODY)
    bot.put("node-down", "See [the disk](disk-full.md).")
    bot.put("slow-db", "See [[disk-full]].")
    bot.put("bystander", "A `[sample](disk-full.md)` is no link.")
    await bot.start()

    _, card = await propose(bot, calls("skill_delete", name="disk-full"))
    await command(bot, "delete disk-full", APPROVER)

    assert all("link to it in node-down, slow-db." in each.text for each in (card, slack.messages(ONCALL)[-1]))
    assert [each["name"] for each in await found(bot, "broken_link")] == ["node-down", "slow-db"]


async def test_an_old_name_leads_to_the_skill_wherever_it_is_used(slack, model, bot):
    bot.put("disk-full", BODY)
    bot.put("node-down", "See [the disk](disk-full.md).")
    await bot.start()
    await ask(bot, calls("skill_read", name="disk-full"))
    await command(bot, "rename disk-full full", APPROVER)
    await command(bot, "rename full out-of-space", APPROVER)
    moved = "disk-full is now called out-of-space"

    assert [each["name"] for each in await found(bot, "unread")] == ["node-down"]
    for text in ("show disk-full", "history disk-full", "delete disk-full"):
        assert moved in (await command(bot, text, APPROVER)).text
    assert moved in (await bot.cli("skills", "show", "disk-full", "--scope", SCOPE, check=False)).stderr
    await ask(bot, calls("skill_read", name="disk-full"))
    assert moved in model.requests[-1].tool_results[0]
    assert "Read: out-of-space" in said(slack, await ask(bot, text="$disk-full"))
    assert "Open out-of-space" in (await command(bot, "show node-down")).buttons
    assert not await found(bot, "broken_link")


async def test_an_old_name_tells_of_a_public_channel_but_nothing_of_a_private_one(slack, bot):
    hr = slack.add_channel("C0HR", "hr", private=True, members=[APPROVER])
    bot.put("disk-full", BODY)
    bot.put("refund", BODY)
    await bot.start({"model": None})
    await command(bot, "move refund #support", APPROVER)
    await command(bot, "move disk-full #hr", APPROVER)
    await command(bot, "rename disk-full layoff-plan", APPROVER, hr)

    assert (await command(bot, "show refund")).text == f"refund was moved to #{slack.room(SUPPORT).name}."
    assert (await command(bot, "show disk-full")).text == "disk-full was moved to another channel's skills."
