"""What is costly to work out from a large scope's files, kept for the next process. Any of it can be deleted."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from io import BufferedRandom, BufferedReader
from pathlib import Path
from typing import Any

from skills_store.disk.atomic import atomic_write

WORTH_SAVING = 100  # files that had to be worked out; fewer take less time than a save
_CHECKSUM_BYTES = 67


@dataclass(frozen=True, slots=True)
class Cache:
    """A file of JSON lines for each kind of result. With no folder, it keeps nothing."""

    folder: Path | None = None

    def load(self, kind: str) -> Iterator[Any]:
        """The saved rows, if this very code saved them and they are whole. So a change of code needs no migration."""
        if self.folder:
            with suppress(OSError), (self.folder / f"{kind}.jsonl").open("rb") as file:
                if file.read(_CHECKSUM_BYTES) == _checksum(file):
                    file.seek(_CHECKSUM_BYTES)
                    yield from map(json.loads, file)

    def save(self, kind: str, rows: Iterable[Any], files: Iterable[str]) -> None:
        """Keeps the rows, unless one of the `files` that they come from is gone."""
        if self.folder is None:
            return
        with suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
            with atomic_write(self.folder / f"{kind}.jsonl", sync=False) as file:
                file.seek(_CHECKSUM_BYTES)
                file.writelines(json.dumps(row, separators=(",", ":")).encode() + b"\n" for row in rows)
                checksum = _checksum(file)
                file.seek(0)
                file.write(checksum)
                # A purge removes a skill's file first and then this folder, so it cannot slip past this check.
                for source in files:
                    os.stat(source)


def _checksum(file: BufferedReader | BufferedRandom) -> bytes:
    """The first line of a cache file: a digest of the rest of it, and of the code that wrote it."""
    file.seek(_CHECKSUM_BYTES)
    return b'"%s"\n' % hashlib.file_digest(file, lambda: hashlib.sha256(code_digest())).hexdigest().encode()


@cache
def code_digest() -> bytes:
    """A digest of the code that reads, guards and indexes a file, which a release may change."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()
