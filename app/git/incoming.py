"""Decides what becomes of one skill, given its file in the branch, and has that done."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

from app.git import conflicts
from app.git.ancestry import doubt_rewritten_base, rebase_what_was_sent, take_what_was_merged
from app.git.applying import Applier
from app.git.branch import Branch, as_stored
from app.git.merging import merge
from app.git.readings import Readings
from app.git.records import UNKNOWN, Offer, Record, Version
from app.git.results import Result, SyncStatus
from app.imports.merge import resolve
from app.skills.ledger import Ledger
from skills_store.format.sameness import same_text
from skills_store.imports.candidates import Candidate, skill_of
from skills_store.scopes import Scope
from state.records.approvals import Status

_BOTH = "It was changed in Slack and in git, in the same place. The live text stays, and an approver chooses."
_DELETED = "It was deleted in {} and changed in {}. An approver chooses."


@dataclass(repr=False)
class Incoming:
    """Each method raises `RefusedError` or `UnusableError` for a file that cannot come in."""

    _branch: Branch
    _scope: Scope
    _ledger: Ledger
    _applier: Applier
    _readings: Readings

    def as_it_was(self, record: Record, file: Candidate | None) -> Result | None:
        """The last round's result, if neither side has moved since. This reads no file."""
        row = record.row
        if not record.is_examined or (row.waits and self._branch.history.versions(record.paths)):
            return None
        now = (file.path.as_posix(), self._branch.blob(file)) if file else (row.path, None)
        if row.waits and (offer := record.texts.offer):
            same_files = not file or offer.files in (None, as_stored(self._branch.supporting(file)))
            return self._ask_again(record, offer) if now == (offer.path, offer.blob) and same_files else None
        if now != (row.path, row.blob):
            return None
        if file and not self._has_same_files(record, file):
            reading = self._readings.get(file)
            if not (record.live and reading and reading.left_behind and reading.kept == row.files):
                return None
            self._applier.leave_behind(record, file, reading.left_behind)
        return Result(record.name, row.path, SyncStatus.UNCHANGED)

    def prepare(self, record: Record, file: Candidate | None) -> Version | None:
        """Brings its base up to date. Gives git's side."""
        theirs = self._branch.version(file) if file else None
        if decision := conflicts.decision_on(record):
            self._follow(record, decision)
        take_what_was_merged(self._branch, record, theirs)
        if self._branch.history.is_rewritten and record.row.blob and record.row.blob != (theirs and theirs.blob):
            doubt_rewritten_base(record, theirs)
        return theirs

    def would_delete(self, record: Record) -> bool:
        if record.row.blob is None or record.live is None or record.is_changed():
            return False
        return not self._is_excluded(record) or any(it.origin for it in record.history()[:1])

    def without_file(self, record: Record) -> Result:
        path = record.row.path
        deletion, status = Version(path=path or "", text=None, blob=None), SyncStatus.UNCHANGED
        deletes = self.would_delete(record)
        if record.live and record.row.blob is not None and not (deletes or self._is_excluded(record)):
            return self._conflict(record, deletion, None)
        self._close_conflict(record)
        record.take(deletion)
        if deletes:
            self._applier.put(record, record.name, None, None, [deletion.path], ahead=False)
            status = SyncStatus.DELETED
        else:
            self._applier.save(record, ahead=record.live is not None)
        return Result(record.name, path, status)

    def with_file(self, record: Record, file: Candidate, theirs: Version) -> Result:
        if record.live is None:
            return self._without_skill(record, file, theirs)
        applier, texts = self._applier, record.texts
        if record.row.blob is None and not texts.base:  # both sides made one of this name
            texts.base, texts.unrelated = theirs, True
        ours, base, their_text = record.ours() or b"", texts.ancestor, theirs.raw or b""
        if not same_text(ours, base) or applier.dry_run or file.others or self._was_refused(theirs):
            applier.check(file)
        moved = record.row.path not in (None, theirs.path)
        adopted = record.row.blob == UNKNOWN
        # If both sides have renamed it, Slack's name goes to review.
        renames = record.name == record.row.name and texts.called is not None
        renames = renames and {texts.called, record.name}.isdisjoint(file.spellings)
        record.row = replace(record.row, path=theirs.path, blob=record.row.blob or UNKNOWN)
        merged = merge(self._branch.git, base, ours, their_text)
        if merged is None:
            taken = skill_of(file.path, resolve(base, ours, their_text, "theirs"), record.name)
            return self._conflict(record, theirs, taken)
        self._close_conflict(record)
        if renames and (name := applier.free_name(file, record.name)) != record.name:
            applier.check(file)
            applier.move(record, name, theirs.path)
            moved = True
        elif record.name in file.spellings:
            record.row = replace(record.row, name=record.name)
        changed = [theirs.path, *((file.path.parent / each).as_posix() for each in self._changed_files(record, file))]
        files, texts.called = applier.bring(record, file), file.name
        rebase_what_was_sent(self._branch, record, theirs)
        record.take(theirs)
        ahead = merged != their_text or record.name != record.row.name
        warnings: tuple[str, ...] = ()
        is_news = not same_text(merged, ours)
        if is_news or files is not None or renames:
            keeps = not (is_news or renames)
            raw = record.content(record.live) if keeps else skill_of(file.path, merged, record.name)
            origin = file.origin if merged == their_text else None
            warnings = applier.put(record, record.name, raw, files, changed, origin=origin, given=merged, ahead=ahead)
        else:
            applier.save(record, ahead=ahead)
            if adopted and not ahead and same_text(ours, base):
                applier.backdate(record, theirs.path)
        status = SyncStatus.UPDATED if files is not None else SyncStatus.UNCHANGED
        if is_news:
            status = SyncStatus.UPDATED if merged == their_text else SyncStatus.MERGED
        return Result(record.name, theirs.path, SyncStatus.MOVED if moved else status, warnings=warnings)

    def _without_skill(self, record: Record, file: Candidate, theirs: Version) -> Result:
        """It is new, it is back in git, or it was deleted in Slack."""
        applier = self._applier
        if record.row.blob == UNKNOWN:
            record.texts.files_to_delete = as_stored(self._branch.supporting(file))
        is_same = same_text(theirs.raw, record.texts.ancestor) and self._has_same_files(record, file)
        if record.row.blob is not None and is_same:
            self._close_conflict(record)
            record.row = replace(record.row, path=theirs.path)
            record.take(theirs)
            applier.save(record, ahead=True)
            return Result(record.name, theirs.path, SyncStatus.UNCHANGED)
        is_conflict = record.row.blob is not None and record.name not in applier.taken
        if is_conflict or applier.dry_run or file.others or self._was_refused(theirs):
            applier.check(file)
        record.row = replace(record.row, path=theirs.path)
        if is_conflict:
            return self._conflict(record, theirs, file.read(record.name), file)
        self._close_conflict(record)
        has_own = record.name in file.spellings and record.name not in applier.taken
        name = record.name if has_own else applier.free_name(file)
        record.row = replace(record.row, name=name, files=None)
        files, record.texts.called = applier.bring(record, file), file.name
        record.take(theirs)
        raw = skill_of(file.path, theirs.raw or b"", name)
        warnings = applier.put(
            record, name, raw, files or {}, [theirs.path], origin=file.origin, given=theirs.raw, ahead=False
        )
        return Result(name, theirs.path, SyncStatus.CREATED, warnings=warnings)

    def _follow(self, record: Record, decision: str) -> None:
        """Either way git's side has been seen, and is the base. Taking it changed the skill at the click."""
        offer = record.texts.offer
        if offer is None or decision not in conflicts.DECIDED:
            return
        ours, kept = record.ours(), None
        if decision == Status.REJECTED and ours and offer.raw:
            kept = resolve(record.texts.ancestor, ours, offer.raw, "ours")
        record.take(offer)
        record.texts.offer, record.texts.sent, record.texts.files_to_delete = None, [], offer.files
        if kept and not same_text(kept, ours):  # with git's other changes
            raw = skill_of(Path(offer.path), kept, record.name)
            self._applier.put(record, record.name, raw, None, [offer.path], ahead=True)
        else:
            self._applier.save(record, ahead=True)

    def _conflict(self, record: Record, theirs: Version, after: bytes | None, file: Candidate | None = None) -> Result:
        if not self._applier.dry_run:
            reason = self._branch.history.commit_of([theirs.path]).reason
            files = as_stored(self._branch.supporting(file)) if file else None
            conflicts.ask(self._ledger, self._scope, record, theirs, after, reason, files)
        return _in_conflict(record, theirs)

    def _ask_again(self, record: Record, offer: Offer) -> Result | None:
        """A card that no one has answered stands, or is renewed once it has expired."""
        card = conflicts.card_of(record)
        if card is None or card.erased or card.status not in (Status.PENDING, Status.EXPIRED):
            return None
        if not self._applier.dry_run:
            theirs = Version(path=offer.path, text=offer.text, blob=offer.blob)
            conflicts.ask(self._ledger, self._scope, record, theirs, card.after, card.reason or "", offer.files)
        return _in_conflict(record, offer)

    def _close_conflict(self, record: Record) -> None:
        if record.texts.offer and not self._applier.dry_run:
            with record.database.transaction() as connection:
                conflicts.withdraw(connection, record)

    def _is_excluded(self, record: Record) -> bool:
        """Its skill is then deleted only if it is wholly git's."""
        return record.row.path is not None and self._branch.excludes(Path(record.row.path))

    def _was_refused(self, theirs: Version) -> bool:
        """Most likely, if it is neither new nor taken. Checking it first saves a search for its commit."""
        history = self._branch.history
        return not history.is_first and theirs.path not in history.recent

    def _has_same_files(self, record: Record, file: Candidate) -> bool:
        now = as_stored(self._branch.supporting(file))
        return now == record.row.files or (not record.live and now == record.texts.files_to_delete)

    def _changed_files(self, record: Record, file: Candidate) -> list[str]:
        now, last = self._branch.supporting(file), json.loads(record.row.files or "{}")
        return [path for path in now.keys() | last.keys() if now.get(path) != last.get(path)]


def _in_conflict(record: Record, theirs: Version) -> Result:
    sides = ("git", "Slack") if record.live else ("Slack", "git")
    reason = _BOTH if record.live and theirs.text is not None else _DELETED.format(*sides)
    return Result(record.name, theirs.path, SyncStatus.CONFLICT, reason)
