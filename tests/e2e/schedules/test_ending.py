"""End, pressed just as a schedule's run is starting."""

import asyncio

from sqlalchemy import update

from adapters.sandbox import APPROVER
from app.chat.vocabulary import ChatUnavailableError
from app.runs.start import Starter
from state.db.tables import schedules
from tests.support.review import command
from tests.support.runs import run_cards, sql
from tests.support.schedules import news, outcomes, schedule, set_back


async def test_no_run_starts_once_the_channel_is_told_of_the_end(slack, bot, monkeypatch):
    await bot.start()
    await schedule(bot)
    page, copied, starting = await command(bot, "schedule", APPROVER), Starter.copied, asyncio.Event()

    async def slowly(*arguments):
        starting.set()
        await slack.wait_for(lambda: " ended " in news(slack)[-1].text)
        return await copied(*arguments)

    monkeypatch.setattr(Starter, "copied", slowly)
    await set_back(bot, 1)
    await starting.wait()
    await slack.click(page, "End")
    await bot.idle()

    assert (run_cards(slack), await outcomes(bot), len(news(slack))) == ([], [], 2)


async def test_a_run_that_started_before_a_crash_and_an_end_is_on_record(slack, bot, monkeypatch):
    await bot.start()
    await schedule(bot)
    start = Starter.start

    async def cut_off(*arguments):
        await start(*arguments)
        await sql(bot, update(schedules).values(state="ended", wake_at=None))
        raise ChatUnavailableError("http_500")

    monkeypatch.setattr(Starter, "start", cut_off)
    await set_back(bot, 1)
    await slack.wait_for(lambda: outcomes(bot))
    await bot.idle()

    assert (len(run_cards(slack)), await outcomes(bot)) == (1, ["run"])
