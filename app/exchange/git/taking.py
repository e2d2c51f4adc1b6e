"""Takes git's changes in an order in which they fit: deletions, then renames, then the rest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from app.exchange.git.applying import Applier
from app.exchange.git.branch import Branch
from app.exchange.git.incoming import Incoming
from app.exchange.git.outgoing import Pair
from app.exchange.git.records import Record
from app.exchange.git.results import RefusedError, Report, Result, SyncStatus
from app.skills.ledger import DISK
from skills_store.candidates import Candidate
from skills_store.problems import UnusableError
from state import tracking

_HELD_BACK = " Its change from Slack is out of the pull request until then."
_PURGED = "It was purged, so it stays out until the file has been mended in git."


@dataclass(repr=False)
class Taking:
    _branch: Branch
    _incoming: Incoming
    _applier: Applier
    _report: Report
    touched: bool = False
    _purged: set[str] = field(default_factory=set)  # blobs
    _settled: list[Pair] = field(default_factory=list)

    def run(self, pairs: Sequence[Pair], *, allow_deletes: bool) -> list[Pair] | None:
        """Gives those that now have all of git's changes, or none if the round must stop."""
        gone, present = [], []
        self._purged = {blob for record, _ in pairs if record.row.purged for blob in record.row.blobs.split()}
        for record, file in pairs:
            if record.row.purged:
                if file and (fresh := self._after_purge(record, file)):
                    present.append((fresh, file))
            elif self._incoming.is_settled(record, file):
                self._done(record, file, Result(record.name, record.row.path, SyncStatus.UNCHANGED))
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
            was = record.name, record.row.path
            if self._attempt(record, file, partial(self._take, record, file)):
                self.touched |= was[1] != record.row.path
                renamed += [(record, file)] if record.name not in (was[0], file.name) and was[1] and record.live else []
        for record, file in renamed:  # its own name was still taken, as when two are swapped
            if file.name not in self._applier.taken:
                self._attempt(record, file, partial(self._rename, record, file), again=True)
        return self._settled

    def _prepare(self, record: Record) -> None:
        self._incoming.prepare(record, None)

    def _take(self, record: Record, file: Candidate) -> Result:
        theirs = self._incoming.prepare(record, file)
        assert theirs
        if theirs.blob in self._purged:
            raise RefusedError("This very text was purged, so it is not brought back.")
        try:
            return self._incoming.with_file(record, file, theirs)
        except RefusedError:
            self._applier.check(file)  # the writer counts the lines of the skill, which are not the file's
            raise

    def _rename(self, record: Record, file: Candidate) -> Result:
        self._applier.move(record, file.name, file.path.as_posix())
        self._applier.save(record, ahead=record.ours() != record.texts.ancestor)
        return Result(record.name, record.row.path, SyncStatus.MOVED)

    def _attempt(
        self, record: Record, file: Candidate | None, step: Callable[[], Result | None], *, again: bool = False
    ) -> bool:
        self._branch.git.check()
        try:
            result = step()
        except (RefusedError, UnusableError) as error:
            reason = str(error.problem if isinstance(error, UnusableError) else error)
            reason += _HELD_BACK if record.row.waits and record.row.ahead else ""
            path = file.path.as_posix() if file else record.row.path
            self._report.results[record.row.key] = Result(record.name, path, SyncStatus.REFUSED, reason)
            return False
        if result and again:
            self._report.results[record.row.key] = result
        elif result:
            self._done(record, file, result)
        return True

    def _done(self, record: Record, file: Candidate | None, result: Result) -> None:
        if file or record.live or result.status is not SyncStatus.UNCHANGED:
            self._report.results[record.row.key] = result
        if result.status is not SyncStatus.CONFLICT:
            self._settled.append((record, file))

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
        return True

    def _after_purge(self, record: Record, file: Candidate) -> Record | None:
        """A new record, once the file has lost some word of what was purged. The old one keeps guarding its blobs."""
        row, path = record.row, file.path.as_posix()
        blob = self._branch.tree.files[path].blob
        stays_out = blob in row.blobs.split()
        if not stays_out:
            had = row.blobs.split()
            latest = had[had.index(row.blob) if row.blob in had else 0 :]  # with what was pushed since
            new, *olds = (set((self._branch.source_at(path, each) or b"").split()) for each in (blob, *latest))
            stays_out = any(old and old <= new for old in olds)
        blobs = " ".join(dict.fromkeys([*row.blobs.split(), blob]))
        kept = (
            replace(row, path=path, blob=row.blob or blob, blobs=blobs)
            if stays_out
            else replace(row, path=None, blob=None)
        )
        if not self._applier.dry_run and (kept != row or not record.stored):
            with record.database.transaction() as connection:
                tracking.save(connection, record.remote, kept, None)
        if not stays_out:
            return Record.new(record.database, record.remote, None, file.name)
        self._report.results[row.key] = Result(row.name, path, SyncStatus.UNCHANGED, warnings=(_PURGED,))
        return None
