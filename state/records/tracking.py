"""Where each git remote stood at the last round, and which of its files each skill is.

A file's record is stored with a revision of its skill, and counts only if that revision does. So a kill can never leave
one without the other.
"""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from functools import cache

from sqlalchemy import ColumnElement, Connection, Executable, bindparam, delete, func, insert, literal, select, update

from state.db.database import upsert
from state.db.tables import approvals, git_files, git_lags, git_remotes, revisions
from state.errors import SupersededError

QUIET_OUTAGE_S = 900  # a remote that is away for less, and for fewer rounds, is not worth anyone's attention
_QUIET_FAILURES = 2


@dataclass(frozen=True, slots=True)
class Remote:
    """Where a remote stood after its last round with a scope."""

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
    failures: int = 0  # rounds in a row
    failing_since: float | None = None
    commits: str | None = None  # the ids of those that this database has made for `push_to`
    target: str | None = ""  # a digest of the address that new skills go to; none in rows from before migration 0009
    connected: int = 0  # the last revision from before they went there
    branch: str | None = None  # the one that it followed; none until its first round after migration 0011


@dataclass(frozen=True, slots=True)
class Tracked:
    """The record of one file and its skill."""

    key: str
    revision: int  # its skill's latest, when this was written
    name: str  # what both sides last called it
    path: str | None = None  # none until the branch has had it
    in_branch: bool = False  # the branch had the file when it was last looked at
    blob: str | None = None  # the version of that file which was last taken, if any was
    files: str | None = None  # the same for its supporting files, as JSON
    ahead: bool = False  # its skill has a change that the branch lacks
    agreed: int = 0  # the last revision at which it had none
    waits: bool = False  # for a pull request or a decision
    gone: bool = False  # its skill had left the scope
    purged: bool = False
    blobs: str = ""  # every one that it has had

    @property
    def is_adopted(self) -> bool:
        """Whether its skill is paired with a file of the branch, but has not yet taken any version of it."""
        return self.in_branch and self.blob is None


@dataclass(frozen=True, slots=True)
class SourceFile:
    """Where a skill is in git."""

    remote: str
    branch: str | None
    path: str  # from the top of the repository
    ahead: bool  # the skill has a change that the file lacks


class LagCause(StrEnum):
    REFUSED = "refused"  # its file's newest version
    DELETED = "deleted"  # in git, with too many others
    HELD = "held"  # changed in git, in a round that too many deletions stopped
    CONFLICT = "conflict"
    FAILING = "failing"  # the remote's sync


@dataclass(frozen=True, slots=True)
class Lag:
    """Why git may have a newer text of a skill."""

    cause: LagCause
    remote: str
    since: float


_REMOTES = select(*(git_remotes.c[field] for field in Remote.__slots__))
# The column `blob` holds two fields: it is null unless `in_branch`, and empty until a version has been taken.
_IN_BRANCH = git_files.c.blob.is_not(None)
_FIELDS = dict(git_files.c.items()) | {"in_branch": _IN_BRANCH, "blob": func.nullif(git_files.c.blob, "")}
_ROWS = select(
    *(_FIELDS[field].label(field) for field in Tracked.__slots__), revisions.c.skill, revisions.c.number
).outerjoin_from(git_files, revisions, revisions.c.id == git_files.c.revision)
_NAMED = (revisions.c.scope == bindparam("scope"), revisions.c.name == bindparam("name"), revisions.c.number > 0)
# A deletion that waits, for an operator or for an approver, leaves the record as it was.
_DELETION_WAITS = (
    select(git_lags.c.cause)
    .outerjoin(approvals, approvals.c.id == git_lags.c.conflict)
    .where(git_lags.c.revision == revisions.c.skill, git_lags.c.remote == git_files.c.remote)
    .where((git_lags.c.cause == LagCause.DELETED.value) | (approvals.c.id.is_not(None) & approvals.c.after.is_(None)))
    .exists()
)
_SOURCE_FILE = (
    select(git_files.c.remote, git_remotes.c.branch, git_files.c.path, git_files.c.ahead, git_files.c.revision)
    .add_columns(_IN_BRANCH.label("in_branch"), _DELETION_WAITS.label("is_deleted"))
    .add_columns(select(func.max(revisions.c.id)).where(*_NAMED).correlate(None).scalar_subquery().label("latest"))
    .join_from(revisions, git_files, git_files.c.revision == revisions.c.id)
    .join(git_remotes, (git_remotes.c.name == git_files.c.remote) & (git_remotes.c.scope == git_files.c.scope))
    .where(*_NAMED, git_files.c.scope == revisions.c.scope)
    .order_by(git_files.c.revision.desc(), git_remotes.c.started_at.desc())
    .limit(1)
)


