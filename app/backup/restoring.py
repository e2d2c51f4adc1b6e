"""Fills an empty installation from a backup.

The database's commit decides. Until then no file is in place, and a rerun starts afresh; after it, a rerun puts the
rest in place. All the while a mark in the skills folder keeps the bot and the other commands out.
"""

import os
import shutil
from pathlib import Path

from sqlalchemy import Connection

from app.backup import tables
from app.backup.archive import SKILLS, BackupError, Manifest, manifest_of, unpack
from app.skills.volume import RESTORING
from state import rows
from state.database import Database, allow_pauses

_SCRATCH_PREFIX = ".restoring-"
_SCRATCH = f"{_SCRATCH_PREFIX}archive"


def restore(database: Database, root: Path, path: Path) -> Manifest:
    """`root` is the skills folder. It may be a volume of its own, so the archive is unpacked inside it."""
    with database.transaction() as connection:
        allow_pauses(connection)
        manifest = _begin(connection, root, path) if rows.claim_if_empty(connection) else _interrupted(root, path)
    for entry in list((root / _SCRATCH / SKILLS).glob("*")):
        entry.rename(root / entry.name)
    _clean_up(root)
    return manifest


def _begin(connection: Connection, root: Path, path: Path) -> Manifest:
    root.mkdir(parents=True, exist_ok=True)
    _clear(root)
    try:
        (root / RESTORING).write_bytes(b"")
        manifest = unpack(path, root / _SCRATCH)
        tables.load(connection, root / _SCRATCH, manifest)
        (root / RESTORING).write_text(manifest.model_dump_json())
        os.sync()  # the files are on disk before the history that speaks of them
    except BaseException:
        _clean_up(root)
        raise
    return manifest


def _interrupted(root: Path, path: Path) -> Manifest:
    """The manifest, if the rows in the database are this archive's and its files are still to be put in place."""
    mark = root / RESTORING
    if not (mark.exists() and mark.stat().st_size):
        raise BackupError("The database is not empty. Restore into a new data_dir and a new database.")
    begun = Manifest.model_validate_json(mark.read_bytes())
    if manifest_of(path) != begun:
        raise BackupError(
            f"A restore of another backup, of {begun.at:%Y-%m-%d %H:%M} UTC, was cut off here. Run that one again, "
            "or restore into a new data_dir and a new database."
        )
    return begun


def _clear(root: Path) -> None:
    """Empty folders, and what an interrupted restore left, are no reason to refuse."""
    entries = [entry for entry in root.iterdir() if entry.name != RESTORING]
    for entry in entries:
        held = (each.is_symlink() or not each.is_dir() for each in (entry, *entry.rglob("*")))
        if not entry.name.startswith(_SCRATCH_PREFIX) and any(held):
            raise BackupError(f"{root} is not empty. Restore into a new data_dir.")
    for entry in entries:
        shutil.rmtree(entry)


def _clean_up(root: Path) -> None:
    if (root / _SCRATCH).exists():
        shutil.rmtree(root / _SCRATCH)
    os.sync()  # the mark goes last, even in a power cut
    (root / RESTORING).unlink(missing_ok=True)
