"""Fills an empty installation from a backup: all of it, or nothing."""

import os
import shutil
import tempfile
from pathlib import Path

from app.backup import tables
from app.backup.archive import SKILLS, BackupError, Manifest, unpack
from state import rows
from state.database import Database, allow_pauses

_SCRATCH = ".restoring-"


def restore(database: Database, root: Path, path: Path) -> Manifest:
    """`root` is the skills folder. It may be a volume of its own, so the archive is unpacked inside it."""
    root.mkdir(parents=True, exist_ok=True)
    placed: list[Path] = []
    try:
        with database.transaction() as connection:
            allow_pauses(connection)
            if not rows.claim_if_empty(connection):
                raise BackupError("The database is not empty. Restore into a new data_dir and a new database.")
            _clear(root)
            with tempfile.TemporaryDirectory(dir=root, prefix=_SCRATCH) as scratch:
                manifest = unpack(path, Path(scratch))
                tables.load(connection, Path(scratch), manifest)
                for entry in list(Path(scratch, SKILLS).glob("*")):
                    placed.append(entry.rename(root / entry.name))
            os.sync()  # the files are on disk before the history that speaks of them
    except BaseException:
        for entry in placed:
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        raise
    return manifest


def _clear(root: Path) -> None:
    """Empty folders, and what an interrupted restore left, are no reason to refuse."""
    entries = list(root.iterdir())
    for entry in entries:
        held = (each.is_symlink() or not each.is_dir() for each in (entry, *entry.rglob("*")))
        if not entry.name.startswith(_SCRATCH) and any(held):
            raise BackupError(f"{root} is not empty. Restore into a new data_dir.")
    for entry in entries:
        shutil.rmtree(entry)
