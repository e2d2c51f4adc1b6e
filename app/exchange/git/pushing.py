"""Commits changes on top of the branch, and pushes them overwriting only commits that this database has recorded."""

import shutil
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from app.exchange.git.branch import Branch
from app.exchange.git.changes import Change, NameOf, message
from app.exchange.git.history import is_ancestor
from app.exchange.git.program import GitError
from app.exchange.git.tree import Entry
from state import tracking
from state.database import Database

_BUILT = "refs/skillbook/built"


def build(branch: Branch, changes: Sequence[Change], name_of: NameOf) -> str:
    """One commit a skill. The same changes on the same tip give the same commits."""
    if not changes:
        return branch.tip
    written = {path for change in changes for path in change.written}
    with tempfile.TemporaryFile() as stream:
        stream.write(f"reset {_BUILT}\nfrom {branch.tip}\n".encode())
        for change in changes:
            at = int(max((each.at for each in change.revisions()), default=time.time()))
            stream.write(f"commit {_BUILT}\ncommitter {branch.settings.committer} {at} +0000\n".encode())
            _data(stream, f"{message(change, name_of)}\n\n{_trailer(branch)}\n".encode())
            stream.writelines(b"D %b\n" % _quoted(path) for path in sorted(change.removed - written))
            for path, (mode, content) in change.written.items():
                blob = content.blob if isinstance(content, Entry) else "inline"
                stream.write(b"M %b %b\n" % (f"{mode} {blob}".encode(), _quoted(path)))
                if not isinstance(content, Entry):
                    _data(stream, content)
        stream.seek(0)
        branch.git.run("fast-import", "--quiet", "--force", stdin=stream)
    return branch.git.text("rev-parse", _BUILT)


def push(branch: Branch, built: str, database: Database) -> str:
    """Gives the new tip of `push_to`. Raises `GitError`."""
    tip = branch.push_tip
    there = _beyond(branch, tip, branch.tip) if tip else set()
    ours = there.intersection((branch.remote.commits or "").split())

    def send(commit: str, *options: str) -> str:
        made = _beyond(branch, built, branch.tip) | {commit} - {tip, branch.tip}
        with database.transaction() as connection:  # first, since a push can arrive and still fail
            tracking.amend(connection, branch.remote, commits=" ".join(ours | made))
        return _push(branch, commit, *options)

    if tip is None or is_ancestor(branch.git, tip, built):
        return send(built)
    # What lies under our last commit was in the branch, even if a forced push has dropped it since.
    if _beyond(branch, tip, branch.tip, branch.remote.built) <= ours:
        with suppress(GitError):  # a host may forbid a forced push
            return send(built, f"--force-with-lease=refs/heads/{branch.settings.push_to}:{tip}")
    return send(_on_top(branch, tip, built))


def _push(branch: Branch, commit: str, *options: str) -> str:
    if commit != branch.push_tip:
        ref = f"{commit}:refs/heads/{branch.settings.push_to}"
        branch.git.run("push", "--progress", "--no-follow-tags", "--recurse-submodules=no", *options, "origin", ref)
    return commit


def _beyond(branch: Branch, tip: str, *others: str | None) -> set[str]:
    """The commits of `tip` that the others lack."""
    without = [f"^{each}" for each in others if each]
    return set(branch.git.text("rev-list", "--ignore-missing", tip, *without, "--").split())


def _on_top(branch: Branch, tip: str, built: str) -> str:
    """A merge commit that brings to `tip` what has changed since we last pushed."""
    git, last, ours = branch.git, branch.remote.built, built
    if last and is_ancestor(git, last, tip):  # so that git takes what we last pushed for the base
        ours = git.text("commit-tree", "--no-gpg-sign", "-m", "Base", "-p", last, "-p", built, f"{built}^{{tree}}")
    options = ("--write-tree", "--name-only", "--no-messages", "--allow-unrelated-histories")
    conflicts, output = git.attempt("merge-tree", *options, tip, ours, codes=(0, 1))
    tree, *paths = output.decode(errors="replace").splitlines()
    if conflicts and last and ours != built and _has_landed(branch, last, tip):
        tree = git.text("rev-parse", f"{built}^{{tree}}")
    elif conflicts:
        raise GitError(
            f"Someone else's commit there, or one that a restored backup does not know, changes the same lines of "
            f"{', '.join(paths[:5])}. Merge that branch, or delete it."
        )
    if tree == git.text("rev-parse", f"{tip}^{{tree}}") and is_ancestor(git, built, tip):
        return tip
    text = f"Merge the changes from Slack\n\n{_trailer(branch)}"
    return git.text("commit-tree", "--no-gpg-sign", "-m", text, "-p", tip, "-p", built, tree)


def _has_landed(branch: Branch, last: str, tip: str) -> bool:
    """Whether the branch has had every file as reviewers left it, as after a squash."""
    changes = branch.git.text("diff-tree", "-r", "--no-renames", last, tip).splitlines()
    blobs = (blob for change in changes if (blob := change.split()[3]).strip("0"))
    return all(branch.git.text("log", "-1", "--format=%H", f"--find-object={blob}", branch.tip, "--") for blob in blobs)


def _trailer(branch: Branch) -> str:
    """Several scopes may push to one branch."""
    return f"Skillbook-Source: {branch.remote.name} {branch.remote.scope}"


def _data(stream: IO[bytes], content: bytes | Path) -> None:
    if isinstance(content, bytes):
        stream.write(b"data %d\n%b\n" % (len(content), content))
        return
    stream.write(b"data %d\n" % content.stat().st_size)
    with content.open("rb") as file:
        shutil.copyfileobj(file, stream)
    stream.write(b"\n")


def _quoted(path: str) -> bytes:
    return b'"%b"' % b"".join(b"\\%03o" % byte for byte in path.encode())
