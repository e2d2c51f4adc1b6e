"""What the branch's commits did to each file, and who made them."""

import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import IO, NamedTuple

from app.git.program import Git
from skills_store.disk.supporting import MAX_FILE_MIB, MIB
from skills_store.format.sameness import guidance_digest, normalized
from skills_store.printable import escaped

_VERSIONS = 20  # of one file, between two rounds


class Commit(NamedTuple):
    id: str
    author: str
    at: float
    subject: str

    @property
    def reason(self) -> str:
        return escaped(f"Commit {self.id} by {self.author}: {self.subject}")


class FileChange(NamedTuple):
    commit: Commit
    path: str
    blob: str | None  # none for a deletion
    renamed_from: str | None
    before: str | None = None  # the blob that it had, unless it is new or a merge made it


class CommitLog:
    """The log of one folder. Nothing is asked of git until it is needed."""

    def __init__(self, git: Git, tip: str, last: str | None, folder: str) -> None:
        """`last` is the tip at the last round."""
        self._git = git
        self._tip = tip
        self._last = last
        self._folder = folder
        self._pasts: dict[str, dict[str, list[FileChange]]] = {}  # by folder
        self.is_first = last is None

    @cached_property
    def is_rewritten(self) -> bool:
        return self._last not in (None, self._tip) and not self._git.is_ancestor(self._last, self._tip)

    @cached_property
    def recent(self) -> dict[str, list[FileChange]]:
        """The changes by path: what has happened since the last round, newest first."""
        return _by_path(self._since_last)

    @cached_property
    def renames(self) -> dict[str, str]:
        """Where each file of the last round is now, by way of every rename since."""
        first_path: dict[str, str] = {}
        by_commit: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for change in reversed(self._since_last):
            if change.renamed_from:
                by_commit[change.commit.id][change.path] = change.renamed_from
        for renamed in by_commit.values():
            first_path |= {new: first_path.pop(old, old) for new, old in renamed.items()}
        return {old: new for new, old in first_path.items()}

    def versions(self, paths: Iterable[str]) -> list[str]:
        """The blobs that these files have had since the last round."""
        found = (change.blob for path in paths for change in self.recent.get(path, [])[-_VERSIONS:])
        return list(dict.fromkeys(filter(None, found)))

    def has_deleted(self, path: str) -> bool:
        return any(change.blob is None for change in self.recent.get(path, ()))

    def commit_of(self, paths: Iterable[str]) -> Commit:
        """The latest commit that changed any of these files."""
        paths = list(paths)
        found = [self.recent[path][0].commit for path in paths if path in self.recent]
        found = found or [change.commit for path in paths for change in self.past(path)[:1]]
        return max(found, key=lambda commit: commit.at, default=None) or self._tip_commit

    def written_at(self, path: str, blob: str | None) -> float:
        """When the file's text last changed. A move does not change it, and neither do new line endings."""
        passed: list[FileChange] = []
        while change := next((each for each in self._changes(path) if each.blob == blob and each not in passed), None):
            passed.append(change)
            if not self._keeps_text(change):
                break
            path, blob = change.renamed_from or path, change.before
        return (passed[-1].commit if passed else self.commit_of([path])).at

    def past(self, path: str) -> list[FileChange]:
        """All that has happened under a path, newest first."""
        folder = self._folder if _is_within(path, self._folder) else path.partition("/")[0]
        if folder not in self._pasts:
            self._pasts[folder] = _by_path(self._log(self._tip, folder, leaving=True))
        return self._pasts[folder].get(path, [])

    def _changes(self, path: str) -> Iterator[FileChange]:
        yield from self.recent.get(path, ())
        yield from self.past(path)

    def _keeps_text(self, change: FileChange) -> bool:
        if not (change.before and change.blob) or change.before == change.blob:
            return bool(change.before and change.blob)
        with self._git.open(change.before) as old, self._git.open(change.blob) as new:
            form = guidance_digest if change.renamed_from else normalized  # a header's name follows a move
            return form(old.read(MAX_FILE_MIB * MIB)) == form(new.read(MAX_FILE_MIB * MIB))

    @cached_property
    def _since_last(self) -> list[FileChange]:
        if self._last in (None, self._tip) or self.is_rewritten:
            return []
        return list(self._log(f"{self._last}..{self._tip}", self._folder))

    @cached_property
    def _tip_commit(self) -> Commit:
        return _commit(iter(self._git.text("log", "-1", "--format=%H%x00%an%x00%at%x00%s", self._tip).split("\0")))

    def _log(self, commits: str, folder: str, *, leaving: bool = False) -> Iterator[FileChange]:
        """The commits' changes. With `leaving`, a rename within the folder also deletes the old path."""
        # The full diff shows a file that is moved in from elsewhere as a rename.
        within = ["--full-history", "--full-diff", "--", folder] if folder else ["--"]
        options = ["-z", "--raw", "-M", "-c", "--no-abbrev", "--topo-order", "--format=@%x00%H%x00%an%x00%at%x00%s"]
        with tempfile.TemporaryFile() as output:
            self._git.run("log", *options, commits, *within, stdout=output)
            fields = _fields(output)
            for field in fields:
                if field == "@":
                    commit = _commit(fields)
                elif field.strip():
                    *_, before, blob, status = field.split()
                    is_merge = field.lstrip().startswith("::")  # which names one path
                    old = next(fields) if status[0] == "R" and not is_merge else None
                    if is_inside := _is_within(path := next(fields), folder):
                        yield FileChange(commit, path, _present(blob), old, None if is_merge else _present(before))
                    if old and _is_within(old, folder) and (leaving or not is_inside):
                        yield FileChange(commit, old, None, None)


def _by_path(changes: Iterable[FileChange]) -> dict[str, list[FileChange]]:
    by_path = defaultdict(list)
    for change in changes:
        by_path[change.path].append(change)
    return dict(by_path)


def _is_within(path: str, folder: str) -> bool:
    return not folder or f"{path}/".startswith(f"{folder}/")


def _present(blob: str) -> str | None:
    return blob if blob.strip("0") else None


def _commit(fields: Iterator[str]) -> Commit:
    commit, author, at = next(fields), next(fields), next(fields)
    return Commit(commit, author[:100], min(float(at or 0), time.time()), next(fields, "")[:300])


def _fields(file: IO[bytes]) -> Iterator[str]:
    file.seek(0)
    rest = b""
    while chunk := file.read(65_536):
        *whole, rest = (rest + chunk).split(b"\0")
        yield from (each.decode(errors="backslashreplace") for each in whole)
