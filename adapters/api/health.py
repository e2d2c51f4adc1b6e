"""`/healthz`, `/readyz` and `/metrics`."""

import asyncio
from collections.abc import Awaitable, Callable

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from app.metrics import Metrics
from state import inbox
from state.database import Database
from state.errors import DatabaseError

DATABASE_S = 2.0


def routes(database: Database, metrics: Metrics, obstacle: Callable[[], Awaitable[str | None]]) -> list[web.RouteDef]:
    """`obstacle` says what, the database aside, keeps the bot from being ready."""

    async def measure() -> bool:
        try:
            async with asyncio.timeout(DATABASE_S):
                depth, age = await database.read(inbox.backlog)
        except (DatabaseError, TimeoutError):
            metrics.database_up.set(0)
            return False
        metrics.database_up.set(1)
        metrics.queue_depth.set(depth)
        metrics.queue_age.set(age)
        return True

    async def alive(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def ready(_: web.Request) -> web.Response:
        why = await obstacle() or (None if await measure() else "the database is not answering")
        return web.Response(status=503, text=f"not ready: {why}\n") if why else web.Response(text="ready\n")

    async def counted(_: web.Request) -> web.Response:
        await measure()
        return web.Response(body=generate_latest(metrics.registry), headers={"Content-Type": CONTENT_TYPE_LATEST})

    return [web.get("/healthz", alive), web.get("/readyz", ready), web.get("/metrics", counted)]
