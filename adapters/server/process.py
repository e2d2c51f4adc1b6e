"""The life of a bot's process: its port, its database, its signals and its exit code."""

import asyncio
import fcntl
import gc
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

import structlog
from aiohttp import web

from adapters.cli.output import BAD_USAGE, fail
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


def listen(settings: Settings) -> socket.socket:
    host, port = settings.http.host, settings.http.port
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        fail(f"Cannot listen on {host}:{port}: {cause}. Change http.port (SKILLBOOK_HTTP__PORT) or http.host.")


@contextmanager
def opened(settings: Settings) -> Iterator[Database]:
    """What keeps the bot from starting, here or in the block, ends the command with its cause."""
    configure_logs(secret_values(settings))
    try:
        with ExitStack() as stack:
            database = Database.open(settings.database_url, settings.data_dir, takeover_s=settings.limits.takeover_s)
            stack.enter_context(closing(database))
            if not database.shared:
                try:
                    fcntl.flock(
                        stack.enter_context((settings.data_dir / LOCK_FILE).open("w")), fcntl.LOCK_EX | fcntl.LOCK_NB
                    )
                except BlockingIOError:
                    fail(
                        f"Another Skillbook is running on {settings.data_dir}. Replicas need database_url (PostgreSQL)."
                    )
            Volume(database, skills_root(settings.data_dir)).outages()  # one scope's holds up only its own work
            yield database
    except (SettingsError, ModelSetupError) as error:
        fail(str(error), BAD_USAGE)
    except (DatabaseError, StartError) as error:
        fail(str(error))


async def serve(
    bot: Bot, app: web.Application, listener: socket.socket, on_ready: Callable[[], None] | None = None
) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    app.add_routes(bot.routes())
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        if not await _started(bot, stop):
            return
        log.info("ready", port=listener.getsockname()[1])
        if on_ready:
            on_ready()
        gc.collect()
        gc.freeze()  # what was imported lives for good
        await stop.wait()
        log.info("draining")
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl-C does not wait; what is left is resumed later
    finally:
        await bot.stop()
        await runner.cleanup()


async def _started(bot: Bot, stop: asyncio.Event) -> bool:
    """Slack can keep a start waiting for minutes, so a signal ends it."""
    starting, stopping = asyncio.create_task(bot.start()), asyncio.create_task(stop.wait())
    await asyncio.wait([starting, stopping], return_when=asyncio.FIRST_COMPLETED)
    stopping.cancel()
    if starting.cancel():
        await asyncio.wait([starting])
        return False
    starting.result()
    return True
