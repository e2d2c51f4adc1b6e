"""One table for approvals, with the kind of each, and the skills that a post gave."""

import json
import re
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    _note_skills_of_posts()
    _note_skills_of_pruned_posts()
    _merge_approvals()


def _note_skills_of_posts() -> None:
    """Schema 0009 ties a post to its turn by its key alone. What follows an approved call has that call's key."""
    op.add_column("posts", sa.Column("skills", sa.Text()))
    op.add_column("posts", sa.Column("is_alert_card", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_index("ix_posts_thread", "posts", ["thread"])
    given = """
        SELECT posts.key, made.is_card, made.name FROM posts JOIN (
            SELECT turn || '/answer' AS key, FALSE AS is_card, name, at FROM reads
            UNION ALL SELECT turn || '/card', TRUE, name, at FROM reads
            UNION ALL SELECT 'call:' || id || '/answer', FALSE, name, reads.at FROM reads JOIN calls ON work = turn
        ) AS made ON made.key = posts.key ORDER BY made.at
    """
    connection, names = op.get_bind(), dict[tuple[str, bool], list[str]]()
    for key, is_card, name in connection.execute(sa.text(given)):
        names.setdefault((key, is_card), []).append(name)
    note = sa.text("UPDATE posts SET skills = :skills, is_alert_card = :is_card WHERE key = :key")
    for (key, is_card), skills in names.items():
        connection.execute(note, {"key": key, "is_card": is_card, "skills": json.dumps(skills)})


def _note_skills_of_pruned_posts() -> None:
    """Schema 0009 keeps a post for 7 days and its reads for 90. A turn's key has the `ts` of what it answered."""
    pruned = """
        SELECT turn, channel, outcome, turns.at, name FROM reads JOIN turns ON turns.key = turn
        WHERE outcome NOT IN ('ignored', 'offered', 'undeliverable')
            AND NOT EXISTS (SELECT 1 FROM posts WHERE posts.key IN (turn || '/answer', turn || '/card'))
        ORDER BY reads.at
    """
    connection, names = op.get_bind(), dict[tuple[Any, ...], list[str]]()
    for *turn, name in connection.execute(sa.text(pruned)):
        names.setdefault(tuple(turn), []).append(name)
    note = sa.text("""
        INSERT INTO posts (key, channel, thread, ts, at, skills, is_alert_card)
        VALUES (:key || '/given', :channel, :answered, '', :at, :skills, :is_card)
    """)
    for (key, channel, outcome, at), skills in names.items():
        if answered := re.search(r"\d+\.\d+", key):
            row = {"key": key, "channel": channel, "answered": answered[0], "at": at, "skills": json.dumps(skills)}
            connection.execute(note, row | {"is_card": outcome == "card"})


def _merge_approvals() -> None:
    approvals = op.create_table(
        "approvals",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("key", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), nullable=False, unique=True),
        *(sa.Column(name, sa.Text(), nullable=False, index=True) for name in ("work", "author")),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("kind", "channel", "status")),
        *(sa.Column(name, sa.Double(), nullable=False) for name in ("at", "expires_at")),
        *(sa.Column(name, sa.Boolean(), nullable=False) for name in ("announced", "reopened")),
        *(sa.Column(name, sa.Text()) for name in ("thread", "decider", "note", "scope", "name")),
        sa.Column("card", sa.Text(), index=True),
        sa.Column("details", sa.Text(), nullable=False),
        *(sa.Column(name, sa.LargeBinary()) for name in ("before", "after")),
        sa.Index("approvals_open", "announced", "scope", "name"),
        sa.Index("approvals_by_skill", "scope", "name"),
    )
    connection = op.get_bind()
    for table in ("proposals", "calls", "flags"):
        for row in connection.execute(sa.Table(table, sa.MetaData(), autoload_with=connection).select()).all():
            details = {"reopened": False} | row._asdict() | _implied(table, row)
            columns = {name: details.pop(name) for name in list(details) if name in approvals.c}
            connection.execute(approvals.insert(), columns | {"details": json.dumps(details)})
        op.drop_table(table)


def _implied(table: str, row: sa.Row[Any]) -> dict[str, object]:
    """What schema 0009 has only in the shape of a row."""
    if table == "calls":
        return {"kind": "call"}
    if table == "flags":
        return {"kind": "flag", "card_scope": (row.card or "").rpartition(" ")[0] or None}
    kind = "preview" if row.send_to else "conflict" if row.author == "git" else "proposal"
    return {"kind": kind, "from_terminal": row.work.startswith("terminal:")}
