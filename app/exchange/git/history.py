"""What the branch's commits did to each file, and who made them."""

import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import IO, NamedTuple

from app.exchange.git.program import Git

_VERSIONS = 20  # of one file, between two rounds


class Commit(NamedTuple):
    id: str
    author: str
    at: float
    subject: str

    @property
    def reason(self) -> str:
        return f"Commit {self.id} by {self.author}: {self.subject}"


class Change(NamedTuple):
    commit: Commit
    path: str
    blob: str | None  # none for a deletion
    renamed_from: str | None


class History:
    """Nothing is asked of git until it is needed."""

    def __init__(self, git: Git, tip: str, last: str | None, folder: str) -> None:
        """`last` is the tip at the last round."""
        self._git = git
        self._tip = tip
        self._last = last
        self._folder = folder
        self.is_first = last is None

    @cached_property
    def is_rewritten(self) -> bool:
        return self._last not in (None, self._tip) and not is_ancestor(self._git, self._last, self._tip)

    @cached_property
    def recent(self) -> dict[str, list[Change]]:
        """By path: what has happened since the last round, newest first."""
        by_path = defaultdict(list)
        for change in self._since_last:
            by_path[change.path].append(change)
        return dict(by_path)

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
        """The latest that changed any of these files."""
        paths = list(paths)
        found = [self.recent[path][0].commit for path in paths if path in self.recent]
        found = found or [self.latest[path] for path in paths if path in self.latest]
        return max(found, key=lambda commit: commit.at, default=None) or self._tip_commit

    @cached_property
    def _since_last(self) -> list[Change]:
        if self._last in (None, self._tip) or self.is_rewritten:
            return []
        return list(self._log("-M", f"{self._last}..{self._tip}"))

    @cached_property
    def latest(self) -> dict[str, Commit]:
        """For every file that the branch has ever had."""
        latest: dict[str, Commit] = {}
        for change in self._log("--no-renames", self._tip):
            latest.setdefault(change.path, change.commit)
        return latest

    @cached_property
    def _tip_commit(self) -> Commit:
        return _commit(iter(self._git.text("log", "-1", "--format=%H%x00%an%x00%at%x00%s", self._tip).split("\0")))

    def _log(self, *words: str) -> Iterator[Change]:
        within = ["--full-history", "--", self._folder] if self._folder else ["--"]
        options = ["-z", "--raw", "-c", "--no-abbrev", "--topo-order", "--format=@%x00%H%x00%an%x00%at%x00%s"]
        with tempfile.TemporaryFile() as output:
            self._git.run("log", *options, *words, *within, stdout=output)
            fields = _fields(output)
            for field in fields:
                if field == "@":
                    commit = _commit(fields)
                elif field.strip():
                    *_, blob, status = field.split()
                    is_rename = status[0] == "R" and not field.lstrip().startswith("::")  # a merge names one path
                    old = next(fields) if is_rename else None
                    yield Change(commit, next(fields), blob if blob.strip("0") else None, old)


def is_ancestor(git: Git, earlier: str | None, later: str | None) -> bool:
    return bool(earlier and later and git.succeeds("merge-base", "--is-ancestor", earlier, later))


def _commit(fields: Iterator[str]) -> Commit:
    commit, author, at = next(fields), next(fields), next(fields)
    return Commit(commit, author[:100], min(float(at or 0), time.time()), next(fields, "")[:300])


def _fields(file: IO[bytes]) -> Iterator[str]:
    file.seek(0)
    rest = b""
    while chunk := file.read(65_536):
        *whole, rest = (rest + chunk).split(b"\0")
        yield from (each.decode(errors="backslashreplace") for each in whole)
