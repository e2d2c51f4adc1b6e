"""Fills an empty installation from a backup.

The database's commit decides. Until then no file is in place, and a rerun starts afresh; after it, a rerun puts the
rest in place. All the while a mark in the skills folder keeps the bot and the other commands out.
"""

import os
import shutil
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, Table, exc

from app.backup.archive import SKILLS, BackupError, Manifest, manifest_of, table_member, unpack
from app.skills.ledger import OPERATOR
from app.skills.volume import RESTORING
from state.cleanup.restored import Ended, make_safe
from state.db import rows, schema
from state.db.database import Database, allow_pauses
from state.db.engines import sqlite_engine

_SCRATCH = ".restoring-archive"


class Restored(Manifest):
    """What a restore did. It is also the mark's text, so that a rerun can say what the run before it ended."""

    ended: Ended = Ended()


def restore(database: Database, root: Path, path: Path, *, keep_tokens: bool) -> Restored:
    """Restores into the skills folder `root`. That may be a volume of its own, so the archive is unpacked in it."""
    with database.transaction() as connection:
        allow_pauses(connection)
        if rows.claim_if_empty(connection):
            restored = _begin(connection, root, path, keep_tokens)
        else:
            restored = _make_safe(connection, _interrupted(root, path), keep_tokens)
    for entry in list((root / _SCRATCH / SKILLS).glob("*")):
        entry.rename(root / entry.name)
    _clean_up(root)
    return restored


def _begin(connection: Connection, root: Path, path: Path, keep_tokens: bool) -> Restored:
    root.mkdir(parents=True, exist_ok=True)
    _clear(root)
    try:
        (root / RESTORING).write_bytes(b"")
        manifest = unpack(path, root / _SCRATCH)
        if manifest.database_schema != schema.KNOWN[-1]:
            _upgrade(root / _SCRATCH, manifest.database_schema)
        _fill(connection, root / _SCRATCH, rows.TABLES)
        restored = _make_safe(connection, Restored(**dict(manifest)), keep_tokens)
        (root / RESTORING).write_text(restored.model_dump_json())
        os.sync()  # the files are on disk before the history that speaks of them
    except BaseException:
        _clean_up(root)
        raise
    return restored


def _upgrade(unpacked: Path, version: str) -> None:
    """Rewrites the rows as today's, by taking them through the migrations in a database of their own."""
    with closing(Database(sqlite_engine(unpacked))) as scratch, scratch.transaction() as connection:
        schema.migrate(connection, to=version)
        _fill(connection, unpacked, schema.tables_in(connection))
        schema.migrate(connection)
        for name, table in rows.TABLES.items():
            with (unpacked / table_member(name)).open("wb") as lines:
                lines.writelines(rows.dump(connection, table))


def _fill(connection: Connection, unpacked: Path, tables: Mapping[str, Table]) -> None:
    """Loads each table's file and deletes it, so that one that is left over shows."""
    for name, table in tables.items():
        file = unpacked / table_member(name)
        try:
            with file.open("rb") as lines:
                rows.load(connection, table, lines)
        except (FileNotFoundError, ValueError, TypeError, exc.IntegrityError, exc.DataError) as error:
            raise BackupError(f"The backup is damaged: its table {name} cannot be loaded.") from error
        file.unlink()
    if any(unpacked.glob(table_member("*"))):
        raise BackupError("The backup is damaged: it has a table that its schema does not.")


def _make_safe(connection: Connection, so_far: Restored, keep_tokens: bool) -> Restored:
    rows.resume(connection, so_far.last_ids)
    before, now = so_far.ended, make_safe(connection, OPERATOR, keep_tokens=keep_tokens)
    # A rerun ends only what is left, but counts all that is suspended.
    suspended = max(before.schedules, now.schedules), max(before.grants, now.grants)
    ended = Ended(before.calls + now.calls, before.tokens + now.tokens, *suspended)
    return so_far.model_copy(update={"ended": ended})


def _interrupted(root: Path, path: Path) -> Restored:
    """What was done, if the rows in the database are this archive's and its files are still to be put in place."""
    mark = root / RESTORING
    if not (mark.exists() and mark.stat().st_size):
        raise BackupError("The database is not empty. Restore into a new data_dir and a new database.")
    begun = Restored.model_validate_json(mark.read_bytes())
    if manifest_of(path) != Manifest(**dict(begun)):
        raise BackupError(
            f"A restore of another backup, of {begun.at:%Y-%m-%d %H:%M} UTC, was cut off here. Run that one again, "
            "or restore into a new data_dir and a new database."
        )
    return begun


def _clear(root: Path) -> None:
    """Removes empty folders and what an interrupted restore left, and refuses anything else."""
    entries = [entry for entry in root.iterdir() if entry.name != RESTORING]
    for entry in entries:
        held = (each.is_symlink() or not each.is_dir() for each in (entry, *entry.rglob("*")))
        if entry.name != _SCRATCH and any(held):
            raise BackupError(f"{root} is not empty. Restore into a new data_dir.")
    for entry in entries:
        shutil.rmtree(entry)


def _clean_up(root: Path) -> None:
    if (root / _SCRATCH).exists():
        shutil.rmtree(root / _SCRATCH)
    os.sync()  # the mark goes last, even in a power cut
    (root / RESTORING).unlink(missing_ok=True)