def origin_of(remote: str, path: str) -> str:
    return f"git:/{remote}/{path}"


def path_in(origin: str) -> str | None:
    """Within its repository, if the origin is a file in git."""
    return origin.split("/", 2)[2] if origin.startswith("git:/") else None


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
    # Going back to a scope that the remote had before is a new connection.
    others = (git_remotes.c.name == name) & (git_remotes.c.scope != scope)
    connection.execute(update(git_remotes).where(others).values(target=""))
    return begun


def amend(connection: Connection, held: Remote, /, **values: object) -> None:
    """Sets fields of the remote. Raises `SupersededError` if another round has begun, as one can after a lost lock."""
    ours = (git_remotes.c.name == held.name, git_remotes.c.scope == held.scope, git_remotes.c.round == held.round)
    if not connection.execute(update(git_remotes).where(*ours).values(round=held.round, **values)).rowcount:
        raise SupersededError


def disconnect_all(connection: Connection, but: Collection[str]) -> None:
    """Notes which remotes have left the settings. Putting one back is a new connection."""
    connection.execute(update(git_remotes).where(git_remotes.c.name.not_in(but)).values(target=""))


def records(connection: Connection, name: str, scope: str) -> list[tuple[Tracked, int | None]]:
    """The remote's records, each with its skill's id unless that is purged."""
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
    """Stores a record. While its revision is `pending`, the record before it stays too."""
    amend(connection, held)
    earlier = connection.execute(_ROWS.where(git_files.c.key == row.key).order_by(git_files.c.revision)).all()
    is_erased = any(each.purged for each in earlier) or not connection.scalar(
        select(revisions.c.id).where(revisions.c.id == row.revision)
    )
    if is_erased and not row.purged:  # since the round read it
        raise SupersededError
    kept = [each.revision for each in earlier if each.number][-1:] if pending else []
    connection.execute(delete(git_files).where(git_files.c.key == row.key, git_files.c.revision.not_in(kept)))
    values = asdict(row) | {"remote": held.name, "scope": held.scope, "texts": texts}
    values["blob"] = (row.blob or "") if values.pop("in_branch") else None
    connection.execute(insert(git_files), values)


def move(connection: Connection, held: Remote, key: str, path: str) -> None:
    """Notes that the file is elsewhere now, though nothing was taken from it."""
    amend(connection, held)
    connection.execute(update(git_files).where(git_files.c.key == key).values(path=path))


def forget(connection: Connection, held: Remote, keys: Collection[str]) -> None:
    amend(connection, held)
    connection.execute(delete(git_files).where(git_files.c.key.in_(keys)))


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
    present = found.where(git_files.c.scope == scope, _IN_BRANCH, revisions.c.number.is_not(None))
    return [tuple(row) for row in connection.execute(present.order_by(git_files.c.revision))]


def origins(connection: Connection, revision_ids: Collection[int]) -> list[str]:
    """The files of the skill that has these revisions."""
    its = select(git_files.c.remote, git_files.c.path).where(git_files.c.revision.in_(revision_ids))
    return [origin_of(name, path) for name, path in connection.execute(its) if path]


def path_of(connection: Connection, remotes: Collection[str], revision_ids: Collection[int]) -> str | None:
    """The file of the skill that has these revisions."""
    its = select(git_files.c.path).where(git_files.c.remote.in_(remotes), git_files.c.revision.in_(revision_ids))
    found: str | None = connection.scalar(its.order_by(git_files.c.revision.desc()).limit(1))
    return found


