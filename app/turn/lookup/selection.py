"""What of a page goes into a reply: all of a short one, and of a long one the section that fits. Every call blocks."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from skills_store.markdown.cuts import opening, split_text
from skills_store.markdown.fences import close_fence
from skills_store.markdown.outline import PATH_MARK, Outline, Part, Section, joined
from skills_store.search.alert_sections import branches, has_code, has_steps, holds_many
from skills_store.search.passages import Passage

ROOM = 3200  # characters. With its small print, a reply stays under 4,000
_PREFACE_CHARS = 1200
_LEAST_ROOM = 500  # for a section that must be cut
_RIVAL = 0.06  # how much worse than the best another section may fit, and be given too
_RIVALS = 2
_FEW_HEADINGS = 3
_HEADINGS_SHOWN = 12
_GAP = "…"

Fits = Sequence[tuple[Passage, float]]


@dataclass(frozen=True, slots=True)
class Selection:
    text: str
    section: Section | None = None  # the one to cite, or None if nothing is left out


def whole_page(outline: Outline, room: int = ROOM) -> Selection | None:
    """The page if it fits, without its comments and its table of contents."""
    sections = [each for each in outline.sections if each.parts or not each.number or _leads(outline, each)]
    text = outline.markdown(sections).strip()
    return Selection(text) if len(text) <= room else None


def best_sections(outline: Outline, fits: Fits, is_common: Callable[[str], bool]) -> Selection:
    """The section with the best passage, the rest of its problem, and any that fits almost as well."""
    best_in: dict[int, tuple[Passage, float]] = {}
    for passage, fit in sorted(fits, key=lambda each: -each[1]):
        best_in.setdefault(passage.section.number, (passage, fit))
    if not best_in or not (ranked := list(best_in.values()))[0][1]:
        return from_the_start(outline, outline.opening)
    (best, most), *others = ranked
    rivals = [passage for passage, fit in others[:_RIVALS] if fit >= most * (1 - _RIVAL)]
    return with_its_problem(outline, best.section, is_common, [best, *rivals])


def with_its_problem(
    outline: Outline, section: Section, is_common: Callable[[str], bool], passages: Sequence[Passage] = ()
) -> Selection:
    """A section, those of the passages, and then as much as fits of the problem that it is a part of."""
    reply, top = _Reply(outline, ROOM), _problem(outline, section, is_common)
    for passage in passages:
        reply.add(passage.section, passage)
    reply.add(section)
    problem = outline.within(top)
    if not holds_many(outline, top) or _is_procedure(outline, top):
        reply.add_in_order([each for each in problem if each.number > section.number])
        reply.add_in_order([each for each in reversed(problem) if each.number < section.number], may_cut=False)
    is_all_there = top.number and all(each.number in reply.shown for each in problem if each.content)
    return Selection(reply.text(), top if is_all_there else section)


def contents(outline: Outline) -> Selection:
    """The page's headings, and no steps."""
    return Selection(f"_I cannot tell which section is the right one._ {sections_in(outline)}", outline.opening)


def sections_in(outline: Outline) -> str:
    """A sentence that names the page's first sections, at the highest level that has several."""
    listed = outline.listed
    levels = [list(dict.fromkeys(it.written for it in listed if len(it.path) <= depth)) for depth in range(1, 7)]
    headings = next((level for level in levels if len(level) > _FEW_HEADINGS), levels[-1])
    more = f"; and {len(headings) - _HEADINGS_SHOWN} more" if headings[_HEADINGS_SHOWN:] else ""
    return f"Its sections are: {'; '.join(headings[:_HEADINGS_SHOWN])}{more}." if headings else ""


def from_the_start(outline: Outline, section: Section, room: int = ROOM) -> Selection:
    """As much as fits of a section and those below it."""
    reply = _Reply(outline, room)
    reply.add_in_order(outline.within(section))
    return Selection(reply.text(cut_within=section), section)


def path_of(outline: Outline, section: Section) -> str:
    """Its heading after those that it is under, in Markdown."""
    return PATH_MARK.join(each.written for each in reversed(list(_upwards(outline, section))) if each.number)


def holder_of(outline: Outline, section: Section) -> Section:
    """The section itself or, if it is a step, the one that holds all the steps."""
    return next(each for each in _upwards(outline, section) if each.step is None)


def start_of(text: str, room: int) -> str:
    """As much of a part as fits, with its code closed and a mark if it goes on."""
    return close_fence(text) if len(text) <= room else _piece(Part("prose", text), 0, room).text


