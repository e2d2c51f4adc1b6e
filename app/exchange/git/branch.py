"""The remote's branches as one round has fetched them."""

import json
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from app.exchange.git.history import History, is_ancestor
from app.exchange.git.program import Git, GitError
from app.exchange.git.records import Version
from app.exchange.git.tree import GitTree
from app.settings.git import GitSettings
from skills_store.candidates import Candidate, source_of
from skills_store.document import decode
from skills_store.problems import UnusableError
from skills_store.supporting import MAX_FILE_MIB, MIB
from state.tracking import Remote

_REFS = "refs/remotes/origin/"


class Branch:
    def __init__(self, git: Git, settings: GitSettings, remote: Remote) -> None:
        """Fetches. Raises `GitError`."""
        self.git = git
        self.settings = settings
        self.remote = remote
        tips = _fetch(git, {settings.branch, settings.push_to or settings.branch})
        if settings.branch not in tips:
            raise GitError(f"The repository has no branch {settings.branch}. Set git.{remote.name}.branch.")
        self.tip, self.push_tip = tips[settings.branch], tips.get(settings.push_to or "")
        self.root = Path(settings.path)
        self.tree = GitTree(git, self.tip, remote.name, settings.path)
        self.history = History(git, self.tip, remote.tip, settings.path)

    def version(self, file: Candidate) -> Version:
        """Raises `UnusableError`."""
        path, source = file.path.as_posix(), file.source()
        decode(source)
        return Version(path=path, text=source.decode(), blob=self.tree.files[path].blob)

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
        if built is None or self.settings.push_to == self.settings.branch:
            return []
        tips = [tip for tip in {self.push_tip, self.remote.push_tip} if tip and is_ancestor(self.git, built, tip)]
        return [GitTree(self.git, tip, self.remote.name, self.settings.path) for tip in [built, *tips] if tips]


def as_stored(supporting: dict[str, str]) -> str | None:
    return json.dumps(supporting, sort_keys=True) if supporting else None


def _fetch(git: Git, branches: set[str]) -> dict[str, str]:
    # As patterns, since a branch that does not exist would otherwise fail the fetch.
    wanted = [f"+refs/heads/{name}*:{_REFS}{name}*" for name in sorted(branches)]
    options = ["--quiet", "--prune", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head"]
    git.prepare()
    try:
        git.run("fetch", *options, "origin", *wanted)
    except GitError as error:
        git.check()
        if not git.succeeds("fsck", "--connectivity-only", "--no-dangling"):
            git.discard()  # the next round starts afresh
        raise GitError(f"The repository cannot be fetched: {error}") from None
    rows = git.text("for-each-ref", "--format=%(objectname) %(refname)", _REFS).splitlines()
    return {ref.removeprefix(_REFS): commit for commit, _, ref in (row.partition(" ") for row in rows)}
