"""Where each git remote stood at the last round, and which of its files each skill is.

A file's record is stored with a revision of its skill, and counts only if that revision does. So a kill can never leave
one without the other.
"""

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from state.database import upsert
from state.errors import SupersededError
from state.tables import git_files, git_remotes, revisions


@dataclass(frozen=True, slots=True)
class Remote:
    name: str
    scope: str
    round: int = 0
    started_at: float = 0.0
    ended_at: float = 0.0  # of the last round that reached the remote
    tip: str | None = None  # of the branch
    push_tip: str | None = None
    built: str | None = None  # our own last commit
    pushed: str | None = None  # a digest of the changes that are in it
    notes: int = 0
    problems: str | None = None  # a digest of those that the channel has been told of


@dataclass(frozen=True, slots=True)
class Tracked:
    key: str
    revision: int  # its skill's latest, when this was written
    name: str  # what both sides last called it
    path: str | None = None  # none until the branch has had it
    blob: str | None = None  # the last one that was taken; none while the branch does not have the file
    files: str | None = None  # the same for its supporting files, as JSON
    ahead: bool = False  # its skill has a change that the branch lacks
    agreed: int = 0  # the last revision at which it had none
    waits: bool = False  # for a pull request or a decision
    gone: bool = False  # its skill had left the scope
    purged: bool = False
    blobs: str = ""  # every one that it has had


_REMOTES = select(*(git_remotes.c[field] for field in Remote.__slots__))
_ROWS = select(*(git_files.c[field] for field in Tracked.__slots__), revisions.c.skill, revisions.c.number).outerjoin(
    revisions, revisions.c.id == git_files.c.revision
)


def origin_of(remote: str, path: str) -> str:
    return f"git:/{remote}/{path}"


def remote(connection: Connection, name: str, scope: str) -> Remote:
    row = connection.execute(_REMOTES.where(git_remotes.c.name == name, git_remotes.c.scope == scope)).first()
    return Remote(*row) if row else Remote(name, scope)


def begin_round(connection: Connection, name: str, scope: str, now: float) -> Remote:
    last = remote(connection, name, scope)
    begun = replace(last, round=last.round + 1, started_at=now)
    statement = upsert(connection, git_remotes).on_conflict_do_update(
        index_elements=["name", "scope"], set_=asdict(begun)
    )
    connection.execute(statement, asdict(begun))
    return begun


def amend(connection: Connection, held: Remote, **values: object) -> None:
    """Raises `SupersededError` if another round has begun, as one can once a lost connection has freed the lock."""
    ours = (git_remotes.c.name == held.name, git_remotes.c.scope == held.scope, git_remotes.c.round == held.round)
    if not connection.execute(update(git_remotes).where(*ours).values(round=held.round, **values)).rowcount:
        raise SupersededError


def records(connection: Connection, name: str, scope: str) -> list[tuple[Tracked, int | None]]:
    """Each with its skill, unless that is purged."""
    found = {}
    for *row, skill, number in connection.execute(_ROWS.where(_of(name, scope)).order_by(git_files.c.revision)):
        tracked = Tracked(*row)
        if number or tracked.purged:
            found[tracked.key] = tracked, skill
    return list(found.values())


def texts(connection: Connection, row: Tracked) -> str | None:
    its = select(git_files.c.texts).where(git_files.c.key == row.key, git_files.c.revision == row.revision)
    found: str | None = connection.scalar(its)
    return found


def save(connection: Connection, held: Remote, row: Tracked, texts: str | None, *, pending: bool = False) -> None:
    """While its revision is `pending`, the record before it stays."""
    amend(connection, held)
    earlier = connection.execute(_ROWS.where(git_files.c.key == row.key).order_by(git_files.c.revision)).all()
    is_erased = any(each.purged for each in earlier) or not connection.scalar(
        select(revisions.c.id).where(revisions.c.id == row.revision)
    )
    if is_erased and not row.purged:  # since the round read it
        raise SupersededError
    kept = [each.revision for each in earlier if each.number][-1:] if pending else []
    connection.execute(delete(git_files).where(git_files.c.key == row.key, git_files.c.revision.not_in(kept)))
    connection.execute(insert(git_files), asdict(row) | {"remote": held.name, "scope": held.scope, "texts": texts})


def erase(connection: Connection, revision_ids: Collection[int]) -> None:
    """Leaves only what it takes to know the purged file again."""
    keys = select(git_files.c.key).where(git_files.c.revision.in_(revision_ids))
    erased = {"texts": None, "files": None, "purged": True, "ahead": False, "waits": False}
    connection.execute(update(git_files).where(git_files.c.key.in_(keys)).values(erased))


def paths(connection: Connection, scope: str) -> list[tuple[str, str, int]]:
    """The remote, the path and the skill of each file that is in its branch."""
    found = select(git_files.c.remote, git_files.c.path, revisions.c.skill).join(
        revisions, revisions.c.id == git_files.c.revision
    )
    present = found.where(git_files.c.scope == scope, git_files.c.blob.is_not(None), revisions.c.number.is_not(None))
    return [tuple(row) for row in connection.execute(present.order_by(git_files.c.revision))]


def path_of(connection: Connection, remotes: Collection[str], revision_ids: Collection[int]) -> str | None:
    """The file of the skill that has these revisions."""
    its = select(git_files.c.path).where(git_files.c.remote.in_(remotes), git_files.c.revision.in_(revision_ids))
    found: str | None = connection.scalar(its.order_by(git_files.c.revision.desc()).limit(1))
    return found


def _of(name: str, scope: str) -> ColumnElement[bool]:
    return (git_files.c.remote == name) & (git_files.c.scope == scope)
