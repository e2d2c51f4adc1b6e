"""Fetches the branch that is followed, and `push_to`, and reads their files."""

import hashlib
import json
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from app.git.commit_log import CommitLog
from app.git.origin import HEADS, Origin, object_format, tips
from app.git.pairs import Version
from app.git.program import Git, GitError
from app.git.tree import GitTree
from app.settings.git import GitSettings
from skills_store.disk.supporting import MAX_FILE_MIB, MIB
from skills_store.format.document import decode
from skills_store.imports.candidates import Candidate, source_of
from skills_store.imports.discovery import is_excluded
from skills_store.problems import UnusableError
from state.records.tracking import Remote

_OURS = "refs/remotes/origin/"


class Branch:
    def __init__(self, git: Git, settings: GitSettings, remote: Remote) -> None:
        """Fetches. Raises `GitError`."""
        self.git = git
        self.settings = settings
        self.origin = Origin(git, remote.name, settings)
        self.tip, self.push_tip = _fetch(self.origin)
        self.name = self.origin.branch
        self._tree_at = cache(lambda commit: GitTree(git, commit, remote.name, settings.path))
        self.root = Path(settings.path)
        self.tree = self._tree_at(self.tip)
        self.log = CommitLog(git, self.tip, remote.tip, settings.path)
        # After a rewrite `push_to` has to be made again, or it would bring back what was dropped.
        self.remote = replace(remote, pushed=remote.pushed and "outdated") if self.log.is_rewritten else remote

    def version(self, file: Candidate) -> Version:
        """The file as it is in the branch. Raises `UnusableError`."""
        try:
            decode(source := file.source())
        except UnusableError as error:
            file.problem = error.problem  # so that it is not read again
            raise
        return Version(path=file.path.as_posix(), text=source.decode(), blob=self.blob(file))

    def blob(self, file: Candidate) -> str:
        return self.tree.files[file.path.as_posix()].blob

    def written_at(self, path: str) -> float:
        return self.log.written_at(path, self.tree.blob_at(path))

    def blob_id(self, raw: bytes) -> str:
        """The id that git would give this content."""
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
        """The mode and the blob of each of its supporting files."""
        entries = {path: self.tree.files[(file.path.parent / path).as_posix()] for path in file.others}
        return {path: f"{entry.mode} {entry.blob}" for path, entry in entries.items()}

    def under_review(self, sent: Version) -> set[str]:
        """The blobs that a file has, and last had, on top of what we pushed: a reviewer may have amended it."""
        blobs = [self._tree_at(commit).blob_at(sent.path) for commit in self._pushed]
        return set(filter(None, blobs)) if blobs[:1] == [sent.blob] else set()

    def offers(self, sent: Version) -> bool:
        """Whether `push_to` has this very version."""
        return self.push_tip is not None and self._tree_at(self.push_tip).blob_at(sent.path) == sent.blob

    @cached_property
    def _pushed(self) -> list[str]:
        """Our own last commit, and then the tips that are on top of it."""
        built = self.remote.built
        if built is None or self.settings.push_to == self.name:
            return []
        later = [tip for tip in {self.push_tip, self.remote.push_tip} if tip and self.git.is_ancestor(built, tip)]
        return [built, *later] if later else []


def as_stored(supporting: dict[str, str]) -> str | None:
    """Supporting files as a record has them."""
    return json.dumps(supporting, sort_keys=True) if supporting else None


def _fetch(origin: Origin) -> tuple[str, str | None]:
    """The tips of the branch and of `push_to`. Raises `GitError`."""
    git, push_to = origin.git, origin.settings.push_to
    git.tidy()
    theirs = origin.heads()
    git.prepare(object_format(theirs[origin.branch]))
    wanted, ours = {name: theirs[name] for name in (origin.branch, push_to) if name in theirs}, _in_clone(git)
    for name in ours.keys() - wanted.keys():
        git.run("update-ref", "-d", _OURS + name)
    if ours != wanted:
        origin.fetch(*(f"+{HEADS}{name}:{_OURS}{name}" for name in wanted))
        ours = _in_clone(git)
    return ours[origin.branch], ours.get(push_to or "")


def _in_clone(git: Git) -> dict[str, str]:
    return tips(git.text("for-each-ref", "--format=%(objectname)%09%(refname)", _OURS), _OURS)
