"""A long text in pieces that a form can hold, and the text again once some of them have been changed."""

import re
from bisect import bisect, bisect_right
from dataclasses import dataclass

from skills_store.markdown.cuts import split_text
from skills_store.markdown.fences import fence_offsets

_HEADING = re.compile(r"(?<=[\r\n])#{1,6} +([^\r\n]*)")


@dataclass(frozen=True, slots=True)
class Section:
    start: int
    stop: int
    heading: str  # the one that it starts with or under


def sections_of(body: str, size: int) -> list[Section]:
    """Sections that add up to the text. Each ends before a heading if it can, and in code or a line only if it must."""
    fences = fence_offsets(body)
    headings = {
        found.start() - 1: found[1].strip(" #*")
        for found in _HEADING.finditer(f"\n{body}")
        if not bisect(fences, found.start() - 1) % 2
    }
    starts = list(headings)
    sections, start = [], 0
    for text in filter(None, split_text(body, size, fill=1 / 8)):
        stop = start + len(text)
        under = starts[: bisect_right(starts, stop - len(body[start:stop].lstrip()))]
        sections.append(Section(start, stop, headings[under[-1]] if under else ""))
        start = stop
    return sections
