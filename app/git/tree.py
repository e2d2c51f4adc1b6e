"""One commit's files, read from git's objects. So no link is followed, and no filter or submodule is run."""

from collections import defaultdict
from pathlib import Path
from typing import IO, NamedTuple

from app.git.program import Git
from skills_store.imports.trees import EntryKind, FileStatus
from state.records.tracking import origin_of

EXECUTABLE, PLAIN = "100755", "100644"


class Entry(NamedTuple):
    mode: str
    blob: str
    size: int


class GitTree:
    """The files under one folder of a commit, by their paths from the top of the repository."""

    def __init__(self, git: Git, commit: str, source: str, folder: str) -> None:
        self._git = git
        self._source = source
        self.files: dict[str, Entry] = {}
        self.misnamed: list[str] = []  # with bytes that are not text
        self._folders: defaultdict[str, dict[str, EntryKind]] = defaultdict(dict)
        for row in git.run("ls-tree", "-r", "-l", "-z", commit, *(["--", folder] if folder else [])).split(b"\0")[:-1]:
            about, _, name = row.partition(b"\t")
            mode, _, blob, size = about.decode().split()
            path = name.decode(errors="backslashreplace")
            if path.encode() != name or not {"", ".", ".."}.isdisjoint(path.split("/")):
                self.misnamed.append(path)
            else:
                self._add(path, Entry(mode, blob, int(size) if size.isdecimal() else 0))

    def blob_at(self, path: str) -> str | None:
        return self.files[path].blob if path in self.files else None

    def entries(self, folder: Path) -> dict[str, EntryKind]:
        return self._folders.get(folder.as_posix(), {})

    def status(self, path: Path) -> FileStatus:
        entry = self.files[path.as_posix()]
        return FileStatus(entry.size, entry.mode == EXECUTABLE)

    def open(self, path: Path) -> IO[bytes]:
        return self._git.open(self.files[path.as_posix()].blob)

    def origin(self, path: Path) -> str:
        return origin_of(self._source, path.as_posix())

    def _add(self, path: str, entry: Entry) -> None:
        self.files[path] = entry
        kind = EntryKind.FILE if entry.mode.startswith("100") else EntryKind.OTHER_LINK
        while path:
            path, _, name = path.rpartition("/")
            if name in (siblings := self._folders[path or "."]):
                return
            siblings[name], kind = kind, EntryKind.FOLDER
