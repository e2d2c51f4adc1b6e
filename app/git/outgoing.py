"""Keeps `push_to` at the branch plus whatever Slack has changed and the branch lacks."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from app.git.branch import Branch
from app.git.commits import NameOf, PlannedCommit, commit_for, first_blocked, path_for
from app.git.pairs import Pair
from app.git.program import GitError
from app.git.push import build, push
from app.git.report import Report, SyncResult, SyncStatus
from app.git.tracker import Tracker
from app.imports.applier import RefusedError
from skills_store.disk.file_store import FileStore
from skills_store.format.document import digest
from state.records import tracking

_SENT_KEPT = 5


@dataclass(repr=False)
class Outgoing:
    _branch: Branch
    _tracker: Tracker
    _store: FileStore
    _secrets: Sequence[str]
    _report: Report

    def plan(self, pairs: Collection[Pair], *, push_existing: bool) -> list[PlannedCommit] | None:
        """The commits that `push_to` should have, or None if it has them. Unless something moved, it reads no text."""
        ahead = [pair for pair in pairs if pair.row.ahead and (pair.file or pair.live)]
        ahead = sorted((it for it in ahead if self._may_push(it, push_existing)), key=lambda it: it.row.revision)
        if self._is_pushed(ahead):
            return None
        commits = self._commits(ahead)
        return None if self._is_pushed([commit.pair for commit in commits]) else commits

    def send(self, commits: list[PlannedCommit], name_of: NameOf) -> bool:
        """Pushes the commits. False, with the cause in the report, if that fails."""
        branch, news = self._branch, self._news(commits)
        self._note_sent(news, arrived=False)  # first, since a push can arrive and still fail
        try:
            built = build(branch, commits, name_of)
            offered = {each.version.path for each in commits} - {each.version.path for each in news}
            tip = push(branch, built, offered, self._tracker.applier)
        except GitError as error:
            branch.git.check()
            branch.git.succeeds("prune")  # what was not pushed may yet be purged
            why, trouble = f"The push to {branch.settings.push_to} failed.", branch.origin.trouble(error)
            for commit in news:
                self._report.add(commit.pair, SyncStatus.REFUSED, why, trouble=trouble)
            if not news:
                self._report.refuse(None, None, why, trouble)
            return False
        self._note_sent(news, arrived=True)
        pushed = self._digest([commit.pair for commit in commits])
        self._tracker.applier.store(tracking.amend, branch.remote, built=built, push_tip=tip, pushed=pushed)
        return True

    def report(self, commits: list[PlannedCommit]) -> None:
        """Reports the new ones as pushed, unless there is other news of their skills."""
        results = self._report.results
        for commit in self._news(commits):
            key = commit.pair.row.key
            if key not in results or results[key].status is SyncStatus.UNCHANGED:
                results[key] = SyncResult(commit.pair.name, commit.version.path, SyncStatus.PUSHED)

    def forget_replaced(self, pairs: Collection[Pair]) -> None:
        """Drops the pushes that newer ones replaced before this fetch, since they cannot be merged any more."""
        for pair in (each for each in pairs if each.row.waits):
            current = pair.texts.sent[-1:] if pair.row.ahead else ()
            if current != pair.texts.sent:
                self._tracker.save(pair.with_texts(sent=current))

    def _may_push(self, pair: Pair, push_existing: bool) -> bool:
        row, new = pair.row, path_for(pair, self._branch.root)
        is_excluded = not pair.file and any(map(self._branch.excludes, (new, Path(row.path or new))))
        is_old = not (row.agreed or push_existing) and pair.texts.withheld
        return not self._report.holds_back(pair, is_excluded=is_excluded, is_from_before=is_old)

    def _is_pushed(self, pairs: Sequence[Pair]) -> bool:
        remote, tip = self._branch.remote, self._branch.push_tip
        if not pairs and (tip is None or remote.pushed is None):
            return True
        is_there = tip is not None and (tip == remote.push_tip or self._branch.git.is_ancestor(remote.built, tip))
        return remote.pushed == self._digest(pairs) and (is_there or not pairs)

    def _commits(self, ahead: Sequence[Pair]) -> list[PlannedCommit]:
        commits = []
        for pair in ahead:
            try:
                commits.append(commit_for(self._branch, self._tracker, pair, self._store, self._secrets))
            except RefusedError as error:
                self._report.add(pair, SyncStatus.REFUSED, str(error))
        # One that is refused keeps its files, which may be in another's way.
        while blocked := first_blocked(commits, self._branch.tree.files.keys()):
            commit, place = blocked
            why = f"It is not pushed, since the repository already has {place}. Rename the skill."
            self._report.add(commit.pair, SyncStatus.REFUSED, why)
            commits.remove(commit)
        return commits

    def _news(self, commits: list[PlannedCommit]) -> list[PlannedCommit]:
        """Those that have not arrived yet, or all if `push_to` was deleted unmerged."""
        return [each for each in commits if self._branch.push_tip is None or not each.has_arrived]

    def _note_sent(self, commits: list[PlannedCommit], *, arrived: bool) -> None:
        for commit in commits:
            new = commit.version.model_copy(update={"arrived": arrived})
            others = [each for each in commit.pair.texts.sent if (each.path, each.blob) != (new.path, new.blob)]
            # A round may have been cut off between its push and its record.
            kept = [it.model_copy(update={"arrived": True}) for it in others if it.arrived or self._branch.offers(it)]
            self._tracker.save(commit.pair.with_texts(sent=(*kept, new)[-_SENT_KEPT:], withheld=False))

    def _digest(self, pairs: Sequence[Pair]) -> str:
        settings = self._branch.settings
        rows = [(it.row.key, it.row.revision, it.row.path, it.row.blob, it.row.files) for it in pairs]
        return digest(json.dumps([settings.push_to, settings.path, rows]).encode())
