"""A thread's two flags. Each is only ever set, and outlives the thread's messages."""

from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, select

from state.database import built_once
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
