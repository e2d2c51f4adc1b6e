"""The bot's life: what starts first, when it is ready, and what it finishes before it stops."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress

import structlog
from aiohttp import web

from adapters.api import health
from adapters.server.wiring import Wiring
from app.chat.vocabulary import ChatError
from app.housekeeping import run_periodically
from app.model import ModelDownError
from app.settings import Secrets, Settings
from app.turn.context import OnCatalog
from state.db.database import Database
from state.queue.local import LocalQueue, Queue
from state.records import tracking

log = structlog.get_logger()

DRAIN_S = 25  # most supervisors kill 30 s after SIGTERM
WARM_S = 10  # then it is ready, though the search model is still on its way or a large scope is not indexed


class StartError(Exception):
    """Slack will not have the bot. The message says what to mend."""


class Bot:
    def __init__(
        self, settings: Settings, keys: Secrets, database: Database, on_catalog: OnCatalog | None = None
    ) -> None:
        self._database = database
        self._queue = _queue(settings, database)
        self._parts = Wiring(settings=settings, keys=keys, database=database, queue=self._queue, on_catalog=on_catalog)
        self.ledger, self.writer, self.resolver = self._parts.ledger, self._parts.writer, self._parts.resolver
        self._chores: list[asyncio.Task[object]] = []
        self._working = False
        self._model_loaded = asyncio.Event()
        self._stage: str | None = "starting"

    def routes(self) -> list[web.RouteDef]:
        probes = health.routes(self._database, self.ledger.volume, self._parts.metrics, self._obstacle)
        return [*self._parts.gateway.routes(), *probes, *self._parts.api_routes]

    async def start(self) -> None:
        """Returns once it is ready. Messages are stored and answered sooner, while it warms up."""
        variable = "SLACK_BOT_TOKEN"
        try:
            await self._parts.api.identify()
            await self._database.read(self._parts.aliases.load)
            await self._database.read(self._parts.setups.load)
            await self._database.write(tracking.disconnect_all, self._parts.library.remotes)
            await self._database.run(self.ledger.recover)
            await self._queue.start(self._work)
            self._working = True
            variable = "SLACK_APP_TOKEN"
            await self._parts.gateway.start()
        except ChatError as error:
            if error.code == "unreachable":
                raise StartError("Slack cannot be reached. Check the network, the proxy and slack.api_url.") from error
            raise StartError(
                f"Slack answered {error} to {variable}. `skillbook doctor` says how to mend it."
            ) from error
        self._stage = "warming up"
        self._in_background(self._parts.worker.watch_for_stops())
        steps = (
            self._load_model(),
            self._parts.indexer.store(),
            self._parts.library.warm(hurry=self._parts.model is not None),
        )
        loading, *warming = map(self._in_background, steps)
        await asyncio.wait([loading])
        await asyncio.wait(warming, timeout=WARM_S)
        self._in_background(run_periodically(self._parts.periodic))
        self._stage = None

    async def stop(self) -> None:
        self._stage = "stopping"
        self._model_loaded.set()
        await self._parts.gateway.close()
        await self._parts.git.stop()
        if self._working:
            await self._queue.drain()
        await self._parts.background.finish()
        for chore in self._chores:
            chore.cancel()
        self._parts.home.stop()
        await self._parts.toolbox.close()
        if self._parts.model:
            await self._parts.model.close()
        await self._parts.api.close()

    async def _obstacle(self) -> str | None:
        return self._stage or (None if await self._parts.gateway.is_listening() else "not connected to Slack")

    def _in_background(self, chore: Coroutine[None, None, object]) -> asyncio.Task[object]:
        def report(task: asyncio.Task[object]) -> None:
            if not task.cancelled() and (error := task.exception()):
                log.error("chore_failed", exc_info=error)

        self._chores.append(task := asyncio.create_task(chore))
        task.add_done_callback(report)
        return task

    async def _load_model(self) -> None:
        try:
            with suppress(ModelDownError):  # each turn says so
                if self._parts.model:
                    await self._parts.model.warm()
        finally:
            self._model_loaded.set()

    async def _work(self, item: int, rank: int) -> None:
        await self._model_loaded.wait()  # a kill while the model's library loads must not count against any turn
        await self._parts.worker.work(item, rank)


def _queue(settings: Settings, database: Database) -> Queue:
    if not database.shared:
        return LocalQueue(database, settings.limits.slots, DRAIN_S)
    from state.queue.shared import SharedQueue  # procrastinate is slow to import

    return SharedQueue(database, settings.limits.slots, DRAIN_S, settings.limits.takeover_s)
