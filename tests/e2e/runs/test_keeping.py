"""What is kept of a run: as it ages, after a deletion or a purge, and in a backup."""

import os
import shutil
import time
from contextlib import ExitStack
from dataclasses import replace
from types import SimpleNamespace

import pytest
from sqlalchemy import select

from adapters.sandbox import MEMBER2, ONCALL
from state.cleanup.retention import DAY, prune
from state.db.tables import inbox, run_events
from state.records import runs
from tests.adapters.cli.commands.test_skills import stored_bytes
from tests.e2e.alerts.conftest import fire, settings
from tests.e2e.runs.test_step_calls import TOOLS, outputs, program, ran  # noqa: F401
from tests.support import review
from tests.support.alerts import grafana
from tests.support.bot import SCOPE
from tests.support.databases import fresh_postgres, open_database
from tests.support.review import records
from tests.support.runs import STEPS, fill_in, open_window, press, run_cards, sql, start_run

CALL = "1. Do this:\n\n   ```\n   ./ctl status web\n   ```\n2. Tell the team."


def age(bot, days):
    with records(bot) as connection:
        prune(connection, time.time() + days * DAY)


async def restore(bot, database_url):
    await bot.stop()
    shutil.rmtree(bot.data)
    bot.database_url = database_url
    bot.configure()
    await bot.cli("restore", bot.folder / "backup")


async def test_an_output_goes_after_a_week_and_a_run_after_90_days_unless_it_has_a_to_do(slack, bot):
    bot.put("disk-full", CALL)
    await bot.start(TOOLS)
    plain, owing = await start_run(bot), await start_run(bot)
    await press(bot, plain, "Run step")
    await fill_in(bot, owing, "Note", {"Note": "Re-enable Chef", "To-do": ["yes"]})
    for card in (plain, owing):
        await fill_in(bot, card, "Finish", {"Last note": "It was the journal"})
    before = await bot.records("runs")

    age(bot, 6)
    assert "fine: web" in outputs(bot)[0][-1]
    age(bot, 89)
    assert outputs(bot)[0][-1] == ""
    assert await bot.records("runs") == before
    age(bot, 91)
    assert [text for (text,) in await sql(bot, select(run_events.c.text)) if text] == ["Re-enable Chef"]
    assert "Re-enable Chef" in (await slack.open_home()).text

    await press(bot, owing, "Tick off")
    age(bot, 91)
    assert await bot.records("runs") == await sql(bot, select(run_events)) == []


async def test_deleting_an_alert_erases_the_values_that_it_gave(slack, bot):
    bot.put("disk-full", "1. Run `ssh $INSTANCE df $MOUNT`.")
    await bot.start(settings())
    post = grafana("DiskFull")
    post["attachments"][0]["text"] = post["attachments"][0]["text"].replace("Labels:", "Labels:\n - instance = db-77")
    alert = await fire(bot, post)
    await press(bot, slack.answers(alert)[0], "Run")
    [card] = run_cards(slack)
    await fill_in(bot, card, "Fill in", {"$MOUNT": "/var"})
    assert "ssh db-77 df /var" in card.text

    await slack.delete(alert)

    await slack.wait_for(lambda: "ssh $INSTANCE df /var" in card.text)
    assert "db-77" not in repr(await sql(bot, select(run_events)))


