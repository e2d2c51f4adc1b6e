"""The remote's branches as one round has fetched them."""

import hashlib
import json
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from app.git.fetching import fetch, object_format
from app.git.history import History, is_ancestor
from app.git.program import Git, GitError
from app.git.records import Version
from app.git.tree import GitTree
from app.settings.git import GitSettings
from skills_store.disk.supporting import MAX_FILE_MIB, MIB
from skills_store.format.document import decode
from skills_store.imports.candidates import Candidate, source_of
from skills_store.imports.discovery import is_excluded
from skills_store.problems import UnusableError
from state.records.tracking import Remote


class Branch:
    def __init__(self, git: Git, settings: GitSettings, remote: Remote) -> None:
        """Fetches. Raises `GitError`."""
        self.git = git
        self.settings = settings
        self.remote = remote
        self.name, self.tip, self.push_tip = fetch(git, settings, remote.name)
        self.root = Path(settings.path)
        self.tree = GitTree(git, self.tip, remote.name, settings.path)
        self.history = History(git, self.tip, remote.tip, settings.path)

    def version(self, file: Candidate) -> Version:
        """Raises `UnusableError`."""
        try:
            decode(source := file.source())
        except UnusableError as error:
            file.problem = error.problem  # so that it is not read again
            raise
        return Version(path=file.path.as_posix(), text=source.decode(), blob=self.blob(file))

    def blob(self, file: Candidate) -> str:
        return self.tree.files[file.path.as_posix()].blob

    def written_at(self, path: str) -> float:
        entry = self.tree.files.get(path)
        return self.history.written_at(path, entry.blob if entry else None)

    def blob_id(self, raw: bytes) -> str:
        """The one that git would give this content."""
        header = b"blob %d\0" % len(raw)
        return hashlib.new(object_format(self.tip), header + raw, usedforsecurity=False).hexdigest()

    def excludes(self, path: Path) -> bool:
        """Whether `exclude` names the path, or a folder on the way to it."""
        if not (self.settings.exclude and path.is_relative_to(self.root)):
            return False
        inside = path.relative_to(self.root)
        return any(is_excluded(it, self.root / it, self.settings.exclude) for it in (inside, *inside.parents[:-1]))

    def source_at(self, path: str, blob: str) -> bytes | None:
        """An earlier version of a file, if the clone has it and it is fit to read."""
        with suppress(UnusableError, GitError), self.git.open(blob) as file:
            return source_of(Path(path), file.read(MAX_FILE_MIB * MIB))
        return None

    def supporting(self, file: Candidate) -> dict[str, str]:
        """The mode and the blob of each."""
        entries = {path: self.tree.files[(file.path.parent / path).as_posix()] for path in file.others}
        return {path: f"{entry.mode} {entry.blob}" for path, entry in entries.items()}

    def under_review(self, sent: Version) -> set[str]:
        """The blobs that a file has, and last had, on top of what we pushed: a reviewer may have amended it."""
        blobs = [tree.files[sent.path].blob if sent.path in tree.files else "" for tree in self._pushed]
        return set(blobs) if blobs[:1] == [sent.blob] else set()

    def offers(self, sent: Version) -> bool:
        """Whether `push_to` has this very version."""
        if self._offered is None:
            return False
        entry = self._offered.files.get(sent.path)
        return (entry.blob if entry else None) == sent.blob

    @cached_property
    def _offered(self) -> GitTree | None:
        return GitTree(self.git, self.push_tip, self.remote.name, self.settings.path) if self.push_tip else None

    @cached_property
    def _pushed(self) -> list[GitTree]:
        """Our own last commit, and then the tips that are on top of it."""
        built = self.remote.built
        if built is None or self.settings.push_to == self.name:
            return []
        tips = [tip for tip in {self.push_tip, self.remote.push_tip} if tip and is_ancestor(self.git, built, tip)]
        return [GitTree(self.git, tip, self.remote.name, self.settings.path) for tip in [built, *tips] if tips]


def as_stored(supporting: dict[str, str]) -> str | None:
    return json.dumps(supporting, sort_keys=True) if supporting else None
