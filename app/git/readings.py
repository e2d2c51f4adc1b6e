"""What reading a file showed, for the files that did not come in whole, so that an unchanged one is not read again."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from pydantic import BaseModel, ValidationError

import skills_store
from app.git.branch import Branch, as_stored
from app.settings.sections import SkillsSettings
from skills_store.format.document import digest
from skills_store.imports.candidates import Candidate
from skills_store.names import Spellings
from skills_store.problems import Problem


class Reading(BaseModel):
    blobs: str  # the file's, and its supporting files'
    spellings: Spellings | None = None  # none for a section's stub
    problem: Problem | None = None
    left_behind: dict[str, str] = {}  # its supporting files that were refused, each with the reason
    kept: str | None = None  # and those that its skill had then


class _Stored(BaseModel):
    rules: str
    readings: dict[str, Reading] = {}  # by path


class Readings:
    """A cache, which is kept in the clone. It holds while the limits, the secrets and the code that judges do."""

    def __init__(self, branch: Branch, limits: SkillsSettings, secrets: Sequence[str]) -> None:
        self._branch, self.max_chars = branch, limits.max_chars
        self._file = branch.git.folder / "readings.json"
        # Too short to give a secret back.
        rules = digest(json.dumps([_code(), limits.max_chars, secrets]).encode())[:8]
        self._last, self._next = _Stored(rules=rules), _Stored(rules=rules)
        with suppress(OSError, ValidationError):
            if (stored := _Stored.model_validate_json(self._file.read_bytes())).rules == rules:
                self._last = stored

    def get(self, file: Candidate) -> Reading | None:
        reading = self._last.readings.get(file.path.as_posix())
        return reading if reading and reading.blobs == self._blobs(file) else None

    def recall(self, file: Candidate) -> Reading | None:
        """Gives the file its name and its problem, if they are known."""
        if (reading := self.get(file)) and reading.spellings:
            file.spellings, file.problem = reading.spellings, reading.problem
        return reading

    def note(self, file: Candidate, left_behind: dict[str, str] | None = None, kept: str | None = None) -> None:
        self._next.readings[file.path.as_posix()] = Reading(
            blobs=self._blobs(file),
            spellings=file.spellings,
            problem=file.problem,
            left_behind=left_behind or {},
            kept=kept,
        )

    def note_stub(self, path: Path) -> None:
        self._next.readings[path.as_posix()] = Reading(blobs=self._blobs(Candidate(path)))

    def save(self) -> None:
        if self._next != self._last:
            with suppress(OSError):
                self._file.write_text(self._next.model_dump_json(), encoding="utf-8")

    def _blobs(self, file: Candidate) -> str:
        entry = self._branch.tree.files[file.path.as_posix()]
        return digest(f"{entry.mode} {entry.blob} {as_stored(self._branch.supporting(file))}".encode())


@cache
def _code() -> str:
    """A digest of what reads and guards a file, which a release may change."""
    sources = sorted(Path(skills_store.__file__).parent.rglob("*.py"))
    return digest(b"".join(path.read_bytes() for path in sources))
