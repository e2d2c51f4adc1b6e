"""A skill's text as Show gives it: in pages, one of which starts at the section that was asked for."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from app.chat.actions import Action
from app.chat.layout import MOST_OPTIONS, Button, Menu, Part, buttons, width
from app.chat.splitting import standalone_parts
from app.screens.paging import PAGE_CHARS, page_of
from app.screens.sections import keys_of, labels_of, section_of, worth_opening
from skills_store.format.document import Document
from skills_store.markdown.blocks import read_blocks
from skills_store.markdown.cuts import MOST_LINES, split_text
from skills_store.markdown.outline import Outline, Section, joined

_LEAD_CHARS = 1500  # so short a text gets no page to itself
_MOST_CHARS = 12_000
_MOST_SECTIONS = 40  # on a page
_MENU_SECTIONS = MOST_OPTIONS - 3  # beside the top, and the ways to earlier and later ones
_MOST_JUMPS = 10
_ANCHOR = re.compile(r"\](?:\(|: *)(#[^\s()]{1,300})")
_PUNCTUATION = re.compile(r"[\\`*_\[\]<&~#]")


@dataclass(frozen=True, slots=True)
class ShownText:
    preface: str  # what the page's opening says to whoever skips it
    markdown: str
    section: Section | None  # the one that was asked for, if there is one
    key: str  # of that section, while this page is about it
    path: str  # of the section in which the page starts, unless its first line says as much
    is_top: bool
    menu: list[Part]
    jumps: list[Part]  # a button for each section that the text links to
    turns: list[Part]


@dataclass(slots=True)
class _Page:
    first: Section
    text: str
    sections: int = 1


def shown_text(document: Document, wanted: str, number: int, opens: Callable[[int, str], Action]) -> ShownText:
    """One page of a masked text. Page 1 starts at the wanted section, and those before it come last. Blocks."""
    outline = document.outline()
    keys, section = keys_of(outline), section_of(outline, wanted)
    if section is None and wanted.isdecimal() and len(wanted) < 10:  # as a command asks for a page
        section, number = outline.opening, int(wanted)
    at = section.number if section else 0
    key, texts = keys[at] if at else "", list(_texts(outline, at))
    preface = joined(outline.preface)
    start = 0 if at == 1 and preface == joined(outline.opening.parts) and len(preface) <= _LEAD_CHARS else at
    before = _pages([each for each in texts if each[0].number < start])
    pages = before + _pages([each for each in texts if each[0].number >= start]) or [_Page(outline.opening, "")]
    place = (len(before) + min(max(number, 1), len(pages)) - 1) % len(pages)
    [page], turns = page_of(pages, 1, place + 1, lambda to: opens((to - 1 - len(before)) % len(pages) + 1, key))
    is_about = section is not None and start <= page.first.number <= outline.within(section)[-1].number
    lead = preface if width(preface) <= _LEAD_CHARS else f"{parts_of(preface, _LEAD_CHARS)[0]}\n\n…"
    markdown = _defined(outline, page.text)
    return ShownText(
        preface=_defined(outline, lead) if start and place == len(before) else "",
        markdown=markdown,
        section=section,
        key=key if is_about else "",
        path=page.first.label if page.first.path[1:] or not page.text.startswith("#") else "",
        is_top=not (place or page.first.number),
        menu=section_menu(outline, page.first, opens) if len(pages) > 1 else [],
        jumps=jump_buttons(outline, markdown, opens) if len(pages) > 1 else [],
        turns=turns,
    )


def jump_buttons(outline: Outline, markdown: str, opens: Callable[[int, str], Action]) -> list[Part]:
    """A button for each section that the text links to, since a link cannot lead to a place in Slack."""
    anchors = list(dict.fromkeys(_ANCHOR.findall(markdown)))[:_MOST_JUMPS]
    found = list({each.number: each for each in map(outline.find, anchors) if each and each.number}.values())
    keys, labels = keys_of(outline), labels_of(found)
    each = [Button(f"Go to {label}", opens(1, keys[it.number])) for label, it in zip(labels, found, strict=True)]
    return [buttons(*each)] if each else []


def _defined(outline: Outline, text: str) -> str:
    """The text with the addresses of its links, if they leave it short enough for a message."""
    whole = outline.with_definitions(text)
    return whole if width(whole) <= _MOST_CHARS else text


def _texts(outline: Outline, wanted: int) -> Iterator[tuple[Section, str]]:
    """Each section's Markdown. A heading with nothing of its own goes with what follows, unless that is wanted."""
    waiting: list[tuple[Section, str]] = []
    for each, following in zip_longest(outline.sections, outline.sections[1:]):
        words = each.written if each.level else _PUNCTUATION.sub(r"\\\g<0>", outline.title)
        heading = f"{'#' * (each.level or 1)} {words}" if words else ""
        waiting.append((each, f"{heading}\n\n{joined(each.parts)}".strip("\n")))
        if each.parts or following is None or following.level <= each.level or following.number == wanted:
            yield waiting[0][0], "\n\n".join(text for _, text in waiting if text)
            waiting = []


def _pages(texts: Sequence[tuple[Section, str]]) -> list[_Page]:
    pages: list[_Page] = []
    for section, text in texts:
        for at, part in enumerate(parts_of(text, PAGE_CHARS)):
            last = pages[-1] if pages and not at and pages[-1].sections < _MOST_SECTIONS else None
            if last and ((used := width(last.text)) <= _LEAD_CHARS or used + width(part) <= PAGE_CHARS):
                last.text, last.sections = f"{last.text}\n\n{part}", last.sections + 1
            else:
                pages.append(_Page(section, part))
    return pages


def parts_of(text: str, limit: int) -> list[str]:
    if text.count("\n") > MOST_LINES:
        return [each for each in split_text(text, limit // 2) if each.strip()]  # an emoji counts twice
    parts = standalone_parts(read_blocks(text), limit) if width(text) > limit else [text]
    return [each for each in parts if each.strip()]


def section_menu(outline: Outline, here: Section, opens: Callable[[int, str], Action]) -> list[Part]:
    """The sections to go to. Of very many, it has those around `here`."""
    keys, listed = keys_of(outline), worth_opening(outline)
    start = max(sum(each.number <= here.number for each in listed) - 1, 0) // _MENU_SECTIONS * _MENU_SECTIONS
    near = listed[start : start + _MENU_SECTIONS]
    options = [("Top", outline.opening)]
    options += [("Earlier sections…", listed[start - _MENU_SECTIONS])] if start else []
    options += zip(labels_of(near), near, strict=True)
    options += [("Later sections…", each) for each in listed[start + _MENU_SECTIONS :][:1]]
    picks = tuple(Button(label, opens(1, keys[each.number])) for label, each in options)
    return [Menu("Go to a section", picks)] if near else []
