"""Flags on skills, drafts from threads, and when each skill was last checked."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("heads", sa.Column("checked_at", sa.Double()))
    op.create_table(
        "flags",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("key", sa.Text(), nullable=False, unique=True),
        sa.Column("work", sa.Text(), nullable=False, index=True),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("thread", sa.Text()),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("announced", sa.Boolean(), nullable=False),
        sa.Column("decider", sa.Text()),
        sa.Column("note", sa.Text()),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("called", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("link", sa.Text()),
        sa.Column("quoted", sa.Text()),
    )
    op.create_index("flags_open", "flags", ["announced", "scope", "name"])
    op.create_table(
        "drafts",
        sa.Column("work", sa.Text(), primary_key=True),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
    )
    for name, table, columns, where in (
        ("revisions_moved", "revisions", ["from_scope"], sa.text("from_scope IS NOT NULL")),
        ("turns_asked", "turns", ["channel", "at"], sa.text("question IS NOT NULL")),
    ):
        op.create_index(name, table, columns, sqlite_where=where, postgresql_where=where)
