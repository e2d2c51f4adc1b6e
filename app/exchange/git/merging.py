"""Git's three-way merge, of two texts that need not be in any commit."""

import tempfile
from pathlib import Path
from typing import Literal

from app.exchange.git.program import Git
from skills_store.writeback import head_and_text


def merge(git: Git, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """None if they conflict."""
    parts = [_merge(git, *each) for each in zip(*map(head_and_text, (base, ours, theirs)), strict=True)]
    return None if any(conflicts for conflicts, _ in parts) else b"".join(text for _, text in parts)


def resolve(git: Git, base: bytes, ours: bytes, theirs: bytes, side: Literal["ours", "theirs"]) -> bytes:
    """With that side's lines where they conflict, and all else from both."""
    sides = zip(*map(head_and_text, (base, ours, theirs)), strict=True)
    return b"".join(_merge(git, *each, f"--{side}")[1] for each in sides)


def _merge(git: Git, base: bytes, ours: bytes, theirs: bytes, *options: str) -> tuple[int, bytes]:
    """A header is merged apart from its text, since git takes changes to neighbouring lines for a conflict."""
    if base in (ours, theirs) or ours == theirs:
        return 0, theirs if ours == base else ours
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, name) for name in ("ours", "base", "theirs")]
        for path, text in zip(paths, (ours, base, theirs), strict=True):
            path.write_bytes(text)
        return git.attempt("merge-file", "--stdout", *options, *map(str, paths), codes=range(128))
