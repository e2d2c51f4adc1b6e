"""Much for the background to do: channels with unanswered questions, digests that are due, and silent git hosts."""

import asyncio
import time
from contextlib import asynccontextmanager, closing
from datetime import UTC, datetime

from adapters.sandbox import TEAM
from state.db.database import Database
from state.records import usage


def scope_of(channel):
    return f"channel/{TEAM}/{channel}"


def add_channels(slack, count):
    return [slack.add_channel(f"C0TEAM{number:03}") for number in range(count)]


def leave_unanswered(bot, questions):
    """`questions` has each channel's. They are stored as their turns would have stored them."""
    with closing(Database.open(bot.database_url, bot.data)) as database, database.transaction() as connection:
        for channel, texts in questions.items():
            for number, text in enumerate(texts):
                key = f"{channel}:{number}"
                usage.record(connection, key, channel, usage.Usage(key, "no_match", 0, 0, {}, True, text))


def digests(channels, in_s=-60):
    """The settings for one digest in each channel, all due in the same minute."""
    due = datetime.fromtimestamp(time.time() + in_s, UTC).strftime("%A %H:%M UTC")
    return {"channels": {channel: {"digest": due} for channel in channels}}


def remotes(urls, **more):
    """The settings for a remote in each channel. `urls` is by channel."""
    return {"git": {channel: {"url": str(url), "scope": scope_of(channel), **more} for channel, url in urls.items()}}


@asynccontextmanager
async def silent_host():
    """Accepts, and says nothing. Gives its address and its callers."""
    callers = []
    server = await asyncio.start_server(lambda _, writer: callers.append(writer), "127.0.0.1", 0)
    try:
        yield f"git://127.0.0.1:{server.sockets[0].getsockname()[1]}/runbooks.git", callers
    finally:
        server.close()
        for each in callers:
            each.close()
