"""Takes git's changes in an order in which they fit: deletions, then renames, then the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from app.git import conflicts
from app.git.branch import Branch, as_stored
from app.git.pairs import Pair
from app.git.plan import Sides, has_same_files, plan
from app.git.purged import PurgedFiles
from app.git.readings import Readings
from app.git.report import Report, SyncStatus
from app.git.sides import sides_of
from app.git.steps import Steps
from app.git.tracker import Tracker
from app.imports.applier import Applier, RefusedError, reason_of
from app.imports.purged import why_kept_out
from app.skills.ledger import DISK
from skills_store.imports.candidates import Candidate
from skills_store.problems import UnusableError
from state.records import tracking
from state.records.approval_kinds import Status
from state.records.tracking import LagCause

_HELD_BACK = " Its change from Slack is out of the pull request until then."


@dataclass(repr=False)
class Incoming:
    _branch: Branch
    _tracker: Tracker
    _applier: Applier
    _steps: Steps
    _purged: PurgedFiles
    _readings: Readings
    _report: Report
    settled: dict[str, Pair] = field(default_factory=dict)  # by key, those that now have all of git's changes
    lags: dict[int, tuple[LagCause, str | None]] = field(default_factory=dict)  # by skill, each with its conflict
    paths_changed: bool = False

    def run(self, pairs: Sequence[Pair], *, allow_deletes: bool) -> bool:
        """Plans each pair and applies its plan. False if it took nothing, since too many skills would be deleted."""
        changed = [pair for pair in pairs if not self._is_as_it_was(pair)]
        present = [(pair, pair.file) for pair in changed if pair.file]
        gone = [sides for pair in changed if not pair.file and (sides := self._without_file(pair))]
        if not allow_deletes and self._deletes_too_many(gone, [pair for pair, _ in present]):
            return False
        self.paths_changed = bool(gone)
        for sides in gone:
            self._branch.git.check()
            try:
                self._apply(sides)
            except (RefusedError, UnusableError) as error:
                self._refuse(sides.pair, error)
        # A name that is given up is free for another, and a new file comes last.
        present.sort(key=lambda each: (not each[0].live, each[1].name in self._applier.names))
        for pair, file in present:
            self._take(pair, file)
        # One that got a longer name while its own was still taken, as when two are swapped, is renamed again.
        for before, file in present:
            after = self.settled.get(before.row.key)
            is_renamed = after and after.live and before.row.path and after.name not in (before.name, file.name)
            if after and is_renamed and file.name not in self._applier.names:
                self._take(after.with_texts(called=after.name), file)
        return True

    def _is_as_it_was(self, pair: Pair) -> bool:
        """Whether the last round's result holds, which it then reports again. This reads no file."""
        row, file = pair.row, pair.file
        if row.purged:
            if file:
                self._readings.note(file)
                self._report.add(pair, SyncStatus.UNCHANGED, warnings=(why_kept_out(pair.name),))
            return True
        if not pair.is_examined or (row.waits and self._branch.log.versions(pair.paths)):
            return False
        now = (file.path.as_posix(), self._branch.blob(file)) if file else (row.path, None)
        supporting = as_stored(self._branch.supporting(file)) if file else None
        if row.waits and (offer := pair.texts.offer):
            card = conflicts.card_of(self._tracker, pair)
            is_same = now == (offer.path, offer.blob) and (not file or offer.files in (None, supporting))
            if not (is_same and card and not card.erased and card.status in (Status.PENDING, Status.EXPIRED)):
                return False
            # A card that no one has answered stands, or is renewed once it has expired.
            pair = conflicts.ask(self._tracker, pair, offer, card.after, card.reason or "", offer.files)
            self._report.add(pair, SyncStatus.CONFLICT)
            self._leave(pair, LagCause.CONFLICT)
            return True
        if now != (row.path, row.blob) or row.is_adopted:
            return False
        if file and not has_same_files(pair, supporting):
            reading = self._readings.get(file)
            if not (pair.live and reading and reading.left_behind and reading.kept == row.files):
                return False
            self._steps.leave_behind(pair, file, reading.left_behind)
        self._report.add(pair, SyncStatus.UNCHANGED)
        self._settle(pair)
        return True

    def _without_file(self, pair: Pair) -> Sides | None:
        """The sides of a pair whose file is not in the branch, or None if it is refused."""
        self._branch.git.check()
        try:
            pair = self._steps.follow_decision(pair)
            return sides_of(self._branch, self._tracker, pair, self._applier.names)
        except (RefusedError, UnusableError) as error:
            self._refuse(pair, error)
            return None

    def _take(self, pair: Pair, file: Candidate) -> None:
        self._branch.git.check()
        try:
            self._report.let_in |= self._purged.admit(file)
            if not (pair.live or pair.row.blob or file.problem) and self._readings.get(file):
                self._applier.check_room()  # before it is read again
            pair = self._steps.follow_decision(pair)
            try:
                self._apply(sides_of(self._branch, self._tracker, pair, self._applier.names))
            except (RefusedError, UnusableError):
                self._applier.check(file, file.name)  # so that the file keeps its problem, and is not read again
                raise
        except (RefusedError, UnusableError) as error:
            self._refuse(pair, error)
            self._keep_together(pair, file)
        else:
            self.paths_changed |= pair.row.path != file.path.as_posix()

    def _apply(self, sides: Sides) -> None:
        planned = plan(sides)
        after = self._steps.apply(sides, planned)
        if planned.status is SyncStatus.CONFLICT:
            self._leave(after, LagCause.CONFLICT)
        else:
            self._settle(after)

    def _keep_together(self, pair: Pair, file: Candidate) -> None:
        """Stores what paired a refused file with its skill, such as a rename, since that will not be seen again."""
        if not (pair.latest and pair.row.path):
            return
        if not pair.stored:
            self._tracker.save(pair.with_row(ahead=True))
        elif pair.row.in_branch and pair.row.path != file.path.as_posix():
            self._applier.store(tracking.move, self._tracker.remote, pair.row.key, file.path.as_posix())

    def _deletes_too_many(self, gone: list[Sides], present: list[Pair]) -> bool:
        """Whether over half would be deleted: in the scope, or in git for what has vanished from the disk."""
        here = [sides.pair for sides in gone if plan(sides).status is SyncStatus.DELETED]
        vanished = (it for it in present if it.latest and not it.live and it.latest.author == DISK)
        there = [it for it in vanished if not it.is_examined and it.stored and self._branch.settings.push_to]
        count = len(self._applier.names) + len(there)
        if 2 * len(here + there) <= count:
            return False
        reason = (
            f"This round would delete {len(here + there)} of the scope's {count} skills, so it changed nothing. "
            f"If that is meant, run `skillbook sync {self._branch.remote.name} --allow-deletes`."
        )
        self._report.results.clear()
        self._report.refuse(None, None, reason)
        for pair in here + there:
            self._report.refuse(pair.name, pair.row.path, "It would be deleted, with too many others.")
        for pair in [*(sides.pair for sides in gone), *present]:
            self._leave(pair, LagCause.HELD if pair.file else LagCause.DELETED)
        return True

    def _settle(self, pair: Pair) -> None:
        self.settled[pair.row.key] = pair
        if pair.file and self._keeps_old_files(pair, pair.file):
            self._lag(pair, LagCause.REFUSED)

    def _refuse(self, pair: Pair, error: RefusedError | UnusableError) -> None:
        held_back = _HELD_BACK if pair.row.waits and pair.row.ahead else ""
        self._report.add(pair, SyncStatus.REFUSED, reason_of(error) + held_back)
        self._leave(pair, LagCause.REFUSED)

    def _leave(self, pair: Pair, cause: LagCause) -> None:
        """Notes that git's side is not taken in this round."""
        if file := pair.file:
            self._readings.note(file)
            is_newer = pair.row.blob != self._branch.blob(file) or self._keeps_old_files(pair, file)
        else:
            is_newer = pair.row.in_branch
        if is_newer or cause is LagCause.CONFLICT:
            self._lag(pair, cause)

    def _lag(self, pair: Pair, cause: LagCause) -> None:
        if pair.live and pair.live.skill:
            offer = pair.texts.offer if cause is LagCause.CONFLICT else None
            self.lags[pair.live.skill] = cause, offer.approval if offer else None

    def _keeps_old_files(self, pair: Pair, file: Candidate) -> bool:
        return not pair.files.items() <= self._branch.supporting(file).items()
