"""`/healthz`, `/readyz` and `/metrics`."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from app.skills.storage_probe import StorageProbe
from app.skills.volume import Volume
from app.work.metrics import Metrics
from state.db.database import Database
from state.errors import DatabaseError, StorageError
from state.records import inbox

DATABASE_S = 2.0
_SILENT = "the database is not answering"


def routes(
    database: Database, volume: Volume, metrics: Metrics, obstacle: Callable[[], Awaitable[str | None]]
) -> list[web.RouteDef]:
    """The three routes. `obstacle` says what, storage aside, keeps the bot from being ready."""
    probe = StorageProbe(database, volume)
    thread = ThreadPoolExecutor(1, "readyz")  # or a wait for a free one would be blamed on the database
    checking: asyncio.Future[str | None] | None = None

    def check() -> str | None:
        try:
            probe.run()
        except DatabaseError as error:
            return str(error) if isinstance(error, StorageError) else _SILENT
        return None

    async def trouble() -> str | None:
        """What is wrong with storage, or None. Callers share a running check, so a hung disk holds one thread."""
        nonlocal checking
        if checking is None or checking.done():
            checking = asyncio.get_running_loop().run_in_executor(thread, check)
        done, _ = await asyncio.wait([checking], timeout=DATABASE_S)
        return done.pop().result() if done else f"{_SILENT}, or the disk is not"

    async def alive(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def ready(_: web.Request) -> web.Response:
        why = await obstacle() or await trouble()
        return web.Response(status=503, text=f"not ready: {why}\n") if why else web.Response(text="ready\n")

    async def scrape(_: web.Request) -> web.Response:
        try:
            depth, age = await asyncio.wait_for(database.read(inbox.backlog), DATABASE_S)
        except (DatabaseError, TimeoutError):
            metrics.database_up.set(0)
        else:
            metrics.database_up.set(1)
            metrics.queue_depth.set(depth)
            metrics.queue_age.set(age)
        return web.Response(body=generate_latest(metrics.registry), headers={"Content-Type": CONTENT_TYPE_LATEST})

    return [web.get("/healthz", alive), web.get("/readyz", ready), web.get("/metrics", scrape)]
