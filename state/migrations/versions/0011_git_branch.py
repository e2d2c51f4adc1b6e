"""The branch that each remote follows, for links to its files; and no digest of a text from the old reading."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("git_remotes", sa.Column("branch", sa.Text()))
    # It is worked out again when needed, now without a made-up description.
    op.execute("UPDATE revisions SET guidance = NULL")
