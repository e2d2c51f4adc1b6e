"""Running a step's command from the run's card."""

import asyncio
import shutil
import sys
from contextlib import ExitStack

import pytest

from adapters.sandbox import APPROVER, GUEST, MEMBER, MEMBER2, ONCALL, SUPPORT, TEAM
from state.records import runs
from state.records.run_types import Kind
from tests.support import release, review
from tests.support.bot import SCOPE
from tests.support.databases import fresh_postgres
from tests.support.review import expire_all, inbox_of, records, said, send, stored, token, trail
from tests.support.runs import fill_in, open_window, press, start_run

# Notes its argument, lasts for as long as the file "hold" is there, and prints the file "says".
PROGRAM = f"""#!{sys.executable}
import os, sys, time
print(sys.argv[2], file=open("ran", "a"), flush=True)
while os.path.exists("hold"): time.sleep(0.05)
print(open("says").read() if os.path.exists("says") else "fine: " + sys.argv[2])
sys.exit(sys.argv[2] == "broken")
"""
UNIT = {"unit": {"pattern": "[a-z -]+"}}
COMMANDS = {
    "restart": {"description": "Restart a unit", "argv": ["./ctl", "restart", "{unit}"], "parameters": UNIT},
    "status": {"description": "Status", "argv": ["./ctl", "status", "{unit}"], "parameters": UNIT, "approve": False},
}
TOOLS = {
    "model": None,
    "tools": {"commands": COMMANDS},
    "channels": {ONCALL: {"tools": list(COMMANDS)}},
    "limits": {"takeover_s": 3},
}


@pytest.fixture(autouse=True)
def program(tmp_path, monkeypatch):
    monkeypatch.setattr("app.runs.redraw.BURST", 100)
    (tmp_path / "ctl").write_text(PROGRAM)
    (tmp_path / "ctl").chmod(0o700)
    yield
    (tmp_path / "hold").unlink(missing_ok=True)


def ran(bot):
    return (bot.folder / "ran").read_text().splitlines() if (bot.folder / "ran").exists() else []


def outputs(bot):
    with records(bot) as connection:
        events = [each for run in runs.matching(connection) for each in run.events]
    return [(each.step, each.by, each.name, each.text) for each in events if each.kind == Kind.OUTPUT]


def events(bot):
    return [event.removeprefix("call_") for event, *_ in trail(bot) if event.startswith("call_")]


async def started(bot, command, settings=TOOLS):
    bot.put("disk-full", f"1. Do this:\n\n   ```\n   {command}\n   ```\n2. Tell the team.")
    await bot.start(settings)
    return await start_run(bot)


async def held(bot, command="./ctl restart web"):
    """The run's card, and that of its call."""
    card = await started(bot, command)
    await press(bot, card, "Run step")
    return card, await bot.slack.answer(card, button="Approve")


async def test_a_step_runs_once_an_approver_agrees_and_keeps_its_output(slack, bot):
    card, call = await held(bot)
    assert "Waits for an approver" in card.text and "Run step" not in card.buttons and not ran(bot)
    assert "./ctl restart web" in call.text and "Step 1 of the run of disk-full" in call.text
    assert len(inbox_of(slack, APPROVER)) == 1
    assert "you are not one" in await review.press(bot, call, "Approve", MEMBER2)

    await review.press(bot, call, "Approve")

    assert ran(bot) == ["web"] and "fine: web" in card.text and "Step 1 of 2" in card.text
    assert outputs(bot) == [(1, MEMBER, "./ctl restart web", "[exit 0]\nfine: web")]
    assert trail(bot)[-2:] == [("call_started", MEMBER, APPROVER), ("call_succeeded", MEMBER, APPROVER)]
    assert said(slack, card).count("for step 1: Succeeded") == 1 and not slack.refused


