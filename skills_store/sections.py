"""A long text in pieces that a form can hold, and the text again once some of them have been changed."""

import re
from bisect import bisect, bisect_right
from dataclasses import dataclass

from skills_store.markdown import fence_offsets

_HEADING = re.compile(r"(?<=[\r\n])#{1,6} +([^\r\n]*)")
_PARAGRAPH = re.compile(r"(?:\r?\n[ \t]*){2,}(?<=\n)")
_LINE = re.compile(r"[\r\n](?=[^\r\n])")
_WORD = re.compile(r" (?=\S)")


@dataclass(frozen=True, slots=True)
class Section:
    start: int
    stop: int
    heading: str  # the one that it starts with or under


def sections_of(body: str, size: int) -> list[Section]:
    """They add up to the text. Each ends before a heading if it can, and inside code or a line only if it must."""
    fences = fence_offsets(body)
    headings = {
        found.start() - 1: found[1].strip(" #*")
        for found in _HEADING.finditer(f"\n{body}")
        if not bisect(fences, found.start() - 1) % 2
    }
    starts = list(headings)
    paragraphs = [found.end() for found in _PARAGRAPH.finditer(body) if not bisect(fences, found.end() - 1) % 2]
    sections, start = [], 0
    while start < len(body):
        stop = (
            len(body) if len(body) - start <= size else _cut(body, start + size // 8, start + size, starts, paragraphs)
        )
        under = starts[: bisect_right(starts, stop - len(body[start:stop].lstrip()))]
        sections.append(Section(start, stop, headings[under[-1]] if under else ""))
        start = stop
    return sections


def _cut(body: str, low: int, high: int, headings: list[int], paragraphs: list[int]) -> int:
    lines, words = ([found.end() for found in each.finditer(body, low, high)] for each in (_LINE, _WORD))
    fitting = (
        places[bisect_right(places, low) : bisect_right(places, high)]
        for places in (headings, paragraphs, lines, words)
    )
    return next((places[-1] for places in fitting if places), high)
