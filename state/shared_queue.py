"""The inbox run by several replicas, through procrastinate on PostgreSQL."""

import asyncio
import zlib
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

import procrastinate
import structlog
from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Job, Status
from procrastinate.manager import JobManager
from procrastinate.worker import Worker
from sqlalchemy import Connection, text

from state.database import Database
from state.errors import DatabaseError
from state.inbox import Ticket
from state.queue import Handler, channel_share

log = structlog.get_logger()

TASK = "work"
# Channels are spread over named queues, so that a worker can pass over one that has taken its share of the slots.
QUEUES = [f"channels-{number}" for number in range(64)]
POLL_S = 0.2  # nothing announces that a thread's next job has become free

# Work with no job: it was restored from a backup, or its job was lost as a connection broke.
_JOBLESS = text("""
    SELECT id, channel, thread FROM inbox WHERE finished_at IS NULL AND id NOT IN (
        SELECT (args->>'item')::bigint FROM procrastinate_jobs WHERE status IN ('todo', 'doing')
    ) ORDER BY id
""")
_ADOPTION_LOCK = text("SELECT pg_try_advisory_xact_lock(hashtext('skillbook adoption'))")
_FIRST_RANK = text("UPDATE inbox SET rank = 0 WHERE id = :id")


class _FairJobs(JobManager):
    def __init__(self, connector: procrastinate.BaseConnector, share: int) -> None:
        super().__init__(connector)
        self._share = share
        self.held: dict[int | None, str] = {}

    async def fetch_job(self, queues: Iterable[str] | None, worker_id: int) -> Job | None:
        taken = Counter(self.held.values())
        full = {queue for queue, count in taken.items() if count >= self._share}
        job = await super().fetch_job([queue for queue in QUEUES if queue not in full] if full else None, worker_id)
        if job:
            self.held[job.id] = job.queue
        return job

    async def finish_job(self, job: Job, status: Status, delete_job: bool) -> None:
        # If this fails, the job stays "doing" with no one at work on it, which `_rescue` puts right.
        with suppress(ConnectorException):
            await super().finish_job(job, status, delete_job)


class SharedQueue:
    def __init__(self, database: Database, slots: int, drain_s: float, takeover_s: float) -> None:
        self._database = database
        self._slots = slots
        self._drain_s = drain_s
        self._beat_s = takeover_s / 6
        self._silent_s = takeover_s * 2 / 3  # leaves time to notice and to resume
        conninfo = database.engine.url.set(drivername="postgresql").render_as_string(hide_password=False)
        connector = procrastinate.PsycopgConnector(
            conninfo=conninfo,
            min_size=1,
            max_size=4,
            timeout=3,
            reconnect_timeout=2,  # give up early and try afresh, or the pool backs off for minutes
            # Each query is its own transaction, so a paused replica holds no lock.
            kwargs={"connect_timeout": 3, "autocommit": True},
        )
        self._app = procrastinate.App(connector=connector)
        self._jobs = self._app.job_manager = _FairJobs(connector, channel_share(slots))
        self._task = self._app.task(name=TASK, pass_context=True, retry=True)(self._run)
        self._worker: Worker | None = None
        self._loops: list[asyncio.Task[None]] = []
        self._draining = False

    def add(self, connection: Connection, ticket: Ticket) -> None:
        job = self._task.configure(
            queue=QUEUES[zlib.crc32(ticket.channel.encode()) % len(QUEUES)],
            lock=f"{ticket.channel}:{ticket.thread}",
            connection=connection.connection.driver_connection,
        )
        try:
            job.defer(item=ticket.id)
        except ConnectorException as error:
            raise DatabaseError("The database failed while a job was being stored.") from error

    def stored(self, ticket: Ticket) -> None:
        """PostgreSQL tells the workers."""

    async def start(self, handler: Handler) -> None:
        self._handler = handler
        await self._app.open_async()
        self._loops = [asyncio.create_task(self._work()), asyncio.create_task(self._watch())]

    async def drain(self) -> None:
        """Finishes the running work and takes no more, which the other replicas do."""
        self._draining = True
        if self._loops:
            self._loops[0].cancel()  # which procrastinate takes as a request to stop gracefully
            await asyncio.wait(self._loops[:1])
            self._loops[1].cancel()
            await asyncio.gather(*self._loops, return_exceptions=True)
        await self._app.close_async()

    async def _run(self, context: procrastinate.JobContext, item: int) -> None:
        try:
            await self._handler(item, context.job.attempts)
        finally:
            self._jobs.held.pop(context.job.id, None)

    async def _work(self) -> None:
        """A procrastinate worker ends when its connection breaks, so a new one is started."""
        while not self._draining:
            self._jobs.held.clear()
            self._worker = Worker(
                self._app,
                concurrency=self._slots,
                fetch_job_polling_interval=POLL_S,
                abort_job_polling_interval=3600,
                shutdown_graceful_timeout=self._drain_s,
                delete_jobs="always",
                install_signal_handlers=False,
                update_heartbeat_interval=self._beat_s,
                stalled_worker_timeout=self._silent_s,
            )
            try:
                await self._worker.run()  # type: ignore[no-untyped-call]
            except ConnectorException:
                log.warning("queue_lost_its_database")
            if not self._draining:
                await asyncio.sleep(0.5)

    async def _watch(self) -> None:
        unattended: set[int | None] = set()
        while True:
            try:
                unattended = await self._rescue(unattended)
                await self._database.write(self._adopt)
            except (ConnectorException, DatabaseError):
                log.warning("takeover_check_failed")
            await asyncio.sleep(self._beat_s)

    async def _rescue(self, suspects: set[int | None]) -> set[int | None]:
        """Hands out again the jobs of silent replicas, and our own that were left "doing" at two checks running."""
        worker_id = self._worker.worker_id if self._worker else None
        unattended: list[Job] = []
        if worker_id is not None:
            await self._jobs.update_heartbeat(worker_id)  # a draining worker has stopped sending its own
            doing = await self._jobs.list_jobs_async(status="doing", worker_id=worker_id)
            unattended = [job for job in doing if job.id not in self._jobs.held]
        stalled = await self._jobs.get_stalled_jobs(seconds_since_heartbeat=self._silent_s)
        for job in [*stalled, *(job for job in unattended if job.id in suspects)]:
            with suppress(ConnectorException):  # another replica was quicker
                await self._jobs.retry_job(job, retry_at=datetime.fromtimestamp(0, UTC))
                log.info("work_taken_over", item=job.task_kwargs["item"])
        return {job.id for job in unattended}

    def _adopt(self, connection: Connection) -> None:
        if connection.scalar(_ADOPTION_LOCK):
            for row in connection.execute(_JOBLESS).all():
                connection.execute(_FIRST_RANK, {"id": row.id})
                self.add(connection, Ticket(*row))
