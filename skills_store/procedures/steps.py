"""A section as the steps of a run: its numbered steps, or else its subheadings, or else all of it. Every call blocks.

No text is left out. What is no step goes with the one beside it, or into the preface.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, takewhile
from typing import Literal

from skills_store.format.excerpts import LONG_CHARS, warnings_for
from skills_store.markdown.outline import Outline, Part, Section, joined
from skills_store.procedures.step_text import last_warning, title_of, unnumbered
from skills_store.search.alert_sections import (
    Branch,
    are_problems,
    has_code,
    has_steps,
    is_an_alerts_name,
    is_code,
    is_doing,
    sides_of,
)

_REMARK_CHARS = 300  # up to which a section beside numbered steps is no step of its own
_STEP_CHARS = 2500  # past which a section runs by its own subheadings
_STAGES = 4  # of an alert's page: what it means and what it does, then how to look and how to mend


@dataclass(frozen=True, slots=True)
class ProcedureStep:
    title: str  # one short line, not Markdown
    text: str  # all of it, in Markdown, without its number
    section: int  # the number of the section that holds it


@dataclass(frozen=True, slots=True)
class Procedure:
    preface: str  # Markdown that must be read first
    steps: tuple[ProcedureStep, ...]


@dataclass(frozen=True, slots=True)
class _Piece:
    role: Literal["step", "before", "after"]  # a step, or what goes before the next one, or after the last one
    text: str
    section: Section


def procedure_of(outline: Outline, section: Section) -> Procedure:
    """The section's steps. The opening stands for the whole page."""
    whole = outline.within(section)
    is_all = sum(bool(each.parts) for each in outline.sections) == 1  # so its list is what the page is for
    pieces = [
        it for it in _pieces(outline, whole if is_all else [*map(_without_asides, whole)], is_top=True) if it.text
    ]
    own = {part for each in whole for part in each.parts}
    preface = [joined(part for part in warnings_for(outline, section) if section.number and part not in own)]
    if not any(each.role == "step" for each in pieces):
        text = _written(whole, headed=False)
        title = title_of(section.written or text) if section.number else outline.title or title_of(text)
        steps = [ProcedureStep(title, outline.with_definitions(text), section.number)] if text else []
        return Procedure(outline.with_definitions(preface[0]), tuple(steps))
    found: list[tuple[_Piece, list[str]]] = []
    waiting = preface
    for piece in pieces:
        if piece.role == "step":
            found.append((piece, [*(waiting if found else ()), piece.text]))
            waiting = []
        else:
            (waiting if waiting or piece.role == "before" else found[-1][1]).append(piece.text)
    found[-1][1].extend(waiting)
    preface[-1] = _unless_a_word(preface[-1]) if preface[-1] in {each.bold for each in whole} else preface[-1]
    steps = [ProcedureStep(title_of(it.text), _text(outline, texts), it.section.number) for it, texts in found]
    return Procedure(_text(outline, preface), tuple(steps))


def _pieces(outline: Outline, branch: Branch, *, is_top: bool = False) -> Iterator[_Piece]:
    """All the text of a section and of those below it, in order."""
    top, sides = branch[0], sides_of(branch)
    yield from _own(top, is_top=is_top, has_sides=bool(sides))
    is_many = _are_unrelated(sides)
    is_staged = is_top and not is_many and _is_staged(outline, top, sides)
    lists = [at for at, side in enumerate(sides) if has_steps(side) and not is_many]
    numbered = set(lists) - set(_explaining(sides, lists))
    has_own = any(part.step is not None for part in top.parts)
    preface = 2 if is_staged else len(sides) // 2 if is_top and lists and not has_own else 0
    has_remarks = (has_own or numbered) and not is_staged
    is_bare = not any(each.parts for each in branch)
    for at, side in enumerate(sides):
        head, text = side[0], _written(side)
        has_content = any(each.content for each in side)
        if at in numbered or (not is_staged and (is_doing(side) or len(text) > _STEP_CHARS)):
            preface = 0
        if head.step is not None:
            yield _Piece("step", unnumbered(text), head)
        elif at < preface:
            yield _Piece("before", text, head)
        elif at in numbered or (not is_many and at not in lists and _holds_steps(side, text, is_alone=len(sides) == 1)):
            yield from _pieces(outline, side)
        elif is_bare:
            yield _Piece("step", text, head)
        elif not any(each.parts for each in side):
            yield _Piece("before", _unless_a_word(text), head)  # a banner, or left empty
        elif not has_content or (has_remarks and len(text) <= _REMARK_CHARS and not is_doing(side)):
            yield _Piece("before" if has_content and at + 1 in numbered else "after", text, head)
        else:
            yield _Piece("step", text, head)


