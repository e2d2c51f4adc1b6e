"""Which message stands for each thing that we had to say."""

import time
from dataclasses import dataclass

from sqlalchemy import Connection, case, select, update

from state.db.database import built_once
from state.db.tables import posts

RECHECK_FOR_S = 3600


@dataclass(frozen=True, slots=True)
class Post:
    channel: str
    thread: str | None
    ts: str


_POSTS = select(posts.c.channel, posts.c.thread, posts.c.ts)
_RECORD = built_once(posts, lambda insert: insert.on_conflict_do_nothing().returning(posts.c.key))


def find(connection: Connection, key: str) -> Post | None:
    row = connection.execute(_POSTS.where(posts.c.key == key)).first()
    return None if row is None else Post(*row)


def record(connection: Connection, key: str, post: Post, subject: str | None) -> Post:
    """Gives the post that counts, which is the first one recorded under the key."""
    row = {"key": key, "subject": subject, "channel": post.channel, "thread": post.thread, "ts": post.ts}
    if connection.scalar(_RECORD(connection), {**row, "at": time.time()}):
        return post
    return find(connection, key) or post


def recheck(connection: Connection, key: str, in_s: float) -> None:
    """Asks for a look at whether the post has a duplicate."""
    connection.execute(update(posts).where(posts.c.key == key).values(recheck_at=time.time() + in_s))


def due_for_recheck(connection: Connection) -> list[str]:
    """The keys whose look is due."""
    return list(connection.scalars(select(posts.c.key).where(posts.c.recheck_at <= time.time())))


def take_for_recheck(connection: Connection, key: str) -> Post | None:
    """Puts its next look at four times its age. Gives nothing if another replica has just done so."""
    now = time.time()
    age = now - posts.c.at
    due = update(posts).where(posts.c.key == key, posts.c.recheck_at <= now)
    taken = connection.execute(due.values(recheck_at=case((age < RECHECK_FOR_S, now + 3 * age)))).rowcount
    return find(connection, key) if taken else None


def cards(connection: Connection, subject: str) -> list[Post]:
    return [Post(*row) for row in connection.execute(_POSTS.where(posts.c.subject == subject).order_by(posts.c.at))]
