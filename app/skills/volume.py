"""Whether the data is where the settings say. A wrong folder or an unmounted volume would pass for an empty one."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection

from skills_store.disk.entries import nearest_existing
from skills_store.scopes import ScopeLevel, skills_root
from state.db.database import SQLITE_FILE, Database
from state.errors import StorageError
from state.records import revisions

WHERE = "Check data_dir and that its volume is mounted, or name the bot's settings with `skillbook --config FILE`."
RESTORING = ".restore-unfinished"  # a file in the skills folder, from a restore's first step to its last

_PROBE_BYTES = 65_536
_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)


def holds_data(data_dir: Path) -> bool:
    return (data_dir / SQLITE_FILE).exists() or any(not path.is_dir() for path in skills_root(data_dir).rglob("*"))


class Volume:
    """The skills folder, held against the history, so that an outage is not taken for an edit. Every call blocks."""

    def __init__(self, database: Database, root: Path) -> None:
        self._database = database
        self._root = root

    def check(self) -> None:
        for outage in self.outages().values():
            raise outage

    def outages(self) -> dict[str, StorageError]:
        """What is wrong with each scope's folder. An outage of the whole folder is raised."""
        with self._database.transaction(writes=False) as connection:
            self._check_root(connection)
            found = {scope: self._outage(connection, scope) for scope in revisions.scope_keys(connection)}
        return {scope: outage for scope, outage in found.items() if outage}

    @contextmanager
    def holding(self, connection: Connection, *scopes: str) -> Iterator[None]:
        """Raises `StorageError` unless the scopes' folders are there before the block, and still there after it."""
        folders = {nearest_existing(self._root / scope) for scope in scopes}
        before = list(map(_inode, folders))
        self._check_root(connection)
        for scope in scopes:
            if outage := self._outage(connection, scope):
                raise outage
        yield
        for folder, inode in zip(folders, before, strict=True):
            if _inode(folder) != inode:
                raise StorageError(f"{folder} went away while it was in use. {WHERE}")

    def try_writing(self) -> None:
        """Raises if the disk is full or failing. A folder that is read-only, or not made yet, lets the bot answer."""
        for folder in (self._root.parent, self._root):
            try:
                with tempfile.TemporaryFile(dir=folder) as file:
                    file.write(os.urandom(_PROBE_BYTES))
            except OSError as error:
                if error.errno in _DISK_FAULTS:
                    raise StorageError(f"The disk of {folder} is full or failing: {error.strerror}.") from error

    def _check_root(self, connection: Connection) -> None:
        if os.path.lexists(self._root / RESTORING):
            raise StorageError(
                f"A restore into {self._root.parent} has not finished. If it was cut off, run `skillbook restore` "
                "again with the same archive."
            )
        failure = None
        try:
            # A mount point need not be empty: it may hold lost+found, or a file that keeps it in git.
            if not set(os.listdir(f"{self._root}/.")).isdisjoint(ScopeLevel):
                return
        except FileNotFoundError:
            pass
        except OSError as error:
            failure = _unreadable(self._root, error)
        known = {*revisions.scope_keys(connection), *(revision.scope for revision in revisions.pending(connection))}
        if filled := next((scope for scope in sorted(known) if _has_files(connection, scope)), None):
            raise failure or _missing(self._root, self._root / filled)

    def _outage(self, connection: Connection, scope: str) -> StorageError | None:
        folder = self._root / scope
        try:
            left = nearest_existing(folder)
            with os.scandir(f"{left}/.") as entries:  # fails on a link to a volume that is away
                if left == folder and any(_may_be_a_skill(each.name) for each in entries):
                    return None
        except OSError as error:
            return _unreadable(folder, error) if _has_files(connection, scope) else None
        # Deleting the only skill empties its folder too.
        gone = revisions.count(connection, scope) > 1 if left == folder else _has_files(connection, scope)
        return _missing(folder, folder) if gone else None


def _may_be_a_skill(entry: str) -> bool:
    return not entry.startswith(".") and entry != "lost+found"


def _missing(folder: Path, of_scope: Path) -> StorageError:
    return StorageError(
        f"The database has skills, but {folder} is missing or empty, so nothing was done. {WHERE} "
        f"If they were deleted on purpose, make the folder {of_scope / 'deleted'}."
    )


def _has_files(connection: Connection, scope: str) -> bool:
    return revisions.count(connection, scope) > 0 or any(each.staged for each in revisions.pending(connection, scope))


def _inode(folder: Path) -> tuple[int, int] | None:
    try:
        status = os.stat(f"{folder}/.")
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _unreadable(folder: Path, error: OSError) -> StorageError:
    return StorageError(f"The database has skills, but {folder} cannot be read: {error.strerror}.")
