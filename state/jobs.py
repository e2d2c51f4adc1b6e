"""procrastinate's jobs as one replica handles them: fair between channels, fenced, and patient with an outage."""

import asyncio
import zlib
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

import psycopg
from procrastinate import BaseConnector
from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Job, Status
from procrastinate.manager import JobManager, NotificationCallback

# Channels are spread over named queues, so that a worker can pass over one that has taken its share of the slots.
QUEUES = [f"channels-{number}" for number in range(64)]
RECONNECT_S = 0.5

# Both name the attempt, so a replica that is late cannot touch a job that has been handed out again since.
_FINISH = "DELETE FROM procrastinate_jobs WHERE id = %(id)s AND attempts = %(attempts)s"
_RETRY = """
    UPDATE procrastinate_jobs SET status = 'todo', attempts = attempts + 1, scheduled_at = %(at)s
    WHERE id = %(id)s AND attempts = %(attempts)s AND status = 'doing'
"""

Attempt = tuple[int | None, int]


def attempt_of(job: Job) -> Attempt:
    return job.id, job.attempts


def queue_of(channel: str) -> str:
    return QUEUES[zlib.crc32(channel.encode()) % len(QUEUES)]


@dataclass(frozen=True, slots=True)
class Hold:
    queue: str
    released: asyncio.Event = field(default_factory=asyncio.Event)


class Jobs(JobManager):
    def __init__(self, connector: BaseConnector, share: int) -> None:
        super().__init__(connector)
        self._share = share
        self._wake: NotificationCallback | None = None
        self.held: dict[Attempt, Hold] = {}

    async def fetch_job(self, queues: Iterable[str] | None, worker_id: int) -> Job | None:
        """A channel with nothing running here goes first, and one that has its share of the slots waits."""
        taken = Counter(hold.queue for hold in self.held.values())
        idle = tuple(queue for queue in QUEUES if not taken[queue])
        below_share = tuple(queue for queue in QUEUES if taken[queue] < self._share)
        try:
            for choice in filter(None, dict.fromkeys([idle, below_share])):
                if job := await super().fetch_job(list(choice), worker_id):
                    self.held[attempt_of(job)] = Hold(job.queue)
                    return job
        except ConnectorException as error:
            # Raising ends the worker and its turns, which only a worker that was struck off the register needs.
            if isinstance(error.__cause__, psycopg.errors.ForeignKeyViolation):
                raise
        return None

    async def finish_job(self, job: Job, status: Status, delete_job: bool) -> None:
        # If this fails, the job stays "doing" with no one at work on it, which the takeover check puts right.
        with suppress(ConnectorException):
            await self.connector.execute_query_async(_FINISH, id=job.id, attempts=job.attempts)
        await self._look_again(job)

    async def retry_job(
        self,
        job: Job,
        retry_at: datetime | None = None,
        priority: int | None = None,
        queue: str | None = None,
        lock: str | None = None,
    ) -> None:
        with suppress(ConnectorException):
            await self.connector.execute_query_async(_RETRY, id=job.id, attempts=job.attempts, at=retry_at)
        await self._look_again(job)

    async def listen_for_jobs(
        self, *, on_notification: NotificationCallback, queues: Iterable[str] | None = None
    ) -> None:
        self._wake = on_notification
        while True:
            with suppress(ConnectorException):
                await super().listen_for_jobs(on_notification=on_notification, queues=queues)
            await asyncio.sleep(RECONNECT_S)

    async def _look_again(self, job: Job) -> None:
        """PostgreSQL announces only new jobs, not that a thread's next one has become free."""
        if self._wake and job.id:
            await self._wake(channel="", notification={"type": "job_inserted", "job_id": job.id})
