"""Searches in short steps. One call of a regular expression holds the GIL, and with it the event loop, to its end."""

import re
from collections.abc import Iterator

STEP = 4096  # characters
_PIECE = re.compile(rf"(?s:.{{1,{STEP}}})[^ \n]{{0,{STEP}}}")


def stepwise(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """The pattern for `finditer` in short steps: a match holds it as group 1, or is a step of text without it."""
    return re.compile(rf"(?s:.{{0,{STEP}}}?)({pattern})|(?s:.{{1,{STEP}}})", flags)


def pieces(text: str) -> Iterator[str]:
    """The text in parts of about a step, cut before a space or a line's end."""
    return (match[0] for match in _PIECE.finditer(text))
