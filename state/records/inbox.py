"""Work that was acked and is owed. Once it is finished, only its key stays."""

import time
from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, bindparam, func, select, update

from state.db.prepared import Prepared
from state.db.tables import inbox
from state.errors import StoppedError, SupersededError

STOPPED = "stopped"
ERASED = "erased"
CUT_OFF = "cut off"  # a text that it had copied is gone, but not what asked for it

_open = inbox.c.finished_at.is_(None)
_mine = (inbox.c.id == bindparam("item")) & (inbox.c.owner == bindparam("me")) & _open


@dataclass(frozen=True, slots=True)
class Ticket:
    """What a queue needs to know: tickets of one channel and thread run in order."""

    id: int
    channel: str
    thread: str
    asker: str | None = None  # set when the work is a turn, which may wait for a model


@dataclass(frozen=True, slots=True)
class Claim:
    """A piece of work, as the process that has taken it holds it."""

    id: int
    owner: str
    key: str
    channel: str
    thread: str
    stored_at: float
    crashes: int  # starts since the last checkpoint that came to nothing, this one included
    stopped: str | None
    payload: str | None
    checkpoint: str | None
    restored: bool  # from a backup, so it may have been done since


_STORE = Prepared.upsert(inbox, lambda insert: insert.on_conflict_do_nothing().returning(inbox.c.id))
_KNOWN = select(inbox.c.id).where(inbox.c.key == bindparam("key"))
_IS_KNOWN = Prepared(_KNOWN)
_CLAIMED = [inbox.c[field] for field in Claim.__slots__]
_CLAIM = Prepared(
    update(inbox)
    .where(inbox.c.id == bindparam("item"), _open, inbox.c.rank <= bindparam("try"))
    .values(owner=bindparam("me"), rank=bindparam("try"), crashes=inbox.c.crashes + bindparam("fresh"))
    .returning(*_CLAIMED)
)
_SAVE = Prepared(
    update(inbox)
    .where(_mine, inbox.c.stopped.is_(None))
    .values(checkpoint=bindparam("progress"), crashes=1)
    .returning(inbox.c.id)
)
_CHECK = select(inbox.c.stopped).where(_mine)
_STOPPED = select(inbox.c.id, inbox.c.stopped).where(
    inbox.c.id.in_(bindparam("items", expanding=True)), inbox.c.stopped.is_not(None)
)
_FINISH = Prepared(
    update(inbox)
    .where(_mine)
    .values(finished_at=bindparam("now"), outcome=bindparam("result"), payload=None, checkpoint=None)
    .returning(inbox.c.stopped)
)


def store(
    connection: Connection, key: str, channel: str, thread: str, payload: str | None, asker: str | None = None
) -> Ticket | None:
    """The new work's ticket, or None if its key was seen before. With no payload, the key is only noted."""
    now = time.time()
    row = {"key": key, "channel": channel, "thread": thread, "payload": payload, "asker": asker, "stored_at": now}
    item = _STORE.scalar(connection, {**row, "finished_at": None if payload else now})
    return None if item is None else Ticket(item, channel, thread, asker)


def follows(connection: Connection, ticket: Ticket | None, cause: Claim) -> Ticket | None:
    """The ticket. If its cause came from a backup, it too may have been done since, so it looks before it posts."""
    if ticket and cause.restored:
        connection.execute(update(inbox).where(inbox.c.id == ticket.id).values(crashes=1, restored=True))
    return ticket


def claim(connection: Connection, item: int, owner: str, rank: int, *, fresh: bool) -> Claim | None:
    """Takes the work over, unless it is finished or the queue has handed it out again since (a higher rank)."""
    row = _CLAIM.first(connection, {"item": item, "me": owner, "try": rank, "fresh": int(fresh)})
    return None if row is None else Claim(*row)


def check(connection: Connection, held: Claim, *, lock: bool = False) -> None:
    """Raises if the work was taken over or stopped. With `lock`, a later stop waits, and sees what this adds."""
    row = connection.execute(_CHECK.with_for_update() if lock else _CHECK, {"item": held.id, "me": held.owner}).first()
    if row is None:
        raise SupersededError
    if row.stopped:
        raise StoppedError(row.stopped)


