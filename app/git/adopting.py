"""Gives a record to each skill that has none: it came from one of these files by import, or was made in Slack."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace

from app.git.branch import Branch
from app.git.records import UNKNOWN, Pair, Record, Version
from app.imports.pairing import ImportedText, pair
from app.skills.ledger import DISK, GIT
from skills_store.imports.candidates import Candidate
from skills_store.problems import UnusableError
from state.records.revisions import Revision


def adopt(
    branch: Branch,
    loose: Collection[Revision],
    imports: dict[int | None, Revision],
    free: dict[str, Candidate],
    new: Callable[[Revision], Record],
) -> list[Pair]:
    """`loose` has each such skill's latest revision, and `imports` its last import. Takes its files out of `free`."""
    records = {each.name: new(each) for each in loose if each.digest or (each.skill in imports and each.author != DISK)}
    imported = {it.name: imports[it.skill] for it in loose if it.skill in imports and it.name in records}
    earlier = {}
    for its_name, revision in imported.items():
        with suppress(UnusableError):
            earlier[its_name] = ImportedText.of(revision.origin or "", records[its_name].content(revision) or b"")
    files = list(free.values())
    by_origin = {revision.origin: name for name, revision in imported.items()}
    known = {each.origin: by_origin[each.origin] for each in files if each.origin in by_origin}
    # By the names that they were imported under, since that is what the files would be called.
    now_called = {_first_name(records[name]): name for name in earlier} | {name: name for name in known.values()}
    unknown = {was: earlier[name] for was, name in now_called.items() if name not in known.values()}
    pairing = pair(files, known, unknown, replace=True, overwrite=())
    for names in (pairing.names, pairing.doubts):
        names.update({origin: now_called[name] for origin, name in names.items()})
    taken, adopted = {*pairing.names.values()}, []
    for file in files:
        name = pairing.names.get(file.origin)
        if name is None and (name := pairing.doubts.get(file.origin, file.spellings.among(records))) in taken:
            continue
        if name not in records:
            continue
        record = records[name]
        try:
            theirs = branch.version(file)
            is_its = file.origin in pairing.names or (name in earlier and _is_like(earlier[name], theirs))
        except UnusableError:  # it is reported when its turn comes
            continue
        if not is_its and not (record.live and (name not in imported or file.origin in pairing.doubts)):
            continue  # a namesake from another tree
        record.row = replace(record.row, path=theirs.path)
        record.take(Version(path=theirs.path, text=theirs.text, blob=UNKNOWN))
        if is_its:
            _start_from(record, imported[name], theirs)
        record.texts.unrelated = not is_its
        adopted.append((record, free.pop(theirs.path)))
        taken.add(name)
    untaken = {name: each for name, each in imported.items() if name not in taken}
    for file in [*free.values()]:  # with no text to go by, so that its skill is known to be behind
        name = _in_its_place(branch, file, untaken, records)
        if name and name not in taken and _is_unusable(branch, file):
            adopted.append((records[name], free.pop(file.path.as_posix())))
            taken.add(name)
    if branch.history.is_first:
        origins = ((imported[it.name].origin or "", it.row.path or "") for it, _ in adopted if it.name in imported)
        tops = {origin.removesuffix(path) for origin, path in origins if origin.endswith(f"/{path}")}
        left = {name: each for name, each in imported.items() if name not in taken and records[name].live}
        return [*adopted, *((each, None) for each in _deleted_in_git(branch, left, tops, records))]
    return [*adopted]


def _is_unusable(branch: Branch, file: Candidate) -> bool:
    with suppress(UnusableError):
        branch.version(file)
    return file.problem is not None


def _in_its_place(
    branch: Branch, file: Candidate, imported: dict[str, Revision], records: dict[str, Record]
) -> str | None:
    """The skill that was imported from this file in some checkout, or else a namesake that came from no file."""
    ending = f"/{file.path.relative_to(branch.root).as_posix()}"
    there = (name for name, each in imported.items() if (each.origin or "").endswith(ending) and records[name].live)
    own = file.spellings.among(records)
    return next(there, own if own in records and own not in imported else None)


def _deleted_in_git(
    branch: Branch, imports: dict[str, Revision], tops: set[str], records: dict[str, Record]
) -> Iterator[Record]:
    """Since they were imported from a checkout of this repository, which lay at one of `tops`."""
    for name, imported in imports.items():
        paths = (
            imported.origin.removeprefix(top) for top in tops if imported.origin and imported.origin.startswith(top)
        )
        for path in (each for each in paths if each not in branch.tree.files):
            blob = next(filter(None, (change.blob for change in branch.history.past(path))), None)
            if blob and (last := branch.source_at(path, blob)) is not None:
                records[name].row = replace(records[name].row, path=path)
                _start_from(records[name], imported, Version(path=path, text=last.decode(errors="replace"), blob=None))
                yield records[name]
                break


def _start_from(record: Record, imported: Revision, theirs: Version) -> None:
    """The base is the file as it was imported. A rename since then is Slack's change, like any other."""
    record.row = replace(record.row, name=_first_name(record), agreed=imported.id)
    base = record.in_form_of(record.content(imported) or b"", theirs)
    record.take(Version(path=theirs.path, text=base.decode(), blob=UNKNOWN))


def _first_name(record: Record) -> str:
    renames = (each for each in record.history() if each.from_scope == each.scope and each.author != GIT)
    return next((each.from_name for each in renames if each.from_name), record.name)


def _is_like(imported: ImportedText, theirs: Version) -> bool:
    return imported.is_like(ImportedText.of(theirs.path, theirs.raw or b""))
