"""procrastinate's jobs as one replica handles them: fair between senders, fenced, and patient with an outage."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

import psycopg
from procrastinate import BaseConnector
from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Job, Status
from procrastinate.manager import JobManager, NotificationCallback

from state.queue.slots import Sender, Slots

RECONNECT_S = 0.5

_WAITING = "SELECT DISTINCT queue_name FROM procrastinate_jobs WHERE status = 'todo'"
# Both name the attempt, so a replica that is late cannot touch a job that has been handed out again since.
_FINISH = "DELETE FROM procrastinate_jobs WHERE id = %(id)s AND attempts = %(attempts)s"
_RETRY = """
    UPDATE procrastinate_jobs SET status = 'todo', attempts = attempts + 1, scheduled_at = %(at)s
    WHERE id = %(id)s AND attempts = %(attempts)s AND status = 'doing'
"""

Attempt = tuple[int | None, int]


def attempt_of(job: Job) -> Attempt:
    return job.id, job.attempts


def queue_of(sender: Sender) -> str:
    """The name of a sender's own queue, which a worker passes over once it has taken its share of the slots."""
    return f"{sender.channel} {sender.asker or ''}".strip()


def sender_of(queue: str) -> Sender:
    channel, _, asker = queue.partition(" ")
    return Sender(channel, asker or None)


@dataclass(frozen=True, slots=True)
class Hold:
    """The slot that one attempt at a job takes."""

    sender: Sender
    released: asyncio.Event = field(default_factory=asyncio.Event)


class Jobs(JobManager):
    def __init__(self, connector: BaseConnector, slots: int) -> None:
        super().__init__(connector)
        self._slots = slots
        self._wake: NotificationCallback | None = None
        self.held: dict[Attempt, Hold] = {}

    async def fetch_job(self, queues: Iterable[str] | None, worker_id: int) -> Job | None:
        try:
            waiting = [sender_of(row["queue_name"]) for row in await self.connector.execute_query_all_async(_WAITING)]
            slots = Slots(self._slots)
            for hold in self.held.values():
                slots.acquire(hold.sender)
            for rank in slots.next_up(waiting):
                if job := await super().fetch_job(list(map(queue_of, rank)), worker_id):
                    self.held[attempt_of(job)] = Hold(sender_of(job.queue))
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
        await self._wake_worker(job)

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
        await self._wake_worker(job)

    async def listen_for_jobs(
        self, *, on_notification: NotificationCallback, queues: Iterable[str] | None = None
    ) -> None:
        self._wake = on_notification
        while True:
            with suppress(ConnectorException):
                await super().listen_for_jobs(on_notification=on_notification, queues=queues)
            await asyncio.sleep(RECONNECT_S)

    async def _wake_worker(self, job: Job) -> None:
        """Has the worker look again. PostgreSQL announces only new jobs, not that a thread's next one is free."""
        if self._wake and job.id:
            await self._wake(channel="", notification={"type": "job_inserted", "job_id": job.id})
