"""Skills' vectors, by the digest of the file and what made them. Any of them can be made again.

The `model` column starts with the model's key. After a colon, it says how the file was split into passages.
"""

from collections.abc import Collection, Iterator, Mapping

from sqlalchemy import Connection, delete, select

from state.db.database import upsert
from state.db.tables import heads, vectors

_BATCH = 500


def stored(connection: Connection, model: str, digests: Collection[str]) -> set[str]:
    ours = select(vectors.c.digest).where(vectors.c.model == model)
    return {each for batch in _batches(digests) for each in connection.scalars(ours.where(vectors.c.digest.in_(batch)))}


def is_any_lacking(connection: Connection, scope: str) -> bool:
    """Whether a skill of the scope has no vector, by any model."""
    made = select(vectors.c.digest).where(vectors.c.digest == heads.c.digest).exists()
    lacking = select(heads.c.name).where(heads.c.scope == scope, heads.c.digest.is_not(None), ~made)
    return connection.scalar(lacking.limit(1)) is not None


def load(connection: Connection, model: str, digests: Collection[str]) -> dict[str, bytes]:
    ours = select(vectors.c.digest, vectors.c.numbers).where(vectors.c.model == model)
    batches = (connection.execute(ours.where(vectors.c.digest.in_(batch))) for batch in _batches(digests))
    return {row.digest: row.numbers for rows in batches for row in rows}


def made_by(connection: Connection, key: str, digests: Collection[str]) -> list[bytes]:
    """All that a model has made of a few files, however they were split."""
    ours = select(vectors.c.numbers).where(vectors.c.digest.in_(digests), vectors.c.model.startswith(f"{key}:"))
    return list(connection.scalars(ours))


def store(connection: Connection, model: str, made: Mapping[str, bytes]) -> None:
    # Sorted, so that two replicas that store the same ones cannot wait for each other.
    if rows := [{"digest": digest, "model": model, "numbers": made[digest]} for digest in sorted(made)]:
        connection.execute(upsert(connection, vectors).on_conflict_do_nothing(), rows)


def erase_replaced(connection: Connection, key: str, kept: str, digests: Collection[str]) -> None:
    """Erases what a model has made of a few files, but for the vectors under `kept`."""
    ours = delete(vectors).where(vectors.c.digest.in_(digests), vectors.c.model.startswith(key))
    connection.execute(ours.where(vectors.c.model != kept))


def erase(connection: Connection, digests: Collection[str]) -> None:
    for batch in _batches(digests):
        connection.execute(delete(vectors).where(vectors.c.digest.in_(batch)))


def _batches(digests: Collection[str]) -> Iterator[list[str]]:
    listed = list(digests)
    return (listed[start : start + _BATCH] for start in range(0, len(listed), _BATCH))
