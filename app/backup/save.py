"""Takes a backup while changes go on, and holds none of them up.

A skill's text is taken from the same moment of the database as its history, so the two always agree.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import Connection

from app.backup import archive
from app.backup.archive import SKILLS, ArchiveWriter, BackupError, Manifest
from app.skills.ledger import Ledger
from skills_store.disk.atomic import atomic_write
from skills_store.disk.listing import Listing
from skills_store.format.document import FILE_NAME
from skills_store.names import is_name, name_from_folder
from skills_store.scopes import Scope
from state.db import rows, schema
from state.db.database import Database
from state.records import revisions


@dataclass(slots=True)
class Saved:
    files: int = 0
    revisions: int = 0
    links: list[Path] = field(default_factory=list)  # not followed


def back_up(database: Database, ledger: Ledger, path: Path) -> Saved:
    _check_place(path, ledger.root)
    listings = {scope.key: ledger.sweep(scope) for scope in ledger.scopes()}  # records the edits made by hand
    saved = Saved()
    with (
        tempfile.TemporaryDirectory(dir=path.parent, prefix=".backup-") as scratch,
        atomic_write(path, mode=0o600, temporary=Path(scratch, "archive")) as file,
        database.snapshot() as connection,
        archive.writing(file, _manifest(connection)) as writer,
    ):
        for name, table in rows.TABLES.items():
            with tempfile.TemporaryFile(dir=scratch) as lines:
                lines.writelines(rows.dump(connection, table))
                writer.add(archive.table_member(name), lines)
        with ledger.volume.holding(connection, *listings):  # or scripts and notes would be left out in silence
            saved.revisions = revisions.total(connection)
            _add_skills(writer, connection, ledger.root, listings)
            saved.links = _add_other_files(writer, ledger.root, listings)
        saved.files = sum(name.startswith(f"{SKILLS}/") for name in writer.checksums)
        if not (saved.files or saved.revisions) and archive.holds_files(path):
            raise BackupError(
                f"There are no skills and no history in {ledger.root.parent}, so {path}, which has some, is left "
                "alone. Check that these are the bot's settings, or choose another name."
            )
    return saved


def _manifest(connection: Connection) -> Manifest:
    last_ids = rows.last_ids(connection)
    return Manifest(format=archive.FORMAT, database_schema=schema.KNOWN[-1], at=datetime.now(UTC), last_ids=last_ids)


def _check_place(path: Path, root: Path) -> None:
    if not path.parent.is_dir():
        raise BackupError(f"There is no folder {path.parent}.")
    if path.resolve().is_relative_to(root.resolve()):
        raise BackupError(f"A backup cannot go inside {root}, which it copies.")
    if path.exists() and not (path.is_file() and (path.stat().st_size == 0 or archive.manifest_of(path))):
        raise BackupError(f"{path} exists and is not an earlier backup, so it is left alone. Choose another name.")


def _add_skills(writer: ArchiveWriter, connection: Connection, root: Path, listings: Mapping[str, Listing]) -> None:
    for scope in revisions.scope_keys(connection):
        listing = listings.get(scope, Listing({}))
        broken = {
            name_from_folder(each.path.parent.name)
            for each in listing.broken
            if each.path.parent.parent == root / scope and not each.path.is_symlink()
        }
        for name, head, raw in revisions.latest(connection, scope):
            skill = listing.skills.get(name)
            if raw is None or (skill is None and name in broken):  # a broken file is copied as it is
                continue
            path, mode = skill.path if skill else root / scope / name / FILE_NAME, 0o644
            with suppress(FileNotFoundError):
                mode = path.stat().st_mode & 0o777
            writer.add(_member(root, path), raw, mode=mode, modified=head.at)


def _add_other_files(writer: ArchiveWriter, root: Path, listings: Mapping[str, Listing]) -> list[Path]:
    """Adds scripts, notes and broken files. Returns the links that it passed over."""
    broken = {each.path for listing in listings.values() for each in listing.broken}
    links = []
    for path in _walk(root):
        if _member(root, path) in writer.checksums or path.name.startswith(".staged-"):
            continue
        if path.is_symlink():
            links.append(path)
        elif path.is_file() and (path in broken or not _is_skill(root, path)):  # any other skill is newer than we are
            with suppress(FileNotFoundError), path.open("rb") as file, tempfile.TemporaryFile() as copy:
                shutil.copyfileobj(file, copy)  # or an edit just now would not match its checksum
                status = os.fstat(file.fileno())
                writer.add(_member(root, path), copy, mode=status.st_mode & 0o777, modified=status.st_mtime)
    return links


def _walk(folder: Path) -> Iterator[Path]:
    with suppress(FileNotFoundError):
        for path in sorted(folder.iterdir()):
            yield from _walk(path) if path.is_dir() and not path.is_symlink() else [path]


def _is_skill(root: Path, path: Path) -> bool:
    """Whether `SkillWriter` could have written this file."""
    try:
        Scope(path.parent.parent.relative_to(root).as_posix())
    except ValueError:
        return False
    return path.name == FILE_NAME and is_name(path.parent.name)


def _member(root: Path, path: Path) -> str:
    return f"{SKILLS}/{path.relative_to(root).as_posix()}"
