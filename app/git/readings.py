"""What reading a file showed, for the files that did not come in whole, so that an unchanged one is not read again."""

import json
from collections.abc import Sequence
from contextlib import suppress

from pydantic import BaseModel, TypeAdapter, ValidationError

from app.git.branch import Branch
from skills_store.disk.cache import code_digest
from skills_store.format.document import digest
from skills_store.imports.candidates import Candidate
from skills_store.problems import Problem


class Reading(BaseModel):
    spellings: tuple[str, ...] | None = None  # none for a section's stub
    problem: Problem | None = None
    left_behind: dict[str, str] = {}  # its supporting files that were refused, each with the reason
    kept: str | None = None  # and those that its skill had then


_STORED = TypeAdapter(dict[str, Reading])


class Readings:
    """A cache, which is kept in the clone. It holds while the limits, the secrets and the code that judges do."""

    def __init__(self, branch: Branch, max_chars: int, secrets: Sequence[str]) -> None:
        self._branch, self.max_chars = branch, max_chars
        self._file = branch.git.folder / "readings.json"
        # Cut too short to give a secret back.
        self._rules = digest(json.dumps([code_digest().hex(), max_chars, secrets]).encode())[:8]
        self._last: dict[str, Reading] = {}
        self._next: dict[str, Reading] = {}
        with suppress(OSError, ValidationError):
            self._last = _STORED.validate_json(self._file.read_bytes())

    def get(self, file: Candidate) -> Reading | None:
        return self._last.get(self._key(file)) if self._last else None

    def note(self, file: Candidate, reading: Reading | None = None) -> None:
        """Keeps the reading for the next round: by default, the file's name and its problem."""
        self._next[self._key(file)] = reading or Reading(spellings=file.spellings, problem=file.problem)

    def save(self) -> None:
        if self._next != self._last:
            with suppress(OSError):
                self._file.write_bytes(_STORED.dump_json(self._next))

    def _key(self, file: Candidate) -> str:
        path = file.path.as_posix()
        blobs = [self._branch.tree.files[path], self._branch.supporting(file)]
        return digest(json.dumps([self._rules, path, blobs]).encode())
