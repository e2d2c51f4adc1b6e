"""Brings a tree of skills and runbooks into a scope, through the writer, one file at a time. Every call blocks."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from pathlib import PurePath

from app.imports.applier import Applier, DryRun, RefusedError, reason_of
from app.imports.pairing import ImportedText, Pairing, pair
from app.imports.plan import Verdict, compare
from app.imports.purged import is_named, kept_out, why_kept_out
from app.settings import Settings
from app.skills.edits import Put, digest_of
from app.skills.ledger import DISK, OPERATOR, Ledger
from app.skills.writer import SkillWriter, Source
from skills_store.disk.listing import Listing
from skills_store.disk.supporting import Files, SupportingFile, digest_of_file, from_json
from skills_store.format.document import digest
from skills_store.format.kept_metadata import with_metadata_of
from skills_store.format.sameness import normalized, same_text
from skills_store.imports.candidates import Brought, Candidate
from skills_store.imports.runbooks import is_made_from
from skills_store.names import name_from_folder
from skills_store.printable import escaped
from skills_store.problems import UnusableError
from skills_store.scopes import Scope
from state.db.database import Database
from state.records import revisions
from state.records.purges import Purge
from state.records.revisions import Revision

_UNREADABLE = "unreadable"  # in place of a digest


class ImportStatus(StrEnum):
    CREATED = "created"
    UPDATED = "updated"
    UNCHANGED = "unchanged"
    SKIPPED = "skipped"
    REFUSED = "refused"


@dataclass(frozen=True, slots=True)
class ImportResult:
    candidate: Candidate
    name: str
    status: ImportStatus
    reason: str | None = None
    warnings: tuple[str, ...] = ()
    refused_files: tuple[str, ...] = ()

    @property
    def left_behind(self) -> list[str]:
        return sorted([*self.candidate.left_behind, *self.refused_files])

    def warned(self, warnings: Iterable[str]) -> "ImportResult":
        return replace(self, warnings=(*self.warnings, *warnings))


class Import:
    """One run. What was imported is known from the revisions alone, so a run that was killed can be repeated."""

    def __init__(
        self,
        settings: Settings,
        database: Database,
        ledger: Ledger,
        writer: SkillWriter,
        scope: Scope,
        *,
        replace: bool = False,
        overwrite: Collection[str] = (),
        dry_run: bool = False,
    ) -> None:
        self._applier = (DryRun if dry_run else Applier)(settings, database, ledger, writer, scope)
        self._database = database
        self._scope = scope
        self._replace = replace or bool(overwrite)
        self._overwrite = overwrite
        self.made: list[Revision] = []
        self._folder = folder = ledger.folder(scope)
        listing = folder.sweep() if dry_run else _recorded_listing(ledger, scope)
        broken = (each.path.parent for each in listing.broken if each.path.parent.parent == folder.path)
        self._current = {name_from_folder(path.name): _UNREADABLE for path in broken}
        self._current |= {name: skill.digest for name, skill in listing.skills.items()}
        self._applier.names.update(listing.skills)
        with database.transaction(writes=False) as connection:
            named, displaced = revisions.imported(connection, scope.key)
            self._files = revisions.files_by_name(connection, scope.key)
        self._imported = {revision.name: revision for revision in named}
        self._displaced = {revision.origin: revision.name for revision in displaced}

    def run(self, candidates: Sequence[Candidate]) -> Iterator[ImportResult]:
        """One result for each candidate. Each is planned when its turn comes, so that one text is held at a time."""
        purged, wanted = self._purged(candidates), []
        for each in candidates:
            purge = purged.get(each.origin)
            if purge and not is_named(each, purge.names[0], self._applier.purges, self._overwrite):
                yield ImportResult(each, purge.names[0], ImportStatus.SKIPPED, why_kept_out(purge.names[0]))
            else:
                wanted.append(each)
        for planned in self._plan(wanted):
            result = planned if isinstance(planned, ImportResult) else self._apply(*planned)
            is_in = result.status not in (ImportStatus.SKIPPED, ImportStatus.REFUSED)
            if is_in and (purge := purged.get(result.candidate.origin)):
                self._applier.lift(purge, result.candidate)
            yield result

    def _purged(self, candidates: Sequence[Candidate]) -> dict[str, Purge]:
        """The purge that keeps each file out, by origin. A file with the very text of a live skill is not kept out."""
        live = {each.origin: name for name, each in self._imported.items() if self._current.get(name)}
        found = kept_out(candidates, self._applier.purges, {*live.values()})
        held = (each for each in candidates if each.origin in found and not self._is_live(each, live.get(each.origin)))
        return {each.origin: found[each.origin] for each in held}

    def _plan(self, candidates: Sequence[Candidate]) -> Iterator[tuple[Candidate, Put] | ImportResult]:
        """For each file, its step, or the reason why it has none."""
        first_with: dict[tuple[str, str], Candidate] = {}
        known = {revision.origin for revision in self._imported.values()}
        distinct = []
        for candidate in sorted(candidates, key=lambda candidate: candidate.origin not in known):
            try:
                twin = first_with.setdefault((candidate.name, digest(normalized(candidate.read()))), candidate)
            except UnusableError as error:
                yield _refused(candidate, candidate.name, error)
                continue
            name = self._displaced.get(candidate.origin)
            if name and candidate.origin not in known and self._current.get(name):
                why = (
                    f"{name} was deleted since it was imported, and another skill has its name. Rename that one first."
                )
                yield ImportResult(candidate, name, ImportStatus.SKIPPED, why)
            elif twin is candidate or candidate.origin in known:
                distinct.append(candidate)
            else:
                yield ImportResult(candidate, candidate.name, ImportStatus.SKIPPED, f"It is a copy of {twin.path}.")
        pairing = self._pair(distinct, reserved={candidate.origin for candidate in candidates})
        names = self._names(distinct, pairing)
        for candidate in distinct:
            name = names[candidate.origin]
            try:
                if candidate.origin in pairing.doubts:
                    yield ImportResult(candidate, name, ImportStatus.SKIPPED, _doubt(name, self._imported[name]))
                else:
                    yield self._plan_one(candidate, name, paired=candidate.origin in pairing.names)
            except UnusableError as error:
                yield _refused(candidate, name, error)

    def _pair(self, candidates: list[Candidate], reserved: set[str]) -> Pairing:
        known = {each.origin: name for name, each in self._imported.items() if each.origin and each.origin in reserved}
        taken = set(known.values())
        for each in (each for each in candidates if each.origin not in known):
            held = (name for name in each.possible_names() if name in self._current and name not in taken)
            if name := next((name for name in held if self._is_live(each, name)), None):
                known[each.origin] = name
                taken.add(name)
        earlier = {}
        if any(each.origin not in known for each in candidates):
            with self._database.transaction(writes=False) as connection:
                for name, revision in self._imported.items():
                    if name not in taken and revision.origin and (raw := revisions.content(connection, revision)):
                        earlier[name] = ImportedText.of(revision.origin, raw)
        return pair(candidates, known, earlier, replace=self._replace, overwrite=self._overwrite)

    def _names(self, candidates: list[Candidate], pairing: Pairing) -> Mapping[str, str]:
        """The name for each origin: the skill that it already is, or else the shortest name that is free."""
        names = pairing.names | pairing.doubts
        taken = set(names.values())

        def claim(candidate: Candidate, free: Iterator[str]) -> None:
            if candidate.origin not in names and (name := next((n for n in free if n not in taken), None)):
                names[candidate.origin] = name
                taken.add(name)

        written = self._current.keys() - self._imported.keys()
        for each in candidates:
            own = each.spellings.among(written) if self._replace else each.name
            reported = self._replace and own not in self._imported  # as written in Slack or by hand
            claim(each, iter([own] if reported or own not in self._current else []))
        for each in candidates:
            claim(each, (name for name in each.longer_names() if name not in self._current))
            names.setdefault(each.origin, each.name)  # the writer refuses it
        return names

    def _plan_one(self, candidate: Candidate, name: str, *, paired: bool) -> tuple[Candidate, Put] | ImportResult:
        raw, current = candidate.read(name), self._current.get(name)
        if live := self._text(name):
            raw = with_metadata_of(live, raw)
        if same_text(live, raw):
            return candidate, Put(name, live, current)
        if name not in self._overwrite and (current or paired):
            ours = (live or b"") if current else None
            base = self._base(name)
            # Releases make a description in different ways. That is no change to the file, but `--replace` renews it.
            if base and is_made_from(base, candidate.source(), raw) and not (self._replace and same_text(base, live)):
                raw = base
            if same_text(live, raw):
                return candidate, Put(name, live, current)
            if reason := _why_kept(name, base, ours, raw, replace=self._replace):
                return ImportResult(candidate, name, ImportStatus.SKIPPED, reason)
        return candidate, Put(name, raw, current)

    def _base(self, name: str) -> bytes | None:
        """The skill as it was last imported, or None if it is to count as never imported."""
        with self._database.transaction(writes=False) as connection:
            # A folder that was emptied by hand is filled again; someone's decision in Slack stands.
            if name not in self._current and not self._replace:
                newest = revisions.history(connection, self._scope.key, name)[-1:]
                if not any(each.action == "delete" and each.author != DISK for each in newest):
                    return None
            return revisions.content(connection, self._imported.get(name))

    def _apply(self, candidate: Candidate, put: Put) -> ImportResult:
        name, is_same_text = put.name, digest_of(put.raw) == put.base
        had, brought = from_json(self._files.get(name)), Brought()
        may_change = not is_same_text or self._replace or not had  # a skill's first files need no --replace
        try:
            if candidate.others and not is_same_text:
                self._applier.check(candidate, name)  # before any of its files is stored
            if not candidate.alone:
                brought = self._applier.bring(candidate, partial(_stored_copy, candidate, had), keep=may_change)
                put = replace(put, files=brought.over(had))
            if is_same_text and put.files in (None, had):
                result = ImportResult(candidate, name, ImportStatus.UNCHANGED)
            elif may_change:
                result = self._put(candidate, put)
            else:
                why = f"Its other files have changed since {name} was imported. Add --replace to update them."
                result = ImportResult(candidate, name, ImportStatus.SKIPPED, why)
        except (RefusedError, UnusableError) as error:
            result = _refused(candidate, name, error)
        warnings = (f"{path} is left behind: {cause}" for path, cause in brought.causes.items())
        return replace(result.warned(warnings), refused_files=tuple(brought.refused))

    def _put(self, candidate: Candidate, put: Put) -> ImportResult:
        source = Source(OPERATOR, escaped(f"Imported from {PurePath(candidate.origin).name}"), origin=candidate.origin)
        revision, warnings = self._applier.apply(replace(put, given=candidate.source()), candidate, lambda: source)
        self.made += [revision] if revision else []
        status = ImportStatus.UPDATED if put.base else ImportStatus.CREATED
        return ImportResult(candidate, put.name, status, warnings=warnings)

    def _text(self, name: str) -> bytes | None:
        return None if self._current.get(name) in (None, _UNREADABLE) else self._folder.read(name)

    def _is_live(self, candidate: Candidate, name: str | None) -> bool:
        """Whether that skill has this file's text."""
        try:
            return name is not None and same_text(self._text(name), candidate.read(name))
        except UnusableError:  # it is reported when its turn comes
            return False


