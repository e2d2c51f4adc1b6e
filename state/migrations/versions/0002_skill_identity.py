"""A skill gets an identity apart from its name, and a held call its tool's description."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    # All may be null, since replicas of the last release go on writing until each has been restarted.
    op.add_column("revisions", sa.Column("skill", sa.BigInteger()))
    op.add_column("revisions", sa.Column("series", sa.BigInteger()))
    op.add_column("proposals", sa.Column("skill", sa.BigInteger()))
    op.add_column("calls", sa.Column("description", sa.Text()))
    # Each creation began a skill. What was listed together stays so, under the same numbers.
    op.execute("""
        UPDATE revisions SET series = 0, skill = (
            SELECT earlier.id FROM revisions AS earlier
            WHERE earlier.scope = revisions.scope AND earlier.name = revisions.name
                AND earlier.number <= revisions.number AND (earlier.action = 'create' OR earlier.number = 1)
            ORDER BY earlier.number DESC LIMIT 1
        ) WHERE number IS NOT NULL
    """)
    op.drop_index("revisions_of_skill", "revisions")
    op.create_index("revisions_by_name", "revisions", ["scope", "name", "series", "number"], unique=True)
