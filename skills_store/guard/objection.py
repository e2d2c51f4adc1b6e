"""A stretch of text that a rule objects to."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

Level = Literal["error", "warning"]
MASK = "[redacted]"
ADVICE = "Say where it is kept instead, as in $TOKEN or “see vault”, and replace it if it is real."


class Objection(NamedTuple):
    start: int
    end: int
    level: Level
    rule: str
    message: str  # never quotes the text
    labelled: bool = False  # known only by its context, so it may as well be harmless


def redacted(text: str, objections: Iterable[Objection]) -> str:
    """The text with a mask for each error. The objections are in order, and do not overlap."""
    pieces, done = [], 0
    for objection in objections:
        if objection.level == "error":
            pieces += [text[done : objection.start], MASK]
            done = objection.end
    return "".join([*pieces, text[done:]])
