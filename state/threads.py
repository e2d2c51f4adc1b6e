"""A thread's two marks. Each is only ever set, and outlives the thread's messages."""

from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, select

from state.database import upsert
from state.tables import threads


@dataclass(frozen=True, slots=True)
class Marks:
    joined: bool = False
    untrusted: bool = False


_MARKS = select(threads.c.joined, threads.c.untrusted).where(
    threads.c.channel == bindparam("channel"), threads.c.thread == bindparam("thread")
)


def marks(connection: Connection, channel: str, thread: str) -> Marks:
    row = connection.execute(_MARKS, {"channel": channel, "thread": thread}).first()
    return Marks() if row is None else Marks(*row)


def mark(connection: Connection, channel: str, thread: str, *, joined: bool = False, untrusted: bool = False) -> None:
    new = {"joined": joined, "untrusted": untrusted}
    if raised := {name: True for name, value in new.items() if value}:
        statement = upsert(connection, threads).on_conflict_do_update(index_elements=["channel", "thread"], set_=raised)
        connection.execute(statement, {"channel": channel, "thread": thread, **new})
