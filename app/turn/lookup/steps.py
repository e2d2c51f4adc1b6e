"""The steps and other parts of a section that a follow-up can point at. Every call blocks."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from math import log

from app.turn.lookup.reply import holder_of, path_of, start_of
from app.turn.lookup.selection import ROOM
from app.turn.lookup.wording import StepsNamed
from skills_store.markdown.outline import PATH_MARK, Outline, Part, Section, joined
from skills_store.search.index import Meaning
from skills_store.search.words import root, stems_in

_COMPARED = 16  # parts, by meaning
_ALIKE = 0.25
_WORDS_WEIGHT = 0.4  # beside meaning
_LIST_CHARS = 600  # after which a list is split between its items
_AMOUNT = re.compile(r"\d ?(%|[kmgt]i?b\b|ms\b)")


@dataclass(frozen=True, slots=True)
class Pointer:
    """What a follow-up can point at: a step, a paragraph, a list or a table."""

    section: Section
    step: int | None
    text: str


@dataclass(frozen=True, slots=True)
class Pointed:
    parts: Sequence[Pointer]
    later: Sequence[Pointer] | None = None  # the rest of their list, if the asker may have done them already

    def written(self, name: str, outline: Outline) -> str:
        """The parts under their place in the page, and as much as fits of what comes later."""
        first, last = self.parts[0], self.parts[-1]
        steps = f"step {first.step}" if first is last else f"steps {first.step} to {last.step}"
        place = PATH_MARK.join(path_of(outline, holder_of(outline, first.section)))
        where = ", ".join(filter(None, [f"**{name}**", place, "" if first.step is None else steps]))
        text = start_of("\n\n".join(each.text for each in self.parts), ROOM // 2 if self.later else ROOM)
        if self.later:
            later = start_of("\n\n".join(each.text for each in self.later), ROOM - len(text))
            text += f"\n\n**After step {last.step}:**\n\n{later}"
        elif self.later is not None:
            end = outline.within(last.section)[-1] if last.section.step is not None else last.section
            goes_on = [f" The page goes on with: {it.written}" for it in outline.listed if it.number > end.number]
            text += f"\n\n_That list ends here._{''.join(goes_on[:1])}"
        return outline.with_definitions(f"{where}:\n\n{text}")


def pointers_in(outline: Outline, top: Section) -> Iterator[Pointer]:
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


def by_number(named: StepsNamed, text: str, parts: Sequence[Pointer]) -> Pointed | None:
    """The steps that are named, if only one list can be meant: any other could be another problem's."""
    lists = [each for each in _lists(parts) if any(part.step == named.first for part in each)]
    lists = [each for each in lists if terms_in(text) & terms_in(each[0].section.heading)] or lists
    if len(lists) != 1:
        return None
    (steps,), wanted = lists, range(named.first, named.last + 1)
    places = [at for at, part in enumerate(steps) if part.step in wanted]
    chosen, later = steps[places[0] : places[-1] + 1], steps[places[-1] + 1 :]
    if named.after and later and later[0].step is not None:
        return Pointed(later[:1], later[1:])
    return Pointed(chosen) if named.alone else _with_later(chosen, text, parts)


def by_heading(heading: Section, text: str, parts: Sequence[Pointer]) -> Pointed | None:
    """The step that has this heading, if it is one."""
    chosen = [part for part in parts if heading.step is not None and part.section is heading]
    return _with_later(chosen, text, parts) if chosen else None


def by_words(text: str, parts: Sequence[Pointer], meaning: Meaning | None) -> Pointed | None:
    """The part that fits best, if any has two of the text's terms, or half of them, or is like it in meaning."""
    said = terms_in(text)
    shared = [said & terms_in(f"{part.section.heading} {part.text}") for part in parts]
    holders = Counter(term for terms in shared for term in terms)
    scores = [sum(log(1 + len(parts) / holders[term]) for term in terms) / log(1 + len(parts)) for terms in shared]
    compared = sorted(range(len(parts)), key=lambda at: -scores[at])[:_COMPARED]
    alike = {at: meaning.between(text, parts[at].text) if meaning and said else 0.0 for at in compared}
    fitting = [at for at in compared if len(shared[at]) > min(1, len(said) / 3) or alike[at] >= _ALIKE]
    if not fitting:
        return None
    best = parts[max(fitting, key=lambda at: alike[at] + _WORDS_WEIGHT * scores[at])]
    return Pointed([best]) if best.step is None else _with_later([best], text, parts)


def _with_later(chosen: Sequence[Pointer], text: str, parts: Sequence[Pointer]) -> Pointed:
    """Steps with the rest of their list. They reach to any later one that the text tells of, which may be done too."""
    steps = next(each for each in _lists(parts) if chosen[0] in each)
    first, end = steps.index(chosen[0]), steps.index(chosen[-1]) + 1
    untold = terms_in(text) - terms_in(" ".join(each.text for each in chosen))
    for at in range(end, len(steps)):
        if steps[at].step is not None and (told := untold & terms_in(steps[at].text)):
            end, untold = at + 1, untold - told
    return Pointed(steps[first:end], steps[end:])


def terms_in(text: str) -> set[str]:
    """The stems of a text, with the unit of each amount, so that "at 95%" finds "over 90%"."""
    units = {f"0{unit}" for unit in _AMOUNT.findall(text.lower())}
    return {*(root(stem) or stem for stem in stems_in(text)), *units}


def _lists(parts: Sequence[Pointer]) -> list[list[Pointer]]:
    """The numbered lists, each with what stands between its steps, and after them under the same heading."""
    spans: list[tuple[int, int]] = []
    number = 0
    for at, part in enumerate(parts):
        if part.step is not None:
            spans.append((spans.pop()[0] if spans and part.step > number else at, at))
            number = part.step

    def after(last: int) -> Iterator[Pointer]:
        return takewhile(lambda it: it.step is None and it.section is parts[last].section, parts[last + 1 :])

    return [[*parts[first : last + 1], *after(last)] for first, last in spans]
