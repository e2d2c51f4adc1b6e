"""What of a page goes into a reply: all of a short one, and of a long one the section that fits. Every call blocks."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from app.turn.lookup.reply import Pieces, upwards
from skills_store.markdown.outline import Outline, Section
from skills_store.search.alert_sections import branches, has_code, has_steps, holds_many
from skills_store.search.passages import Passage

ROOM = 3200  # characters. With its small print, a reply stays under 4,000
_RIVAL = 0.85  # of the best passage's fit, for another section to be given too
_RIVALS = 2
_FEW_HEADINGS = 3
_HEADINGS_SHOWN = 12
_LISTED_CHARS = 600

IsCommon = Callable[[str], bool]  # whether many pages have this heading


@dataclass(frozen=True, slots=True)
class Selection:
    text: str
    section: Section | None = None  # the one to cite, or None if nothing is left out


def whole_page(outline: Outline, room: int = ROOM) -> Selection | None:
    """The page if it fits, without its comments and its table of contents."""
    text = outline.markdown(outline.sections).strip()
    return Selection(text) if len(text) <= room else None


def page_start(outline: Outline, room: int) -> Selection:
    """The page, or as much of it as fits."""
    if whole := whole_page(outline, room):
        return whole
    pieces = Pieces(outline, room)
    pieces.add_in_order(outline.sections)
    return _selection(outline, [pieces.preface(), pieces.text(outline.sections)], outline.opening)


def best_sections(outline: Outline, fits: Sequence[tuple[Passage, float]], is_common: IsCommon) -> Selection:
    """The section with the best passage, the rest of its problem, and any that fits almost as well."""
    best_in: dict[int, tuple[Passage, float]] = {}
    for passage, fit in sorted(fits, key=lambda each: -each[1]):
        best_in.setdefault(passage.section.number, (passage, fit))
    if not any(fit for _, fit in fits):
        return with_its_problem(outline, outline.opening, is_common)
    (best, most), *others = best_in.values()
    rivals = [passage for passage, fit in others[:_RIVALS] if fit >= _RIVAL * most]
    return with_its_problem(outline, best.section, is_common, [best, *rivals])


def with_its_problem(
    outline: Outline, section: Section, is_common: IsCommon, passages: Sequence[Passage] = ()
) -> Selection:
    """A section with as much as fits of the problem that it is a part of. Other passages' sections are set apart."""
    top = _problem(outline, section, is_common)
    is_hub = holds_many(outline, top) and all(each[0].step is None for each in branches(outline, top))
    problem = [top] if is_hub else outline.within(top)
    listed = sections_in(outline, top) if is_hub else ""
    pieces, numbers = Pieces(outline, ROOM - len(listed)), {each.number for each in problem}
    for passage in (each for each in passages if each.section.number in numbers):
        pieces.add(passage.section, passage)
    pieces.add_in_order(each for each in problem if each.number >= section.number)
    pieces.add_in_order((each for each in reversed(problem) if each.number < section.number), may_cut=False)
    others = [each for each in passages if each.section.number not in numbers]
    for passage in others:
        pieces.add(passage.section, passage)
    # What a heading says before its subheadings holds for each of them, unless it has steps of its own.
    above = [each for each in list(upwards(outline, top))[1:2] if each.number and not has_steps([each])]
    above = [each for each in above if each.number not in pieces.shown and pieces.add(each, may_cut=False)]
    also = "\n\n".join(filter(None, (pieces.text([each.section], marked=False) for each in others)))
    texts = [pieces.preface(), pieces.text([*above, *problem]), listed, also and f"_This may fit too:_\n\n{also}"]
    is_all_there = top.number and all(each.number in pieces.shown for each in problem if each.content)
    return _selection(outline, texts, top if is_all_there else section)


def contents(outline: Outline) -> Selection:
    """The page's headings, and no steps."""
    listed = sections_in(outline, outline.opening)
    return Selection(f"_I cannot tell which section is the right one._ {listed}".strip(), outline.opening)


def sections_in(outline: Outline, top: Section) -> str:
    """A sentence that names the first sections below `top`, down to the first level that has several."""
    last = outline.within(top)[-1].number
    below = [each for each in outline.listed if top.number < each.number <= last]
    levels = [list(dict.fromkeys(it.written for it in below if len(it.path) <= depth)) for depth in range(1, 7)]
    headings = next((level for level in levels if len(level) > _FEW_HEADINGS), levels[-1])
    most = sum(len("; ".join(headings[: at + 1])) <= _LISTED_CHARS for at in range(min(len(headings), _HEADINGS_SHOWN)))
    more = f"; and {len(headings) - most} more" if headings[most:] else ""
    return f"Its sections are: {'; '.join(headings[:most])}{more}." if most else ""


def _selection(outline: Outline, texts: Sequence[str], section: Section) -> Selection:
    return Selection(outline.with_definitions("\n\n".join(filter(None, texts))), section)


def _problem(outline: Outline, section: Section, is_common: IsCommon) -> Section:
    """The section itself or, if it is one side or one step of a problem, the section that holds all of that."""
    headings = Counter(each.heading for each in outline.sections)
    for parent in list(upwards(outline, section))[1:]:
        sides = branches(outline, parent)
        templated = sum(headings[each[0].heading] > 1 or is_common(each[0].heading) for each in sides)
        # One problem is first explained and then dealt with, under brief headings.
        is_explained = bool(sides) and not (has_steps(sides[0]) or has_code(sides[0]))
        is_brief = 2 * sum(" " not in each[0].heading for each in sides) > len(sides)
        is_one = not holds_many(outline, parent) and (2 * templated > len(sides) or (is_explained and is_brief))
        if not (is_one or (section.step is not None and any(each[0] is section for each in sides))):
            break
        section = parent
    return section
