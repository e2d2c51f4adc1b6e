"""Commits changes on top of the branch, and pushes them overwriting only commits that this database has recorded."""

import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from app.git.branch import Branch
from app.git.causes import Cause
from app.git.commits import NameOf, PlannedCommit, message
from app.git.program import GitError
from app.git.tree import Entry
from app.imports.applier import Applier
from app.imports.merge import merge
from skills_store.format.document import MAX_FILE_BYTES
from skills_store.problems import UnusableError
from state.records import tracking

_BUILT = "refs/skillbook/built"
_THERE = "2"  # the stage of `push_to` in a conflict, between those of the base and of our commit


def build(branch: Branch, commits: Sequence[PlannedCommit], name_of: NameOf) -> str:
    """Makes the commits in the clone, and gives the last. The same plan on the same tip gives the same commits."""
    if not commits:
        return branch.tip
    written = {path for commit in commits for path in commit.written}
    with tempfile.TemporaryFile() as stream:
        stream.write(f"reset {_BUILT}\nfrom {branch.tip}\n".encode())
        for commit in commits:
            at = int(max((each.at for each in commit.revisions), default=time.time()))
            stream.write(f"commit {_BUILT}\ncommitter {branch.settings.committer} {at} +0000\n".encode())
            _data(stream, f"{message(commit, name_of)}\n\n{_trailer(branch)}\n".encode())
            stream.writelines(b"D %b\n" % _quoted(path) for path in sorted(commit.removed - written))
            for path, (mode, content) in commit.written.items():
                blob = content.blob if isinstance(content, Entry) else "inline"
                stream.write(b"M %b %b\n" % (f"{mode} {blob}".encode(), _quoted(path)))
                if not isinstance(content, Entry):
                    _data(stream, content)
        stream.seek(0)
        branch.git.run("fast-import", "--quiet", "--force", stdin=stream)
    return branch.git.text("rev-parse", _BUILT)


def push(branch: Branch, built: str, offered: Collection[str], applier: Applier) -> str:
    """Gives the new tip of `push_to`. `offered` are the files that we have pushed as they are. Raises `GitError`."""
    tip = branch.push_tip
    there = _beyond(branch, tip, branch.tip) if tip else set()
    ours = there.intersection((branch.remote.commits or "").split())

    def send(commit: str, *options: str) -> str:
        made = _beyond(branch, built, branch.tip) | {commit} - {tip, branch.tip}
        # First, since a push can arrive and still fail.
        applier.store(tracking.amend, branch.remote, commits=" ".join(ours | made))
        if commit != tip:
            branch.origin.push(*options, f"{commit}:refs/heads/{branch.settings.push_to}")
        return commit

    if tip is None or branch.git.is_ancestor(tip, built):
        return send(built)
    # What lies under our last commit was in the branch, even if a forced push has dropped it since.
    if _beyond(branch, tip, branch.tip, branch.remote.built) <= ours:
        with suppress(GitError):  # a host may forbid a forced push
            return send(built, f"--force-with-lease=refs/heads/{branch.settings.push_to}:{tip}")
    return send(_on_top(branch, tip, built, offered))


def _beyond(branch: Branch, tip: str, *others: str | None) -> set[str]:
    """The commits of `tip` that the others lack."""
    without = [f"^{each}" for each in others if each]
    return set(branch.git.text("rev-list", "--ignore-missing", tip, *without, "--").split())


def _on_top(branch: Branch, tip: str, built: str, offered: Collection[str]) -> str:
    """A merge commit that brings to `tip` what has changed since we last pushed."""
    git, last, ours = branch.git, branch.remote.built, built
    if last and git.is_ancestor(last, tip):  # so that git takes what we last pushed for the base
        ours = git.text("commit-tree", "--no-gpg-sign", "-m", "Base", "-p", last, "-p", built, f"{built}^{{tree}}")
    options = ("--write-tree", "-z", "--no-messages", "--allow-unrelated-histories")
    conflicts, output = git.attempt("merge-tree", *options, tip, ours, codes=(0, 1))
    tree, *rows = output.decode(errors="replace").rstrip("\0").split("\0")
    if conflicts and last and ours != built and _has_landed(branch, last, tip):
        tree = git.text("rev-parse", f"{built}^{{tree}}")
    elif conflicts:
        tree = _settled(branch, tree, rows, offered)
    if tree == git.text("rev-parse", f"{tip}^{{tree}}") and git.is_ancestor(built, tip):
        return tip
    text = f"Merge the changes from Slack\n\n{_trailer(branch)}"
    return git.text("commit-tree", "--no-gpg-sign", "-m", text, "-p", tip, "-p", built, tree)


def _settled(branch: Branch, tree: str, rows: Sequence[str], offered: Collection[str]) -> str:
    """The tree without the conflicts that git lists in `rows`. Raises `GitError` if any of them is a real one."""
    git, stages = branch.git, defaultdict[str, dict[str, Entry]](dict)
    for about, _, path in (row.partition("\t") for row in rows):
        mode, blob, stage = about.split()
        stages[path][stage] = Entry(mode, blob, 0)
    texts = {path: _text_of(branch, path, its, offered) for path, its in stages.items()}
    if (real := [path for path, text in texts.items() if text is None]) or not texts:
        raise branch.origin.error(Cause.SAME_LINES, f"They are in {', '.join(real[:5])}." if real else "")
    with tempfile.TemporaryFile() as stream:
        stream.write(f"commit {_BUILT}\ncommitter {branch.settings.committer} 0 +0000\ndata 0\n".encode())
        stream.write(f'M 040000 {tree} ""\n'.encode())
        for path, text in texts.items():
            stream.write(b"M %b inline %b\n" % (stages[path][_THERE].mode.encode(), _quoted(path)))
            _data(stream, text or b"")
        stream.seek(0)
        git.run("fast-import", "--quiet", "--force", stdin=stream)
    return git.text("rev-parse", f"{_BUILT}^{{tree}}")


def _text_of(branch: Branch, path: str, stages: dict[str, Entry], offered: Collection[str]) -> bytes | None:
    """The file's text, or None for a real conflict. What replaced our push stands, and line endings are no change."""
    if path in offered and _THERE in stages:
        return branch.git.read(stages[_THERE].blob)
    if len(stages) == 3 and (ours := branch.tree.files.get(path)) and ours.size <= MAX_FILE_BYTES:
        with suppress(UnusableError):
            return merge(*(branch.git.read(each.blob) for each in stages.values()))
    return None


def _has_landed(branch: Branch, last: str, tip: str) -> bool:
    """Whether the branch has had every file as reviewers left it, as after a squash."""
    changes = branch.git.text("diff-tree", "-r", "--no-renames", last, tip).splitlines()
    blobs = (blob for change in changes if (blob := change.split()[3]).strip("0"))
    return all(branch.git.text("log", "-1", "--format=%H", f"--find-object={blob}", branch.tip, "--") for blob in blobs)


def _trailer(branch: Branch) -> str:
    """The line that says whose commit it is, since several scopes may push to one branch."""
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
