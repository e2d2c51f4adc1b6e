"""How each skill got to be what it is, and the lock and counter of each scope.

A skill's identity is the id of the revision that created it. A move takes that skill's revisions along, and no others.
A series is the revisions that are numbered and listed together: a skill that is created under a deleted one's name
continues its series, and one that is moved there brings its own.
"""

import time
from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, dataclass, replace

from sqlalchemy import ColumnElement, Connection, bindparam, delete, func, insert, select, update

from state.db.database import upsert
from state.db.prepared import Prepared
from state.db.tables import heads, reads, revisions, scopes
from state.records import tracking


@dataclass(frozen=True, slots=True)
class Revision:
    scope: str
    name: str
    action: str
    author: str
    at: float
    digest: str | None  # none for a deletion
    base: str | None  # the digest of what it replaces
    approver: str | None = None
    reason: str | None = None
    key: str | None = None  # makes a repeated step have one effect
    work: str | None = None
    proposal: str | None = None
    origin: str | None = None  # the file that it was imported from
    staged: str | None = None
    from_scope: str | None = None
    from_name: str | None = None
    number: int | None = None
    skill: int | None = None  # while it is pending: the deleted skill that it is to bring back, if any
    series: int | None = None
    files: str | None = None  # its supporting files, as JSON
    id: int = 0


@dataclass(frozen=True, slots=True)
class Head:
    """The latest revision under a name."""

    number: int
    digest: str | None
    at: float
    files: str | None = None
    checked_at: float | None = None

    @property
    def checked(self) -> float:
        """When its text was written, or last found still correct."""
        return self.checked_at or self.at


_REVISIONS = select(*(revisions.c[field] for field in Revision.__slots__))
_VERSIONS = select(scopes).where(scopes.c.scope.in_(bindparam("keys", expanding=True)))
_CHANGES = Prepared(select(func.sum(scopes.c.version)))
_HEADS = select(*(heads.c[field] for field in Head.__slots__)).where(heads.c.scope == bindparam("scope"))
_HEAD = Prepared(_HEADS.where(heads.c.name == bindparam("name")))
_done = revisions.c.number.is_not(None)
_UNDER_NAME = Prepared(_REVISIONS.filter_by(scope=bindparam("scope"), name=bindparam("name")).where(_done))
_live = (heads.c.scope == revisions.c.scope) & (heads.c.name == revisions.c.name) & heads.c.digest.is_not(None)
_MOVES = select(revisions.c.from_name, heads.c.scope, heads.c.name).outerjoin_from(revisions, heads, _live)
_MOVED_FROM = Prepared(_MOVES.where(revisions.c.from_scope == bindparam("scope"), _done).order_by(revisions.c.id))


def lock(connection: Connection, scope: str) -> None:
    """Holds the scope until the transaction ends."""
    statement = upsert(connection, scopes).on_conflict_do_update(index_elements=["scope"], set_={"scope": scope})
    connection.execute(statement, {"scope": scope, "version": 0})


def bump(connection: Connection, scope: str) -> None:
    connection.execute(update(scopes).where(scopes.c.scope == scope).values(version=scopes.c.version + 1))


def versions(connection: Connection, keys: Collection[str]) -> dict[str, int]:
    return {row.scope: row.version for row in connection.execute(_VERSIONS, {"keys": list(keys)})}


def all_versions(connection: Connection) -> dict[str, int]:
    return {row.scope: row.version for row in connection.execute(select(scopes))}


def changes(connection: Connection) -> int:
    """A number that grows with every change in any scope."""
    return int(_CHANGES.scalar(connection) or 0)


def begin(connection: Connection, revision: Revision, content: bytes | None) -> Revision:
    """Records a revision as pending."""
    row = asdict(revision) | {"content": content}
    del row["id"]
    return replace(revision, id=connection.execute(insert(revisions).returning(revisions.c.id), row).scalar_one())


def complete(connection: Connection, revision: Revision) -> Revision:
    """Gives a pending revision its skill and its number. A move first brings the skill's history along."""
    if revision.from_scope and revision.from_name:
        earlier = _move_history(connection, revision.from_scope, revision.from_name, revision)
    else:
        earlier = under_name(connection, revision.scope, revision.name)
    done = _placed(replace(revision, staged=None), earlier)
    placed = {"number": done.number, "skill": done.skill, "series": done.series, "staged": None}
    connection.execute(update(revisions).where(revisions.c.id == done.id).values(placed))
    _set_head(connection, done)
    bump(connection, done.scope)
    return done


