"""Takes git's changes in an order in which they fit: deletions, then renames, then the rest."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from app.git.applying import Applier
from app.git.branch import Branch
from app.git.incoming import Incoming
from app.git.purged import Purged
from app.git.readings import Readings
from app.git.records import Pair, Record
from app.git.results import RefusedError, Report, Result, SyncStatus
from app.imports.purged import why_kept_out
from app.skills.ledger import DISK
from skills_store.imports.candidates import Candidate
from skills_store.problems import UnusableError
from state.records import tracking
from state.records.tracking import LagCause

_HELD_BACK = " Its change from Slack is out of the pull request until then."


@dataclass(repr=False)
class Taking:
    _branch: Branch
    _incoming: Incoming
    _applier: Applier
    _purged: Purged
    _readings: Readings
    _report: Report
    touched: bool = False
    lags: dict[int, tuple[LagCause, str | None]] = field(default_factory=dict)  # by skill, each with its conflict
    _settled: list[Pair] = field(default_factory=list)

    def run(self, pairs: Sequence[Pair], *, allow_deletes: bool) -> list[Pair] | None:
        """Gives those that now have all of git's changes, or none if the round must stop."""
        gone, present = [], []
        for record, file in pairs:
            if record.row.purged:
                if file:
                    self._keep_out(record, file)
            elif result := self._incoming.as_it_was(record, file):
                self._done(record, file, result)
            elif file:
                present.append((record, file))
            elif self._attempt(record, None, partial(self._prepare, record)):
                gone.append(record)
        if not allow_deletes and self._deletes_too_many(gone, present):
            return None
        self.touched = bool(gone)
        for record in gone:
            self._attempt(record, None, partial(self._incoming.without_file, record))
        # A name that is given up is free for another, and a new file comes last.
        present.sort(key=lambda pair: (not pair[0].live, pair[1].name in self._applier.taken))
        renamed = []
        for record, file in present:
            was, before = (record.name, record.row.path), record.copy()
            if not self._attempt(record, file, partial(self._take, record, file)):
                self._keep_together(before, file)
            else:
                self.touched |= was[1] != record.row.path
                renamed += [(record, file)] if record.name not in (was[0], file.name) and was[1] and record.live else []
        for record, file in renamed:  # its own name was still taken, as when two are swapped
            if file.name not in self._applier.taken:
                self._attempt(record, file, partial(self._rename, record, file), again=True)
        return self._settled

    def _prepare(self, record: Record) -> None:
        self._incoming.prepare(record, None)

    def _take(self, record: Record, file: Candidate) -> Result:
        if purged := self._purged.name_of(file):
            if not self._purged.is_wanted(purged, file):
                raise RefusedError(why_kept_out(purged))
            self._applier.check(file)
            self._purged.let_in(purged, file)
            self._report.let_in = True
        if not (record.live or record.row.blob or file.problem) and self._readings.get(file):
            self._applier.check_room()  # before it is read again
        theirs = self._incoming.prepare(record, file)
        assert theirs
        try:
            return self._incoming.with_file(record, file, theirs)
        except (RefusedError, UnusableError):
            self._applier.check(file)  # the writer counts the lines of the skill, which are not the file's
            raise

    def _keep_out(self, record: Record, file: Candidate) -> None:
        self._purged.follow(record, file)
        self._readings.note(file)
        result = Result(record.name, record.row.path, SyncStatus.UNCHANGED, warnings=(why_kept_out(record.name),))
        self._report.results[record.row.key] = result

    def _keep_together(self, record: Record, file: Candidate) -> None:
        """What paired a refused file with its skill, such as a rename, will not be seen again."""
        if self._applier.dry_run or not (record.latest and record.row.path):
            return
        if not record.stored:
            record.save(ahead=True)
        elif record.row.path != file.path.as_posix() and record.row.blob is not None:
            with record.database.transaction() as connection:
                tracking.move(connection, record.remote, record.row.key, file.path.as_posix())

    def _rename(self, record: Record, file: Candidate) -> Result:
        self._applier.move(record, file.name, file.path.as_posix())
        self._applier.save(record, ahead=record.is_changed())
        return Result(record.name, record.row.path, SyncStatus.MOVED)

    def _attempt(
        self, record: Record, file: Candidate | None, step: Callable[[], Result | None], *, again: bool = False
    ) -> bool:
        self._branch.git.check()
        is_newer = self._is_newer(record, file)
        try:
            result = step()
        except (RefusedError, UnusableError) as error:
            reason = str(error.problem if isinstance(error, UnusableError) else error)
            reason += _HELD_BACK if record.row.waits and record.row.ahead else ""
            path = file.path.as_posix() if file else record.row.path
            self._report.results[record.row.key] = Result(record.name, path, SyncStatus.REFUSED, reason)
            self._leave(record, file, LagCause.REFUSED if is_newer else None)
            return False
        if result and again:
            self._report.results[record.row.key] = result
        elif result:
            self._done(record, file, result)
        return True

    def _done(self, record: Record, file: Candidate | None, result: Result) -> None:
        if file or record.live or result.status is not SyncStatus.UNCHANGED:
            self._report.results[record.row.key] = result
        if result.status is SyncStatus.CONFLICT:
            self._leave(record, file, LagCause.CONFLICT)
            return
        self._settled.append((record, file))
        if file and self._keeps_old_files(record, file):
            self._lag(record, LagCause.REFUSED)

    def _is_newer(self, record: Record, file: Candidate | None) -> bool:
        if file is None:
            return record.row.blob is not None
        return record.row.blob != self._branch.blob(file) or self._keeps_old_files(record, file)

    def _keeps_old_files(self, record: Record, file: Candidate) -> bool:
        had, now = json.loads(record.row.files or "{}"), self._branch.supporting(file)
        return any(now.get(path) != entry for path, entry in had.items())

    def _leave(self, record: Record, file: Candidate | None, cause: LagCause | None) -> None:
        """Git's side is not taken in this round."""
        if file:
            self._readings.note(file)
        if cause:
            self._lag(record, cause)

    def _lag(self, record: Record, cause: LagCause) -> None:
        if record.live and record.live.skill:
            offer = record.texts.offer if cause is LagCause.CONFLICT else None
            self.lags[record.live.skill] = cause, offer.approval if offer else None

    def _deletes_too_many(self, gone: list[Record], present: list[tuple[Record, Candidate]]) -> bool:
        """In the scope, or in git for what has vanished from the disk."""
        here = [record for record in gone if self._incoming.would_delete(record)]
        vanished = (it for it, _ in present if it.latest and not it.live and it.latest.author == DISK)
        there = [it for it in vanished if not it.is_examined and it.stored and self._branch.settings.push_to]
        count = len(self._applier.taken) + len(there)
        if 2 * len(here + there) <= count:
            return False
        reason = (
            f"This round would delete {len(here + there)} of the scope's {count} skills, so it changed nothing. "
            f"If that is meant, run `skillbook sync {self._branch.remote.name} --allow-deletes`."
        )
        self._report.results.clear()
        self._report.refuse(None, None, reason)
        for record in here + there:
            self._report.refuse(record.name, record.row.path, "It would be deleted, with too many others.")
        for record in gone:
            self._leave(record, None, LagCause.DELETED if self._is_newer(record, None) else None)
        for record, file in present:
            self._leave(record, file, LagCause.HELD if self._is_newer(record, file) else None)
        return True
