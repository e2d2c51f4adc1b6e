"""Brings a tree of skills and runbooks into a scope, through the writer, one file at a time. Every call blocks."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from pathlib import PurePath

from app.imports.pairing import ImportedText, Pairing, pair
from app.imports.purged import check_supporting, is_named, kept_out, mark_of, why_kept_out
from app.settings import Settings, secret_values
from app.skills.edits import Applied, Put, Refused
from app.skills.ledger import DISK, OPERATOR, Ledger
from app.skills.writer import SkillWriter, Source
from skills_store.disk.supporting import Files, SupportingFile, digest_of_file, from_json
from skills_store.format.document import digest
from skills_store.format.kept_metadata import with_metadata_of
from skills_store.format.sameness import normalized, same_text
from skills_store.imports.candidates import Brought, Candidate
from skills_store.names import name_from_folder
from skills_store.printable import one_line
from skills_store.problems import Problem, UnusableError
from skills_store.scopes import Scope
from state.db.database import Database
from state.records import purges, revisions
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
class Result:
    candidate: Candidate
    name: str
    status: ImportStatus
    reason: str | None = None
    warnings: tuple[str, ...] = ()
    refused_files: tuple[str, ...] = ()

    @property
    def left_behind(self) -> list[str]:
        return sorted([*self.candidate.left_behind, *self.refused_files])

    def warned(self, warnings: Iterable[str]) -> "Result":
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
        self._limits = settings.skills
        self._secrets = secret_values(settings)
        self._database = database
        self._writer = writer
        self._store = ledger.files
        self._scope = scope
        self._replace = replace or bool(overwrite)
        self._overwrite = overwrite
        self._dry_run = dry_run
        self.made: list[Revision] = []
        self._folder = folder = ledger.folder(scope)
        if not dry_run and folder.path.exists():
            with ledger.locked(scope):  # finishes the change that a killed run left pending
                folder.discard_all_staged()
        listing = folder.sweep() if dry_run else ledger.sweep(scope)
        broken = (each.path.parent for each in listing.broken if each.path.parent.parent == folder.path)
        self._current = {name_from_folder(path.name): _UNREADABLE for path in broken}
        self._current |= {name: skill.digest for name, skill in listing.skills.items()}
        self._count = len(listing.skills)
        with database.transaction(writes=False) as connection:
            named, displaced = revisions.imported(connection, scope.key)
            self._files = revisions.files_by_name(connection, scope.key)
            self._purges = purges.of_scope(connection, scope.key)
        self._imported = {revision.name: revision for revision in named}
        self._displaced = {revision.origin: revision.name for revision in displaced}

    def run(self, candidates: Sequence[Candidate]) -> Iterator[Result]:
        """One result a candidate."""
        purged = self._purged(candidates)
        others = []
        for each in candidates:
            purge = purged.get(each.origin)
            if purge and not is_named(each, purge.names[0], self._purges, self._overwrite):
                yield Result(each, purge.names[0], ImportStatus.SKIPPED, why_kept_out(purge.names[0]))
            else:
                others.append(each)
        for result in self._import_all(others):
            is_in = result.status not in (ImportStatus.SKIPPED, ImportStatus.REFUSED) and not self._dry_run
            if is_in and (purge := purged.get(result.candidate.origin)):
                with self._database.transaction() as connection:
                    purges.lift(connection, self._scope.key, purge, mark_of(result.candidate).digest)
            yield result

    def _purged(self, candidates: Sequence[Candidate]) -> dict[str, Purge]:
        """But for a file that is, word for word, a skill that is still there."""
        live = {each.origin: name for name, each in self._imported.items() if self._current.get(name)}
        found = kept_out(candidates, self._purges, {*live.values()})
        held = (each for each in candidates if each.origin in found and not self._is_live(each, live.get(each.origin)))
        return {each.origin: found[each.origin] for each in held}

    def _import_all(self, candidates: Sequence[Candidate]) -> Iterator[Result]:
        first_with: dict[tuple[str, str], Candidate] = {}
        known = {revision.origin for revision in self._imported.values()}
        distinct = []
        for candidate in sorted(candidates, key=lambda candidate: candidate.origin not in known):
            try:
                twin = first_with.setdefault((candidate.name, digest(normalized(candidate.read()))), candidate)
            except UnusableError as error:
                yield Result(candidate, candidate.name, ImportStatus.REFUSED, str(error.problem))
                continue
            name = self._displaced.get(candidate.origin)
            if name and candidate.origin not in known and self._current.get(name):
                why = (
                    f"{name} was deleted since it was imported, and another skill has its name. Rename that one first."
                )
                yield Result(candidate, name, ImportStatus.SKIPPED, why)
            elif twin is candidate or candidate.origin in known:
                distinct.append(candidate)
            else:
                yield Result(candidate, candidate.name, ImportStatus.SKIPPED, f"It is a copy of {twin.path}.")
        pairing = self._pair(distinct, reserved={candidate.origin for candidate in candidates})
        names = self._names(distinct, pairing)
        for candidate in distinct:
            name = names[candidate.origin]
            try:
                if candidate.origin in pairing.doubts:
                    yield Result(candidate, name, ImportStatus.SKIPPED, _doubt(name, self._imported[name]))
                else:
                    yield self._import_one(candidate, name, paired=candidate.origin in pairing.names)
            except UnusableError as error:
                yield Result(candidate, name, ImportStatus.REFUSED, str(error.problem))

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

    def _import_one(self, candidate: Candidate, name: str, *, paired: bool) -> Result:
        raw = candidate.read(name)
        current = self._current.get(name)
        if live := self._text(name):
            raw = with_metadata_of(live, raw)
        had = from_json(self._files.get(name))
        if same_text(live, raw):
            return self._update_files(candidate, Put(name, live, current), had)
        if name not in self._overwrite and (current or paired) and (reason := self._why_kept(name, live, raw)):
            return Result(candidate, name, ImportStatus.SKIPPED, reason)
        if not candidate.others:
            return self._put(candidate, Put(name, raw, current, files=None if candidate.alone else {}))
        if (judged := _judged(candidate, name, ImportStatus.UPDATED, self._check(candidate, name))).reason:
            return judged  # before any of its files is stored
        brought = self._bring(candidate, had, keep=not self._dry_run)
        return _with_refusals(self._put(candidate, Put(name, raw, current, files=brought.over(had))), brought)

    def _update_files(self, candidate: Candidate, same: Put, had: Files) -> Result:
        """Its text is as it was. A skill that has no files yet needs no --replace to get them."""
        result = Result(candidate, same.name, ImportStatus.UNCHANGED)
        if candidate.alone or not (had or candidate.others):
            return result
        may = self._replace or not had
        brought = self._bring(candidate, had, keep=may and not self._dry_run)
        if (files := brought.over(had)) != had and may:
            result = self._put(candidate, replace(same, files=files))
        elif files != had:
            why = f"Its other files have changed since {same.name} was imported. Add --replace to update them."
            result = replace(result, status=ImportStatus.SKIPPED, reason=why)
        return _with_refusals(result, brought)

    def _bring(self, candidate: Candidate, had: Files, *, keep: bool) -> Brought:
        def known(path: str) -> SupportingFile | None:
            if path not in had:
                return None
            executable = candidate.tree.status(candidate.path.parent / path).executable
            with candidate.tree.open(candidate.path.parent / path) as file:
                return had[path]._replace(executable=executable) if digest_of_file(file) == had[path].digest else None

        admit = partial(check_supporting, self._purges)
        return candidate.bring(self._store if keep else None, self._secrets, known, admit)

    def _put(self, candidate: Candidate, put: Put) -> Result:
        name, current = put.name, put.base
        status = ImportStatus.UPDATED if current else ImportStatus.CREATED
        if self._dry_run:  # the writer would record its refusals
            problems = self._check(candidate, name) if current else self._within_capacity(self._check(candidate, name))
            return _judged(candidate, name, status, problems)
        source = Source(OPERATOR, one_line(f"Imported from {PurePath(candidate.origin).name}"), origin=candidate.origin)
        match self._writer.apply(self._scope, replace(put, given=candidate.source()), source):
            case Applied(revision, warnings):
                self.made.append(revision)
                return Result(candidate, name, status, warnings=warnings)
            case Refused(reason):
                return Result(candidate, name, ImportStatus.REFUSED, reason)
        return Result(candidate, name, ImportStatus.UNCHANGED)

    def _why_kept(self, name: str, live: bytes | None, new: bytes) -> str | None:
        current, last = self._current.get(name), self._imported.get(name)
        way_out = f"To take the file's text all the same, add --overwrite {name}."
        if current is None:
            # A folder that was emptied by hand is filled again; someone's decision in Slack stands.
            with self._database.transaction(writes=False) as connection:
                newest = revisions.history(connection, self._scope.key, name)[-1:]
            decided = any(each.action == "delete" and each.author != DISK for each in newest)
            return f"{name} was deleted since it was imported. {way_out}" if decided or self._replace else None
        if last is None:
            return f"{name} was written in Slack or by hand, not imported. {way_out}"
        with self._database.transaction(writes=False) as connection:
            imported = revisions.content(connection, last)
        if not same_text(live, imported):
            also = "" if same_text(new, imported) else ", and so was the file"
            return f"{name} was changed in Slack or by hand since it was imported{also}. {way_out}"
        return None if self._replace else f"The file has changed since {name} was imported. Add --replace to update it."

    def _text(self, name: str) -> bytes | None:
        return None if self._current.get(name) in (None, _UNREADABLE) else self._folder.read(name)

    def _is_live(self, candidate: Candidate, name: str | None) -> bool:
        """Whether that skill has this file's text."""
        try:
            return name is not None and same_text(self._text(name), candidate.read(name))
        except UnusableError:  # it is reported when its turn comes
            return False

    def _check(self, candidate: Candidate, name: str) -> list[Problem]:
        return candidate.examine(name, max_chars=self._limits.max_chars, secrets=self._secrets)

    def _within_capacity(self, problems: list[Problem]) -> list[Problem]:
        if any(problem.level == "error" for problem in problems):
            return problems
        if self._count >= (limit := self._limits.max_skills):
            return [Problem("error", "full", None, f"The scope would pass {limit} skills (skills.max_skills).")]
        self._count += 1
        return problems


def _judged(candidate: Candidate, name: str, status: ImportStatus, problems: list[Problem]) -> Result:
    if errors := [str(problem) for problem in problems if problem.level == "error"]:
        return Result(candidate, name, ImportStatus.REFUSED, " ".join(errors[:5]))
    return Result(candidate, name, status, warnings=tuple(map(str, problems)))


def _with_refusals(result: Result, brought: Brought) -> Result:
    warnings = (f"{path} is left behind: {cause}" for path, cause in brought.causes.items())
    return replace(result.warned(warnings), refused_files=tuple(brought.refused))


def _doubt(name: str, last: Revision) -> str:
    return (
        f"{name} came from another file, {last.origin}. If this is its new text, add --overwrite {name}. "
        "To keep both, import this one without --replace."
    )
