"""Where files are imported from: a folder on disk, or anything else that can list and open them."""

import os
import stat
from contextlib import AbstractContextManager
from enum import Enum, auto
from pathlib import Path
from typing import IO, NamedTuple, Protocol

from skills_store.format.document import unreadable
from skills_store.problems import UnusableError


class EntryKind(Enum):
    FILE = auto()
    FOLDER = auto()
    LINK = auto()  # to a file
    OTHER_LINK = auto()  # to a folder, to another repository, or to nothing


class FileStatus(NamedTuple):
    size: int
    executable: bool


class Tree(Protocol):
    def entries(self, folder: Path) -> dict[str, EntryKind]:
        """What a folder holds, by name. Raises `UnusableError`, as `status` does."""

    def status(self, path: Path) -> FileStatus: ...

    def open(self, path: Path) -> AbstractContextManager[IO[bytes]]: ...

    def origin(self, path: Path) -> str:
        """Where the file is: the same text however the path was spelt."""


class DiskTree:
    def entries(self, folder: Path) -> dict[str, EntryKind]:
        try:
            with os.scandir(folder) as found:
                return {entry.name: _kind(entry) for entry in found}
        except OSError as error:
            raise unreadable(folder, error) from error

    def status(self, path: Path) -> FileStatus:
        try:
            found = path.stat()
        except OSError as error:
            raise unreadable(path, error) from error
        if not stat.S_ISREG(found.st_mode):  # a pipe would be waited on
            raise UnusableError("unreadable", "This is not a regular file.")
        return FileStatus(found.st_size, bool(found.st_mode & stat.S_IXUSR))

    def open(self, path: Path) -> IO[bytes]:
        try:
            return path.open("rb")
        except OSError as error:
            raise unreadable(path, error) from error

    def origin(self, path: Path) -> str:
        real = os.path.join(os.path.realpath(path.parent), path.name)
        return os.fsencode(real).decode(errors="backslashreplace")


DISK_TREE = DiskTree()


def _kind(entry: os.DirEntry[str]) -> EntryKind:
    if entry.is_symlink():
        return EntryKind.LINK if os.path.isfile(entry) else EntryKind.OTHER_LINK
    return EntryKind.FOLDER if os.path.isdir(entry) else EntryKind.FILE
