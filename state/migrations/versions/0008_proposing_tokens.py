"""Whether a token may propose. Those that exist may not."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("tokens", sa.Column("proposes", sa.Boolean(), nullable=False, server_default=sa.false()))
