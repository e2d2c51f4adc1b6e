"""Steps around a library's health."""

import re
import time
from datetime import UTC, datetime

from adapters.sandbox import MEMBER
from state.cleanup import retention
from state.db import tables
from tests.support.bot import SCOPE
from tests.support.review import BODY, page, records, submit

DAY = 86_400
_COUNTED = {
    tables.turns: ("at", "flagged_at"),
    tables.alerts: ("at",),
    tables.runs: ("at", "active_at", "ended_at"),
    tables.approvals: ("at",),
}


def with_metadata(bot, name, *lines, body=BODY, scope=SCOPE):
    header = "".join(f"\n  {line}" for line in lines)
    return bot.put(name, body, f"How to {name}.\nmetadata:{header}", scope)


async def wrong(bot, answer, reason="", user=MEMBER, more=None):
    """Presses Wrong and sends its form. Gives what they alone were then told."""
    await page(bot.slack, answer, "Wrong", user)
    seen = len(bot.slack.ephemerals(user))
    await submit(bot, {"What was wrong?": reason, **(more or {})}, user)
    return "\n".join(each.text for each in bot.slack.ephemerals(user)[seen:])


async def found(bot, kind, scope=SCOPE):
    return [each for each in await bot.records("skills", "health", "--scope", scope) if each["kind"] == kind]


def age(bot, days):
    """Makes every recorded skill so much older."""
    heads = tables.heads
    with records(bot) as connection:
        connection.execute(
            heads.update().values(at=heads.c.at - days * DAY, checked_at=heads.c.checked_at - days * DAY)
        )


def let_pass(bot, days):
    """Makes all that the figures count so much older, and prunes as the bot does."""
    with records(bot) as connection:
        for table, names in _COUNTED.items():
            connection.execute(table.update().values({name: table.c[name] - days * DAY for name in names}))
        retention.prune(connection, time.time())


def weekly(seconds_ago):
    return datetime.fromtimestamp(time.time() - seconds_ago, UTC).strftime("%A %H:%M UTC")


def figures(text):
    """Each figure of a digest or of `/skillbook usage`, with its weeks before, by its label."""
    return dict(re.findall(r"^([\w ]+): (\S+(?: \(.*\))?)$", text.partition("The 7 days to")[2], re.M))
