"""How long each kind of record is kept. Revisions, the audit trail and what is known of threads are kept for good."""

from sqlalchemy import Connection, delete, select, update

from state.cleanup import runs
from state.db import tables
from state.db.tables import alerts, drafts, heads, inbox, posts, quotes, reads, revisions, tokens, turns, vectors
from state.records import approvals, outputs, schedules

DAY = 86_400
KEYS = 7 * DAY  # Slack may deliver an event again for up to a day
TEXTS = 30 * DAY
USAGE = 90 * DAY


def prune(connection: Connection, now: float) -> None:
    superseded, ran = select(revisions.c.digest).except_(select(heads.c.digest)), tables.outputs
    for statement in (
        delete(inbox).where(inbox.c.finished_at < now - KEYS),
        delete(posts).where(posts.c.skills.is_(None), posts.c.subject.is_(None), posts.c.at < now - KEYS),
        delete(posts).where(posts.c.skills.is_(None), posts.c.at < now - TEXTS),
        delete(posts).where(posts.c.at < now - USAGE),
        delete(ran).where(ran.c.at < now - KEYS),
        update(ran).where(ran.c.at < now - outputs.KEPT_S, ran.c.text.is_not(None)).values(text=None),
        delete(drafts).where(drafts.c.at < now - KEYS),
        delete(quotes).where(quotes.c.at < now - TEXTS - KEYS),  # they outlive the proposals that they led to
        update(turns).where(turns.c.at < now - TEXTS, turns.c.question.is_not(None)).values(question=None),
        delete(turns).where(turns.c.at < now - USAGE),
        delete(reads).where(reads.c.at < now - USAGE),
        delete(alerts).where(alerts.c.at < now - USAGE),
        delete(tables.firings).where(tables.firings.c.at < now - USAGE),
        delete(tables.schedules).where(~schedules.STANDS, tables.schedules.c.at < now - USAGE),
        delete(tokens).where(tokens.c.expires_at < now),
        delete(vectors).where(vectors.c.digest.in_(superseded)),
    ):
        connection.execute(statement)
    runs.prune(connection, now - KEYS, now - USAGE)
    table = tables.approvals
    for approval in approvals.matching(connection, table.c.at < now - TEXTS):
        if (kept := approval.aged()) is None:  # unless it has become news again just now
            connection.execute(delete(table).where(table.c.id == approval.id, table.c.announced == approval.announced))
        elif kept != approval:
            approvals.change(connection, approval, lambda current: current.aged() or current)
