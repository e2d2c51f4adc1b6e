"""A thread's two flags, which are only ever set, and the scope that it prefers. They outlive its messages."""

from dataclasses import asdict, dataclass

from sqlalchemy import Connection, bindparam, select

from state.database import built_once, upsert
from state.tables import threads


@dataclass(frozen=True, slots=True)
class ThreadFlags:
    joined: bool = False
    untrusted: bool = False


_FLAGS = select(threads.c.joined, threads.c.untrusted).where(
    threads.c.channel == bindparam("channel"), threads.c.thread == bindparam("thread")
)
_SET = built_once(
    threads,
    lambda insert: insert.on_conflict_do_update(
        index_elements=["channel", "thread"],
        set_={name: threads.c[name] | insert.excluded[name] for name in ThreadFlags.__slots__},
    ),
)


def flags(connection: Connection, channel: str, thread: str) -> ThreadFlags:
    row = connection.execute(_FLAGS, {"channel": channel, "thread": thread}).first()
    return ThreadFlags() if row is None else ThreadFlags(*row)


def flag(connection: Connection, channel: str, thread: str, *, joined: bool = False, untrusted: bool = False) -> None:
    if joined or untrusted:
        row = {"channel": channel, "thread": thread, "joined": joined, "untrusted": untrusted}
        connection.execute(_SET(connection), row)


def prefer(connection: Connection, channel: str, thread: str, scope: str) -> None:
    chosen = upsert(connection, threads).on_conflict_do_update(
        index_elements=["channel", "thread"], set_={"prefers": scope}
    )
    connection.execute(chosen, {"channel": channel, "thread": thread, "prefers": scope, **asdict(ThreadFlags())})


def preferred(connection: Connection, channel: str, thread: str) -> str | None:
    scope: str | None = connection.scalar(
        _FLAGS.with_only_columns(threads.c.prefers), {"channel": channel, "thread": thread}
    )
    return scope