def save(connection: Connection, held: Claim, checkpoint: str) -> None:
    if not _SAVE.rows(connection, {"item": held.id, "me": held.owner, "progress": checkpoint}):
        check(connection, held)


def finish(connection: Connection, held: Claim, outcome: str) -> str | None:
    """Drops the work's text. Returns the reason why it was stopped, if it was."""
    values = {"item": held.id, "me": held.owner, "now": time.time(), "result": outcome}
    if (row := _FINISH.first(connection, values)) is None:
        raise SupersededError
    stopped: str | None = row[0]
    return stopped


def is_open(connection: Connection, item: int) -> bool:
    return connection.scalar(select(inbox.c.id).where(inbox.c.id == item, _open)) is not None


def is_owed(connection: Connection, key: str) -> bool:
    return connection.scalar(_KNOWN.where(_open), {"key": key}) is not None


def is_erased(connection: Connection, key: str) -> bool:
    return connection.scalar(_KNOWN.where(inbox.c.stopped == ERASED), {"key": key}) is not None


def is_known(connection: Connection, key: str) -> bool:
    return _IS_KNOWN.scalar(connection, {"key": key}) is not None


def outcome_of(connection: Connection, key: str) -> str | None:
    """How the work ended, or None if it has not."""
    return connection.execute(select(inbox.c.outcome).where(inbox.c.key == key)).scalar()


def is_recent(connection: Connection, prefix: str, seconds: float) -> bool:
    """Whether a key that starts so was stored just now."""
    recent = select(inbox.c.id).where(inbox.c.stored_at > time.time() - seconds)
    return connection.scalar(recent.where(inbox.c.key.startswith(prefix, autoescape=True)).limit(1)) is not None


def waiting(connection: Connection) -> list[Ticket]:
    rows = connection.execute(select(inbox.c.id, inbox.c.channel, inbox.c.thread, inbox.c.asker).where(_open))
    return sorted((Ticket(*row) for row in rows), key=lambda ticket: ticket.id)


def is_busy(connection: Connection, channel: str, thread: str) -> bool:
    lane = select(inbox.c.id).where(inbox.c.channel == channel, inbox.c.thread == thread, _open)
    return connection.scalar(lane.limit(1)) is not None


def stop(connection: Connection, channel: str, thread: str | None, asker: str) -> bool:
    """Stops this person's running and waiting turns: in the thread or, with none, in the whole channel."""
    theirs = update(inbox).where(inbox.c.channel == channel, inbox.c.asker == asker, _open, inbox.c.stopped.is_(None))
    chosen = theirs.where(inbox.c.thread == thread) if thread else theirs
    return connection.execute(chosen.values(stopped=STOPPED)).rowcount > 0


def erase(connection: Connection, key: str) -> bool:
    gone = update(inbox).where(inbox.c.key == key).values(stopped=ERASED, payload=None, checkpoint=None)
    return connection.execute(gone).rowcount > 0


def cut_off(connection: Connection, which: ColumnElement[bool], why: str) -> None:
    """Stops unfinished work and drops its checkpoint. Its payload stays, so that it can say how it ended."""
    connection.execute(update(inbox).where(_open, which).values(stopped=why, checkpoint=None))


def stopped_among(connection: Connection, items: Collection[int]) -> dict[int, str]:
    return {row.id: row.stopped for row in connection.execute(_STOPPED, {"items": list(items)})}


def asked_before(connection: Connection, held: Claim, asker: str, seconds: float) -> int:
    """How many turns this person started just before this one, those turned away aside."""
    recent = select(func.count()).where(
        inbox.c.stored_at > held.stored_at - seconds,
        inbox.c.asker == asker,
        inbox.c.id < held.id,
        func.coalesce(inbox.c.outcome, "").not_in(["limited", "denied", "ignored"]),
    )
    return connection.scalar(recent) or 0


def backlog(connection: Connection) -> tuple[int, float]:
    """How much work is owed, and how many seconds the oldest has waited."""
    depth, oldest = connection.execute(select(func.count(), func.min(inbox.c.stored_at)).where(_open)).one()
    return depth, time.time() - oldest if oldest else 0.0
