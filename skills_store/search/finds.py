"""`metadata.finds`: the alert names and questions that must find a skill, one a line. `*` stands for anything."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from skills_store.format.header import Value
from skills_store.search.alerts import Pasted
from skills_store.search.words import words

_SPACED = re.compile(r"(?<=[^\x00-\u0dff])|(?=[^\x00-\u0dff])")  # where a script puts no space between words


def written_in(fields: Mapping[str, Value]) -> list[str]:
    """A YAML list is taken too."""
    metadata = fields.get("metadata")
    found = metadata.get("finds", "") if isinstance(metadata, dict) else ""
    texts = [each for each in (found if isinstance(found, list) else [found]) if isinstance(each, str)]
    return [line.strip() for text in texts for line in text.splitlines() if line.strip()]


def pattern(line: str) -> str:
    """In lower case, with a space around each word and no punctuation. Empty if that leaves nothing."""
    pieces = [_plain(piece) for piece in line.split("*")]
    for at, piece in enumerate(line.split("*")):  # `Disk*` also finds DiskFull
        pieces[at] = pieces[at].lstrip() if at and piece[:1].isalnum() else pieces[at]
        pieces[at] = pieces[at].rstrip() if at < len(pieces) - 1 and piece[-1:].isalnum() else pieces[at]
    return "*".join(pieces)


@dataclass(frozen=True, slots=True)
class Asked:
    text: str
    titles: tuple[str, ...]  # an alert's names and titles, or else the text itself
    is_alert: bool

    @classmethod
    def of(cls, text: str, pasted: Pasted) -> Self:
        titles = [text, text.lstrip().partition("\n")[0], *pasted.possible_names]
        titles += [title for alert in pasted.alerts for title in alert.titles]
        return cls(_plain(text), tuple({_plain(title) for title in titles}), pasted.certain)

    @classmethod
    def among(cls, titles: Iterable[str], *, is_alert: bool) -> Self:
        """A line must be one of these, whole."""
        return cls("", tuple(filter(None, map(_plain, titles))), is_alert)

    def equals(self, line: str) -> bool:
        if "*" not in line:
            return bool(line) and line in self.titles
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
