"""The life of a bot's process: its port, its database, its signals and its exit code."""

import asyncio
import gc
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

import structlog
from aiohttp import web
from filelock import lock_descriptor

from adapters.cli.output import exit_on, fail
from adapters.server.bot import Bot, StartError
from adapters.server.logs import configure_logs
from app.model import ModelSetupError
from app.settings import Settings, SettingsError, secret_values
from app.skills.volume import Volume
from skills_store.scopes import skills_root
from state.db.database import Database
from state.db.presence import LOCK_FILE
from state.errors import DatabaseError

log = structlog.get_logger()

_GC_THRESHOLD = 20_000  # nearly all that a turn makes is freed without a collection
_GC_PAUSE_S = 15  # at most, since a bot that waits for Slack's socket already does stored work


def listen(settings: Settings) -> socket.socket:
    host, port = settings.http.host, settings.http.port
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        cause = getattr(error.__context__, "strerror", error.strerror)  # create_server wraps it, to add the address
        fail(f"Cannot listen on {host}:{port}: {cause}. Change http.port (SKILLBOOK_HTTP__PORT) or http.host.")


@contextmanager
def opened(settings: Settings) -> Iterator[Database]:
    """The bot's database. What keeps the bot from starting, here or in the block, ends the command with its cause."""
    configure_logs(secret_values(settings))
    with exit_on(DatabaseError, StartError, bad_usage=(SettingsError, ModelSetupError)), ExitStack() as stack:
        database = Database.open(settings.database_url, settings.data_dir, takeover_s=settings.limits.takeover_s)
        stack.enter_context(closing(database))
        if not database.shared:
            lock = stack.enter_context((settings.data_dir / LOCK_FILE).open("w"))
            if not lock_descriptor(lock.fileno(), blocking=False):
                fail(f"Another Skillbook is running on {settings.data_dir}. Replicas need database_url (PostgreSQL).")
        # Raises if the whole folder is away. One scope's outage holds up only its own work.
        Volume(database, skills_root(settings.data_dir)).outages()
        yield database


async def serve(
    bot: Bot, app: web.Application, listener: socket.socket, on_ready: Callable[[], None] | None = None
) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    gc.set_threshold(_GC_THRESHOLD)
    asyncio.get_running_loop().call_later(_GC_PAUSE_S, gc.enable)
    app.add_routes(bot.routes())
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        if not await _started(bot, stop):
            return
        # What a start makes lives for good, so to look for garbage in it would only hold up the first answer.
        gc.freeze()
        gc.enable()
        log.info("ready", port=listener.getsockname()[1])
        if on_ready:
            on_ready()
        await stop.wait()
        log.info("draining")
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl-C does not wait; what is left is resumed later
    finally:
        await bot.stop()
        await runner.cleanup()


async def _started(bot: Bot, stop: asyncio.Event) -> bool:
    """Starts the bot, or returns False if a signal comes first: Slack can keep a start waiting for minutes."""
    starting, stopping = asyncio.create_task(bot.start()), asyncio.create_task(stop.wait())
    await asyncio.wait([starting, stopping], return_when=asyncio.FIRST_COMPLETED)
    stopping.cancel()
    if starting.cancel():
        await asyncio.wait([starting])
        return False
    starting.result()
    return True
