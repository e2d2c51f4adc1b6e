"""Whether the bot has joined a thread, whether it is untrusted, and the scope that it prefers."""

from dataclasses import asdict, dataclass

from sqlalchemy import Connection, bindparam, select

from state.db.database import upsert
from state.db.prepared import Prepared
from state.db.tables import threads


@dataclass(frozen=True, slots=True)
class ThreadState:
    joined: bool = False
    untrusted: bool = False


_STATE = Prepared(
    select(threads.c.joined, threads.c.untrusted).filter_by(channel=bindparam("channel"), thread=bindparam("thread"))
)
_SET = Prepared.upsert(
    threads,
    lambda insert: insert.on_conflict_do_update(
        index_elements=["channel", "thread"],
        set_={name: threads.c[name] | insert.excluded[name] for name in ThreadState.__slots__},
    ),
)


def state_of(connection: Connection, channel: str, thread: str) -> ThreadState:
    row = _STATE.first(connection, {"channel": channel, "thread": thread})
    return ThreadState() if row is None else ThreadState(*row)


def mark(connection: Connection, channel: str, thread: str, *, joined: bool = False, untrusted: bool = False) -> None:
    if joined or untrusted:
        row = {"channel": channel, "thread": thread, "joined": joined, "untrusted": untrusted}
        _SET.rows(connection, row)


def prefer(connection: Connection, channel: str, thread: str, scope: str) -> None:
    chosen = upsert(connection, threads).on_conflict_do_update(
        index_elements=["channel", "thread"], set_={"prefers": scope}
    )
    connection.execute(chosen, {"channel": channel, "thread": thread, "prefers": scope, **asdict(ThreadState())})


def preferred(connection: Connection, channel: str, thread: str) -> str | None:
    return connection.execute(select(threads.c.prefers).filter_by(channel=channel, thread=thread)).scalar()
