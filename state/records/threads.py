"""Whether the bot has joined a thread, whether it is untrusted, and the scope that it prefers."""

from dataclasses import asdict, dataclass

from sqlalchemy import Connection, bindparam, select

from state.db.database import built_once, upsert
from state.db.tables import threads


@dataclass(frozen=True, slots=True)
class ThreadState:
    joined: bool = False
    untrusted: bool = False


_STATE = select(threads.c.joined, threads.c.untrusted).where(
    threads.c.channel == bindparam("channel"), threads.c.thread == bindparam("thread")
)
_SET = built_once(
    threads,
    lambda insert: insert.on_conflict_do_update(
        index_elements=["channel", "thread"],
        set_={name: threads.c[name] | insert.excluded[name] for name in ThreadState.__slots__},
    ),
)


def state_of(connection: Connection, channel: str, thread: str) -> ThreadState:
    row = connection.execute(_STATE, {"channel": channel, "thread": thread}).first()
    return ThreadState() if row is None else ThreadState(*row)


def mark(connection: Connection, channel: str, thread: str, *, joined: bool = False, untrusted: bool = False) -> None:
    if joined or untrusted:
        row = {"channel": channel, "thread": thread, "joined": joined, "untrusted": untrusted}
        connection.execute(_SET(connection), row)


def prefer(connection: Connection, channel: str, thread: str, scope: str) -> None:
    chosen = upsert(connection, threads).on_conflict_do_update(
        index_elements=["channel", "thread"], set_={"prefers": scope}
    )
    connection.execute(chosen, {"channel": channel, "thread": thread, "prefers": scope, **asdict(ThreadState())})


def preferred(connection: Connection, channel: str, thread: str) -> str | None:
    return connection.execute(select(threads.c.prefers).filter_by(channel=channel, thread=thread)).scalar()
