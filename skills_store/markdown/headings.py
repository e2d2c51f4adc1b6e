"""A page's headings: their words, their anchors, and which of them is the page's title."""

import re
from dataclasses import dataclass

import regex

from skills_store.markdown.inline import pieces
from skills_store.markdown.page_blocks import PageBlock

HEADING_CHARS = 300

_NUMBERED = re.compile(r"\W{0,3}(?:step (\d{1,3})\b(?!\.\d)|(\d{1,3})[.):] )", re.IGNORECASE)
_NOT_IN_SLUG = regex.compile(r"[^\w\- ]")
_ANCHOR = re.compile(
    r"(?P<code>`[^`]*+`)|\{(?::| ?#)[^{}]*+\}|<(a|span)\s(?![^<>]*href)[^<>]*+>(?P<inside>[^<]*+)(?:</\2>)?", re.I
)


@dataclass(slots=True)
class Heading:
    at: int  # its block's place
    level: int
    name: str
    written: str
    anchors: list[str]

    @property
    def step(self) -> int | None:
        found = _NUMBERED.match(self.name)
        return int(found[1] or found[2]) if found else None


def headings_of(blocks: list[PageBlock]) -> tuple[list[Heading], list[str]]:
    """The headings, and the anchors that come before any of them."""
    headings: list[Heading] = []
    slugs: dict[str, int] = {}
    first: list[str] = []
    waiting: list[str] = []  # anchors on lines of their own, which are the next heading's if no text comes first
    for at, block in enumerate(blocks):
        anchors = headings[-1].anchors if headings else first
        if block.kind == "heading" and (heading := _heading(at, block, slugs)):
            heading.anchors += waiting
            headings.append(heading)
        elif block.kind in ("markup", "heading"):
            is_under = headings and headings[-1].at == at - 1 and blocks[at - 1].last == block.first
            (anchors if is_under else waiting).extend(block.ids)
            continue
        else:
            anchors += [*waiting, *block.ids, *(_slug(_shown(text), slugs) for text in block.headings)]
        waiting = []
    (headings[-1].anchors if headings else first).extend(waiting)
    return headings, first


def is_titled(headings: list[Heading], blocks: list[PageBlock], title: str) -> bool:
    """Whether the first heading names the page, rather than a section. `title` is that of the page's header."""
    if not headings:
        return False
    first, others = headings[0], headings[1:]
    if first.name.casefold() == title.casefold():
        return True
    if all(each.level > first.level for each in others):
        is_at_top = all(block.kind == "markup" for block in blocks[: first.at])
        return first.level == 1 or (bool(others) and is_at_top and not title and first.step is None)
    is_bare = all(block.kind == "markup" for block in blocks[first.at + 1 : others[0].at])
    return is_bare and first.level == others[0].level == 1 and first.step is None


def _heading(at: int, block: PageBlock, slugs: dict[str, int]) -> Heading | None:
    written = _ANCHOR.sub(lambda found: found["code"] or found["inside"] or "", block.text).strip()
    shown = _shown(written)
    name = "".join(text for text, _ in pieces(written[: 4 * HEADING_CHARS])) if "<" in written else shown
    if not (name := " ".join(name.split())[:HEADING_CHARS]):
        return None
    own = block.ids[:1] if block.text.endswith("}") else ()  # it replaces the one that a site would make
    return Heading(at, block.level, name, written, [*own, _slug(shown, slugs), *block.ids])


def _shown(markdown: str) -> str:
    """The text that GitHub shows, which lacks whatever looks like a tag."""
    return "".join(text for text, _ in pieces(markdown[: 4 * HEADING_CHARS], placeholders=False))


def _slug(text: str, slugs: dict[str, int]) -> str:
    """GitHub's anchor. `slugs` counts how often each has come before."""
    slug = base = _NOT_IN_SLUG.sub("", text.lower()).replace(" ", "-")
    while slug in slugs:
        slugs[base] += 1
        slug = f"{base}-{slugs[base]}"
    slugs[slug] = 0
    return slug
