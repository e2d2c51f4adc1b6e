"""Which message stands for each thing that we had to say."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Self

from sqlalchemy import Connection, bindparam, case, select, update

from state.db.prepared import Prepared
from state.db.tables import posts

RECHECK_FOR_S = 3600


@dataclass(frozen=True, slots=True)
class Post:
    channel: str
    thread: str | None
    ts: str


@dataclass(frozen=True, slots=True)
class GivenSkills:
    """The skills that an answer or an alert's card came from."""

    names: tuple[str, ...] = ()
    is_card: bool = False  # under an alert, so it has only their first steps
    sections: tuple[str, ...] = ()  # an anchor for each name, empty for a whole skill. None at all if all are whole

    @property
    def places(self) -> list[str]:
        return [f"{name}#{anchor}" if anchor else name for name, anchor in zip_longest(self.names, self.sections)]

    @property
    def stored(self) -> str | None:
        return json.dumps(self.places) if self.names else None

    @classmethod
    def from_stored(cls, stored: str, *, is_card: bool) -> Self:
        names, _, anchors = zip(*(each.partition("#") for each in json.loads(stored) or [""]), strict=True)
        return cls(tuple(filter(None, names)), is_card, anchors if any(anchors) else ())


@dataclass(frozen=True, slots=True)
class ThreadPost:
    channel: str
    ts: str
    job: str  # the key of the work that posted it
    approval: str | None  # whose card it is, or a page of that


NO_SKILLS = GivenSkills()
_POSTS = select(posts.c.channel, posts.c.thread, posts.c.ts)
_GIVING = select(posts).where(posts.c.thread.in_(bindparam("threads", expanding=True)), posts.c.skills.is_not(None))
_RECORD = Prepared.upsert(posts, lambda insert: insert.on_conflict_do_nothing().returning(posts.c.key))


def find(connection: Connection, key: str) -> Post | None:
    row = connection.execute(_POSTS.where(posts.c.key == key)).first()
    return None if row is None else Post(*row)


def record(connection: Connection, key: str, post: Post, subject: str | None, given: GivenSkills = NO_SKILLS) -> Post:
    """Returns the post that counts, which is the first one recorded under the key."""
    row = {"key": key, "subject": subject, "channel": post.channel, "thread": post.thread, "ts": post.ts}
    about = {"skills": given.stored, "is_alert_card": given.is_card}
    if _RECORD.scalar(connection, {**row, **about, "at": time.time()}):
        return post
    return find(connection, key) or post


def as_own_thread(connection: Connection, key: str) -> None:
    """Counts a post in a channel as part of the thread that it starts, so that a reply finds what it came from."""
    connection.execute(update(posts).where(posts.c.key == key, posts.c.thread.is_(None)).values(thread=posts.c.ts))


def skills_given(
    connection: Connection, thread: str, messages: Sequence[tuple[str, bool]] = ()
) -> dict[tuple[str, str], GivenSkills]:
    """What the posts in a thread gave, by the id that its channel had then and each post's `ts`.

    `messages` has the `ts` of each in the thread, in order, and whether it is ours. They place a post that has no `ts`.
    """
    rows, given = connection.execute(_GIVING, {"threads": [thread, *(ts for ts, _ in messages)]}), {}
    for row in sorted(rows, key=lambda row: row.at):
        if ts := row.ts or next((ts for ts, ours in messages if ours and ts > row.thread), None):
            given[row.channel, ts] = GivenSkills.from_stored(row.skills, is_card=row.is_alert_card)
    return given


def in_thread(connection: Connection, thread: str) -> list[ThreadPost]:
    """The replies in the threads of any channel that start at this `ts`, oldest first."""
    rows = connection.execute(select(posts).where(posts.c.thread == thread).order_by(posts.c.ts))
    return [
        ThreadPost(row.channel, row.ts, row.key.partition("/")[0], row.subject and row.subject.partition("/")[0])
        for row in rows
    ]


def last_given(connection: Connection, channel: str, since: str) -> GivenSkills:
    """What the channel's latest post that gave skills gave, among the threads that began after the `ts` `since`."""
    giving = select(posts).where(posts.c.thread > since, posts.c.channel == channel, posts.c.skills.is_not(None))
    row = connection.execute(giving.order_by(posts.c.at.desc()).limit(1)).first()
    return GivenSkills.from_stored(row.skills, is_card=row.is_alert_card) if row else NO_SKILLS


def recheck(connection: Connection, key: str, in_s: float) -> None:
    """Asks for a look at whether the post has a duplicate."""
    connection.execute(update(posts).where(posts.c.key == key).values(recheck_at=time.time() + in_s))


def due_for_recheck(connection: Connection) -> list[str]:
    """The keys whose look is due."""
    return list(connection.scalars(select(posts.c.key).where(posts.c.recheck_at <= time.time())))


def take_for_recheck(connection: Connection, key: str) -> Post | None:
    """Puts its next look at four times its age. None if another replica has just done so."""
    now = time.time()
    age = now - posts.c.at
    due = update(posts).where(posts.c.key == key, posts.c.recheck_at <= now)
    taken = connection.execute(due.values(recheck_at=case((age < RECHECK_FOR_S, now + 3 * age)))).rowcount
    return find(connection, key) if taken else None


def cards(connection: Connection, subject: str) -> list[Post]:
    return [Post(*row) for row in connection.execute(_POSTS.where(posts.c.subject == subject).order_by(posts.c.at))]