def create_all(connection: Connection, scope: str, author: str, files: Mapping[str, tuple[str, bytes]]) -> None:
    """Records the first revisions of names that have none, from each one's digest and content."""
    shared = {"scope": scope, "number": 1, "at": time.time()}
    rows = [shared | {"name": name, "digest": digest} for name, (digest, _) in files.items()]
    made = [row | {"action": "create", "author": author, "content": files[str(row["name"])][1]} for row in rows]
    connection.execute(insert(revisions), made)
    theirs = (revisions.c.scope == scope, revisions.c.name.in_(files))
    connection.execute(update(revisions).where(*theirs).values(skill=revisions.c.id, series=revisions.c.id))
    connection.execute(insert(heads), rows)
    bump(connection, scope)


def having_history(connection: Connection, scope: str, names: Collection[str]) -> set[str]:
    found = select(revisions.c.name).where(revisions.c.scope == scope, revisions.c.name.in_(names))
    return set(connection.scalars(found))


def backdate(connection: Connection, revision: Revision, at: float) -> None:
    """Makes its skill older, while this is its latest revision. The history is left as it happened."""
    its = (heads.c.scope == revision.scope, heads.c.name == revision.name, heads.c.number == revision.number)
    connection.execute(update(heads).where(*its, heads.c.at > at).values(at=at))


def set_checked(connection: Connection, scope: str, name: str, at: float | None) -> None:
    connection.execute(update(heads).where(heads.c.scope == scope, heads.c.name == name).values(checked_at=at))


def keep_checked(connection: Connection, revision: Revision, at: float | None) -> None:
    """Records when a replaced text was last checked, in case it comes back."""
    connection.execute(update(revisions).where(revisions.c.id == revision.id).values(checked_at=at))


def last_checked(connection: Connection, ids: Collection[int]) -> float | None:
    return connection.execute(select(func.max(revisions.c.checked_at)).where(revisions.c.id.in_(ids))).scalar()


def guidance(connection: Connection, scope: str, name: str) -> dict[str, str]:
    """The `guidance` of each of a skill's texts, by digest, as far as it has been worked out."""
    known = select(revisions.c.digest, revisions.c.guidance).where(_of(scope, name), revisions.c.guidance.is_not(None))
    return {row.digest: row.guidance for row in connection.execute(known)}


def set_guidance(connection: Connection, revision: Revision, value: str) -> None:
    connection.execute(update(revisions).where(revisions.c.id == revision.id).values(guidance=value))


def abandon(connection: Connection, revision: Revision) -> None:
    connection.execute(delete(revisions).where(revisions.c.id == revision.id))


def purge(connection: Connection, scope: str, name: str) -> int:
    for table in (heads, reads):
        connection.execute(delete(table).where(table.c.scope == scope, table.c.name == name))
    bump(connection, scope)
    return connection.execute(delete(revisions).where(_of(scope, name))).rowcount


def head(connection: Connection, scope: str, name: str) -> Head | None:
    row = _HEAD.first(connection, {"scope": scope, "name": name})
    return None if row is None else Head(*row)


def heads_of(connection: Connection, scope: str) -> dict[str, Head]:
    rows = connection.execute(_HEADS.add_columns(heads.c.name), {"scope": scope})
    return {row.name: Head(*row[:-1]) for row in rows}


def moved_from(connection: Connection, scope: str) -> dict[str, tuple[str, str]]:
    """For each name that a skill has left, the scope and the name that its history has now, if that is not deleted."""
    latest = {old: (its_scope, name) for old, its_scope, name in _MOVED_FROM.rows(connection, {"scope": scope})}
    return {old: now for old, now in latest.items() if now[0] and now != (scope, old)}


def came_from(connection: Connection, scope: str) -> list[str]:
    """The scopes that its skills were moved or renamed in."""
    moves = select(revisions.c.from_scope).where(revisions.c.from_scope.is_not(None), revisions.c.scope == scope)
    return list(connection.scalars(moves.distinct()))


