"""Runs of runbooks, and what happened in each."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.create_table(
        "runs",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("thread", sa.Text()),
        sa.Column("card", sa.Text()),
        sa.Column("timeline", sa.Text()),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer()),
        sa.Column("revision_id", sa.BigInteger(), index=True),
        sa.Column("section", sa.Text(), nullable=False),
        sa.Column("heading", sa.Text(), nullable=False),
        sa.Column("alert", sa.Text(), index=True),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False, index=True),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("active_at", sa.Double(), nullable=False),
        sa.Column("ended_at", sa.Double()),
        sa.Column("drift", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("drawn", sa.Integer(), nullable=False),
        sa.Column("preface", sa.Text(), nullable=False),
        sa.Column("steps", sa.Text(), nullable=False),
    )
    op.create_index("runs_by_channel", "runs", ["channel", "at"])
    stale = sa.text("version != drawn")
    op.create_index("runs_to_draw", "runs", ["id"], sqlite_where=stale, postgresql_where=stale)
    op.create_table(
        "run_events",
        sa.Column("run", sa.Text(), primary_key=True),
        sa.Column("number", sa.Integer(), primary_key=True),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("by", sa.Text()),
        sa.Column("step", sa.Integer()),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("closed_by", sa.Text()),
        sa.Column("closed_at", sa.Double()),
        sa.Column("text", sa.Text(), nullable=False),
    )
    to_do = sa.text("kind = 'to-do' AND closed_by IS NULL")
    op.create_index("run_events_to_do", "run_events", ["run"], sqlite_where=to_do, postgresql_where=to_do)
