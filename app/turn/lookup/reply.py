"""Sections of a page, fitted into a reply of a given length. What is left out is marked, and no command is cut."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from skills_store.format.excerpts import warnings_for
from skills_store.markdown.blocks import read_blocks
from skills_store.markdown.cuts import opening, split_text
from skills_store.markdown.fences import close_fence
from skills_store.markdown.outline import PATH_MARK, Outline, Part, Section, joined
from skills_store.search.passages import Passage

_PREFACE_CHARS = 1500
_LEAST_ROOM = 500  # for a section that must be cut
_GAP = "…"
CODE_OR_LINK = re.compile(r"`[^`]++`|https?://\S++")
_WRAPPED = re.compile(r"(?!.*\S --?\w)(?=(?:\S*+ ++){5})[^=|$&\\]*[^\s:=|$&\\]")  # words, and no sign of a shell
_GOES_ON = re.compile(r" *(?:[^\W\d]|[(\[\"])")
_WRAPPED_AFTER = 55  # characters


class Pieces:
    """Sections that are added while there is room, after the warnings for the one that was asked for."""

    def __init__(self, outline: Outline, section: Section, room: int) -> None:
        self._outline = outline
        self._preface = _within(warnings_for(outline, section), _PREFACE_CHARS)
        self._room = room - len(outline.with_definitions(joined(self._preface)))
        self.shown: dict[int, list[Part]] = {}  # by section

    def add(self, section: Section, passage: Passage | None = None, *, may_cut: bool = True) -> bool:
        """Adds all of a section, or else what is around the passage. Says whether all of it is there."""
        is_bare = not section.parts and (section.step is not None or len(self._outline.within(section)) == 1)
        if section.number in self.shown or not (section.content or is_bare):
            return True
        room = self._room - len(section.label) - 8
        parts = next((each for each in (list(section.parts), section.content) if self._size(each) <= room), None)
        if parts is None and (is_bare or (self.shown and not (may_cut and room >= _LEAST_ROOM))):
            return False
        self.shown[section.number] = _around(section, passage, room, self._preface) if parts is None else parts
        self._room = room - self._size(self.shown[section.number])
        return parts is not None

    def add_in_order(self, sections: Iterable[Section], *, may_cut: bool = True) -> None:
        """Stops at the first that does not fit, since a step must not be skipped."""
        all(self.add(each, may_cut=may_cut) for each in sections)

    def preface(self) -> str:
        shown = [part for parts in self.shown.values() for part in parts]
        return joined(part for part in self._preface if part not in shown)

    def text(self, sections: Sequence[Section]) -> str:
        """Those of the sections that were added, under their paths. A gap stands for the others."""
        texts: list[str] = []
        above: tuple[str, ...] = ()
        for section in sections:
            if section.number in self.shown:
                path = path_of(self._outline, section)
                heading = path[-1:] if path[:-1] == above[: len(path) - 1] and above else path
                texts += [f"### {PATH_MARK.join(heading)}"] * bool(path) + [
                    close_fence(joined(self.shown[section.number]))
                ]
                above = path
            elif section.content and not (texts and texts[-1].endswith(_GAP)):
                texts.append(_GAP)
        return "\n\n".join(filter(None, texts))

    def _size(self, parts: Sequence[Part]) -> int:
        return len(self._outline.with_definitions(joined(part for part in parts if part not in self._preface)))


def path_of(outline: Outline, section: Section) -> tuple[str, ...]:
    """Its heading after those that it is under, in Markdown."""
    return tuple(each.written for each in reversed(outline.upwards(section)) if each.number)


def holder_of(outline: Outline, section: Section) -> Section:
    """The section itself or, if it is a step, the one that holds all the steps."""
    return next(each for each in outline.upwards(section) if each.step is None)


def start_of(text: str, room: int) -> str:
    """As much of a part as fits, with its code closed and a mark if it goes on."""
    return close_fence(text) if len(text) <= room else _piece(Part("prose", text), 0, room).text


def unwrapped(text: str) -> str:
    """The text without the line breaks that an editor put inside its sentences, which look ragged in a thread."""
    pieces = []
    for block in read_blocks(text):
        for before, line in pairwise(["", *block.lines]):
            goes_on = block.kind == "prose" and _WRAPPED.fullmatch(CODE_OR_LINK.sub("code", before))
            is_wrapped = goes_on and len(before) > _WRAPPED_AFTER and _GOES_ON.match(line)
            pieces.append(f" {line.lstrip()}" if is_wrapped else f"\n{line}")
    return "".join(pieces)[1:]


def _around(section: Section, passage: Passage | None, room: int, free: Sequence[Part]) -> list[Part]:
    """The parts around a passage that fit, with a mark where some are left out. The `free` ones have room already."""
    at, parts, room = passage.part if passage else 0, section.parts, max(room, _LEAST_ROOM) - 2 * len(_GAP) - 4
    gap, sizes = Part("prose", _GAP), [0, *accumulate(0 if part in free else len(part.text) + 2 for part in parts)]
    if len(parts[at].text) > room:
        return [gap] * bool(at) + [_piece(parts[at], passage.offset if passage else 0, room)]
    # The passage and as much again come first; then what leads up to it; then what follows.
    first, last = at, at + 1
    while last < len(parts) and sizes[last + 1] - sizes[first] <= room // 2:
        last += 1
    while first and sizes[last] - sizes[first - 1] <= room:
        first -= 1
    while last < len(parts) and sizes[last + 1] - sizes[first] <= room:
        last += 1
    kept = list(parts[first:last])
    if last < len(parts) and (left := room - sizes[last] + sizes[first]) >= room // 2:
        return [gap] * bool(first) + kept + [_piece(parts[last], 0, left)]
    return [gap] * bool(first) + kept + [gap] * (last < len(parts))


def _piece(part: Part, offset: int, room: int) -> Part:
    """What fits of a long part, from a little before a place in it. Its code and its table stay what they are."""
    skipped = ""
    for piece in split_text(part.text, room // 3):
        if len(skipped) + len(piece) > min(offset, len(part.text) - 1):
            break
        skipped += piece
    header = "".join(skipped.splitlines(keepends=True)[:2]) if part.kind == "table" else ""
    fence = close_fence(skipped.rstrip("\n")).removeprefix(skipped.rstrip("\n")).lstrip("\n")
    rest = part.text[len(skipped) :]
    text = opening(rest, room - len(header))
    lead = f"{_GAP}\n\n{header}" + f"{fence}\n" * bool(fence) if skipped else ""
    return replace(part, kind="prose", text=close_fence(lead + text.rstrip()) + f"\n\n{_GAP}" * (text != rest))


def _within(preface: Sequence[Part], room: int) -> list[Part]:
    """As much of a preface as fits, its callouts first."""
    kept: dict[Part, Part] = {}
    for part in sorted(preface, key=lambda part: part.kind != "callout"):
        if len(part.text) <= room or (part.kind == "callout" and room >= _LEAST_ROOM):
            kept[part] = part if len(part.text) <= room else _piece(part, 0, room)
            room -= len(kept[part].text)
    return [kept[part] for part in preface if part in kept]