def source_file(connection: Connection, scope: str, name: str, remotes: Collection[str]) -> SourceFile | None:
    """The skill's file, if one of these remotes had it at its last round."""
    found = connection.execute(_SOURCE_FILE, {"scope": scope, "name": name}).first() if remotes else None
    if not (found and found.remote in remotes and found.in_branch and not found.is_deleted):
        return None
    return SourceFile(found.remote, found.branch, found.path, found.ahead or found.revision != found.latest)


def set_lags(
    connection: Connection, held: Remote, found: Mapping[int, tuple[LagCause, str | None]], now: float
) -> None:
    """Replaces the remote's lags with those that a round has found: by skill, each with its conflict if any."""
    ours = (git_lags.c.remote == held.name) & (git_lags.c.scope == held.scope)
    since = {row.revision: row.since for row in connection.execute(select(git_lags).where(ours))}
    moved_here = (git_lags.c.remote == held.name) & git_lags.c.revision.in_(found)
    connection.execute(delete(git_lags).where(ours | moved_here))
    shared = {"remote": held.name, "scope": held.scope}
    if rows := [
        shared | {"revision": skill, "cause": cause.value, "conflict": conflict, "since": since.get(skill, now)}
        for skill, (cause, conflict) in found.items()
    ]:
        connection.execute(insert(git_lags), rows)


def lags(
    connection: Connection, scope: str, remotes: Collection[str], now: float, name: str | None = None
) -> dict[str, Lag]:
    """The scope's lags, by the skills' names. A cause of a skill's own goes before its remote's."""
    if not remotes:
        return {}
    values = {"scope": scope, "name": name, "long_before": now - QUIET_OUTAGE_S}
    rows = connection.execute(_lags(tuple(remotes), of_one=bool(name)), values)
    ordered = sorted(rows, key=lambda row: row.cause != LagCause.FAILING)
    return {skill: Lag(LagCause(cause), its_remote, since) for skill, cause, its_remote, since in ordered}


@cache  # each read of a skill asks, and building this takes far longer than running it
def _lags(remotes: tuple[str, ...], *, of_one: bool) -> Executable:
    scope = bindparam("scope", type_=revisions.c.scope.type)
    skills = [revisions.c.scope == scope, *([revisions.c.name == bindparam("name")] if of_one else [])]
    is_decided = select(approvals.c.id).where(
        approvals.c.id == git_lags.c.conflict, approvals.c.status.in_(("approved", "rejected"))
    )
    own = (
        select(revisions.c.name, git_lags.c.cause, git_lags.c.remote, git_lags.c.since)
        .join_from(revisions, git_lags, git_lags.c.revision == revisions.c.id)
        .where(*skills, git_lags.c.scope == scope, git_lags.c.remote.in_(remotes), ~is_decided.exists())
    )
    shared = (
        select(revisions.c.name, literal(LagCause.FAILING.value), git_remotes.c.name, git_remotes.c.failing_since)
        .join_from(revisions, git_files, git_files.c.revision == revisions.c.id)
        .join(git_remotes, (git_remotes.c.name == git_files.c.remote) & (git_remotes.c.scope == git_files.c.scope))
        .where(*skills, git_files.c.scope == scope, _IN_BRANCH, _keeps_failing(remotes))
    )
    return own.union_all(shared)


def failing(connection: Connection, remotes: Collection[str], now: float) -> dict[str, float]:
    """Since when each remote that keeps failing has done so, in the scope that it had last."""
    found = select(git_remotes.c.name, git_remotes.c.failing_since, _keeps_failing(remotes))
    rows = connection.execute(found.order_by("started_at"), {"long_before": now - QUIET_OUTAGE_S})
    latest = {name: since if fails else None for name, since, fails in rows}
    return {name: since for name, since in latest.items() if since}


def _keeps_failing(remotes: Collection[str]) -> ColumnElement[bool]:
    is_long = (git_remotes.c.failures > _QUIET_FAILURES) | (git_remotes.c.failing_since <= bindparam("long_before"))
    return git_remotes.c.name.in_(remotes) & is_long


def _of(name: str, scope: str) -> ColumnElement[bool]:
    return (git_files.c.remote == name) & (git_files.c.scope == scope)
