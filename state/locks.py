"""A lock that ends with its holder, so that a kill leaves nothing to clear up."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import lock_descriptor

from state.db.database import Database


@contextmanager
def exclusive(database: Database, name: str, file: Path) -> Iterator[bool]:
    """Whether the lock was had; it never waits. The file keeps out this machine, and PostgreSQL the others."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with file.open("a") as opened:
        held = lock_descriptor(opened.fileno(), blocking=False)
        if not (held and database.shared):
            yield held
            return
        number = int.from_bytes(hashlib.sha256(name.encode()).digest()[:7])
        with database.locks.attempt(number) as held:
            yield held
