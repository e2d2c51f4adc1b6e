"""In the background, loads the search model and makes the vectors of each skill that is new or has changed."""

import asyncio
import random
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field

import structlog

from app.search.model_files import SearchModelError
from app.settings import Settings
from app.skills.ledger import Ledger
from app.skills.library import BUNDLED, Library
from app.skills.vector_store import VectorStore
from skills_store.scopes import Scope
from state.background import BackgroundThreads
from state.db.database import Database
from state.errors import StorageError
from state.records import revisions

log = structlog.get_logger()

RETRY_S = 300.0  # after the model could not be had
_ROUND_S = 8.0  # so that one scope's import does not keep another's edit waiting


@dataclass(repr=False)
class Indexer:
    settings: Settings
    database: Database
    ledger: Ledger
    library: Library
    _loading: asyncio.Lock = field(default_factory=asyncio.Lock)
    _thread: BackgroundThreads = field(default_factory=lambda: BackgroundThreads("indexer"))
    _next_try: float = 0.0
    _due: set[Scope | None] = field(default_factory=set)  # for their first vectors; none is the bundled skills
    _unfinished: set[Scope | None] = field(default_factory=set)
    _versions: dict[str, int] = field(default_factory=dict)

    async def catch_up(self) -> None:
        """One round. Every skill gets its first vectors before any gets its later ones."""
        if (store := await self.store()) is None:
            return
        versions = await self.database.read(revisions.all_versions)
        self._due |= {Scope(key) for key, version in versions.items() if self._versions.get(key) != version}
        self._versions = versions
        self._due |= self.library.take_lacking()
        self._unfinished |= self._due
        if await self._fill(store, self._due, first=True):
            await self._fill(store, self._unfinished, first=False)

    async def store(self) -> VectorStore | None:
        """Loads the search model if there is one. Gives none while words alone must do."""
        async with self._loading:
            return self.library.vectors or await self._load_model()

    async def _fill(self, store: VectorStore, scopes: set[Scope | None], *, first: bool) -> bool:
        """Works on the scopes for a while, and drops those that are done. Says whether no more can be done."""
        deadline = time.monotonic() + _ROUND_S
        for scope in random.sample(list(scopes), len(scopes)):
            with suppress(StorageError):  # one scope's folder is away, which the others need not wait for
                skills = (await self.library.fresh(scope)).skills
                batches = await self._thread.run(store.batches, skills, first)
                for batch in batches:
                    if time.monotonic() > deadline and batch is not batches[0]:
                        return False
                    await self._thread.run(store.fill, scope, batch, first)
                scopes.discard(scope)
                if skills and not first:
                    log.info("vectors_ready", scope=str(scope or BUNDLED))
            if time.monotonic() > deadline and not first:
                return False
        return True

    async def _load_model(self) -> VectorStore | None:
        model = self.settings.search.model
        if model is None or time.monotonic() < self._next_try:
            return None
        try:
            store = await _in_daemon(lambda: VectorStore.open(model, self.settings, self.database, self.ledger))
        except SearchModelError as error:
            log.warning("search_by_words_alone", model=model, cause=str(error))
            self._next_try = time.monotonic() + RETRY_S
            return None
        self._due |= {None, *await self.database.run(self.ledger.scopes)}
        self.library.vectors = store
        log.info("search_model_loaded", model=model)
        return store


async def _in_daemon(work: Callable[[], VectorStore]) -> VectorStore:
    """Runs the work in a daemon thread. Python waits for an executor's threads at exit, and a download can hang."""
    done: Future[VectorStore] = Future()
    done.set_running_or_notify_cancel()

    def run() -> None:
        try:
            done.set_result(work())
        except Exception as error:
            done.set_exception(error)

    threading.Thread(target=run, name="search-model", daemon=True).start()
    return await asyncio.wrap_future(done)
