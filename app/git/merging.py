"""Git's three-way merge, of two texts that need not be in any commit."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from app.git.program import Git
from skills_store.format.kept_metadata import with_metadata_of
from skills_store.format.sameness import normalized, same_text, saved_like
from skills_store.imports.writeback import head_and_text


def merge(git: Git, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """None if they conflict."""
    conflicts, text = _merge_files(git, base, ours, theirs)
    return None if conflicts else text


def resolve(git: Git, base: bytes, ours: bytes, theirs: bytes, side: Literal["ours", "theirs"]) -> bytes:
    """With that side's lines where they conflict, and all else from both."""
    return _merge_files(git, base, ours, theirs, f"--{side}")[1]


def _merge_files(git: Git, base: bytes, ours: bytes, theirs: bytes, *options: str) -> tuple[bool, bytes]:
    """Line endings are no change, and the result has those of `theirs`. If it has the same text, it is `theirs`."""
    if same_text(ours, base) or same_text(ours, theirs):
        return False, theirs
    if base == theirs:
        return False, ours
    # A header is merged apart from its text, since git takes changes to neighbouring lines for a conflict.
    (was, mine, new), texts = zip(*(head_and_text(normalized(each)) for each in (base, ours, theirs)), strict=True)
    # Nor is an owner that only our side knows of in conflict with a new description above it.
    heads = with_metadata_of(mine, was, besides=new), mine, with_metadata_of(mine, new, besides=was)
    conflicts, parts = zip(*(_merge(git, each, options) for each in (heads, texts)), strict=True)
    if same_text(text := b"".join(parts), theirs):
        return any(conflicts), theirs
    return any(conflicts), saved_like(text.rstrip(b"\n"), theirs) + theirs[len(theirs.rstrip(b"\r\n")) :]


def _merge(git: Git, sides: Sequence[bytes], options: Sequence[str]) -> tuple[int, bytes]:
    base, ours, theirs = sides
    if base in (ours, theirs) or ours == theirs:
        return 0, theirs if ours == base else ours
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, name) for name in ("ours", "base", "theirs")]
        for path, text in zip(paths, (ours, base, theirs), strict=True):
            path.write_bytes(text)
        return git.attempt("merge-file", "--stdout", *options, *map(str, paths), codes=range(128))
