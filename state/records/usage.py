"""What turns cost, which skills they read, and which questions no skill answered."""

import time
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

from sqlalchemy import Connection, bindparam, func, insert, select, update

from state.db.prepared import Prepared
from state.db.tables import audit, reads, revisions, turns

CARD = "card"  # the outcome of an alert's card, which reads skills but is no turn
IGNORED = "ignored"  # that of a reply that needed no answer, or a run's draft: they cost tokens but are no turns


@dataclass(frozen=True, slots=True)
class Usage:
    asked: str  # the message's key, which a turn that goes on after an approval shares with its first part
    outcome: str
    input_tokens: int
    output_tokens: int
    read: Mapping[str, str]  # name to scope
    unanswered: bool
    question: str | None
    numbers: Mapping[str, int | None] = field(default_factory=dict)  # of the revisions that were read, by name
    answered: bool = False  # a message got its answer from a skill, and asked for no change, run or schedule


@dataclass(frozen=True, slots=True)
class Totals:
    channel: str
    turns: int
    input_tokens: int
    output_tokens: int


@dataclass(frozen=True, slots=True)
class Unanswered:
    at: float
    channel: str
    text: str | None  # none for a DM, an old question or a deleted one


_TURN = Prepared(insert(turns))
_READ = Prepared.upsert(reads, lambda insert: insert.on_conflict_do_nothing())
_REVISION = Prepared(
    select(func.max(revisions.c.id)).filter_by(**{key: bindparam(key) for key in ("scope", "name", "number")})
)


def record(connection: Connection, key: str, channel: str, usage: Usage) -> None:
    row = {name: getattr(usage, name) for name in Usage.__slots__ if name in turns.c}
    _TURN.rows(connection, {"key": key, "at": time.time(), "channel": channel, **row})
    record_reads(connection, usage.asked, usage.read, usage.numbers)


def record_reads(connection: Connection, key: str, read: Mapping[str, str], numbers: Mapping[str, int | None]) -> None:
    """Records that these skills were read. A skill counts once for each key."""
    for name, scope in read.items():
        revision = _REVISION.scalar(connection, {"scope": scope, "name": name, "number": numbers.get(name)})
        row = {"turn": key, "at": time.time(), "name": name, "scope": scope, "revision": revision}
        _READ.rows(connection, row)


def forget_question(connection: Connection, key: str) -> None:
    connection.execute(update(turns).where(turns.c.key == key).values(question=None))


def mark_flagged(connection: Connection, key: str, at: float) -> None:
    """Records that an answer was said to be wrong. Only the first time counts, and it outlasts the flag itself."""
    connection.execute(update(turns).where(turns.c.key == key, turns.c.flagged_at.is_(None)).values(flagged_at=at))


def tokens_since(connection: Connection, since: float) -> int:
    total = select(func.sum(turns.c.input_tokens + turns.c.output_tokens)).where(turns.c.at >= since)
    return int(connection.scalar(total) or 0)


def is_used_up(connection: Connection, daily_tokens: int) -> bool:
    """Whether that many tokens have been used since midnight UTC."""
    return tokens_since(connection, time.time() // 86_400 * 86_400) >= daily_tokens


def read_in(connection: Connection, key: str, channel: str) -> dict[str, str]:
    """The skills behind one answer in this channel, each with its scope."""
    found = select(reads.c.name, reads.c.scope).join(turns, turns.c.key == reads.c.turn)
    return {
        row.name: row.scope for row in connection.execute(found.where(turns.c.key == key, turns.c.channel == channel))
    }


def revision_read(connection: Connection, key: str, name: str) -> int | None:
    """The id of the revision behind an answer."""
    return connection.execute(select(reads.c.revision).where(reads.c.turn == key, reads.c.name == name)).scalar()


def totals(connection: Connection, since: float) -> list[Totals]:
    count = func.count().filter(turns.c.outcome != IGNORED)
    sums = select(turns.c.channel, count, func.sum(turns.c.input_tokens), func.sum(turns.c.output_tokens))
    sums = sums.where(turns.c.at >= since, turns.c.outcome != CARD)
    rows = connection.execute(sums.group_by(turns.c.channel).order_by(turns.c.channel))
    return [Totals(channel, count, int(taken), int(given)) for channel, count, taken, given in rows]


def read_counts(connection: Connection, since: float, scopes: Collection[str] = ()) -> dict[tuple[str, str], int]:
    """How often each skill of these scopes, or with none of all, was read, the most read first."""
    counts = select(reads.c.scope, reads.c.name, func.count()).where(reads.c.at >= since)
    counts = counts.where(reads.c.scope.in_(scopes)) if scopes else counts
    rows = connection.execute(counts.group_by(reads.c.scope, reads.c.name).order_by(func.count().desc(), reads.c.name))
    return {(scope, name): count for scope, name, count in rows}


def questions(connection: Connection, since: float, channel: str | None, limit: int) -> list[tuple[str, float]]:
    """The latest questions that no skill answered, each with its time. With no channel, those of all."""
    asked = select(turns.c.question, turns.c.at).where(turns.c.question.is_not(None), turns.c.at >= since)
    asked = asked.where(turns.c.channel == channel) if channel else asked
    return [(text, at) for text, at in connection.execute(asked.order_by(turns.c.at.desc()).limit(limit))]


def new_skills(connection: Connection, scope: str, since: float) -> set[str]:
    """The skills that came after this time, by the audit trail, since a revision from git has its commit's date."""
    came = select(audit.c.name).where(audit.c.scope == scope, audit.c.event.in_(("create", "move")), audit.c.at > since)
    return set(connection.scalars(came))


def unanswered(connection: Connection, since: float) -> Iterator[Unanswered]:
    asked = select(turns.c.at, turns.c.channel, turns.c.question).where(turns.c.at >= since, turns.c.unanswered)
    return (Unanswered(*row) for row in connection.execute(asked.order_by("at").execution_options(yield_per=1000)))