class _Reply:
    """Sections that are added while there is room, and are written in the page's order."""

    def __init__(self, outline: Outline, room: int) -> None:
        self._outline = outline
        self._preface = _within(outline.preface, _PREFACE_CHARS)
        self._room = room - sum(len(part.text) + 2 for part in self._preface)
        self.shown: dict[int, list[Part]] = {}

    def add(self, section: Section, passage: Passage | None = None, *, may_cut: bool = True) -> bool:
        """Adds all of a section, or else what is around the passage. Says whether all of it is there."""
        if section.number in self.shown or not section.content:
            return True
        room = self._room - len(section.label) - 8
        choices = [list(section.parts), section.content]
        parts = next((each for each in choices if self._size(each) <= room), None)
        if parts is None and self.shown and not (may_cut and room >= _LEAST_ROOM):
            return False
        self.shown[section.number] = parts or _around(section, passage, room)
        self._room = room - self._size(self.shown[section.number])
        return parts is not None

    def add_in_order(self, sections: Sequence[Section], *, may_cut: bool = True) -> None:
        """Stops at the first that does not fit, since a step must not be skipped."""
        all(self.add(each, may_cut=may_cut) for each in sections)

    def text(self, cut_within: Section | None = None) -> str:
        outline, shown = self._outline, [part for parts in self.shown.values() for part in parts]
        texts, before = [joined(part for part in self._preface if part not in shown)], 0
        for number, parts in sorted(self.shown.items()):
            section = outline.sections[number]
            if before and any(each.content for each in outline.sections[before + 1 : number]):
                texts.append(_GAP)
            if number:
                texts.append(f"### {path_of(outline, section)}")
            texts.append(joined(parts))
            before = number
        later = outline.within(cut_within or holder_of(outline, outline.sections[before]))
        if any(each.number > before and each.content for each in later) and not texts[-1].endswith(_GAP):
            texts.append(_GAP)
        return outline.with_definitions("\n\n".join(filter(None, texts)))

    def _size(self, parts: Sequence[Part]) -> int:
        return len(self._outline.with_definitions(joined(part for part in parts if part not in self._preface)))


def _around(section: Section, passage: Passage | None, room: int) -> list[Part]:
    """The parts around a passage that fit, with a mark where some are left out."""
    at, parts, room = passage.part if passage else 0, section.parts, max(room, _LEAST_ROOM) - 2 * len(_GAP) - 4
    gap, sizes = Part("prose", _GAP), [0, *accumulate(len(part.text) + 2 for part in parts)]
    if len(parts[at].text) > room:
        return [gap] * bool(at) + [_piece(parts[at], passage.line if passage else 0, room)]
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


def _piece(part: Part, line: int, room: int) -> Part:
    """What fits of a long part, from a little before one of its lines. Its code and its table stay what they are."""
    skipped = ""
    for piece in split_text(part.text, room // 3):
        if (skipped + piece).count("\n") > line or len(skipped + piece) == len(part.text):
            break
        skipped += piece
    header = "".join(skipped.splitlines(keepends=True)[:2]) if part.kind == "table" else ""
    fence = close_fence(skipped.rstrip("\n")).removeprefix(skipped.rstrip("\n")).lstrip("\n")
    rest = part.text[len(skipped) :]
    text = opening(rest, room - len(header))
    lead = f"{_GAP}\n\n{header}{fence and fence + chr(10)}" if skipped else ""
    return replace(part, kind="prose", text=close_fence(lead + text.rstrip()) + f"\n\n{_GAP}" * (text != rest))


def _within(preface: Sequence[Part], room: int) -> list[Part]:
    """As much of a preface as fits, its callouts first."""
    kept: dict[Part, Part] = {}
    for part in sorted(preface, key=lambda part: part.kind != "callout"):
        if len(part.text) <= room or (part.kind == "callout" and room >= _LEAST_ROOM):
            kept[part] = part if len(part.text) <= room else _piece(part, 0, room)
            room -= len(kept[part].text)
    return [kept[part] for part in preface if part in kept]


def _problem(outline: Outline, section: Section, is_common: Callable[[str], bool]) -> Section:
    """The section itself or, if it is one side or one step of a problem, the section that holds all of that."""
    headings = Counter(each.heading for each in outline.sections)
    for parent in list(_upwards(outline, section))[1:]:
        sides = branches(outline, parent)
        templated = sum(headings[each[0].heading] > 1 or is_common(each[0].heading) for each in sides)
        # One problem is first explained and then dealt with, under brief headings.
        is_explained = bool(sides) and not (has_steps(sides[0]) or has_code(sides[0]))
        is_brief = 2 * sum(" " not in each[0].heading for each in sides) > len(sides)
        is_one = not holds_many(outline, parent) and (2 * templated > len(sides) or (is_explained and is_brief))
        if not (is_one or section.step is not None):
            break
        section = parent
    return section


def _is_procedure(outline: Outline, top: Section) -> bool:
    return any(branch[0].step is not None for branch in branches(outline, top))


def _upwards(outline: Outline, section: Section) -> Iterator[Section]:
    """The section, and each that it is under."""
    for each in reversed(outline.sections[: section.number + 1]):
        if each is section or each.level < section.level:
            section = each
            yield each


def _leads(outline: Outline, section: Section) -> bool:
    """Whether a heading with no text of its own says something, or has text below it."""
    return section.step is not None or len(outline.within(section)) > 1


def escaped(text: str) -> str:
    return re.sub(r"[\\`*\[\]<~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
