"""What a driver's error means to an operator."""

import sqlite3

from sqlalchemy import exc

from state.errors import DatabaseError, StorageError

DRIVERS = (exc.DBAPIError, exc.TimeoutError, sqlite3.DatabaseError)

DAMAGED = "The database is damaged, and cannot be read"
# By SQLite's name for the error, and by PostgreSQL's SQLSTATE.
_STORAGE = {
    ("SQLITE_FULL", "53100"): "The database's disk is full",
    ("SQLITE_CORRUPT", "SQLITE_NOTADB", "XX001", "XX002"): DAMAGED,
    ("SQLITE_IOERR", "SQLITE_CANTOPEN", "58"): "The database's disk failed, or is full",
    ("SQLITE_READONLY", "25006"): "The database cannot be written",
    ("42P01",): "The database has lost a table",
}
_NOT_ALLOWED = "42501"  # the user in database_url lacks a privilege


def explained(error: Exception) -> DatabaseError | None:
    """The error as an operator is told it, or None for a fault of ours, such as a broken constraint."""
    if isinstance(error, exc.TimeoutError):
        return DatabaseError("The database failed: no connection came free in time.")
    cause = getattr(error, "orig", error)
    code = getattr(cause, "sqlstate", None) or getattr(cause, "sqlite_errorname", "")
    words = str(cause).partition("\n")[0]
    for codes, meaning in _STORAGE.items():
        if code.startswith(codes):
            return StorageError(f"{meaning}: {words}")
    if code == _NOT_ALLOWED:
        return DatabaseError(f"The database refused: {words}")
    passing = exc.OperationalError | exc.InterfaceError | exc.InternalError | sqlite3.DatabaseError
    if isinstance(error, passing) or type(error) is exc.DatabaseError:
        return DatabaseError(f"The database failed: {words}")
    return None
