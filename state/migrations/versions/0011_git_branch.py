"""The branch that each remote follows, for links to its files."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("git_remotes", sa.Column("branch", sa.Text()))
