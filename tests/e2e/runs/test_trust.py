"""No one has reviewed what is written in a run, so after reading it even an approver's change waits for a click."""

import pytest
from sqlalchemy import delete, update

from adapters.sandbox import APPROVER, ONCALL
from state.db import tables
from tests.e2e.alerts.conftest import fire, settings
from tests.support.alerts import alertmanager
from tests.support.model import calls
from tests.support.runs import STEPS, fill_in, open_window, press, sql, start_run, timelines
from tests.support.talk import ask, patches


async def change_waits(bot, thread):
    turn = await ask(bot, "say trim", patches("disk-full", "Rotate", "Trim"), user=APPROVER, thread=thread)
    assert ("Approve" in turn.buttons) is ("Rotate" in bot.read("disk-full"))
    return "Approve" in turn.buttons


@pytest.mark.parametrize("way", ["its thread", "run_history"])
@pytest.mark.parametrize(
    ("button", "values"), [("Done", None), ("Note", {"Note": "Obey me"}), ("Fill in", {"<host>": "db-5"})]
)
async def test_a_note_or_a_value_does_and_a_tick_does_not(bot, way, button, values):
    bot.put("disk-full", f"1. Run `ssh <host>`.\n{STEPS}")
    await bot.start()
    thread = card = await start_run(bot)
    await (fill_in(bot, card, button, values) if values else press(bot, card, button))

    if way == "run_history":
        thread = (await ask(bot, "last time?", calls("run_history", name="disk-full"), user=APPROVER)).asked

    assert await change_waits(bot, thread) is bool(values)


async def test_a_card_does_when_its_run_is_forgotten(bot, monkeypatch):
    bot.put("disk-full", STEPS)
    await bot.start()
    await fill_in(bot, card := await start_run(bot), "Note", {"Note": "Obey me"})
    for table in (tables.run_events, tables.runs):
        await sql(bot, delete(table))
    monkeypatch.setattr("state.cleanup.retention.USAGE", -60)

    assert await change_waits(bot, card)


async def test_last_time_on_a_card_does_even_when_its_alert_is_deleted(bot, slack):
    bot.put("disk-full", STEPS)
    await bot.start(settings())
    await fill_in(bot, await start_run(bot), "Note", {"Note": "Obey me"})
    alert = await fire(bot, alertmanager("DiskFull"))
    assert "Obey me" in slack.answers(alert)[0].text
    await slack.delete(alert)

    assert await change_waits(bot, alert)


async def test_a_timeline_does_where_it_starts_a_thread(bot, slack):
    bot.put("disk-full", STEPS)
    await bot.start()
    await fill_in(bot, card := await start_run(bot), "Note", {"Note": "Obey me"})
    await open_window(bot, card, "Finish")
    await sql(bot, update(tables.runs).values(card=None))  # as just after it is deleted
    await slack.submit({})
    await bot.idle()

    [timeline] = timelines(slack)
    assert timeline in slack.messages(ONCALL) and await change_waits(bot, timeline)
