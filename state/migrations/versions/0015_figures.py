"""Which turns answered a question, and which were flagged. An earlier turn has neither, since that is not known."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("turns", sa.Column("answered", sa.Boolean()))
    op.add_column("turns", sa.Column("flagged_at", sa.Double()))
    for name, columns, where in (
        ("turns_counted", ["channel", "at", "answered", "unanswered"], sa.text("answered IS NOT NULL")),
        ("turns_flagged", ["channel", "flagged_at"], sa.text("flagged_at IS NOT NULL")),
    ):
        op.create_index(name, "turns", columns, sqlite_where=where, postgresql_where=where)
    ended = sa.text("ended_at IS NOT NULL")
    op.create_index(
        "runs_ended", "runs", ["channel", "ended_at", "status", "at"], sqlite_where=ended, postgresql_where=ended
    )
