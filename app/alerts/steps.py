"""The first steps of a page or a section that is about one problem, found by its structure alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from app.turn.lookup.reply import CODE_OR_LINK, unwrapped
from skills_store.markdown.blocks import read_blocks
from skills_store.markdown.cuts import opening
from skills_store.markdown.fences import close_fence
from skills_store.markdown.inline import as_markdown, plain
from skills_store.markdown.outline import Outline, Part, Section, joined
from skills_store.search.alert_sections import Branch, branches, has_steps, is_code, is_doing

_STEPS_CHARS = 600
_SECTION_CHARS = 1000  # it is all the alert's own, and has no description above it
_LEAD_CHARS = 400  # of what comes before the steps
_TARGET = re.compile(r"\]\(\S{1,2000}\)")
_MARKER = re.compile(r"^\s*(?:[-*+>]|\d+[.)]) ")
_HIDDEN_WEIGHT = 0.1  # of a link's address, which takes room in the message but not on the screen


@dataclass(frozen=True, slots=True)
class _Piece:
    section: Section
    text: str
    is_headed: bool = False  # a step that is a heading


def first_steps(outline: Outline, top: Section, most: int, said: str = "") -> str:
    """Up to `most` numbered steps, or else the first paragraphs on what to do. `said` is on the card already."""
    said = " ".join(said.split())

    def parts(section: Section) -> list[Part]:
        return [part for part in section.content if not is_said(part, said)]

    sections = [each for each in outline.within(top) if parts(each) or (each.step is not None and each is not top)]
    start = _start(outline, top, said)
    rest = [each for each in sections if each.number >= start] or sections
    if not rest:  # one link alone is no list, and says where to go
        left = [part for each in outline.within(top) for part in each.parts]
        links = "\n".join(part.text for part in left if part.kind == "links" or "](" in part.text)
        return "" if "\n" in links or _size(links) > _STEPS_CHARS else links.lstrip("-*+ ")
    first = rest[0]
    # A section's card has no description, so its own first words say what it is about.
    lead = [_Piece(sections[0], parts(sections[0])[0].text)] if top.number and sections[0].number < first.number else []
    steps = [each for each in outline.steps(top) if each.section.number >= first.number]
    if has_steps([top]):  # those further down are another list
        steps = [each for each in steps if each.section is top]
    is_roomy = top.number and most > 1
    before = [] if first.step is not None and first is not top else _before_steps(parts(first))
    lead = [it for it in _fitted(lead, _LEAD_CHARS)[0] if not it.text.endswith(":")]
    if steps and steps[0].section is first and not any(map(is_code, before)):
        lead += _introduction(first, before)
        pieces = [_Piece(it.section, it.text, it.section.step is not None and it.section is not top) for it in steps]
    else:
        pieces = [piece for each in rest for piece in _paragraphs(each, parts(each))]
        most *= 2 if is_roomy else 1
    shown, is_cut = _fitted(pieces[:most], _SECTION_CHARS if is_roomy else _STEPS_CHARS)
    texts, under = [], top
    for piece in (*lead, *shown):
        is_new = piece.section is not under and not piece.is_headed
        texts.append(f"**{as_markdown(piece.section.heading)}**\n{piece.text}" if is_new else piece.text)
        under = piece.section
    return "\n\n".join([*texts, *(["…"] if is_cut or pieces[most:] else [])])


def is_said(part: Part, said: str) -> bool:
    """Whether the description holds all of this paragraph, or it is only a picture."""
    return part.kind in ("prose", "callout") and part.step is None and not is_code(part) and plain(part.text) in said


def is_quoted(part: Part, said: str) -> bool:
    """Whether the description holds the start of this part."""
    start = plain(_MARKER.sub("", part.text[:_LEAD_CHARS])).partition(". ")[0][:60].rstrip(".:")
    return " " in start and start in said


def _start(outline: Outline, top: Section, said: str) -> int:
    """The number of the first section that says what to do. A problem is explained first, and dealt with after."""
    sides = branches(outline, top, empty_too=True)
    if is_doing([top]) or not sides:
        return top.number
    doing = next((at for at, side in enumerate(sides) if is_doing(side)), len(sides))
    if len(sides) == 1:
        return top.number if doing else sides[0][0].number
    is_explained = len(sides) > 3 or (not top.content and (top.number or _opens(sides[0], said)))
    at = len(sides) // 2 if is_explained else 0
    # Before the last section, the cure, comes the diagnosis, even if it is all prose. Two that open alike are cases.
    if at == len(sides) - 2 > 1 and _texts(sides[at])[:1] != _texts(sides[at - 1])[:1]:
        earlier, later = (len(CODE_OR_LINK.findall("\n".join(_texts(side)))) for side in sides[at - 1 : at + 1])
        at -= doing != at and earlier > max(later, 1)  # so the last is an appendix
    elif any(map(has_steps, sides)):
        at = doing
    elif len(sides) <= 3:
        at = next((later for later in range(at, len(sides)) if _is_concrete(sides[later])), at)
    return sides[min(doing, at)][0].number


def _texts(side: Branch) -> list[str]:
    return [part.text for each in side for part in each.content]


def _is_concrete(side: Branch) -> bool:
    """Whether it has something to run, to open or to go through."""
    return any(CODE_OR_LINK.search(text) or _MARKER.match(text) for text in _texts(side))


def _opens(side: Branch, said: str) -> bool:
    """Whether the description was taken from the start of this section."""
    return any(is_quoted(part, said) for part in [part for each in side for part in each.content][:1])


def _paragraphs(section: Section, parts: list[Part]) -> Iterator[_Piece]:
    """The parts, with each list of bullets as one."""
    for is_list, run in groupby(parts, lambda part: part.kind == "item" and part.step is None):
        found = list(run)
        yield from [_Piece(section, joined(found))] if is_list else (_Piece(section, part.text) for part in found)


def _introduction(section: Section, parts: list[Part]) -> list[_Piece]:
    """What comes before the steps. If that is long, its warnings and its last paragraph, with a mark for each gap."""
    is_short = _size(joined(parts)) <= _LEAD_CHARS
    pieces: list[_Piece] = []
    for is_kept, run in groupby(parts, lambda part: is_short or part.kind == "callout" or part is parts[-1]):
        kept, is_cut = _fitted([_Piece(section, part.text) for part in run if is_kept], _STEPS_CHARS)
        pieces += [*kept, _Piece(section, "…")] if is_cut or not is_kept else kept
    return pieces


def _before_steps(parts: list[Part]) -> list[Part]:
    return parts[: next((at for at, part in enumerate(parts) if part.step is not None), len(parts))]


def _fitted(pieces: list[_Piece], room: float) -> tuple[list[_Piece], bool]:
    """The first pieces that fit, or else the start of the first; and whether anything is left out."""
    pieces = [replace(piece, text=unwrapped(piece.text)) for piece in pieces]
    for at, piece in enumerate(pieces):
        if (left := room - _size(piece.text)) < 0:
            start = "" if at and not _is_a_list(piece.text) else _start_of(piece.text, int(room))
            return [*pieces[:at], *([replace(piece, text=start)] if start else [])], True
        room = left
    return pieces, False


def _is_a_list(text: str) -> bool:
    return text.startswith(("- ", "* "))


def _size(text: str) -> float:
    return len(text) - (1 - _HIDDEN_WEIGHT) * sum(map(len, _TARGET.findall(text)))


def _start_of(text: str, room: int) -> str:
    """Half a command must not pass for the whole, so the cut is between lines, or else between sentences."""
    start = opening(text, max(room, 1) + int(len(text[: 4 * room]) - _size(text[: 4 * room])))
    last = [*read_blocks(start.rstrip())][-1]
    sentences, _, rest = "\n".join(last.lines).rpartition(". ")
    is_prose = last.kind == "prose" and " " in sentences.rpartition("\n")[2].strip() and not sentences.count("`") % 2
    return start.rstrip().removesuffix(f" {rest}") if is_prose else close_fence(start.rpartition("\n")[0].rstrip())
