"""Sets the scope's skills beside the branch's files, each with its record."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from app.git.adopting import adopt
from app.git.branch import Branch
from app.git.changes import path_for
from app.git.matching import Matching
from app.git.publishing import Publishing
from app.git.purged import Purged
from app.git.readings import Readings
from app.git.records import Pair, Record
from app.git.results import Report
from app.skills.ledger import GIT
from skills_store.imports.candidates import Candidate
from skills_store.imports.discovery import STUB, walk
from skills_store.imports.trees import EntryKind
from skills_store.problems import Problem
from state.db.database import Database
from state.records import revisions, tracking
from state.records.revisions import Revision

_LINK = "a link or a submodule, which is never followed"


class Inventory:
    def __init__(
        self,
        database: Database,
        branch: Branch,
        others: Collection[str],
        publishing: Publishing,
        purged: Purged,
        readings: Readings,
        report: Report,
    ) -> None:
        """`others` are the scope's other remotes."""
        self._database, self._branch, self._readings, self._report = database, branch, readings, report
        remote = branch.remote
        with database.snapshot() as connection:
            newest = revisions.newest(connection, remote.scope)
            rows = tracking.records(connection, remote.name, remote.scope)
            claimed = {skill for name in others for _, skill in tracking.records(connection, name, remote.scope)}
        rows = [(row, skill) for row, skill in rows if row.key not in publishing.withdrawn]
        self.names = {each.name for each in newest if each.digest}
        by_skill, by_name = {each.skill: each for each in newest}, {each.name: each for each in newest}
        claimed |= {skill for _, skill in rows}
        records = [Record(database, remote, row, by_skill.get(skill)) for row, skill in rows]
        for record in records:
            # A skill that was deleted and written anew under its name is a new text of the same file.
            heir = None if record.latest or record.row.purged else by_name.get(self._last_name(record))
            if heir and heir.digest and heir.skill not in claimed:
                record.latest = heir
                claimed.add(heir.skill)
        files = self._files({row.path for row, _ in rows if row.blob is not None})
        self.pairs, free = self._match(records, files)
        imports = {}
        if free or purged.overwrite:
            with database.transaction(writes=False) as connection:
                imports = {each.skill: each for each in revisions.imported(connection, remote.scope)[0]}
        self.pairs += purged.claim(self.pairs, free, {each.name for each in imports.values()} & self.names)
        if wanted := purged.release(self.pairs):  # like any new file, each may find that its skill is there already
            lone = [record for record, file in self.pairs if not (file or record.row.purged)]
            found, left = self._match(lone, wanted)
            self.pairs = [
                *((it, file) for it, file in self.pairs if file and file.path.as_posix() not in wanted),
                *found,
            ]
            free |= left
        loose = [each for each in newest if each.skill not in claimed]
        adopted = adopt(branch, loose, imports, free, self._new_record) if free and loose else []
        for record, _ in adopted:
            record.texts.withheld = record.texts.unrelated and not publishing.allows(record)
        self.pairs += adopted
        if publishing.takes_new:
            names = {record.name for record, _ in adopted}
            self._add_own([each for each in loose if each.name not in names], publishing)
        self.pairs += [(Record.new(database, remote, None, file.name), file) for file in free.values()]

    def _match(self, records: list[Record], files: dict[str, Candidate]) -> tuple[list[Pair], dict[str, Candidate]]:
        """With the files that are left."""
        matching = Matching(records, files, self._branch.tree)
        matching.by_path(self._branch.history)
        matching.by_content()
        return [(record, files.get(matching.paths.get(record.row.key, ""))) for record in records], matching.free

    def _last_name(self, record: Record) -> str:
        with self._database.transaction(writes=False) as connection:
            its = (
                None
                if record.row.gone and record.row.blob is None
                else revisions.by_id(connection, record.row.revision)
            )
        return its.name if its and its.scope == record.remote.scope else record.row.name

    def _files(self, known: set[str | None]) -> dict[str, Candidate]:
        branch, readings, files = self._branch, self._readings, {}

        def is_known(path: Path) -> bool:
            return path.as_posix() in known or readings.has(path)

        found = walk(branch.tree, branch.root, branch.settings.exclude, is_known, max_chars=readings.max_chars)
        for file in found.candidates:
            path = file.path.as_posix()
            if branch.tree.entries(file.path.parent)[file.path.name] is not EntryKind.FILE:
                if path in known:
                    files[path] = replace(file, problem=Problem("error", "link", None, f"It has become {_LINK}."))
                else:
                    found.passed_over.append((file.path, _LINK))
            elif (reading := readings.recall(file)) and not reading.spellings and path not in known:
                found.passed_over.append((file.path, STUB))
            else:
                files[path] = file
        for stub in (path for path, reason in found.passed_over if reason == STUB):
            readings.note_stub(stub)
        self._report.passed_over += [(path.as_posix(), reason) for path, reason in found.passed_over]
        self._report.passed_over += [(path, "its name is not UTF-8 text") for path in branch.tree.misnamed]
        return files

    def _add_own(self, loose: list[Revision], publishing: Publishing) -> None:
        branch = self._branch
        for record in (self._new_record(it) for it in loose if it.digest and not self._has_source(it, publishing)):
            if branch.excludes(path_for(record, branch.root)):
                self._report.leave_out(record.row.key, record.name, None)
            elif publishing.allows(record):
                self.pairs.append((record, None))
            else:
                self._report.hold(record.row.key, record.name, None)

    def _has_source(self, latest: Revision, publishing: Publishing) -> bool:
        """Its text is a remote's, was imported since the connection, or came from a file that is passed over here."""
        parts = (latest.origin or "").split("/")
        is_here = any("/".join(parts[at:]) in self._branch.tree.files for at in range(len(parts)))
        return latest.author == GIT or is_here or (bool(latest.origin) and latest.id > publishing.connected)

    def _new_record(self, latest: Revision) -> Record:
        return Record.new(self._database, self._branch.remote, latest, latest.name)
