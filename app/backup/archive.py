"""The archive's format: a tar.gz that opens with a manifest and closes with the checksum of every other member."""

import gzip
import hashlib
import io
import json
import os
import shutil
import tarfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import IO

from pydantic import AwareDatetime, BaseModel

from state.db.schema import KNOWN

FORMAT = 1
MANIFEST, CHECKSUMS, SKILLS = "manifest.json", "checksums.json", "skills"
_MANIFEST_BYTES = 65_536
_DAMAGE = (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError)


class BackupError(Exception):
    """A backup cannot be made or restored. The message names the cause."""


class Manifest(BaseModel):
    format: int
    database_schema: str
    at: AwareDatetime
    last_ids: dict[str, int]


def table_member(table: str) -> str:
    return f"database/{table}.jsonl"


class ArchiveWriter:
    def __init__(self, tar: tarfile.TarFile) -> None:
        self._tar = tar
        self.checksums: dict[str, str] = {}

    def add(
        self, name: str, source: bytes | io.BufferedIOBase, *, mode: int = 0o600, modified: float | None = None
    ) -> None:
        file = io.BytesIO(source) if isinstance(source, bytes) else source
        file.seek(0)
        self.checksums[name] = hashlib.file_digest(file, "sha256").hexdigest()
        member = tarfile.TarInfo(name)
        member.size, member.mode, member.mtime = file.seek(0, os.SEEK_END), mode, int(modified or time.time())
        file.seek(0)
        self._tar.addfile(member, file)


@contextmanager
def writing(file: IO[bytes], manifest: Manifest) -> Iterator[ArchiveWriter]:
    with gzip.GzipFile("", "wb", 6, file) as zipped, tarfile.open(fileobj=zipped, mode="w") as tar:
        writer = ArchiveWriter(tar)
        writer.add(MANIFEST, manifest.model_dump_json(indent=2).encode())
        yield writer
        writer.add(CHECKSUMS, json.dumps(writer.checksums, indent=2).encode())


def manifest_of(path: Path) -> Manifest | None:
    """The archive's manifest, or None if the file is not a backup."""
    try:
        with tarfile.open(path, "r:gz") as tar:
            source = (first := tar.next()) and tar.extractfile(first)
            return Manifest.model_validate_json(source.read(_MANIFEST_BYTES)) if source else None
    except _DAMAGE:
        return None


def holds_files(path: Path) -> bool:
    try:
        with tarfile.open(path, "r|gz") as tar:
            return any(member.name.startswith(f"{SKILLS}/") for member in tar)
    except (FileNotFoundError, *_DAMAGE):
        return False


def unpack(path: Path, into: Path) -> Manifest:
    """Checks all of the archive while it copies it into an empty folder."""
    try:
        with gzip.open(path) as zipped, tarfile.open(fileobj=zipped, mode="r|") as tar:
            found = {member.name: _extract(tar, member, into) for member in tar}
            while zipped.read(1 << 20):  # gzip's own checksum comes at the very end
                pass
        if not {MANIFEST, CHECKSUMS} <= found.keys():
            raise ValueError
        manifest = Manifest.model_validate_json((into / MANIFEST).read_bytes())
        del found[CHECKSUMS]
        others = {name for name in found if not (name.startswith(f"{SKILLS}/") or fnmatchcase(name, table_member("*")))}
        if found != json.loads((into / CHECKSUMS).read_bytes()) or others != {MANIFEST}:
            raise ValueError
    except (*_DAMAGE, FileExistsError, NotADirectoryError) as error:
        raise BackupError(f"{path} is damaged, or is not a Skillbook backup.") from error
    return manifest


def _extract(tar: tarfile.TarFile, member: tarfile.TarInfo, into: Path) -> str:
    parts = member.name.split("/")
    if {"", ".", ".."} & set(parts):
        raise BackupError(f"The archive has a path that could leave the data folder: {member.name[:200]!r}.")
    source = tar.extractfile(member) if member.isreg() else None
    if source is None:
        raise BackupError(f"The archive has a link, or something else that is not a file: {member.name[:200]!r}.")
    target = into.joinpath(*parts)
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("x+b") as file:
        shutil.copyfileobj(source, file)
        file.seek(0)
        if member.name == MANIFEST:
            _check_release(file.read(_MANIFEST_BYTES))
            file.seek(0)
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    target.chmod(member.mode & 0o777 | 0o600)
    os.utime(target, (member.mtime, member.mtime))
    return checksum


def _check_release(raw: bytes) -> None:
    """Refuses a newer release's archive. This comes first, because the rest of it may look damaged."""
    match json.loads(raw):
        case {"format": int(number)} if number > FORMAT:
            raise BackupError(f"The backup has format {number}, from a newer Skillbook. Upgrade Skillbook.")
        case {"database_schema": str(schema)} if schema not in KNOWN:
            raise BackupError(
                f"The backup has schema {schema[:20]}, from a newer Skillbook; this one knows up to {KNOWN[-1]}. "
                "Upgrade Skillbook."
            )
