"""The supporting files that import or sync brought with each revision."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    for table in ("revisions", "heads"):
        op.add_column(table, sa.Column("files", sa.Text()))
