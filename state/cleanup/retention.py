"""How long each kind of record is kept. Revisions, the audit trail and threads' flags are kept for good."""

from sqlalchemy import Connection, delete, select, update

from state.db.tables import (
    alerts,
    calls,
    drafts,
    flags,
    heads,
    inbox,
    posts,
    proposals,
    quotes,
    reads,
    revisions,
    tokens,
    turns,
    vectors,
)
from state.records.flags import DORMANT

DAY = 86_400
KEYS = 7 * DAY  # Slack may deliver an event again for up to a day
TEXTS = 30 * DAY
USAGE = 90 * DAY


def prune(connection: Connection, now: float) -> None:
    superseded = select(revisions.c.digest).except_(select(heads.c.digest))
    old_flags = flags.c.announced, flags.c.at < now - TEXTS
    for statement in (
        delete(inbox).where(inbox.c.finished_at < now - KEYS),
        delete(posts).where(posts.c.subject.is_(None), posts.c.at < now - KEYS),
        delete(posts).where(posts.c.at < now - TEXTS),
        delete(proposals).where(proposals.c.announced, proposals.c.at < now - TEXTS),
        delete(calls).where(calls.c.announced, calls.c.at < now - TEXTS),
        delete(flags).where(*old_flags, flags.c.status.not_in(DORMANT)),
        update(flags).where(*old_flags, flags.c.reason.is_not(None)).values(reason=None),  # its text may come back
        update(flags).where(flags.c.at < now - TEXTS, flags.c.quoted.is_not(None)).values(quoted=None),
        delete(drafts).where(drafts.c.at < now - KEYS),
        delete(quotes).where(quotes.c.at < now - TEXTS - KEYS),  # they outlive the proposals that they led to
        update(turns).where(turns.c.at < now - TEXTS, turns.c.question.is_not(None)).values(question=None),
        delete(turns).where(turns.c.at < now - USAGE),
        delete(reads).where(reads.c.at < now - USAGE),
        delete(alerts).where(alerts.c.at < now - USAGE),
        delete(tokens).where(tokens.c.expires_at < now),
        delete(vectors).where(vectors.c.digest.in_(superseded)),
    ):
        connection.execute(statement)