async def test_many_clicks_on_one_button_are_one_call_and_the_next_button_is_another(slack, bot):
    card = await started(bot, "./ctl status broken")
    first, second, late = (slack.click_payload(card, "Run step", user=MEMBER) for _ in range(3))
    other = slack.click_payload(card, "Run step", user=MEMBER2)

    await asyncio.gather(slack.deliver(first), slack.deliver(second))
    await bot.idle()
    assert await send(bot, late) == "" and "no second one" in await send(bot, other)
    assert ran(bot) == ["broken"] and "Did not succeed" in card.text and not slack.answers(card)

    await press(bot, card, "Run again", user=MEMBER2)
    assert [by for _, by, *_ in outputs(bot)] == [MEMBER, MEMBER2] and not inbox_of(slack, APPROVER)


async def test_the_longest_outputs_fit_their_pages_up_to_a_runs_last_call(slack, bot, monkeypatch):
    monkeypatch.setattr("app.runs.calls.MOST_CALLS", 6)
    (bot.folder / "says").write_text("<🔥> & ```\n" * 5000)
    card = await started(bot, "./ctl status web")
    for label in ("Run step", *["Run again"] * 5):
        await press(bot, card, label)

    assert "which is the limit" in await review.press(bot, card, "Run again", MEMBER)
    assert "[exit 0]" in (await open_window(bot, card, "Whole output")).text
    assert len(ran(bot)) == 6 and not slack.refused


async def test_only_a_declared_command_in_its_own_channel_has_a_button(slack, bot):
    bot.put("disk-full", "1. Run `./ctl status web`.", scope=f"channel/{TEAM}/{SUPPORT}")
    card = await started(bot, "./ctl status web; touch ran")

    assert "Run step" not in card.buttons + (await start_run(bot, channel=SUPPORT)).buttons


async def test_a_guest_runs_nothing(slack, bot):
    card = await started(bot, "./ctl status web")

    assert "Guests are not allowed" in await review.press(bot, card, "Run step", GUEST)
    assert not ran(bot) and not events(bot)


async def test_a_value_is_one_word_and_a_click_is_for_the_value_that_it_saw(slack, bot):
    bot.put("queue", "1. Run `./ctl status <unit>`.")
    card = await started(bot, "./ctl $UNIT")
    assert "Run step" not in card.buttons
    await fill_in(bot, card, "Fill in", {"$UNIT": "status web"})
    assert "Run step" not in card.buttons

    card = await start_run(bot, "queue")
    await fill_in(bot, card, "Fill in", {"<unit>": "web"})
    stale = slack.click_payload(card, "Run step", user=MEMBER)
    await fill_in(bot, card, "Change", {"<unit>": "worker"}, user=MEMBER2)

    assert "Nothing was run" in await send(bot, stale)
    await press(bot, card, "Run step")
    assert ran(bot) == ["worker"]


async def test_each_of_several_commands_has_its_own_button(bot):
    card = await started(bot, "./ctl status web\n   ./ctl status worker")

    await press(bot, card, "Run step", nth=1)

    assert ran(bot) == ["worker"] and card.buttons.count("Run step") == card.buttons.count("Run again") == 1


@pytest.mark.parametrize(
    "change",
    [
        {"tools": {"commands": COMMANDS | {"restart": COMMANDS["restart"] | {"argv": ["./ctl", "stop", "{unit}"]}}}},
        {"slack": {"allow": {"users": [APPROVER]}}},
    ],
    ids=["the tool", "the asker's rights"],
)
async def test_nothing_runs_after_a_change_of(slack, bot, change):
    card, call = await held(bot)

    await bot.restart(TOOLS | change)
    await review.press(bot, call, "Approve")

    assert not ran(bot) and "Did not run" in said(slack, card) and events(bot)[-1] == "refused"