def digests(connection: Connection, scope: str) -> dict[str, str | None]:
    rows = connection.execute(select(heads.c.name, heads.c.digest).where(heads.c.scope == scope))
    return {row.name: row.digest for row in rows}


def files_by_name(connection: Connection, scope: str) -> dict[str, str]:
    """The supporting files, as JSON, of each skill that has any."""
    found = select(heads.c.name, heads.c.files).where(heads.c.scope == scope, heads.c.files.is_not(None))
    return {row.name: row.files for row in connection.execute(found)}


def has_file(connection: Connection, digest: str) -> bool:
    """Whether any revision of any skill has this supporting file."""
    return connection.scalar(select(revisions.c.id).where(revisions.c.files.contains(digest)).limit(1)) is not None


def origins(connection: Connection, scope: str) -> list[tuple[str, str | None]]:
    """The files that skills came from, oldest first, each with its skill's name, or none if that is deleted."""
    names = {each.skill: each.name for each in newest(connection, scope) if each.digest}
    found = select(revisions.c.origin, revisions.c.skill).where(revisions.c.scope == scope, _done)
    rows = connection.execute(found.where(revisions.c.origin.is_not(None)).order_by(revisions.c.id))
    synced = ((tracking.origin_of(remote, path), skill) for remote, path, skill in tracking.paths(connection, scope))
    return [(origin, names.get(skill)) for origin, skill in (*rows, *synced)]


def newest(connection: Connection, scope: str) -> list[Revision]:
    """The latest revision under each name."""
    ids = select(func.max(revisions.c.id)).where(revisions.c.scope == scope, _done).group_by(revisions.c.name)
    return _where(connection, revisions.c.id.in_(ids))


def scope_keys(connection: Connection) -> list[str]:
    """The scopes that have a history."""
    return list(connection.scalars(select(heads.c.scope).distinct()))


def latest(connection: Connection, scope: str) -> Iterator[tuple[str, Head, bytes | None]]:
    """Each skill's name, head and text, which is none once it is deleted."""
    same = [heads.c[field] == revisions.c[field] for field in ("scope", "name", "number", "digest")]
    text = select(revisions.c.content).where(*same).limit(1).scalar_subquery()
    found = select(heads, text.label("content")).where(heads.c.scope == scope).order_by(heads.c.name)
    for row in connection.execute(found.execution_options(yield_per=100)):
        yield row.name, Head(row.number, row.digest, row.at), row.content


def count(connection: Connection, scope: str) -> int:
    return connection.scalar(select(func.count(heads.c.digest)).where(heads.c.scope == scope)) or 0


def total(connection: Connection) -> int:
    return connection.scalar(select(func.count()).where(_done)) or 0


def pending(connection: Connection, scope: str | None = None) -> list[Revision]:
    found = _where(connection, revisions.c.number.is_(None))
    return [revision for revision in found if scope in (None, revision.scope, revision.from_scope)]


def under_name(connection: Connection, scope: str, name: str) -> list[Revision]:
    """The revisions of every skill that has this name, or had it when it was deleted. The latest comes last."""
    rows = _UNDER_NAME.rows(connection, {"scope": scope, "name": name})
    found = sorted((Revision(*row) for row in rows), key=lambda it: it.id)
    newest = {each.series: each.id for each in found}
    return sorted(found, key=lambda revision: (newest[revision.series], revision.number or 0))


def renamed_from(connection: Connection, scope: str, name: str) -> list[Revision]:
    """The revisions under the new name of the skill that last left this one, unless it has left the scope."""
    moves = _where(connection, revisions.c.from_scope == scope, revisions.c.from_name == name, _done)
    return under_name(connection, scope, moves[-1].name) if moves and moves[-1].scope == scope else []


def history(connection: Connection, scope: str, name: str) -> list[Revision]:
    """The series that the name stands for now."""
    found = under_name(connection, scope, name)
    return [each for each in found if each.series == found[-1].series]


def series_of(connection: Connection, revision: Revision) -> list[Revision]:
    found = under_name(connection, revision.scope, revision.name)
    series = {each.series for each in found if each.id == revision.id}
    return [each for each in found if each.series in series]


def by_id(connection: Connection, revision_id: int) -> Revision | None:
    return next(iter(_where(connection, revisions.c.id == revision_id, _done)), None)


