"""Git's three-way merge of a skill's text. It needs the `git` program, but no repository."""

import os
import subprocess
import tempfile
from pathlib import Path
from typing import Literal

from skills_store.format.kept_metadata import with_metadata_of
from skills_store.format.sameness import normalized, same_text, saved_like
from skills_store.imports.writeback import head_and_text
from skills_store.problems import UnusableError

NO_GIT = "The program git cannot be run ({}). Install git 2.38 or later."


def merge(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """The text with both sides' changes, or None if they conflict. Raises `UnusableError` if git fails."""
    conflicts, text = _merge_files(base, ours, theirs)
    return None if conflicts else text


def resolve(base: bytes, ours: bytes, theirs: bytes, side: Literal["ours", "theirs"]) -> bytes:
    """The text with both sides' changes, and with that side's lines where they conflict."""
    return _merge_files(base, ours, theirs, f"--{side}")[1]


def _merge_files(base: bytes, ours: bytes, theirs: bytes, *options: str) -> tuple[bool, bytes]:
    """Line endings are no change, and the result has those of `theirs`. If it has the same text, it is `theirs`."""
    if same_text(ours, base) or same_text(ours, theirs):
        return False, theirs
    if base == theirs:
        return False, ours
    # A header is merged apart from its text, since git takes changes to neighbouring lines for a conflict.
    (was, mine, new), texts = zip(*(head_and_text(normalized(each)) for each in (base, ours, theirs)), strict=True)
    # Nor is an owner that only our side knows of in conflict with a new description above it.
    heads = with_metadata_of(mine, was, besides=new), mine, with_metadata_of(mine, new, besides=was)
    conflicts, parts = zip(*(_merge_part(*each, *options) for each in (heads, texts)), strict=True)
    if same_text(text := b"".join(parts), theirs):
        return any(conflicts), theirs
    return any(conflicts), saved_like(text.rstrip(b"\n"), theirs) + theirs[len(theirs.rstrip(b"\r\n")) :]


def _merge_part(base: bytes, ours: bytes, theirs: bytes, *options: str) -> tuple[int, bytes]:
    """The number of conflicts, and the text."""
    if base in (ours, theirs) or ours == theirs:
        return 0, theirs if ours == base else ours
    files = {"ours": ours, "base": base, "theirs": theirs}
    # It gets none of our secrets, and reads no one's settings.
    environment = {"PATH": os.environ.get("PATH", os.defpath), "GIT_DIR": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_bytes(text)
        try:
            words = ["git", "merge-file", "--stdout", *options, *files]
            done = subprocess.run(words, cwd=folder, env=environment, capture_output=True, start_new_session=True)
        except OSError as error:
            raise UnusableError("merge", NO_GIT.format(error.strerror)) from None
    if done.returncode not in range(128):
        raise UnusableError("merge", "Git cannot merge the two texts.")
    return done.returncode, done.stdout