def _why_kept(name: str, base: bytes | None, ours: bytes | None, theirs: bytes, *, replace: bool) -> str | None:
    """Why the skill stays as it is, or None if it takes the file's text. An import never merges."""
    way_out = f"To take the file's text all the same, add --overwrite {name}."
    verdict = compare(base, ours, theirs)
    if verdict is Verdict.CREATE:
        return None
    if verdict is Verdict.UPDATE:
        return None if replace else f"The file has changed since {name} was imported. Add --replace to update it."
    if ours is None:
        return f"{name} was deleted since it was imported. {way_out}"
    if base is None:
        return f"{name} was written in Slack or by hand, not imported. {way_out}"
    also = ", and so was the file" if verdict is Verdict.CONFLICT else ""
    return f"{name} was changed in Slack or by hand since it was imported{also}. {way_out}"


def _recorded_listing(ledger: Ledger, scope: Scope) -> Listing:
    if (folder := ledger.folder(scope)).path.exists():
        with ledger.locked(scope):  # finishes the change that a killed run left pending
            folder.discard_all_staged()
    return ledger.sweep(scope)


def _stored_copy(candidate: Candidate, had: Files, path: str) -> SupportingFile | None:
    """The skill's own copy of a supporting file, if it has the same content."""
    if path not in had:
        return None
    executable = candidate.tree.status(candidate.path.parent / path).executable
    with candidate.tree.open(candidate.path.parent / path) as file:
        return had[path]._replace(executable=executable) if digest_of_file(file) == had[path].digest else None


def _refused(candidate: Candidate, name: str, error: RefusedError | UnusableError) -> ImportResult:
    return ImportResult(candidate, name, ImportStatus.REFUSED, reason_of(error))


def _doubt(name: str, last: Revision) -> str:
    return (
        f"{name} came from another file, {last.origin}. If this is its new text, add --overwrite {name}. "
        "To keep both, import this one without --replace."
    )