@pytest.mark.parametrize("how", ["done", "finished", "rejected", "expired", "stop"])
async def test_a_call_that_is_no_longer_wanted_never_runs(slack, bot, how):
    card, call = await held(bot)
    approve = slack.click_payload(call, "Approve", user=APPROVER)
    match how:
        case "done":
            await press(bot, card, "Done")
        case "finished":
            await fill_in(bot, card, "Finish")
        case "rejected":
            await review.reject(bot, call)
        case "expired":
            expire_all(bot)
        case "stop":
            await slack.say("stop", thread=card)
            await bot.idle()

    await send(bot, approve)

    assert not ran(bot) and "did not run" in said(slack, card).lower() and not call.buttons
    if how in ("done", "finished"):
        assert events(bot) == ["asked", "stale"]
    else:
        assert "Did not run" in card.text and "Run step" in card.buttons


async def test_a_purge_withdraws_a_waiting_call_and_erases_its_command(slack, bot):
    card, call = await held(bot, "./ctl restart marmalade")
    approve = slack.click_payload(call, "Approve", user=APPROVER)

    await bot.cli("skills", "purge", "disk-full", "--scope", SCOPE)
    await slack.wait_for(lambda: "marmalade" not in card.text + call.text)
    await send(bot, approve)

    assert not ran(bot) and "Run step" not in card.buttons


async def test_a_slow_call_holds_up_no_tick_and_its_output_stays_with_its_step(slack, bot):
    (bot.folder / "hold").touch()
    (bot.folder / "says").write_text(f"<!channel> {token()}\n" + "a line of the log\n" * 5000)
    card = await started(bot, "./ctl status web")
    await slack.click(card, "Run step", user=MEMBER)
    await slack.wait_for(lambda: ran(bot) and "Running" in card.text)

    await slack.click(card, "Done", user=MEMBER2)
    await slack.wait_for(lambda: "Step 2 of 2" in card.text)
    (bot.folder / "hold").unlink()
    await bot.idle()

    await press(bot, card, "Undo")
    assert "a line of the log" in card.text and len(card.text) < 2000
    assert "a line of the log" in (await open_window(bot, card, "Whole output")).text
    assert token() not in stored(bot) and not slack.refused
    assert not any("channel" in ping.who for ping in slack.pings)


async def test_stop_ends_a_running_call(slack, bot):
    (bot.folder / "hold").touch()
    card = await started(bot, "./ctl status web")
    await slack.click(card, "Run step", user=MEMBER)
    await slack.wait_for(lambda: ran(bot))

    await slack.say("stop", thread=card)
    await bot.idle()

    assert "Outcome unknown" in card.text and events(bot) == ["asked", "started", "unknown"]


async def test_a_kill_never_runs_it_twice(slack, process):
    (process.folder / "hold").touch()
    card = await started(process, "./ctl status web")
    await slack.click(card, "Run step", user=MEMBER)
    await slack.wait_for(lambda: ran(process))

    await process.kill()
    await process.start()
    await process.idle()

    assert ran(process) == ["web"] and "Outcome unknown" in card.text and "Run again" in card.buttons
    assert events(process) == ["asked", "started", "unknown"] and len(outputs(process)) == 1


@pytest.mark.parametrize("backed_up", ["the click", "the running call"])
async def test_a_restore_never_runs_it_again(slack, bot, backed_up):
    (bot.folder / "hold").touch()
    card = await started(bot, "./ctl status web")
    if backed_up == "the click":
        slack.faults.fail("users.info", rate=1)
    await slack.click(card, "Run step", user=MEMBER2)
    await slack.wait_for(lambda: ran(bot) or slack.faults.injected)
    await asyncio.to_thread(release.run, bot, "backup", bot.folder / "backup")
    slack.faults.clear()
    (bot.folder / "hold").unlink()
    await bot.idle()
    await bot.stop()
    shutil.rmtree(bot.data)

    with ExitStack() as stack:
        bot.database_url = bot.database_url and stack.enter_context(fresh_postgres())
        bot.configure()
        await asyncio.to_thread(release.run, bot, "restore", bot.folder / "backup")
        await bot.start()
        await slack.wait_for(lambda: slack.ephemerals(MEMBER2) or "Outcome unknown" in card.text)
        await bot.idle()
        await bot.stop()

    assert ran(bot) == ["web"]
