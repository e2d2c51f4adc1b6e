"""A scheduled check: what it may do with no one beside it, and the one post that it ends in."""

import asyncio
import sys
import time

import pytest

from adapters.sandbox import APPROVER, MEMBER, ONCALL
from state.records import approvals, runs, schedules, usage
from tests.support import mcp_server
from tests.support.model import calls, fails, says
from tests.support.review import BODY, page, patch, records, trail, write
from tests.support.talk import ask

# Notes that it ran, and then lasts for as long as the file "hold" is there.
PROGRAM = """
import os, sys, time
print(sys.argv[1], file=open("ran", "a"), flush=True)
while os.path.exists("hold"): time.sleep(0.05)
print("web-3 is at 93%")
"""
COMMANDS = {
    "status": {"description": "Status", "argv": [sys.executable, "tool.py", "status"], "approve": False},
    "restart": {"description": "Restart", "argv": [sys.executable, "tool.py", "restart"]},
}
TOOLS = {"tools": {"commands": COMMANDS}, "channels": {ONCALL: {"tools": list(COMMANDS)}}}


@pytest.fixture(autouse=True)
def program(tmp_path, monkeypatch):
    monkeypatch.setattr("app.schedules.feature.TICK_S", 0.05)
    (tmp_path / "tool.py").write_text(PROGRAM)
    yield
    (tmp_path / "hold").unlink(missing_ok=True)


def ran(bot):
    return (bot.folder / "ran").read_text().split() if (bot.folder / "ran").exists() else []


async def scheduled(bot, settings=TOOLS, typed="disk-full monday 09:00 UTC check", body=BODY):
    bot.put("disk-full", body)
    await bot.start(settings)
    await bot.slack.slash(f"schedule {typed}", user=APPROVER)
    await bot.idle()


def the_schedule(bot):
    with records(bot) as connection:
        (only,) = schedules.matching(connection)
        return only, (schedules.last_outcome(connection, only.id) or (0, None))[1]


async def come_due(bot, ago=60):
    it, at = the_schedule(bot)[0], int(time.time()) - ago
    with records(bot) as connection:
        schedules.change(connection, it.id, due_at=at, wake_at=at)
    await bot.slack.wait_for(lambda: the_schedule(bot)[0].due_at != at)


async def checked(bot, *script, ago=60):
    """The one post that comes of a check in which the model follows the script."""
    before = len(bot.slack.messages(ONCALL))
    bot.model.script(*script)
    await come_due(bot, ago)
    await bot.idle()
    (post,) = bot.slack.messages(ONCALL)[before:]
    return post


async def test_a_check_follows_its_section_and_says_what_it_found_to_no_one_in_particular(slack, model, bot):
    body = "## Disks\n\n1. Look at the disks.\n\n## Inodes\n\n1. Count the inodes."
    await scheduled(bot, typed="disk-full Disks monday 09:00 UTC check hosts over 90%", body=body)
    pings = len(slack.pings)

    post = await checked(bot, calls("status"), says(f"<!channel> <@{MEMBER}> web-3 is nearly full. NO_SKILL"))

    asked = model.requests[0].text
    assert "Look at the disks" in asked and "Count the inodes" not in asked and "hosts over 90%" in asked
    assert "check of" in post.text and "disk-full#disks" in post.text and "monday 09:00 UTC" in post.text
    assert "web-3 is nearly full" in post.text and "Ran status" in post.text and "Read: disk-full" in post.text
    assert len(slack.pings) == pings and not slack.messages(slack.dm(APPROVER))
    assert ("call_succeeded", APPROVER, None) in trail(bot) and the_schedule(bot)[1] == "check"
    with records(bot) as connection:
        assert not list(usage.unanswered(connection, 0))
        assert [(each.channel, each.turns) for each in usage.totals(connection, 0)] == [(ONCALL, 1)]
    assert "What was wrong?" in (await page(slack, post, "Wrong")).text


