"""Making a schedule, and bringing its time on without waiting for it."""

import time
from datetime import UTC, datetime

from sqlalchemy import select, update

from adapters.sandbox import APPROVER, ONCALL
from state.db.tables import firings, schedules
from tests.support.runs import sql


def daily(at):
    return f"{datetime.fromtimestamp(at, UTC):daily %H:%M UTC}"


async def schedule(bot, words=None, *, user=APPROVER, channel=ONCALL):
    """Types the command, by default for half a day from now. Gives what they alone were told, which is a refusal."""
    seen = len(bot.slack.ephemerals(user))
    await bot.slack.slash(f"schedule {words or 'disk-full ' + daily(time.time() + 43_200)}", user=user, channel=channel)
    await bot.idle()
    return "\n".join(each.text for each in bot.slack.ephemerals(user)[seen:])


async def set_back(bot, minutes):
    """Makes every schedule a daily one that was first due so many minutes ago."""
    at = (time.time() // 60 - minutes) * 60
    await sql(bot, update(schedules).values(times=daily(at), due_at=at))
    await sql(bot, update(schedules).where(schedules.c.state == "live").values(wake_at=at))


async def settled(bot):
    """Waits until the bot has dealt with every time that is due."""

    async def sleeps():
        return not await sql(bot, select(schedules.c.id).where(schedules.c.wake_at < time.time() + 60))

    await bot.slack.wait_for(sleeps, 60)
    await bot.idle()


async def come_due(bot, minutes_ago=1):
    await set_back(bot, minutes_ago)
    await settled(bot)


async def outcomes(bot):
    """Of all due times, the earliest first."""
    return [each for (each,) in await sql(bot, select(firings.c.outcome).order_by(firings.c.at))]


def news(slack, channel=ONCALL):
    return [each for each in slack.room(channel).messages.values() if " scheduled " in each.text]
