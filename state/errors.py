"""How the database, and a hold on a piece of work, can fail."""

import time


class DatabaseError(Exception):
    """The database cannot be used just now. The message names the cause and holds no data."""


class StorageError(DatabaseError):
    """A disk, a folder or the database's own files are at fault. The message names no server, so anyone may see it."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.at = time.monotonic()


class SupersededError(Exception):
    """Another process has taken this work over, or has finished it."""


class StoppedError(Exception):
    """Someone said "stop", or erased a message or a skill that the work holds."""
