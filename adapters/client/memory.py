"""What this machine remembers besides its tokens: the folders that it pulled into, and the files that it proposed."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_state_path
from pydantic import BaseModel, ValidationError

from adapters.client.files import locked, write_private

_KEPT = 100  # of each


@dataclass(frozen=True, slots=True)
class SentProposal:
    folder: Path
    text: str  # of its SKILL.md, as it was sent
    scope: str
    proposal: str | None  # none if the channel had that change already
    whole: bool  # no edit in the file was left out


class Memory(BaseModel):
    roots: list[Path] = []
    sent: list[SentProposal] = []


def recall() -> Memory:
    """What is remembered, or nothing if the file cannot be read: `pull` then only leaves more alone."""
    try:
        return Memory.model_validate_json(_file().read_bytes())
    except (OSError, ValidationError):
        return Memory()


@contextmanager
def amended() -> Iterator[Memory]:
    """The memory, which is saved with the block's changes."""
    with locked(_file()):
        before = recall()
        yield (memory := before.model_copy(deep=True))
        after = Memory(roots=[*dict.fromkeys(memory.roots)][-_KEPT:], sent=[*dict.fromkeys(memory.sent)][-_KEPT:])
        if after != before:
            with suppress(OSError, ValueError):  # a read-only home, or a path that is not text
                write_private(_file(), after.model_dump_json(indent=1).encode())


def _file() -> Path:
    return user_state_path("skillbook") / "pulled.json"
