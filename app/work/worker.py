"""Sees one piece of the inbox through: claims it, waits out what is down, and gives up on what keeps crashing."""

import asyncio
import time
import uuid
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

import structlog
from sqlalchemy import Connection

from app.access.setups import Setups
from app.chat.aliases import Aliases
from app.chat.vocabulary import ChatRefusedError, ChatUnavailableError
from app.work.job import CONFIRMED, DONE, Job, JobResult, retrying
from app.work.metrics import Metrics
from state.db.database import Database
from state.errors import DatabaseError, SupersededError
from state.records import approvals, inbox, revisions, threads, usage

log = structlog.get_logger()

MAX_CRASHES = 5
ALONE_AFTER = 3  # crashes
GIVE_UP_AFTER_S = 7 * 86_400  # while Slack cannot be reached
LAST_TRY_S = 3600  # for work that is already older than that, because the bot itself was down
STOP_POLL_S = 0.2


class Perform(Protocol):
    async def __call__(self, job: Job, *, give_up: bool) -> JobResult: ...


class _SuspectError(Exception):
    """This work has been cut off so often that it may be the cause."""


@dataclass(repr=False)
class Worker:
    database: Database
    aliases: Aliases
    setups: Setups
    metrics: Metrics
    perform: Perform
    _running: dict[str, Job] = field(default_factory=dict)
    _one_suspect: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def work(self, item: int, rank: int) -> None:
        """Sees the work through, and returns once it is finished here or elsewhere: its lane waits for that."""
        owner, fresh, pause, began = uuid.uuid4().hex, True, 0.0, time.time()
        while True:
            async with AsyncExitStack() as held:
                claim = partial(self._claim, item, owner, rank, fresh=fresh, again=pause > 0)
                try:
                    job = await claim(alone=False)
                except _SuspectError:
                    # One at a time, or a turn that kills the process would have its neighbours given up with it.
                    await held.enter_async_context(self._one_suspect)
                    job = await claim(alone=True)
                if job is None:
                    break
                self._running[owner] = job
                held.callback(self._running.pop, owner)
                try:
                    return await self._finish(job, await self._attempt(job, began))
                except SupersededError:
                    break
                except (DatabaseError, ChatUnavailableError) as error:
                    log.warning("work_delayed", item=item, cause=type(error).__name__)
                    fresh = False
                except Exception:
                    log.exception("work_crashed", item=item, crashes=job.claim.crashes)
                    fresh = True
            pause = min(pause * 2 or 0.2, 15)
            await asyncio.sleep(pause)
        while await retrying(partial(self.database.read, inbox.is_open, item)):
            await asyncio.sleep(STOP_POLL_S)
        return None

    async def watch_for_stops(self) -> None:
        """Polls the database for a "stop" or a deletion, which may have reached another replica."""
        while True:
            await asyncio.sleep(STOP_POLL_S)
            jobs = list(self._running.values())
            if not jobs:
                continue
            stopped = await retrying(partial(self.database.read, inbox.stopped_among, [job.claim.id for job in jobs]))
            for job in jobs:
                if job.claim.id in stopped and not job.stopped.done():
                    job.stopped.set_result(stopped[job.claim.id])

    async def _claim(self, item: int, owner: str, rank: int, *, fresh: bool, again: bool, alone: bool) -> Job | None:
        def claim(connection: Connection) -> tuple[inbox.Claim, threads.ThreadState, int] | None:
            self.aliases.load(connection)
            self.setups.load(connection)
            held = inbox.claim(connection, item, owner, rank, fresh=fresh)
            if held and held.crashes > ALONE_AFTER and not alone:
                raise _SuspectError  # which takes the claim back
            if held is None:
                return None
            return held, threads.state_of(connection, held.channel, held.thread), revisions.changes(connection)

        found = await retrying(partial(self.database.write, claim))
        return found and Job(self.database, *found, resumed=again or found[0].crashes > 1)

    async def _attempt(self, job: Job, began: float) -> JobResult:
        crashed = job.claim.crashes - 1
        deadline = max(job.claim.stored_at + GIVE_UP_AFTER_S, began + LAST_TRY_S)
        if crashed >= 2 * MAX_CRASHES or time.time() > deadline:
            log.error("work_dropped", item=job.claim.id)  # even saying so keeps failing
            return JobResult("failed")
        try:
            return await self.perform(job, give_up=crashed >= MAX_CRASHES)
        except ChatRefusedError as error:
            log.error("slack_refused_a_post", item=job.claim.id, channel=job.claim.channel, error=str(error))
            return JobResult("undeliverable")

    async def _finish(self, job: Job, result: JobResult) -> None:
        held = job.claim

        def finish(connection: Connection) -> None:
            erased = inbox.finish(connection, held, result.outcome) in (inbox.ERASED, inbox.CUT_OFF)
            if held.key.startswith(approvals.CALL_WORK):  # even if its thread could not be told
                approvals.close(connection, held.key.removeprefix(approvals.CALL_WORK))
            if thread := result.thread:
                threads.mark(connection, held.channel, held.thread, joined=thread.joined, untrusted=thread.untrusted)
            if result.usage:
                usage.record(connection, held.key, held.channel, result.usage)
                if erased:
                    usage.forget_question(connection, held.key)

        await retrying(partial(self.database.write_unflushed, finish))
        seconds = time.time() - held.stored_at
        log.info("work_finished", item=held.id, channel=held.channel, outcome=result.outcome, seconds=round(seconds, 3))
        if result.outcome not in (DONE, CONFIRMED):
            self.metrics.turns.labels(result.outcome).inc()
        if result.usage:
            self.metrics.turn_seconds.observe(seconds)
            self.metrics.tokens.labels("input").inc(result.usage.input_tokens)
            self.metrics.tokens.labels("output").inc(result.usage.output_tokens)
