"""The decision table for one skill and its file, and the steps that a plan is made of."""

from dataclasses import dataclass
from enum import Enum, auto

from app.skills.edits import Put
from skills_store.format.sameness import same_text


class Verdict(Enum):
    SAME = auto()
    OURS = auto()  # only the skill has news, so it stays as it is
    CREATE = auto()
    UPDATE = auto()
    DELETE = auto()
    MERGE = auto()
    CONFLICT = auto()


def compare(base: bytes | None, ours: bytes | None, theirs: bytes | None, merged: bytes | None = None) -> Verdict:
    """What becomes of the skill (`ours`), given its file (`theirs`) and the last text that both had (`base`).

    None stands for no text. `merged` has both sides' changes, if they can be merged.
    """
    if same_text(ours, theirs):
        return Verdict.SAME
    if same_text(ours, base):
        return Verdict.CREATE if ours is None else Verdict.DELETE if theirs is None else Verdict.UPDATE
    if same_text(theirs, base):
        return Verdict.OURS
    if merged is None:
        return Verdict.CONFLICT
    return Verdict.OURS if same_text(merged, ours) else Verdict.UPDATE if merged == theirs else Verdict.MERGE


@dataclass(frozen=True, slots=True)
class Rename:
    name: str
    new_name: str


Step = Put | Rename  # a `Put` creates, updates or deletes
