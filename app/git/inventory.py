"""Sets the scope's skills beside the branch's files."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from app.git.adoption import Adoption
from app.git.branch import Branch
from app.git.commits import path_for
from app.git.matches import match_files
from app.git.pairs import Pair
from app.git.purged import PurgedFiles
from app.git.push_rule import PushRule
from app.git.readings import Reading, Readings
from app.git.report import Report
from app.git.tracker import Tracker
from app.skills.ledger import GIT
from skills_store.imports.candidates import Candidate
from skills_store.imports.discovery import STUB, walk
from skills_store.imports.formats import RST, format_of
from skills_store.imports.trees import EntryKind
from skills_store.names import Spellings
from skills_store.problems import Problem
from state.records import revisions, tracking
from state.records.revisions import Revision
from state.records.tracking import Tracked

_LINK = "a link or a submodule, which is never followed"


@dataclass(repr=False)
class Inventory:
    _branch: Branch
    _tracker: Tracker
    _rule: PushRule
    _purged: PurgedFiles
    _readings: Readings
    _report: Report

    def take(self, others: Collection[str]) -> tuple[list[Pair], set[str]]:
        """Every pair, and the names of the scope's skills. `others` are the scope's other remotes."""
        branch, tracker = self._branch, self._tracker
        pairs, loose, names = self._recorded(others)
        free = self._files({pair.row.path for pair in pairs if pair.row.in_branch})
        known = {pair.row.path for pair in pairs}
        late = {path: free.pop(path) for path in [*free] if path not in known and self._was_unreadable(path)}
        pairs, imports = match_files(branch, pairs, free), {}
        free |= late
        if free or self._purged.overwrite:
            imports = {each.skill: each for each in tracker.read(revisions.imported, branch.remote.scope)[0]}
        pairs = self._purged.claim(pairs, free, {each.name for each in imports.values()} & names)
        if wanted := self._purged.wanted():  # like any new file, each may find that its skill is there already
            lone = [pair for pair in pairs if not (pair.file or pair.row.purged)]
            pairs = [pair for pair in pairs if pair.file and pair.file.path.as_posix() not in wanted]
            pairs += match_files(branch, lone, wanted)
            free |= wanted
        adopted = Adoption(branch, tracker, loose, imports).pairs(free, late) if free and loose else []
        pairs += [it.with_texts(withheld=it.texts.unrelated and not self._rule.allows(tracker, it)) for it in adopted]
        if self._rule.takes_new:
            paired = {pair.name for pair in adopted}
            for pair in (Pair.new(it.name, it) for it in loose if it.name not in paired and self._is_slacks(it)):
                is_excluded, is_old = branch.excludes(path_for(pair, branch.root)), not self._rule.allows(tracker, pair)
                if not self._report.holds_back(pair, is_excluded=is_excluded, is_from_before=is_old):
                    pairs.append(pair)
        return [*pairs, *(Pair.new(file.name, file=file) for file in free.values())], names

    def _recorded(self, others: Collection[str]) -> tuple[list[Pair], list[Revision], set[str]]:
        """The pairs that have a record, the latest revision of each skill that has none, and the skills' names."""
        remote = self._branch.remote
        with self._tracker.database.snapshot() as connection:
            newest = revisions.newest(connection, remote.scope)
            rows = tracking.records(connection, remote.name, remote.scope)
            claimed = {skill for name in others for _, skill in tracking.records(connection, name, remote.scope)}
        rows = [(row, skill) for row, skill in rows if row.key not in self._rule.withdrawn]
        by_skill, live = {each.skill: each for each in newest}, {each.name: each for each in newest if each.digest}
        claimed |= {skill for _, skill in rows}
        pairs = []
        for row, skill in rows:
            latest = by_skill.get(skill)
            # A skill that was deleted and written anew under its name is a new text of the same file.
            heir = None if latest or row.purged else live.get(self._last_name(row))
            if heir and heir.skill not in claimed:
                latest = heir
                claimed.add(heir.skill)
            pairs.append(self._tracker.pair(row, latest))
        return pairs, [each for each in newest if each.skill not in claimed], set(live)

    def _last_name(self, row: Tracked) -> str:
        its = None if row.gone and not row.in_branch else self._tracker.read(revisions.by_id, row.revision)
        return its.name if its and its.scope == self._branch.remote.scope else row.name

    def _files(self, known: set[str | None]) -> dict[str, Candidate]:
        """The branch's files that are or may become skills, by path. `known` are the paths that have a record."""
        branch, readings, files = self._branch, self._readings, {}

        def is_known(path: Path) -> bool:
            return path.as_posix() in known or readings.get(Candidate(path)) is not None

        found = walk(branch.tree, branch.root, branch.settings.exclude, is_known, max_chars=readings.max_chars)
        for file in found.candidates:
            path = file.path.as_posix()
            if branch.tree.entries(file.path.parent)[file.path.name] is not EntryKind.FILE:
                if path in known:
                    files[path] = replace(file, problem=Problem("error", "link", None, f"It has become {_LINK}."))
                else:
                    found.passed_over.append((file.path, _LINK))
            elif (reading := readings.get(file)) and reading.spellings:
                files[path], file.spellings, file.problem = file, Spellings(reading.spellings), reading.problem
            elif reading and path not in known:
                found.passed_over.append((file.path, STUB))
            else:
                files[path] = file
        for stub in (path for path, reason in found.passed_over if reason == STUB):
            readings.note(Candidate(stub), Reading())
        self._report.passed_over += [(path.as_posix(), reason) for path, reason in found.passed_over]
        self._report.passed_over += [(path, "its name is not UTF-8 text") for path in branch.tree.misnamed]
        return files

    def _was_unreadable(self, path: str) -> bool:
        """Whether it was in the branch at the last round, in a format that the release of the time may not have read.

        No one has just added such a file, so it is no other skill's file for having the same name.
        """
        log = self._branch.log
        if log.is_first or not format_of(Path(path)).endswith((".erb", RST)):
            return False
        return all(change.before and not change.renamed_from for change in log.recent.get(path, ()))

    def _is_slacks(self, latest: Revision) -> bool:
        """Whether a skill is there, and not from a remote, a file passed over here or an import since connecting."""
        parts = (latest.origin or "").split("/")
        is_here = any("/".join(parts[at:]) in self._branch.tree.files for at in range(len(parts)))
        is_imported = latest.origin and latest.id > self._rule.connected
        return bool(latest.digest) and not (latest.author == GIT or is_here or is_imported)
