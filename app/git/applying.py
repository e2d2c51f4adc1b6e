"""Makes git's changes in the scope, through the writer. In a dry run, it only checks them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

from app.git.branch import Branch, as_stored
from app.git.history import Commit
from app.git.purged import Purged
from app.git.readings import Readings
from app.git.records import Record
from app.git.results import RefusedError, Report
from app.settings.sections import SkillsSettings
from app.skills.edits import Applied, Put, Refused, WriteOutcome
from app.skills.ledger import GIT, Ledger
from app.skills.writer import SkillWriter, Source
from skills_store.disk.supporting import Files, SupportingFile, from_json
from skills_store.imports.candidates import Candidate
from skills_store.scopes import Scope
from state.records import revisions


@dataclass(repr=False)
class Applier:
    """Each method that changes something raises `RefusedError` if it is refused."""

    _branch: Branch
    _scope: Scope
    _ledger: Ledger
    _writer: SkillWriter
    _limits: SkillsSettings
    _secrets: Sequence[str]
    _report: Report
    _readings: Readings
    _purged: Purged
    _batch: str
    taken: set[str]  # the names of the scope's skills
    dry_run: bool

    def free_name(self, file: Candidate, own: str | None = None) -> str:
        names = chain([file.name], file.longer_names())
        return next((name for name in names if name == own or name not in self.taken), file.name)

    def check(self, file: Candidate) -> None:
        """By the lines of the file as its owner has it. What is wrong stays with the file, so it is not read again."""
        problems = file.examine(max_chars=self._limits.max_chars, secrets=self._secrets)
        if errors := [each for each in problems if each.level == "error"][:5]:
            file.problem = replace(errors[-1], message=" ".join([*map(str, errors[:-1]), errors[-1].message]))
            raise RefusedError(str(file.problem))

    def check_room(self) -> None:
        if len(self.taken) >= self._limits.max_skills:
            raise RefusedError(f"The scope would pass {self._limits.max_skills} skills (skills.max_skills).")

    def leave_behind(self, record: Record, file: Candidate, reasons: dict[str, str]) -> None:
        for path, reason in reasons.items():
            self._report.refuse(record.name, (file.path.parent / path).as_posix(), reason)
        if reasons:
            self._readings.note(file, reasons, record.row.files)

    def bring(self, record: Record, file: Candidate) -> Files | None:
        """The skill's supporting files, or none if they are as they were."""
        theirs, last = self._branch.supporting(file), json.loads(record.row.files or "{}")
        had = from_json(record.live.files if record.live else None)
        if theirs == last and had.keys() == last.keys():
            return None

        def known(path: str) -> SupportingFile | None:
            return had.get(path) if theirs[path] == last.get(path) else None

        store = None if self.dry_run else self._ledger.files
        brought = file.bring(store, self._secrets, known, self._purged.check_supporting)
        kept = {path: last[path] for path in brought.refused if path in last and path in had}
        record.row = replace(record.row, files=as_stored(kept | {path: theirs[path] for path in brought.files}))
        self.leave_behind(record, file, {path: str(cause) for path, cause in brought.causes.items()})
        files = brought.over(had)
        return None if record.live and files == had else files

    def put(
        self,
        record: Record,
        name: str,
        raw: bytes | None,
        files: Files | None,
        paths: Sequence[str],
        *,
        origin: str | None = None,
        given: bytes | None = None,
        ahead: bool,
    ) -> tuple[str, ...]:
        """Gives the warnings. `paths` are those that changed, the skill's own file first.

        `origin` says that the text is the file's and nothing else. Problems are numbered by the lines of `given`.
        """
        if raw is not None and name not in self.taken:
            self.check_room()
        outcome = None
        if not self.dry_run:
            live, latest, commit = record.live, record.latest, self._branch.history.commit_of(paths)
            revives = bool(latest and not live and latest.name == name and raw is not None)
            skill = latest.skill if latest and revives else None
            edit = Put(name, raw, live.digest if live else None, revives, skill, files, given)
            at = commit.at if paths[1:] or not raw else self._branch.written_at(paths[0])
            # A text that has Slack's changes too is as new as the newer of the two.
            at = max(at, live.at) if live and not origin else at
            source = replace(self._source(record, commit, ahead), origin=origin, at=at if raw else None)
            outcome = self._settle(record, self._writer.apply(self._scope, edit, source), ahead)
        (self.taken.discard if raw is None else self.taken.add)(name)
        return outcome.warnings if outcome else ()

    def move(self, record: Record, name: str, path: str) -> None:
        old = record.name
        record.row = replace(record.row, name=name)
        if not self.dry_run:
            source = self._source(record, self._branch.history.commit_of([path]), ahead=True)
            self._settle(record, self._writer.move(self._scope, old, self._scope, name, source), ahead=True)
        elif record.latest:
            record.latest = replace(record.latest, name=name)
        self.taken.remove(old)
        self.taken.add(name)

    def save(self, record: Record, *, ahead: bool) -> None:
        if self.dry_run:
            record.row = replace(record.row, ahead=ahead)
        else:
            record.save(ahead=ahead)

    def backdate(self, record: Record, path: str) -> None:
        """An adopted runbook is as old as its text in git, not as its import."""
        if not self.dry_run and record.live:
            at = self._branch.written_at(path)
            with self._ledger.locked(self._scope) as connection:
                revisions.backdate(connection, record.live, at)

    def _source(self, record: Record, commit: Commit, ahead: bool) -> Source:
        return Source(GIT, commit.reason, batch=self._batch, on_begin=record.saver(ahead=ahead))

    def _settle(self, record: Record, outcome: WriteOutcome, ahead: bool) -> Applied | None:
        match outcome:
            case Applied(revision):
                record.latest = revision
                return outcome
            case Refused(_, "stale" | "exists" | "missing" | "taken"):
                raise RefusedError("Its skill was changed just now. The next round goes on from there.")
            case Refused(reason):
                raise RefusedError(reason)
        record.save(ahead=ahead)
        return None
