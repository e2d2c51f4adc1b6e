"""A page in the pieces that search compares with a question: each about a paragraph long, and within one section."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from skills_store.markdown.outline import Outline, Section

PASSAGE_CHARS = 600  # about 90 words, which with their headings are what the search model reads
# A link's target, the end of a long address, and padding such as a table's lines: they take room and say nothing.
_FILLER = re.compile(r"\]\((?:[^\s()]|\([^\s()]*+\))*+\)|https?://([^\s?]{1,80}+)[^\s`]*+|([^\w\n])\2{3,}+")
_PIECE = re.compile(rf".{{1,{PASSAGE_CHARS}}}(?:\n|\Z)|.{{1,{PASSAGE_CHARS}}}\s|.{{1,{PASSAGE_CHARS}}}", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Passage:
    section: Section
    part: int  # the place of its first part in the section
    line: int  # where in that part it starts
    text: str

    @property
    def headings(self) -> tuple[str, ...]:
        """The headings that say what it is about. Those further up are too general."""
        return self.section.path[-2:]


def passages_of(outline: Outline) -> list[Passage]:
    """All of the page but its lists of links."""
    return [passage for section in outline.sections for passage in _passages(section)]


def _passages(section: Section) -> Iterator[Passage]:
    start, text = (0, 0), ""
    for number, part in enumerate(section.parts):
        line = 0
        for piece in _PIECE.findall(_FILLER.sub(r"\1\2", part.text)) if part.kind != "links" else ():
            if text and len(text) + len(piece) > PASSAGE_CHARS:
                yield Passage(section, *start, text)
                text = ""
            start, text = (start, f"{text}\n{piece}") if text else ((number, line), piece)
            line += piece.count("\n")
    if text:
        yield Passage(section, *start, text)
