"""Keeps `push_to` at the branch plus whatever Slack has changed and the branch lacks.

If both sides renamed a skill, Slack's name is pushed.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from app.git.branch import Branch
from app.git.changes import Change, NameOf, change_of, check_room, path_for
from app.git.history import is_ancestor
from app.git.program import GitError
from app.git.pushing import build, push
from app.git.records import Pair, Record
from app.git.results import GIT_SAID, RefusedError, Report, Result, SyncStatus
from skills_store.disk.file_store import FileStore
from skills_store.format.document import digest
from skills_store.imports.candidates import Candidate
from state.db.database import Database
from state.records import tracking

_SENT_KEPT = 5


@dataclass(repr=False)
class Outgoing:
    _branch: Branch
    _database: Database
    _store: FileStore
    _secrets: Sequence[str]
    _name_of: NameOf
    _report: Report
    _dry_run: bool
    _push_existing: bool

    def run(self, pairs: Sequence[Pair]) -> None:
        """`pairs` are the skills that have all of git's changes. Unless something has moved, it reads none of them."""
        ahead = [(record, file) for record, file in pairs if record.row.ahead and (file or record.live)]
        ahead = [(record, file) for record, file in ahead if not self._holds_back(record, file)]
        ahead.sort(key=lambda pair: pair[0].row.revision)
        changes = None if self._is_pushed([record for record, _ in ahead]) else self._changes(ahead)
        if changes is not None and not self._is_pushed([change.record for change in changes]):
            self._push(changes)
        elif not self._dry_run:
            self._forget_replaced([record for record, _ in pairs if record.row.waits])

    def _holds_back(self, record: Record, file: Candidate | None) -> bool:
        row, new = record.row, path_for(record, self._branch.root)
        if not file and any(map(self._branch.excludes, (new, Path(row.path or new)))):
            self._report.leave_out(row.key, record.name, row.path)
        elif not (row.agreed or self._push_existing) and record.texts.withheld:
            self._report.hold(row.key, record.name, row.path)
        else:
            return False
        return True

    def _is_pushed(self, records: Sequence[Record]) -> bool:
        remote, tip = self._branch.remote, self._branch.push_tip
        if not records and (tip is None or remote.pushed is None):
            return True
        is_there = tip is not None and (tip == remote.push_tip or is_ancestor(self._branch.git, remote.built, tip))
        return remote.pushed == self._digest(records) and (is_there or not records)

    def _changes(self, ahead: Sequence[Pair]) -> list[Change]:
        changes = []
        for record, file in ahead:
            try:
                changes.append(change_of(self._branch, record, file, self._store, self._secrets))
            except RefusedError as error:
                self._refuse(record, str(error))
        while True:  # one that is refused keeps its files, which may be in another's way
            staying, fitting = self._branch.tree.files.keys() - {it for each in changes for it in each.removed}, []
            for change in changes:
                try:
                    check_room(change, staying)
                except RefusedError as error:
                    self._refuse(change.record, str(error))
                    continue
                staying.update(change.written)
                fitting.append(change)
            if len(fitting) == len(changes):
                return changes
            changes = fitting

    def _push(self, changes: list[Change]) -> None:
        branch = self._branch
        again = branch.push_tip is None  # its branch was deleted, unmerged
        news = [each for each in changes if again or not _has_arrived(each)]
        if not self._dry_run:
            self._note_sent(news, arrived=False)  # first, since a push can arrive and still fail
            try:
                built = build(branch, changes, self._name_of)
                offered = {each.sent.path for each in changes} - {each.sent.path for each in news}
                tip = push(branch, built, offered, self._database)
            except GitError as error:
                branch.git.check()
                branch.git.succeeds("prune")  # what was not pushed may yet be purged
                why = f"The push to {branch.settings.push_to} failed. The next round tries again.{GIT_SAID}{error}"
                for change in news:
                    self._refuse(change.record, why)
                return None if news else self._report.refuse(None, None, why)
            self._note_sent(news, arrived=True)
            with self._database.transaction() as connection:
                pushed = self._digest([change.record for change in changes])
                tracking.amend(connection, branch.remote, built=built, push_tip=tip, pushed=pushed)
        for change in news:
            key = change.record.row.key
            if key not in self._report.results or self._report.results[key].status is SyncStatus.UNCHANGED:
                self._report.results[key] = Result(change.record.name, change.sent.path, SyncStatus.PUSHED)
        return None

    def _note_sent(self, changes: list[Change], *, arrived: bool) -> None:
        for change in changes:
            texts, sent = change.record.texts, change.sent.model_copy(update={"arrived": arrived})
            others = [each for each in texts.sent if (each.path, each.blob) != (sent.path, sent.blob)]
            for each in others:  # a round may have been cut off between its push and its record
                each.arrived = each.arrived or self._branch.offers(each)
            texts.sent = [*(each for each in others if each.arrived), sent][-_SENT_KEPT:]
            texts.withheld = False
            change.record.save(ahead=True)

    def _forget_replaced(self, waiting: list[Record]) -> None:
        """The branch has been fetched since they were replaced, so they can no longer turn out to be merged."""
        for record in waiting:
            current = record.texts.sent[-1:] if record.row.ahead else []
            if current != record.texts.sent:
                record.texts.sent = current
                record.save(ahead=record.row.ahead)

    def _digest(self, records: Sequence[Record]) -> str:
        settings = self._branch.settings
        rows = [(it.row.key, it.row.revision, it.row.path, it.row.blob, it.row.files) for it in records]
        return digest(json.dumps([settings.push_to, settings.path, rows]).encode())

    def _refuse(self, record: Record, reason: str) -> None:
        self._report.results[record.row.key] = Result(record.name, record.row.path, SyncStatus.REFUSED, reason)


def _has_arrived(change: Change) -> bool:
    last = change.record.texts.sent[-1:]
    return any(each.arrived and (each.path, each.blob) == (change.sent.path, change.sent.blob) for each in last)
