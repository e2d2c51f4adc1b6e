"""What is costly to work out from a large scope's files, kept for the next process. Any of it can be deleted."""

import hashlib
import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

WORTH_SAVING = 100  # files that had to be worked out; fewer take less time than a save


@dataclass(frozen=True, slots=True)
class Cache:
    """A file of JSON lines for each kind of result. With no folder, it keeps nothing."""

    folder: Path | None = None

    def load(self, kind: str) -> Iterator[Any]:
        """Only what this very code has saved, so a change to how it is worked out needs no migration."""
        if self.folder:
            with suppress(OSError, ValueError), (self.folder / f"{kind}.jsonl").open(encoding="ascii") as file:
                if json.loads(file.readline()) == _code():
                    yield from map(json.loads, file)

    def save(self, kind: str, rows: Iterable[Any], files: Iterable[str]) -> None:
        """`files` are those that the rows come from."""
        if self.folder is None:
            return
        with suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
                with Path(scratch, kind).open("w", encoding="ascii") as file:
                    print(json.dumps(_code()), file=file)
                    file.writelines(json.dumps(row, separators=(",", ":")) + "\n" for row in rows)
                # A purge removes the file first and then this folder, so it cannot slip between these two lines.
                if all(map(os.path.exists, files)):
                    os.replace(file.name, self.folder / f"{kind}.jsonl")


@cache
def _code() -> str:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
