"""What tools did in each thread, for its later turns."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.create_table(
        "outputs",
        sa.Column("job", sa.Text(), primary_key=True),
        sa.Column("step", sa.Text(), primary_key=True),
        sa.Column("work", sa.Text(), nullable=False, index=True),
        sa.Column("channel", sa.Text(), nullable=False, index=True),
        sa.Column("thread", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("call", sa.Text(), nullable=False),
        sa.Column("ending", sa.Text(), nullable=False),
        sa.Column("text", sa.Text()),
    )
