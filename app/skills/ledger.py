"""Keeps the files and their history in step, across crashes and edits by hand. Every call blocks."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import structlog
from sqlalchemy import Connection

from app.skills.edits import action_of, digest_of
from app.skills.texts import follow_text
from app.skills.volume import Volume
from skills_store.disk.file_store import FileStore
from skills_store.disk.folder import SkillFolder
from skills_store.disk.listing import Listing
from skills_store.disk.supporting import from_json
from skills_store.format.document import digest
from skills_store.problems import UnusableError
from skills_store.scopes import Scope, scopes_on_disk, skills_root
from state.db.database import Database, allow_pauses
from state.errors import StorageError
from state.records import approvals, audit, revisions
from state.records.approval_kinds import Status
from state.records.revisions import Head, Revision

log = structlog.get_logger()

DISK = "disk"
OPERATOR = "operator"
GIT = "git"
NOT_PEOPLE = {OPERATOR: "the operator", DISK: "an edit on disk", GIT: "git"}  # as a sentence names these authors
_CHANGED_AT_ONCE = 20
_NEW_AT_ONCE = 50


class Ledger:
    def __init__(self, database: Database, data_dir: Path) -> None:
        self._database = database
        self.root = skills_root(data_dir)
        self.cache = data_dir / "cache"
        self.files = FileStore(self.root / ".files")
        self.volume = Volume(database, self.root)

    def folder(self, scope: Scope | str) -> SkillFolder:
        return SkillFolder(self.root / str(scope), self.cache / str(scope))

    @contextmanager
    def locked(self, *scopes: Scope | str) -> Iterator[Connection]:
        """A transaction that holds the scopes. A change that another holder left half made is finished first."""
        keys, left = sorted({str(scope) for scope in scopes}), []
        with self._transaction(keys) as connection:
            for key in keys:
                for revision in revisions.pending(connection, key):
                    with self.volume.holding(connection, *_touched(revision)):
                        self._finish(connection, revision)
                    left.append(revision)
            yield connection
        for revision in left:
            self._discard_staged(revision)

    def write_file(self, pending: Revision) -> Revision | None:
        """Puts a pending revision on disk, and gives it back as done. Gives none if that could not be done."""
        with self._transaction(_touched(pending)) as connection:
            self._finish(connection, pending)
            done = revisions.by_id(connection, pending.id)
        self._discard_staged(pending)
        return done

    def scopes(self) -> list[Scope]:
        """The scopes that have a folder or a history."""
        with self._database.transaction(writes=False) as connection:
            return sorted({*scopes_on_disk(self.root), *map(Scope, revisions.scope_keys(connection))})

    def sizes(self) -> list[tuple[Scope, int]]:
        """About how many skills each scope has, the smallest first. No file is read."""
        sizes = {}
        for scope in scopes_on_disk(self.root):
            with suppress(OSError):
                sizes[scope] = len(os.listdir(self.root / scope.key))
        return sorted(sizes.items(), key=lambda each: each[1])

    def recover(self) -> None:
        """Finishes the changes that a crash left half made. One whose folder is away stays pending."""
        with self._database.transaction(writes=False) as connection:
            left = revisions.pending(connection)
        for revision in left:
            with suppress(StorageError):
                self.write_file(revision)
                log.info("change_recovered", scope=revision.scope, skill=revision.name)

    def current(self, connection: Connection, scope: Scope | str, name: str, folder: SkillFolder) -> bytes | None:
        """The file's bytes, recorded first if they were put there by hand. The scope must be locked."""
        raw = folder.read(name)
        head = revisions.head(connection, str(scope), name)
        known = head.digest if head else None
        if digest_of(raw) != known:
            # A file that comes back as it was is the same skill, with the supporting files that it had.
            last = _last_text(connection, str(scope), name) if head and raw is not None else None
            is_back = not known and last is not None and last.digest == digest_of(raw)
            action = action_of(b"" if known else None, raw, restores=is_back)
            files = last.files if last and (known or is_back) else None
            by_hand = Revision(str(scope), name, action, DISK, time.time(), digest_of(raw), known, files=files)
            self._complete(connection, revisions.begin(connection, by_hand, raw))
        return raw

    def read(self, scope: Scope, name: str, folder: SkillFolder) -> tuple[bytes | None, Head | None]:
        raw = folder.read(name)
        with self._database.transaction(writes=False) as connection:
            head = revisions.head(connection, scope.key, name)
        if digest_of(raw) == (head.digest if head else None):
            return raw, head
        with self.locked(scope) as connection:
            return self.current(connection, scope, name, folder), revisions.head(connection, scope.key, name)

    def unrecorded(self, scope: Scope, listing: Listing) -> list[Sequence[str]]:
        """The names whose file differs from their last revision, in batches."""
        with self._database.transaction(writes=False) as connection, self.volume.holding(connection, scope.key):
            known = revisions.digests(connection, scope.key)
        on_disk = {name: skill.digest for name, skill in listing.skills.items()}
        changed = [name for name, last in known.items() if on_disk.get(name) != last]
        return list(_batches(changed, [name for name in on_disk if name not in known]))

    def record(self, scope: Scope, names: Sequence[str], folder: SkillFolder) -> None:
        with self.locked(scope) as connection:
            known, new = revisions.having_history(connection, scope.key, names), {}
            for name in names:
                with suppress(UnusableError):  # the sweep reports it
                    if name in known:
                        self.current(connection, scope, name, folder)
                    elif (raw := folder.read(name)) is not None:
                        new[name] = digest(raw), raw
            if new:  # all at once, since a whole library can arrive like this
                revisions.create_all(connection, scope.key, DISK, new)
                approvals.mark_stale(connection, scope.key, *new)
                audit.record_all(connection, "create", DISK, scope.key, new, "revision 1")

    def sweep(self, scope: Scope) -> Listing:
        """The scope's skills, with every edit by hand recorded."""
        folder = self.folder(scope)
        listing = folder.sweep()
        for names in self.unrecorded(scope, listing):
            self.record(scope, names, folder)
        return listing

    def record_since(self, scope: Scope, at: float) -> None:
        """Records the edits that were made by hand after that time, and reads no other file."""
        folder = self.folder(scope)
        with self._database.transaction(writes=False) as connection, self.volume.holding(connection, scope.key):
            known = {name for name, last in revisions.digests(connection, scope.key).items() if last}
        changed = folder.changed_at()
        touched = {name for name, when in changed.items() if when > at} | (known ^ changed.keys())
        for names in _batches(sorted(touched & known), sorted(touched - known)):
            self.record(scope, names, folder)

    @contextmanager
    def _transaction(self, scopes: list[str]) -> Iterator[Connection]:
        """A transaction that locks the scopes. Raises `StorageError`, and records nothing, if a folder is away."""
        with self._database.transaction() as connection:
            for scope in scopes:
                revisions.lock(connection, scope)
            with self.volume.holding(connection, *scopes):
                yield connection

    def _discard_staged(self, revision: Revision) -> None:
        """Removes the staged file. Only after the commit: until then, one that is gone counts as put in place."""
        if revision.staged:
            with suppress(OSError):
                self.folder(revision.scope).discard(revision.staged)

    def _finish(self, connection: Connection, revision: Revision) -> None:
        if revision.from_scope:
            revisions.lock(connection, revision.scope)
            revisions.lock(connection, revision.from_scope)
        if all(each.id != revision.id for each in revisions.pending(connection, revision.scope)):
            return  # another holder of the lock was quicker
        folder = self.folder(revision.scope).locate(revision.name).parent
        try:
            written = self._put_on_disk(revision)
        except (OSError, UnusableError) as error:
            log.error("change_not_written", scope=revision.scope, skill=revision.name, cause=type(error).__name__)
            written = False
        if not written:
            revisions.abandon(connection, revision)
            return
        self._place_files(connection, revision.scope, revision.name, folder, revision.files)
        if revision.from_scope and revision.from_name:
            self._remove_moved(connection, revision.from_scope, revision.from_name)
        self._complete(connection, revision)

    def _put_on_disk(self, revision: Revision) -> bool:
        """Puts the change on disk unless a hand got there first. Safe to repeat."""
        folder = self.folder(revision.scope)
        now = digest_of(folder.read(revision.name))
        if revision.staged is None:
            if now in (revision.base, None):
                folder.remove(revision.name)
            return now in (revision.base, None)
        if not folder.is_staged(revision.staged):
            # It was put in place before a crash, and perhaps edited since.
            return now != revision.base or now == revision.digest
        if now == revision.base:
            folder.publish(revision.staged, revision.name)
        return now == revision.base

    def _place_files(self, connection: Connection, scope: str, name: str, folder: Path, files: str | None) -> None:
        """Puts the supporting files in place. They are only copies, so a failure does not hold the change up."""
        head = revisions.head(connection, scope, name)
        if (before := head.files if head else None) == files:
            return
        allow_pauses(connection)
        try:
            if left := self.files.place(folder, from_json(before), from_json(files)):
                log.warning("supporting_files_not_copied", scope=scope, skill=name, count=len(left))
        except OSError as error:
            log.error("supporting_files_left_behind", scope=scope, skill=name, cause=error.strerror)

    def _remove_moved(self, connection: Connection, scope: str, name: str) -> None:
        folder = self.folder(scope)
        self._place_files(connection, scope, name, folder.locate(name).parent, None)
        try:
            if folder.read(name) is not None:
                self.current(connection, scope, name, folder)
                folder.remove(name)
        except (OSError, UnusableError):
            log.error("moved_file_left_behind", scope=scope, skill=name)

    def _complete(self, connection: Connection, revision: Revision) -> None:
        was = (revision.from_scope or revision.scope, revision.from_name or revision.name)
        head = revisions.head(connection, *was) if revision.base or revision.from_scope else None
        done = revisions.complete(connection, revision)
        if head and done.from_scope:  # a new name or place does not make its text any newer
            revisions.backdate(connection, done, head.at)
        follow_text(connection, done, head, is_from_file=bool(done.origin) or done.author in (GIT, DISK))
        if done.proposal and (proposal := approvals.get(connection, done.proposal)):
            approvals.settle(connection, proposal, Status.APPROVED, done.approver, revision=done.id)
        for place in {was, (done.scope, done.name)}:
            approvals.mark_stale(connection, *place)
        moved = f", from {done.from_scope}/{done.from_name}" if done.from_scope else ""
        about = {"scope": done.scope, "name": done.name, "detail": f"revision {done.number}{moved}"}
        audit.record(connection, done.action, done.author, approver=done.approver, **about)


def _batches(changed: Sequence[str], new: Sequence[str]) -> Iterator[Sequence[str]]:
    """Batches that are quick to record, so that a large folder does not keep messages from being stored."""
    for names, size in ((changed, _CHANGED_AT_ONCE), (new, _NEW_AT_ONCE)):
        yield from (names[start : start + size] for start in range(0, len(names), size))


def _last_text(connection: Connection, scope: str, name: str) -> Revision | None:
    return next((each for each in reversed(revisions.history(connection, scope, name)) if each.digest), None)


def _touched(revision: Revision) -> list[str]:
    return sorted({revision.scope, revision.from_scope or revision.scope})