async def test_a_purge_erases_the_steps_of_every_run_even_after_a_rename(slack, bot):
    leak = "".join(chr(ord("a") + each % 26) for each in os.urandom(16))
    steps = f"1. Try {leak}:\n\n   ```\n   ./ctl status {leak}\n   ```\n2. Ask `<{leak}>`."
    bot.put("login", f"# Login\n\n> **Warning:** {leak}\n\n## Use {leak}\n\n{steps}\n\n## Other\n\nNothing.")
    bot.put("disk-full", STEPS)
    await bot.start(TOOLS)
    ended, going = [await start_run(bot, f"login Use {leak}") for _ in range(2)]
    other = await start_run(bot)
    for label in ("Run step", "Done"):
        await press(bot, ended, label)
    await fill_in(bot, ended, "Fill in", {f"<{leak}>": leak})
    await fill_in(bot, ended, "Note", {"Note": "Change the password", "To-do": ["yes"]})
    await fill_in(bot, ended, "Finish")
    await bot.cli("skills", "move", "login", "--to-name", "sign-in", "--scope", SCOPE)

    def shown():
        return [each for each in slack.room(ONCALL).messages.values() if leak in repr(each.blocks)]

    assert len(shown()) == 3  # with the timeline
    await press(bot, going, "Done")
    await open_window(bot, going, "Fill in")
    await bot.restart()  # so that it has to ask Slack who sent the form
    slack.faults.fail("users.info", rate=1)
    await slack.submit({f"<{leak}>": leak})

    await bot.cli("skills", "purge", "sign-in", "--scope", SCOPE)

    assert leak not in repr(await sql(bot, select(inbox)))
    slack.faults.clear()
    await slack.wait_for(lambda: not shown())
    assert "purged" in going.text
    assert "Change the password" in ended.text
    assert "Check the disk." in other.text
    assert [each["status"] for each in await bot.records("runs")] == ["finished", "abandoned", "open"]
    database = open_database(bot.database_url, bot.data)
    stored = stored_bytes(SimpleNamespace(data=bot.data, database=database))
    database.close()
    assert leak.encode() not in stored
    assert [each["name"] for each in await bot.audit() if each["event"] == "call_succeeded"] == ["status"]


async def test_a_purge_leaves_nothing_of_a_command_that_is_running(slack, bot):
    (bot.folder / "hold").touch()
    bot.put("disk-full", CALL.replace("web", "marmalade"))
    await bot.start(TOOLS)
    await slack.click(await start_run(bot), "Run step")
    await slack.wait_for(lambda: ran(bot))

    await bot.cli("skills", "purge", "disk-full", "--scope", SCOPE)
    (bot.folder / "hold").unlink()

    await bot.idle()
    assert "marmalade" not in review.stored(bot)


async def test_the_cards_of_many_purged_runs_wait_for_one_that_is_being_worked(slack, bot, monkeypatch):
    monkeypatch.setattr("app.runs.redraw.BURST", 5)
    bot.put("login", STEPS)
    bot.put("disk-full", STEPS)
    await bot.start({"model": None})
    await start_run(bot, "login")
    card = await start_run(bot)
    with records(bot) as connection:
        purged = runs.matching(connection)[-1]
        for number in range(200):
            runs.add(connection, replace(purged, id=str(number)))
    await bot.cli("skills", "purge", "login", "--scope", SCOPE)
    await slack.wait_for(lambda: "purged" in run_cards(slack)[0].text)

    await slack.click(card, "Done")

    await slack.wait_for(lambda: "Step 2 of 3" in card.text)


@pytest.mark.parametrize("into", ["sqlite", "postgresql"])
async def test_a_restored_run_has_all_but_its_outputs_and_its_card_shows_that_record(slack, bot, into):
    with ExitStack() as stack:
        url = stack.enter_context(fresh_postgres()) if into == "postgresql" else None
        bot.put("disk-full", CALL)
        await bot.start(TOOLS)
        card = await start_run(bot)
        for label in ("Run step", "Done"):
            await press(bot, card, label)
        await fill_in(bot, card, "Note", {"Note": "Re-enable Chef ✓", "To-do": ["yes"]})
        saved = await bot.records("runs")
        await bot.cli("backup", bot.folder / "backup")
        for label in ("Done", "Tick off", "Finish"):
            await press(bot, card, label)

        await restore(bot, url)
        await bot.start()

        await slack.wait_for(lambda: "Step 2 of 2" in card.text and "Tick off" in card.buttons)
        assert await bot.records("runs") == saved
        assert [each[2:] for each in outputs(bot)] == [("./ctl status web", "")]
        await bot.stop()


async def test_a_start_that_a_backup_still_owed_gets_no_second_card(slack, bot):
    bot.put("disk-full", STEPS)
    await bot.start({"model": None})
    slack.faults.fail("users.info", rate=1)
    await slack.slash("run disk-full", user=MEMBER2)
    await bot.cli("backup", bot.folder / "backup")
    slack.faults.clear()
    await bot.idle()

    await restore(bot, None)
    await bot.start()
    await bot.idle()

    [card] = run_cards(slack)
    await press(bot, card, "Done")
    assert "Step 2 of 3" in card.text
