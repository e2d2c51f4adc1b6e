"""`metadata.finds`: the alert names and questions that must find a skill, one a line. `*` stands for anything."""

import re
from collections.abc import Iterable, Mapping

from skills_store.format.header import Value
from skills_store.search.words import words

_SPACED = re.compile(r"(?<=[^\x00-\u0dff])|(?=[^\x00-\u0dff])")  # where a script puts no space between words


def written_in(fields: Mapping[str, Value]) -> list[str]:
    """The `finds` lines of a header. A YAML list is taken too."""
    metadata = fields.get("metadata")
    found = metadata.get("finds", "") if isinstance(metadata, dict) else ""
    texts = [each for each in (found if isinstance(found, list) else [found]) if isinstance(each, str)]
    return [line.strip() for text in texts for line in text.splitlines() if line.strip()]


def pattern(line: str) -> str:
    """A line as it is matched: in lower case, with a space around each word and no punctuation but its stars."""
    pieces = [_plain(piece) for piece in line.split("*")]
    for at, piece in enumerate(line.split("*")):  # `Disk*` also finds DiskFull
        pieces[at] = pieces[at].lstrip() if at and piece[:1].isalnum() else pieces[at]
        pieces[at] = pieces[at].rstrip() if at < len(pieces) - 1 and piece[-1:].isalnum() else pieces[at]
    return "*".join(pieces)


class Asked:
    """What `finds` lines are matched against: titles that a line must equal, and a text that may hold one."""

    def __init__(self, titles: Iterable[str], text: str = "", *, is_alert: bool) -> None:
        self.titles = set(filter(None, map(_plain, titles)))
        self.text = _plain(text)
        self.is_alert = is_alert

    def equals(self, line: str) -> bool:
        if "*" not in line:
            return line in self.titles
        first, *_, last = pieces = line.split("*")
        if not (self.is_alert or any(pieces)):  # a lone star catches every alert, but no question
            return False
        return any(each.startswith(first) and each.endswith(last) and _in_order(each, pieces) for each in self.titles)

    def holds(self, line: str) -> bool:
        return bool(line.strip("*")) and _in_order(self.text, line.split("*"))


def _plain(text: str) -> str:
    found = words(text if text.isascii() else _SPACED.sub(" ", text))
    return f" {' '.join(found).casefold()} " if found else ""


def _in_order(text: str, pieces: list[str]) -> bool:
    at = 0
    for piece in pieces:
        if (at := text.find(piece, at)) < 0:
            return False
        at += len(piece.rstrip())  # two words share the space between them
    return True
