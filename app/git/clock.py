"""Runs each remote's rounds inside the bot."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import structlog

from app.chat.aliases import Aliases
from app.chat.vocabulary import ChatError, Directory
from app.git.report import Report, SyncStatus
from app.git.round import Sync
from app.settings import Settings
from app.skills.ledger import Ledger
from app.skills.writer import SkillWriter
from state.background import BackgroundThreads
from state.db.database import Database

log = structlog.get_logger()

NAME_S = 5.0


@dataclass(kw_only=True, repr=False)
class GitClock:
    settings: Settings
    database: Database
    ledger: Ledger
    writer: SkillWriter
    aliases: Aliases
    directory: Directory

    def __post_init__(self) -> None:
        # A round may wait minutes for its host, so each remote has a thread.
        self._threads = BackgroundThreads("git", len(self.settings.git) or 1)
        self._running: dict[asyncio.Future[Report | None], Sync] = {}
        self._told: dict[str, object] = {}
        self._stopped = False

    def steps(self) -> list[tuple[float, Callable[[], Awaitable[None]]]]:
        """Each remote's round, with the seconds between two of its runs."""
        return [(each.every_s, partial(self._round, name)) for name, each in self.settings.git.items() if each.every_s]

    async def stop(self) -> None:
        self._stopped = True
        for sync in self._running.values():
            sync.stop()
        await asyncio.gather(*self._running, return_exceptions=True)

    async def _round(self, name: str) -> None:
        if self._stopped:
            return
        scope = self.aliases.scope(self.settings.git[name].scope)
        name_of = partial(self._name_of, asyncio.get_running_loop())
        sync = Sync(self.settings, name, scope, self.database, self.ledger, self.writer, name_of)
        running = self._threads.run(partial(sync.run, when_due=True))
        self._running[running] = sync
        running.add_done_callback(self._running.pop)
        if (report := await asyncio.shield(running)) and not self._stopped:
            self._log(name, report)

    def _name_of(self, loop: asyncio.AbstractEventLoop, user: str) -> str | None:
        """A person's name for a commit's message, asked from a round's thread."""
        with suppress(ChatError, TimeoutError):
            asked = asyncio.wait_for(self.directory.actor(user), NAME_S)
            return asyncio.run_coroutine_threadsafe(asked, loop).result().name
        return None

    def _log(self, name: str, report: Report) -> None:
        counts = Counter(
            each.status.value for each in report.results.values() if each.status is not SyncStatus.UNCHANGED
        )
        news = (counts, report.refused, report.warnings)
        if self._told.get(name) == news and not counts.keys() - {SyncStatus.REFUSED, SyncStatus.CONFLICT}:
            return
        self._told[name] = news
        if counts:
            log.info("git_round", remote=name, **counts)
        for each in report.refused[:20]:
            log.warning("git_refused", remote=name, path=each.path, cause=each.full_reason)
        for warning in report.warnings:
            log.warning("git_warning", remote=name, cause=warning)
