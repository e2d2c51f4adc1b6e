"""What sync knows of each git remote and its files, and the work that it hands to the bot."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "git_remotes",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("scope", sa.Text(), primary_key=True),
        sa.Column("round", sa.BigInteger(), nullable=False),
        sa.Column("started_at", sa.Double(), nullable=False),
        sa.Column("ended_at", sa.Double(), nullable=False),
        sa.Column("tip", sa.Text()),
        sa.Column("push_tip", sa.Text()),
        sa.Column("built", sa.Text()),
        sa.Column("pushed", sa.Text()),
        sa.Column("notes", sa.BigInteger(), nullable=False),
        sa.Column("problems", sa.Text()),
    )
    op.create_table(
        "git_files",
        sa.Column("key", sa.Text(), primary_key=True),
        sa.Column("revision", sa.BigInteger(), primary_key=True),
        sa.Column("remote", sa.Text(), nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("path", sa.Text()),
        sa.Column("blob", sa.Text()),
        sa.Column("files", sa.Text()),
        sa.Column("ahead", sa.Boolean(), nullable=False),
        sa.Column("agreed", sa.BigInteger(), nullable=False),
        sa.Column("waits", sa.Boolean(), nullable=False),
        sa.Column("gone", sa.Boolean(), nullable=False),
        sa.Column("purged", sa.Boolean(), nullable=False),
        sa.Column("blobs", sa.Text(), nullable=False),
        sa.Column("texts", sa.Text()),
    )
    op.create_table(
        "handovers",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("key", sa.Text(), nullable=False, unique=True),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("thread", sa.Text(), nullable=False),
        sa.Column("payload", sa.Text(), nullable=False),
    )
