"""The tools that ran in a thread and what they printed, for its later turns."""

import time
from collections.abc import Collection
from dataclasses import asdict, dataclass

from sqlalchemy import Connection, case, delete, select, update

from state.db.database import upsert
from state.db.tables import outputs, posts
from state.errors import StoppedError, SupersededError
from state.records import inbox
from state.records.inbox import Claim

KEPT_S = 86_400  # the text


@dataclass(frozen=True, slots=True)
class ToolOutput:
    """One call of a tool, with credentials masked."""

    call: str
    ending: str
    text: str | None


def record(connection: Connection, by: Claim, step: str, work: str, output: ToolOutput) -> None:
    """Keeps it, unless what it came from has been erased meanwhile. Deleting the message `work` erases it."""
    try:
        inbox.check(connection, by, lock=True)
    except (StoppedError, SupersededError) as ended:
        if str(ended) != inbox.STOPPED:
            return
    row = {"job": by.key, "step": step, "work": work, "channel": by.channel, "thread": by.thread, "at": time.time()}
    statement = upsert(connection, outputs).on_conflict_do_update(index_elements=["job", "step"], set_=asdict(output))
    connection.execute(statement, row | asdict(output))


def move(connection: Connection, job: str, thread: str) -> None:
    """Gives a job's outputs the thread that it has started since."""
    connection.execute(update(outputs).where(outputs.c.job == job).values(thread=thread))


def of_jobs(connection: Connection, jobs: Collection[str], most: int) -> list[tuple[str, ToolOutput]]:
    """The latest ones, each with its job's key, oldest first. One whose day is over has no text, swept or not."""
    text = case((outputs.c.at > time.time() - KEPT_S, outputs.c.text))
    query = select(outputs.c.job, outputs.c.call, outputs.c.ending, text).where(outputs.c.job.in_(jobs))
    rows = connection.execute(query.order_by(outputs.c.at.desc()).limit(most)).all()
    return [(job, ToolOutput(*rest)) for job, *rest in reversed(rows)]


def threads_that_ran(connection: Connection, channel: str, call: str) -> set[str]:
    return set(connection.scalars(select(outputs.c.thread).where(outputs.c.channel == channel, outputs.c.call == call)))


def erase(connection: Connection, message: str, quoting: Collection[str]) -> None:
    """Erases those that the message asked for, was quoted for, or told of as a post of ours."""
    channel, _, ts = message.partition(":")
    told = select(posts).where(
        posts.c.thread == outputs.c.thread, posts.c.ts == ts, posts.c.key.startswith(outputs.c.job + "/")
    )
    connection.execute(delete(outputs).where(outputs.c.work.in_([message, *quoting])))
    connection.execute(delete(outputs).where(outputs.c.channel == channel, told.exists()))
