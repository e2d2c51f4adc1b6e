"""A lock that ends with its holder, so that a kill leaves nothing to clear up."""

import fcntl
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from state.db.database import Database


@contextmanager
def exclusive(database: Database, name: str, file: Path) -> Iterator[bool]:
    """Says whether it is held, and never waits. The file keeps out this machine, and PostgreSQL the others."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with file.open("a") as opened:
        held = False
        with suppress(BlockingIOError):
            fcntl.flock(opened, fcntl.LOCK_EX | fcntl.LOCK_NB)
            held = True
        if not (held and database.shared):
            yield held
            return
        number = int.from_bytes(hashlib.sha256(name.encode()).digest()[:7])
        with database.locks.attempt(number) as held:
            yield held
