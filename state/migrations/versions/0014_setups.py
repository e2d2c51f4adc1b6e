"""What a channel has set up in Slack, and its schedules."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.create_table(
        "setups",
        sa.Column("channel", sa.Text(), primary_key=True),
        sa.Column("version", sa.BigInteger(), nullable=False, index=True),
        sa.Column("body", sa.Text(), nullable=False),
    )
    op.create_table(
        "schedules",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("channel", sa.Text(), nullable=False, index=True),
        sa.Column("maker", sa.Text(), nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("revision_id", sa.BigInteger()),
        sa.Column("section", sa.Text(), nullable=False),
        sa.Column("times", sa.Text(), nullable=False),
        sa.Column("is_check", sa.Boolean(), nullable=False),
        sa.Column("look_for", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.Column("wake_at", sa.Double(), index=True),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("run", sa.Text()),
    )
    op.create_table(
        "firings",
        sa.Column("schedule", sa.Text(), primary_key=True),
        sa.Column("at", sa.Double(), primary_key=True),
        sa.Column("outcome", sa.Text(), nullable=False),
    )
