"""What a round with git leaves for the bot to post."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class SyncNote:
    """A round with git has changed skills, whose revisions have `batch` as their work, or has met new problems."""

    remote: str
    scope: str
    batch: str
    problems: tuple[str, ...]
    more_problems: int
    fix: str = ""  # for the trouble with the remote, with commands between backticks
    kind: Literal["sync_note"] = "sync_note"


@dataclass(frozen=True, slots=True)
class NewConflict:
    approval: str
    kind: Literal["conflict"] = "conflict"
