"""A page in the pieces that search compares with a question: each about a paragraph long, and within one section."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from skills_store.markdown.outline import Outline, Section

PASSAGE_CHARS = 600  # about 90 words, which with their headings are what the search model reads
# A link's target, the end of a long address, and padding such as a table's lines: they take room and say nothing.
_FILLER = re.compile(r"\]\((?:[^\s()]|\([^\s()]*+\))*+\)|https?://([^\s?]{1,80}+)[^\s`]*+|([^\w\n])\2{3,}+")
_PIECE = re.compile(rf".{{1,{PASSAGE_CHARS}}}(?:\n|\Z)|.{{1,{PASSAGE_CHARS}}}\s|.{{1,{PASSAGE_CHARS}}}", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Passage:
    section: Section
    part: int  # the place of its first part in the section
    offset: int  # about where in that part it starts
    text: str

    @property
    def headings(self) -> tuple[str, ...]:
        """The headings that say what it is about. Those further up are too general."""
        return self.section.path[-2:]


def passages_of(outline: Outline) -> list[Passage]:
    """All of the page but its lists of links."""
    return [passage for section in outline.sections for passage in _passages(section)]


def _passages(section: Section) -> Iterator[Passage]:
    """Short parts are joined, and a long one is split."""
    first, text = 0, ""
    for number, part in enumerate(section.parts):
        said = _FILLER.sub(r"\1\2", part.text) if part.kind != "links" else ""
        if text and len(text) + len(said) > PASSAGE_CHARS:
            yield Passage(section, first, 0, text)
            text = ""
        if len(said) > PASSAGE_CHARS:
            starts, line, column = [0, *accumulate(len(each) + 1 for each in part.text.split("\n"))], 0, 0
            for piece in _PIECE.findall(said):
                yield Passage(section, number, starts[line] + column, piece)
                line += piece.count("\n")
                column = len(piece.rpartition("\n")[2]) + (0 if "\n" in piece else column)
        elif said:
            first, text = (first, f"{text}\n{said}") if text else (number, said)
    if text:
        yield Passage(section, first, 0, text)