def _own(section: Section, *, is_top: bool, has_sides: bool) -> Iterator[_Piece]:
    """The text above a section's first subheading."""
    lead = list(takewhile(lambda part: part.step is None, section.parts))
    rest = section.parts[len(lead) :]
    text = "\n\n".join(filter(None, ["" if is_top else section.bold, joined(lead)]))
    # A short command above a list only prepares for it.
    is_step = any(map(is_code, lead)) and (len(text) > 2 * _REMARK_CHARS if rest else has_sides)
    yield _Piece("step" if is_step else "before", text, section)
    for is_numbered, run in groupby(rest, lambda part: part.step is not None):
        parts = list(run)
        if is_numbered:
            yield from _listed(section, parts)
        else:
            last = len(parts) - (parts[-1] is not rest[-1])  # which introduces another list
            yield _Piece("after", joined(parts[:last]), section)
            yield _Piece("before", joined(parts[last:]), section)


def _listed(section: Section, steps: Sequence[Part]) -> Iterator[_Piece]:
    for step in steps:
        yield _Piece("step", unnumbered(step.text), section)
        if step is not steps[-1]:  # a warning between two steps may be about either
            yield _Piece("before", last_warning(step.text), section)


def _without_asides(section: Section) -> Section:
    """The section, in which a list is no steps if it has nothing to run or to open, and is set in longer prose."""
    steps = [part for part in section.parts if part.step is not None]
    after = joined(takewhile(lambda part: part.step is None, reversed(section.parts)))
    if not _may_only_explain(section.parts) or len(after) <= max(_REMARK_CHARS, len(joined(steps))):
        return section
    return replace(section, parts=tuple(replace(part, step=None) for part in section.parts))


def _may_only_explain(parts: Sequence[Part]) -> bool:
    """Whether a sentence leads into a numbered list that has no block of code and no address."""
    steps = [part for part in parts if part.step is not None]
    lead = joined(takewhile(lambda part: part.step is None, parts))
    return bool(steps) and lead.endswith(":") and not any("://" in part.text or is_code(part) for part in steps)


def _are_unrelated(sides: Sequence[Branch]) -> bool:
    """Whether their lists must not run into each other: they are of several problems, or strewn over a handbook."""
    is_strewn = 1 < sum(map(has_steps, sides)) <= len(sides) / 2 and sum(map(len, map(_written, sides))) > LONG_CHARS
    return is_strewn or are_problems([side[0] for side in sides], sides)


def _holds_steps(side: Branch, text: str, *, is_alone: bool) -> bool:
    """Whether its subheadings are the steps, since it is all that there is, or too much for one."""
    return len(side) > 1 and (is_alone or len(text) > _STEP_CHARS)


def _is_staged(outline: Outline, top: Section, sides: Sequence[Branch]) -> bool:
    """Whether it is an alert's, and explains it in two sections, such as Meaning and Impact, before dealing with it."""
    is_laid_out = len(sides) >= _STAGES and all(len(side) == 1 and " " not in side[0].heading for side in sides[:2])
    is_an_alerts = is_an_alerts_name(top.heading or outline.title)
    return is_laid_out and is_an_alerts and not top.content and not has_code(sides[0])


def _explaining(sides: Sequence[Branch], lists: Sequence[int]) -> Iterator[int]:
    """The places of the early sections whose numbered list only explains, since the work plainly comes later."""
    sizes = [len(_written(side)) for side in sides]
    later, last = sum(sizes[len(sides) // 2 :]), max((at for at in lists if has_code(sides[at])), default=0)
    for at in takewhile(lambda at: at < len(sides) / 2 and at + 1 < len(sides), lists):
        parts = [part for each in sides[at] for part in each.parts]
        is_plain = not any("`" in part.text for part in parts if part.step is not None)
        is_outweighed = is_plain and later > 2 * max(sizes[at], _REMARK_CHARS)
        if _may_only_explain(parts) and (is_outweighed or (at < last and (is_plain or parts[-1].step is None))):
            yield at


def _unless_a_word(heading: str) -> str:
    """A heading with nothing under it, if it says more than a name such as `Steps` does."""
    return heading if " " in heading or heading.isupper() else ""


def _written(branch: Branch, *, headed: bool = True) -> str:
    """The sections as one text. Their headings are in bold, since a step is a small part of a card."""
    texts = [text for each in branch for text in (each.bold, joined(each.parts))]
    return "\n\n".join(filter(None, texts[not headed :]))


def _text(outline: Outline, texts: Sequence[str]) -> str:
    return outline.with_definitions("\n\n".join(filter(None, texts)))
