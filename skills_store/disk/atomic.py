"""Files that are written whole or not at all. Every call blocks."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedRandom
from pathlib import Path


@contextmanager
def atomic_write(
    path: Path, *, mode: int = 0o666, temporary: Path | None = None, sync: bool = True
) -> Iterator[BufferedRandom]:
    """A file that takes the place of `path` when the block ends. If the block raises, `path` stays as it was.

    Until then it is `temporary`, which must be on the same volume. Name one if a kill must leave nothing beside `path`.
    """
    temporary = temporary or path.with_name(f"{path.name}.{secrets.token_hex(8)}")
    temporary.unlink(missing_ok=True)
    try:
        with new_file(temporary, mode=mode, sync=sync) as file:
            yield file
        os.replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def new_file(path: Path, *, mode: int = 0o666, sync: bool = True) -> Iterator[BufferedRandom]:
    """A new file, which has `mode` less the umask from the start. With `sync`, it is on disk when the block ends."""
    with open(path, "x+b", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        yield file
        if sync:
            file.flush()
            os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    """Puts the folder's entries on disk: only then does a new name survive a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
