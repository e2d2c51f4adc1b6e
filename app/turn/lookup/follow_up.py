"""Whether a message stays with the thread's skill, and which part of the skill it is about. Every call blocks."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import log

from app.turn.lookup.headings import section_said
from app.turn.lookup.pages import Page
from app.turn.lookup.reply import holder_of, path_of, start_of
from app.turn.lookup.selection import ROOM, whole_page
from app.turn.lookup.wording import LOOKED_AT, StepsNamed, steps_named, without_steps
from skills_store.markdown.outline import PATH_MARK, Outline, Part, Section, joined
from skills_store.search.index import Match, Meaning
from skills_store.search.index.query import ends
from skills_store.search.words import root, stems_in

_COMPARED = 16  # parts, by meaning
_ALIKE = 0.25
_WORDS_WEIGHT = 0.4  # beside meaning
_LIST_CHARS = 600  # after which a list is split between its items
_OWN_SUBJECT = 6  # words that the skill lacks
_AMOUNT = re.compile(r"\d ?(%|[kmgt]i?b\b|ms\b)")


@dataclass(frozen=True, slots=True)
class Pointer:
    """What a follow-up can point at: a step, a paragraph, a list or a table."""

    section: Section
    step: int | None
    text: str


@dataclass(frozen=True, slots=True)
class FollowUp:
    section: Section | None  # the one that it is about, or None for a short page
    parts: Sequence[Pointer] = ()  # those that fit. With none, all of the section must do
    later: Sequence[Pointer] = ()  # the steps after them, since the asker may have done those
    moves: bool = False  # it asks for a section of its own: this one, or else the one that fits it
    is_sure: bool = False  # it names a step or a heading


def follow_up(text: str, match: Match, page: Page, anchor: str, meaning: Meaning | None) -> FollowUp | None:
    """The parts that fit, or None if the message plainly asks for something else.

    `match` is what it finds by itself, and `anchor` names the section that the thread was given, if it was one.
    """
    outline, text, numbers = page.outline, ends(text, LOOKED_AT), steps_named(text)
    given = outline.find(anchor) if anchor else None
    is_long = given is not None or not whole_page(outline)
    top = holder_of(outline, given) if given else outline.opening
    rivals = [each for each in (match.given, *match.close) if each and each != page.name]
    heading = section_said(text, page.name, outline, page.is_common, top, rivals) if is_long else None
    known = set(stems_in(f"{page.name} {page.description} {outline.title} {outline.markdown(outline.within(top))}"))
    said = {term for term in stems_in(without_steps(text)) if term.isalpha()}
    if match.given != page.name and (match.is_alert or (match.is_plain(known) and not heading)):
        return None
    if heading and not numbers:
        return FollowUp(heading, moves=True, is_sure=True)
    if heading and heading not in outline.within(top):
        given = top = heading
    parts, stays = list(_pointers(outline, top)), FollowUp(given or (outline.opening if is_long else None))
    if numbers:
        return _at_steps(replace(stays, is_sure=True), numbers, said, parts)
    if is_long and match.given == page.name and (match.is_plain(known) or not given):
        return FollowUp(None, moves=True)
    if match.given != page.name and len(said - known) >= max(_OWN_SUBJECT, 3 * len(said & known)):
        return None
    if not (best := _best(text, parts, meaning)):
        return stays
    if is_long and not given:
        return FollowUp(None, moves=True)
    return replace(
        stays, parts=[best], later=next((it[it.index(best) + 1 :] for it in _lists(parts) if best in it), ())
    )


def written(page: Page, stays: FollowUp) -> str:
    """The parts under their place in the page, and as many of the later steps as fit."""
    first, last = stays.parts[0], stays.parts[-1]
    steps = f"step {first.step}" if first is last else f"steps {first.step} to {last.step}"
    place = PATH_MARK.join(path_of(page.outline, holder_of(page.outline, first.section)))
    where = ", ".join(filter(None, [f"**{page.name}**", place, steps if first.step is not None else ""]))
    text = start_of("\n\n".join(each.text for each in stays.parts), ROOM * 2 // 3 if stays.later else ROOM)
    later = start_of("\n\n".join(each.text for each in stays.later), ROOM - len(text))
    return page.outline.with_definitions(
        f"{where}:\n\n{text}" + f"\n\n**After step {last.step}:**\n\n{later}" * bool(later)
    )


def _pointers(outline: Outline, top: Section) -> Iterator[Pointer]:
    """All that is in a section and below it. A step that is a heading keeps what is under it."""
    taken = 0
    for section in outline.within(top):
        if section.number < taken:
            continue
        if section.step is not None:
            below = outline.within(section)
            taken = below[-1].number + 1
            yield Pointer(section, section.step, outline.markdown(below))
            continue
        runs: list[list[Part]] = []
        for part in section.content:
            is_bullet = part.kind == "item" and part.step is None
            last = runs[-1][-1] if runs else None
            if is_bullet and last and (last.kind, last.step) == ("item", None) and len(joined(runs[-1])) < _LIST_CHARS:
                runs[-1].append(part)
            else:
                runs.append([part])
        yield from (Pointer(section, run[0].step, joined(run)) for run in runs)


def _lists(parts: Sequence[Pointer]) -> list[list[Pointer]]:
    """The numbered lists. Each starts at a step that does not count on, and keeps what stands between its steps."""
    lists: list[list[Pointer]] = []
    number, end = 0, 0
    for at, part in enumerate(parts):
        if part.step is not None:
            if lists and part.step > number:
                lists[-1] += parts[end : at + 1]
            else:
                lists.append([part])
            number, end = part.step, at + 1
    return lists


def _at_steps(stays: FollowUp, named: StepsNamed, said: set[str], parts: Sequence[Pointer]) -> FollowUp:
    """The steps that are named, if only one list can be meant: any other could be another problem's."""
    lists = [each for each in _lists(parts) if any(part.step == named.first for part in each)]
    lists = [each for each in lists if said & set(stems_in(each[0].section.heading))] or lists
    if len(lists) != 1:
        return stays
    places = [
        at for at, part in enumerate(lists[0]) if part.step is not None and named.first <= part.step <= named.last
    ]
    chosen, later = lists[0][places[0] : places[-1] + 1], lists[0][places[-1] + 1 :]
    if named.after and later and later[0].step is not None:
        return replace(stays, parts=later[:1], later=later[1:])
    return replace(stays, parts=chosen, later=() if named.alone and not named.after else later)


def _best(text: str, parts: Sequence[Pointer], meaning: Meaning | None) -> Pointer | None:
    """The part that fits best, if any does."""
    said = _terms(text)
    shared = [said & _terms(f"{part.section.heading} {part.text}") for part in parts]
    holders = Counter(term for terms in shared for term in terms)
    scores = [sum(log(1 + len(parts) / holders[term]) for term in terms) / log(1 + len(parts)) for terms in shared]
    compared = sorted(range(len(parts)), key=lambda at: -scores[at])[:_COMPARED]
    alike = {at: meaning.between(text, parts[at].text) if meaning and said else 0.0 for at in compared}
    fitting = [at for at in compared if scores[at] or alike[at] >= _ALIKE]
    best = max(fitting, key=lambda at: alike[at] + _WORDS_WEIGHT * scores[at], default=None)
    return None if best is None else parts[best]


def _terms(text: str) -> set[str]:
    """The stems of a text, with the unit of each amount, so that "at 95%" finds "over 90%"."""
    units = {f"0{unit}" for unit in _AMOUNT.findall(text.lower())}
    return {*(root(stem) or stem for stem in stems_in(text)), *units}