def by_key(connection: Connection, key: str) -> Revision | None:
    return next(iter(_where(connection, revisions.c.key == key, _done)), None)


def came_of(connection: Connection, scope: str, author: str, proposal: str) -> bool:
    """Whether this person's proposal became a revision."""
    theirs = (revisions.c.scope == scope) & (revisions.c.author == author)
    return bool(_where(connection, theirs, revisions.c.proposal == proposal, _done))


def of_work(connection: Connection, work: str) -> list[Revision]:
    return _where(connection, revisions.c.work == work, _done)


def of_works(connection: Connection, works: Collection[str], also: Collection[int]) -> list[Revision]:
    """Those of these pieces of work, and `also` those with these ids."""
    return _where(connection, revisions.c.work.in_(works) | revisions.c.id.in_(also), _done)


def imported(connection: Connection, scope: str) -> tuple[list[Revision], list[Revision]]:
    """The scope's imports, oldest first: those that a name stands for, and those of skills that have lost theirs."""
    series = {each.name: each.series for each in newest(connection, scope)}
    found = _where(connection, revisions.c.scope == scope, revisions.c.origin.is_not(None), _done)
    lost = {each.id for each in found if each.series != series[each.name]}
    return [each for each in found if each.id not in lost], [each for each in found if each.id in lost]


def content(connection: Connection, revision: Revision | None) -> bytes | None:
    return connection.execute(select(revisions.c.content).filter_by(id=revision.id)).scalar() if revision else None


def previous(connection: Connection, revision: Revision) -> Revision | None:
    before = (each for each in series_of(connection, revision) if each.number == (revision.number or 1) - 1)
    return next(before, None)


def content_before(connection: Connection, revision: Revision) -> bytes | None:
    return content(connection, previous(connection, revision))


def place_then(connection: Connection, revision: Revision) -> tuple[str, str]:
    """The scope and the name that its skill had once it was made. Its own are those of today."""
    moves = (each for each in series_of(connection, revision) if each.id > revision.id and each.skill == revision.skill)
    left = ((each.from_scope, each.from_name) for each in moves if each.from_scope and each.from_name)
    return next(left, (revision.scope, revision.name))


def _placed(revision: Revision, earlier: list[Revision]) -> Revision:
    """The revision as the next one after those under its name."""
    revived = [each for each in earlier if each.skill == revision.skill and revision.base is None]
    if not earlier:
        return replace(revision, number=1, skill=revision.id, series=revision.id)
    last = (revived or earlier)[-1]
    number = 1 + max(each.number or 0 for each in earlier if each.series == last.series)
    skill = revision.id if revision.action == "create" else last.skill
    return replace(revision, number=number, skill=skill, series=last.series)


def _move_history(connection: Connection, scope: str, name: str, move: Revision) -> list[Revision]:
    """Moves a skill's revisions, and returns them. The name that they leave goes back to its earlier skill."""
    found = under_name(connection, scope, name)
    carried = [replace(each, series=move.id) for each in found if each.skill == found[-1].skill]
    if carried:
        there = {"scope": move.scope, "name": move.name, "series": move.id, "skill": carried[0].skill}
        connection.execute(update(revisions).where(revisions.c.id.in_([each.id for each in carried])).values(there))
    connection.execute(delete(heads).where(heads.c.scope == scope, heads.c.name == name))
    if left := under_name(connection, scope, name):
        _set_head(connection, left[-1])
    bump(connection, scope)
    return carried


def _set_head(connection: Connection, revision: Revision) -> None:
    new = {"number": revision.number, "digest": revision.digest, "at": revision.at, "files": revision.files}
    new["checked_at"] = None
    statement = upsert(connection, heads).on_conflict_do_update(index_elements=["scope", "name"], set_=new)
    connection.execute(statement, {"scope": revision.scope, "name": revision.name, **new})


def _of(scope: str, name: str) -> ColumnElement[bool]:
    return (revisions.c.scope == scope) & (revisions.c.name == name)


def _where(connection: Connection, *conditions: ColumnElement[bool]) -> list[Revision]:
    """The revisions that meet the conditions, oldest first. With `ORDER BY`, SQLite may pass over a partial index."""
    return sorted((Revision(*row) for row in connection.execute(_REVISIONS.where(*conditions))), key=lambda it: it.id)
