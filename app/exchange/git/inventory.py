"""Sets the scope's skills beside the branch's files, each with its record."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

from app.exchange.git.adopting import adopt
from app.exchange.git.branch import Branch
from app.exchange.git.matching import Matching
from app.exchange.git.records import Record
from app.exchange.git.results import Report
from app.exchange.pairing import choices
from app.skills.ledger import GIT
from skills_store.candidates import Candidate
from skills_store.problems import Problem
from skills_store.sources import walk
from skills_store.trees import Kind
from state import audit, revisions, tracking
from state.database import Database
from state.revisions import Revision

_LINK = "a link or a submodule, which is never followed"


class Inventory:
    def __init__(
        self, database: Database, branch: Branch, others: Collection[str], report: Report, *, takes_new: bool
    ) -> None:
        """`others` are the scope's other remotes. With `takes_new`, skills that are made in Slack go to this one."""
        self._database, self._branch = database, branch
        remote = branch.remote
        with database.snapshot() as connection:
            newest = revisions.newest(connection, remote.scope)
            rows = tracking.records(connection, remote.name, remote.scope)
            claimed = {skill for name in others for _, skill in tracking.records(connection, name, remote.scope)}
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
        files = self._files({row.path for row, _ in rows if row.blob is not None}, report)
        matching = Matching(records, files, branch.tree)
        matching.by_path(branch.history)
        matching.by_content()
        self.pairs = [(record, files.get(matching.paths.get(record.row.key, ""))) for record in records]
        if loose := [each for each in newest if each.skill not in claimed and (each.digest or matching.free)]:
            self._add_loose(loose, matching.free, takes_new)
        self.pairs += [(self._for_new(file), file) for file in matching.free.values()]

    def _last_name(self, record: Record) -> str:
        with self._database.transaction(writes=False) as connection:
            its = (
                None
                if record.row.gone and record.row.blob is None
                else revisions.by_id(connection, record.row.revision)
            )
        return its.name if its and its.scope == record.remote.scope else record.row.name

    def _files(self, known: set[str | None], report: Report) -> dict[str, Candidate]:
        branch = self._branch
        found = walk(branch.tree, branch.root, branch.settings.exclude, lambda path: path.as_posix() in known)
        report.passed_over += [(path.as_posix(), reason) for path, reason in found.passed_over]
        report.passed_over += [(path, "its name is not UTF-8 text") for path in branch.tree.misnamed]
        files = {}
        for file in found.candidates:
            path = file.path.as_posix()
            if branch.tree.entries(file.path.parent)[file.path.name] is Kind.FILE:
                files[path] = file
            elif path in known:
                files[path] = replace(file, problem=Problem("error", "link", None, f"It has become {_LINK}."))
            else:
                report.passed_over.append((path, _LINK))
        return files

    def _add_loose(self, loose: list[Revision], free: dict[str, Candidate], takes_new: bool) -> None:
        with self._database.transaction(writes=False) as connection:
            imports = {each.skill: each for each in revisions.imported(connection, self._branch.remote.scope)[0]}
        new = self._new_record
        adopted = adopt(self._branch, loose, imports, free, new) if free else []
        self.pairs += adopted
        names = {record.name for record, _ in adopted}
        # What import or another remote brought, and no one has changed, has a source of its own.
        own = (each for each in loose if each.digest and not each.origin and each.author != GIT)
        self.pairs += [(new(each), None) for each in own if takes_new and each.name not in names]

    def _new_record(self, latest: Revision) -> Record:
        return Record.new(self._database, self._branch.remote, latest, latest.name)

    def _for_new(self, file: Candidate) -> Record:
        record, path = Record.new(self._database, self._branch.remote, None, file.name), file.path.as_posix()
        if self._branch.history.is_first and not self._purged.isdisjoint(choices(file)):  # since it was imported
            blob = self._branch.tree.files[path].blob
            record.row = replace(record.row, purged=True, path=path, blob=blob, blobs=blob)
        return record

    @cached_property
    def _purged(self) -> set[str]:
        with self._database.transaction(writes=False) as connection:
            return audit.purged_names(connection, self._branch.remote.scope) - self.names
