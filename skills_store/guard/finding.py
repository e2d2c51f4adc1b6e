"""A stretch of text that a rule objects to."""

from typing import Literal, NamedTuple

Level = Literal["error", "warning"]
ADVICE = "Say where it is kept instead, as in $TOKEN or “see vault”, and replace it if it is real."


class Finding(NamedTuple):
    start: int
    end: int
    level: Level
    rule: str
    message: str  # never quotes the text