async def test_a_check_can_change_nothing_and_ask_for_no_approval(slack, model, bot):
    server = {"command": [sys.executable, mcp_server.__file__], "auto_approve": ["echo"]}
    tools = {"tools": {"commands": COMMANDS, "mcp": {"x": server}}, "channels": {ONCALL: {"tools": [*COMMANDS, "x"]}}}
    await scheduled(bot, tools | {"skills": {"write_policy": "auto", "confirm": "never"}})
    before = bot.read("disk-full")
    forbidden = [
        write("other"),
        patch(),
        calls("skill_delete", name="disk-full"),
        calls("skill_rename", name="disk-full", new_name="other"),
        calls("skill_restore", name="disk-full", revision=1),
        calls("run_start", name="disk-full"),
        calls("schedule_propose", name="disk-full", when="daily 10:00"),
        calls("restart"),
        calls("x_pid"),
    ]

    post = await checked(bot, sum(forbidden, calls("x_echo", text="allowed")), says("All done."))

    allowed, *refused = model.requests[-1].tool_results
    assert "allowed" in allowed and ["a scheduled check" in each for each in refused] == [True] * len(forbidden)
    offered = {"skill_list", "skill_read", "skill_history", "channel_read", "run_history", "status", "x_echo"}
    assert set(model.requests[-1].tool_names) == offered
    assert "skill_patch was refused" in post.text and "restart did not run" in post.text
    assert bot.read("disk-full") == before and not bot.read("other") and not ran(bot) and the_schedule(bot)
    with records(bot) as connection:
        assert not approvals.matching(connection) and not runs.matching(connection)


@pytest.mark.parametrize("output", [True, False])
async def test_a_reply_to_a_check_knows_of_it_has_its_own_rights_and_is_untrusted(slack, model, bot, output):
    await scheduled(bot, TOOLS | {"limits": {"turns_per_minute": 1}})
    post = await checked(bot, *[calls("status")] * output, says("It is nearly full."))

    turn = await ask(bot, "mend the skill", patch(), says("Done."), thread=post, user=APPROVER)

    asked = turn.requests[0].text
    assert "It is nearly full." in asked and "answer read disk-full" in asked and ("at 93%" in asked) == output
    assert "Approve" in turn.buttons and "Vacuum" in bot.read("disk-full")
    assert "asks to run" in (await ask(bot, "restart it", calls("restart"), thread=post, user=MEMBER)).text


async def test_a_long_finding_stays_one_post_and_what_it_tells_of_runs_stays_in_its_channel(slack, bot):
    slack.add_channel("C0NEXTDOOR", members=[APPROVER, MEMBER])
    await scheduled(bot)
    await slack.slash("run disk-full", user=APPROVER)
    await bot.idle()

    post = await checked(bot, calls("run_history", name="disk-full"), says("Marmalade is still open.\n\n" * 1000))

    assert "cut short" in post.text
    reads = calls("channel_read", link=f"https://acme.slack.com/archives/{ONCALL}")
    [here] = (await ask(bot, "look", reads)).results
    [there] = (await ask(bot, "look", reads, channel="C0NEXTDOOR")).results
    assert "Marmalade" in here and there.startswith("This is") and "Marmalade" not in there


async def test_a_check_without_its_model_says_so_and_counts_as_missed(model, bot, monkeypatch):
    monkeypatch.setattr("app.model.model.RETRY_PAUSES_S", ())
    await scheduled(bot, TOOLS | {"limits": {"daily_tokens": 100}})

    down = await checked(bot, calls("status"), fails(401))
    assert "not completed. The model is not available" in down.text and the_schedule(bot)[1] == "missed"
    assert (
        "not completed. Today's token limit" in (await checked(bot, ago=30)).text and the_schedule(bot)[1] == "missed"
    )


async def test_a_check_whose_section_is_gone_follows_no_other(model, bot):
    await scheduled(bot, typed="disk-full Disks daily 09:00 UTC check", body="## Disks\n\nLook.\n\n## Inodes\n\nCount.")
    bot.put("disk-full", "## Inodes\n\nCount them.")

    assert "not completed. disk-full has no section" in (await checked(bot)).text and not model.count


async def test_a_check_that_is_still_going_makes_the_next_be_skipped(slack, model, bot):
    await scheduled(bot)
    model.script(says("All is well.").held(gate := asyncio.Event()))
    await come_due(bot, ago=120)
    await model.asked()

    await come_due(bot)
    gate.set()
    await bot.idle()

    said = "\n".join(each.text for each in slack.messages(ONCALL))
    assert said.count("I skipped") == said.count("All is well.") == model.count == 1


@pytest.mark.parametrize(("then", "told"), [({}, "interrupted at a call of"), ({"model": None}, "needs a model")])
async def test_a_call_that_a_restart_cuts_off_is_not_repeated(slack, model, bot, monkeypatch, then, told):
    monkeypatch.setattr("adapters.server.bot.DRAIN_S", 0)
    await scheduled(bot)
    (bot.folder / "hold").touch()
    model.script(calls("status"))
    await come_due(bot)
    await slack.wait_for(lambda: ran(bot))

    await bot.restart(TOOLS | then)
    await bot.idle()

    (post,) = [each for each in slack.messages(ONCALL) if "not completed" in each.text]
    assert told in post.text and ran(bot) == ["status"] and the_schedule(bot)[1] == "missed"
