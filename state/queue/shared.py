"""The inbox run by several replicas, through procrastinate on PostgreSQL."""

import asyncio

import procrastinate
import psycopg
import structlog
from procrastinate.exceptions import ConnectorException
from procrastinate.worker import Worker
from sqlalchemy import Connection, text

from state.db.database import Database
from state.db.engines import POSTGRES_TIMEOUTS
from state.errors import DatabaseError
from state.queue.jobs import RECONNECT_S, Attempt, Jobs, attempt_of, queue_of
from state.queue.local import Handler
from state.queue.slots import Sender
from state.records.inbox import Ticket

log = structlog.get_logger()

TASK = "work"
POLL_S = 0.2  # for jobs that another replica has set free
CLEANUP_S = 3  # at a drain, for work that was taken over to delete its duplicate post
_NEVER_S = 86_400  # for procrastinate's own timers that are not wanted

_JOBLESS = text("""
    SELECT id, channel, thread, asker FROM inbox WHERE finished_at IS NULL AND NOT EXISTS (
        SELECT FROM procrastinate_jobs WHERE (args->>'item')::bigint = inbox.id AND status IN ('todo', 'doing')
    ) ORDER BY id
""")
_ADOPTION_LOCK = text("SELECT pg_advisory_xact_lock(hashtext('skillbook adoption'))")
_FIRST_RANK = text("UPDATE inbox SET rank = 0 WHERE id = :id")


class SharedQueue:
    def __init__(self, database: Database, slots: int, drain_s: float, takeover_s: float) -> None:
        self._database = database
        self._slots = slots
        self._drain_s = drain_s
        self._beat_s = takeover_s / 6
        self._silent_s = takeover_s * 2 / 3  # leaves time to notice and to resume
        connector = procrastinate.PsycopgConnector(
            conninfo=database.engine.url.set(drivername="postgresql").render_as_string(hide_password=False),
            min_size=1,
            max_size=4,
            timeout=3,
            reconnect_timeout=2,  # give up early and try afresh, or the pool backs off for minutes
            kwargs=dict(POSTGRES_TIMEOUTS),
            configure=_autocommit,
        )
        self._app = procrastinate.App(connector=connector)
        self._jobs = self._app.job_manager = Jobs(connector, slots)
        retry = procrastinate.RetryStrategy(wait=1)
        self._app.task(name=TASK, pass_context=True, retry=retry)(self._run)
        # Jobs are stored on the inbox's own connection, which is not async. This one is never opened.
        self._storing = procrastinate.App(connector=procrastinate.SyncPsycopgConnector())
        self._worker: Worker | None = None
        self._loops: list[asyncio.Task[None]] = []
        self._handling: set[asyncio.Task[None]] = set()
        self._draining = False

    def add(self, connection: Connection, ticket: Ticket) -> None:
        job = self._storing.configure_task(
            TASK,
            queue=queue_of(Sender(ticket.channel, ticket.asker)),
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
        try:
            await self._app.open_async()
        except (ConnectorException, psycopg.Error) as error:
            raise DatabaseError("The database failed while the queue was starting.") from error
        await self._database.write_in_order(self._adopt)
        self._loops = [asyncio.create_task(self._work()), asyncio.create_task(self._watch())]

    async def drain(self) -> None:
        """Finishes the running work and takes no more, which the other replicas do."""
        self._draining = True
        # Both are repeated: a starting worker forgets a stop, and the connection pool can swallow a cancellation.
        while self._loops and not self._loops[0].done():
            if self._worker:
                self._worker.stop()  # type: ignore[no-untyped-call]
            await asyncio.wait(self._loops[:1], timeout=POLL_S)
        if self._handling:
            await asyncio.wait(self._handling, timeout=min(CLEANUP_S, self._drain_s))
        while left := {task for task in (*self._loops, *self._handling) if task.cancel()}:
            await asyncio.wait(left, timeout=POLL_S)
        await self._app.close_async()

    async def _run(self, context: procrastinate.JobContext, item: int) -> None:
        """Keeps the slot until the work is done, or another replica has taken it over."""
        attempt = attempt_of(context.job)
        released = self._jobs.held[attempt].released
        handling = asyncio.create_task(self._handler(item, context.job.attempts))
        self._handling.add(handling)
        handling.add_done_callback(self._handling.discard)
        handling.add_done_callback(lambda _: released.set())
        try:
            await released.wait()
        except asyncio.CancelledError:
            handling.cancel()
            await asyncio.wait([handling])
            raise
        finally:
            del self._jobs.held[attempt]
        # Work that was taken over is left to notice that itself, since it may have a duplicate post to delete.
        if handling.done():
            handling.result()

    async def _work(self) -> None:
        while not self._draining:
            self._jobs.held.clear()
            self._worker = Worker(
                self._app,
                concurrency=2 * self._slots,  # `Jobs` shares them between turns and other work
                fetch_job_polling_interval=POLL_S,
                abort_job_polling_interval=_NEVER_S,
                shutdown_graceful_timeout=self._drain_s,
                install_signal_handlers=False,
                update_heartbeat_interval=_NEVER_S,  # its own ends at an outage or a drain; `_watch` sends ours
                stalled_worker_timeout=_NEVER_S,  # a replica that was only paused stays on the register
            )
            try:
                await self._worker.run()  # type: ignore[no-untyped-call]
            except ConnectorException:
                log.warning("queue_lost_its_database")
            if not self._draining:
                await asyncio.sleep(RECONNECT_S)

    async def _watch(self) -> None:
        unattended: set[Attempt] = set()
        reachable = True
        while True:
            try:
                unattended = await self._check_own(unattended)
                if reachable:  # after an outage, the others get one beat to show that they are alive
                    await self._rescue()
                reachable = True
            except ConnectorException:
                log.warning("takeover_check_failed")
                reachable = False
            await asyncio.sleep(self._beat_s if reachable else min(self._beat_s, RECONNECT_S))

    async def _check_own(self, suspects: set[Attempt]) -> set[Attempt]:
        """Sends the heartbeat, lets go of jobs that were taken over, and frees those unattended at two checks."""
        worker_id = self._worker.worker_id if self._worker else None
        if worker_id is None:
            return set()
        await self._jobs.update_heartbeat(worker_id)
        held = dict(self._jobs.held)
        doing = {attempt_of(job): job for job in await self._jobs.list_jobs_async(status="doing", worker_id=worker_id)}
        for attempt in held.keys() - doing.keys():
            held[attempt].released.set()
        unattended = doing.keys() - self._jobs.held.keys()
        for attempt in unattended & suspects:
            await self._jobs.retry_job(doing[attempt])
        return unattended

    async def _rescue(self) -> None:
        """Hands out again the jobs of replicas that have gone silent."""
        for job in await self._jobs.get_stalled_jobs(seconds_since_heartbeat=self._silent_s):
            if attempt_of(job) not in self._jobs.held:
                await self._jobs.retry_job(job)
                log.info("work_taken_over", item=job.task_kwargs["item"])

    def _adopt(self, connection: Connection) -> None:
        """Makes a job for work that has none, because it was restored from a backup."""
        connection.execute(_ADOPTION_LOCK)
        for row in connection.execute(_JOBLESS).all():
            connection.execute(_FIRST_RANK, {"id": row.id})
            self.add(connection, Ticket(*row))


async def _autocommit(connection: psycopg.AsyncConnection) -> None:
    """Makes each query its own transaction, so that a paused replica holds no lock."""
    await connection.set_autocommit(True)
