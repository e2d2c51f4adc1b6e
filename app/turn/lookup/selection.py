"""What of a page goes into a reply: all of a short one, and of a long one the section that fits. Every call blocks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low

from app.turn.lookup.reply import Pieces, unwrapped
from skills_store.markdown.fences import close_fence
from skills_store.markdown.outline import Outline, Section
from skills_store.search.alert_sections import Branch, IsCommon, branches, has_code, has_steps, holds_many, is_doing
from skills_store.search.passages import Passage

ROOM = 3200  # characters. With its small print, a reply stays under 4,000
_LEAD = 0.15  # of the best passage's fit, by which it must beat a usual one
_RIVAL = 0.75  # of that lead, for another section to be given too
_RIVALS = 2
_FEW_HEADINGS = 3
_HEADINGS_SHOWN = 12
_LISTED_CHARS = 600

Fits = Sequence[tuple[Passage, float]]


@dataclass(frozen=True, slots=True)
class Selection:
    text: str
    section: Section | None = None  # the one to cite, or None if nothing is left out
    steps: Section | None = None  # the one to run, or None if it gives only headings


def whole_page(outline: Outline, room: int = ROOM) -> Selection | None:
    """The page if it fits, without its comments and its table of contents."""
    text = close_fence(outline.markdown(outline.sections).strip())
    return Selection(text, steps=outline.opening) if len(text) <= room else None


def best_sections(outline: Outline, fits: Fits, is_common: IsCommon, said: Section | None = None) -> Selection:
    """The section that was `said` or has the best passage, the rest of its problem, and any that fits almost as well.

    If no passage stands out, the question is about the page as a whole, and gets its start.
    """
    if said:
        within = {each.number for each in outline.within(said)}
        best = _leading([each for each in fits if each[0].section.number in within])[:1]
        return with_its_problem(outline, said, is_common, best)
    best = _leading(fits)
    return with_its_problem(outline, best[0].section if best else outline.opening, is_common, best)


def with_its_problem(
    outline: Outline, section: Section, is_common: IsCommon, passages: Sequence[Passage] = ()
) -> Selection:
    """A section with as much as fits of the problem that it is a part of. Other passages' sections are set apart."""
    top = _problem(outline, section, is_common)
    is_hub = holds_many(outline, top) and all(each[0].step is None for each in branches(outline, top))
    problem, above = [top] if is_hub else outline.within(top), outline.upwards(top)[:0:-1]
    listed = sections_in(outline, top) if is_hub else ""
    pieces = Pieces(outline, section, ROOM - len(listed))
    for passage in (each for each in passages if each.section in problem):
        pieces.add(passage.section, passage)
    pieces.add_in_order(each for each in problem if each.number >= section.number)
    pieces.add_in_order((each for each in reversed(problem) if each.number < section.number), may_cut=False)
    for passage in passages:
        pieces.add(passage.section, passage)
    # What a heading says before its subheadings holds for each of them, unless it has steps of its own.
    if above[1:] and not has_steps(above[-1:]):
        pieces.add(above[-1], may_cut=False)
    above = [each for each in above if each.number in pieces.shown]
    others = [it.section for it in passages if it.section.number in pieces.shown and it.section not in problem + above]
    also = ["_This may fit too:_"] * bool(others) + [pieces.text([each]) for each in others]
    own = "" if listed or any(each.number in pieces.shown for each in problem) else "_It holds only links._"
    text = "\n\n".join(filter(None, [pieces.preface(), pieces.text(above + problem), listed or own, *also]))
    is_all_there = top.number and all(each.number in pieces.shown for each in problem if each.content)
    is_alone = {each.number for each in problem} & pieces.shown.keys() <= {it.number for it in outline.within(section)}
    steps = None if is_hub and not has_steps([top]) else section if is_alone else top
    return Selection(outline.with_definitions(unwrapped(text)), top if is_all_there else section, steps)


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
    return f"Its sections are: {'; '.join(headings[:most])}{more}. Ask about one." if most else ""


def _leading(fits: Fits) -> list[Passage]:
    """The best passage and those of other sections that come close, or none if it does not stand out."""
    best_in: dict[int, tuple[Passage, float]] = {}
    for passage, fit in sorted(fits, key=lambda each: -each[1]):
        best_in.setdefault(passage.section.number, (passage, fit))
    if not (best := list(best_in.values())):
        return []
    # The page's title counts in each passage, so what matters is the lead over a usual one.
    most, usual = best[0][1], min(median_low(fit for _, fit in each) for each in (fits, best))
    close = [passage for passage, fit in best[: 1 + _RIVALS] if fit - usual >= _RIVAL * (most - usual)]
    return close if most - usual > _LEAD * most else []


def _problem(outline: Outline, section: Section, is_common: IsCommon) -> Section:
    """The section itself or, if it is one side or one step of a problem, the section that holds all of that."""
    headings = Counter(each.heading for each in outline.sections)
    for parent in outline.upwards(section)[1:]:
        sides = branches(outline, parent)
        is_step = section.step is not None and any(each[0] is section for each in sides)
        if not is_step and (holds_many(outline, parent) or not _are_one_problem(sides, headings, is_common)):
            break
        section = parent
    return section


def _are_one_problem(sides: Sequence[Branch], headings: Counter[str], is_common: IsCommon) -> bool:
    """Whether sections are one problem's: headed as the page's others are, or else first explaining and then doing."""
    if 2 * sum(headings[each[0].heading] > 1 for each in sides) > len(sides):
        return True
    if not sides or has_steps(sides[0]) or (has_code(sides[0]) and not is_common(sides[0][0].heading)):
        return False
    own = [each for each in sides if not is_common(each[0].heading)]  # not from the team's template
    doing = [each for each in own if is_doing(each)]
    wordy = [each for each in own if " " in each[0].heading]
    # It may have a diagnosis and a cure, under a word each. Longer headings over things to do name problems.
    most_doing = 1 if any(each in wordy for each in doing) else 2
    return len(sides) == 2 or (2 * len(wordy) <= len(sides) and len(doing) <= most_doing)
