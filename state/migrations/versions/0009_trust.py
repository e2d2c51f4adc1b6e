"""What says whether a text can be trusted: its flags and reviews, how it stands to git, and what was purged."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    _place_revisions()
    _tie_to_texts()
    _extend_git()
    _note_waiting_conflicts()
    _note_purges()
    op.add_column("inbox", sa.Column("restored", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("threads", sa.Column("prefers", sa.Text()))


def _tie_to_texts() -> None:
    op.add_column("revisions", sa.Column("guidance", sa.Text()))
    op.add_column("revisions", sa.Column("checked_at", sa.Double()))
    op.add_column("reads", sa.Column("revision", sa.BigInteger()))
    op.add_column("flags", sa.Column("revision", sa.BigInteger()))
    op.add_column("flags", sa.Column("card", sa.Text()))
    op.add_column("flags", sa.Column("news", sa.Text()))
    op.add_column("flags", sa.Column("reopened", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_index("flags_by_card", "flags", ["card"])
    op.execute(f"UPDATE reads SET revision = ({_live_at('reads')})")
    op.execute(f"UPDATE flags SET card = id, revision = ({_live_at('flags')})")


def _live_at(table: str) -> str:
    """The query for the revision that was live when a row of that table was made."""
    return f"""
        SELECT live.id FROM revisions AS live
        WHERE live.scope = {table}.scope AND live.name = {table}.name AND live.at <= {table}.at
            AND live.number IS NOT NULL AND live.digest IS NOT NULL
        ORDER BY live.id DESC LIMIT 1
    """


def _place_revisions() -> None:
    """A replica with schema 0001 recorded no skill. Such a revision follows the one before it under its name."""
    connection = op.get_bind()
    unplaced = "SELECT id, scope, name, action, number FROM revisions WHERE skill IS NULL AND number IS NOT NULL"
    earlier = """
        SELECT skill, series FROM revisions
        WHERE scope = :scope AND name = :name AND id < :id AND number IS NOT NULL ORDER BY id DESC LIMIT 1
    """
    numbers = "SELECT number FROM revisions WHERE scope = :scope AND name = :name AND series = :series"
    placed = "UPDATE revisions SET skill = :skill, series = :series, number = :number WHERE id = :id"
    for row in connection.execute(sa.text(f"{unplaced} ORDER BY id")).all():
        values = row._asdict()
        skill, series = connection.execute(sa.text(earlier), values).first() or (row.id, row.id)
        values |= {"skill": row.id if row.action == "create" else skill, "series": series}
        if row.number in (taken := set(connection.scalars(sa.text(numbers), values))):
            values["number"] = max(taken) + 1
        connection.execute(sa.text(placed), values)


def _extend_git() -> None:
    op.add_column("git_remotes", sa.Column("failures", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("git_remotes", sa.Column("failing_since", sa.Double()))
    op.add_column("git_remotes", sa.Column("commits", sa.Text()))
    op.add_column("git_remotes", sa.Column("target", sa.Text()))
    op.add_column("git_remotes", sa.Column("connected", sa.BigInteger(), nullable=False, server_default="0"))
    op.execute("UPDATE git_remotes SET connected = (SELECT coalesce(max(id), 0) FROM revisions)")
    op.create_index("git_files_by_revision", "git_files", ["revision"])
    op.create_table(
        "git_lags",
        sa.Column("revision", sa.BigInteger(), primary_key=True),
        sa.Column("remote", sa.Text(), primary_key=True),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("since", sa.Double(), nullable=False),
        sa.Column("conflict", sa.Text()),
    )
    op.create_table(
        "purges",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("names", sa.Text(), nullable=False),
        sa.Column("origins", sa.Text()),
        sa.Column("marks", sa.Text(), nullable=False),
    )


def _note_waiting_conflicts() -> None:
    connection = op.get_bind()
    waiting = "SELECT revision, remote, scope, texts FROM git_files WHERE waits AND texts IS NOT NULL"
    note = """
        INSERT INTO git_lags (revision, remote, scope, cause, since, conflict)
        SELECT CAST(:revision AS BIGINT), :remote, :scope, 'conflict', at, id FROM proposals WHERE id = :id
    """
    for row in connection.execute(sa.text(waiting)).all():
        if offer := json.loads(row.texts).get("offer"):
            connection.execute(sa.text(note), row._asdict() | {"id": offer["approval"]})


def _note_purges() -> None:
    """Until now only the audit trail kept a purged skill's names. One that has been imported again was wanted back."""
    connection = op.get_bind()
    imports = connection.execute(sa.text("SELECT scope, name FROM revisions WHERE origin IS NOT NULL"))
    imported = {(scope, name) for scope, name in imports}
    trail = "SELECT event, scope, name, detail FROM audit WHERE event IN ('purge', 'move') ORDER BY id"
    note = "INSERT INTO purges (scope, names, marks) VALUES (:scope, :names, '[]')"
    earlier: dict[tuple[str, str], list[tuple[str, str]]] = {}
    for event, scope, name, detail in connection.execute(sa.text(trail)).all():
        if event == "move":
            from_scope, _, from_name = detail.partition(", from ")[2].rpartition("/")
            earlier[scope, name] = [(from_scope, from_name), *earlier.pop((from_scope, from_name), [])]
        elif imported.isdisjoint(had := [(scope, name), *earlier.pop((scope, name), [])]):
            names = json.dumps(list(dict.fromkeys(its_name for _, its_name in had)))
            for its_scope in sorted({each for each, _ in had}):
                connection.execute(sa.text(note), {"scope": its_scope, "names": names})
