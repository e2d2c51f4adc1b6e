"""What a model gets of a skill, in the bot and over MCP: the whole, one section, or the opening and an outline."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from skills_store.format.document import parse
from skills_store.guard import mask
from skills_store.markdown.cuts import opening
from skills_store.markdown.fences import close_fence
from skills_store.markdown.outline import PATH_MARK, Outline, Part, Section, joined
from skills_store.printable import flattened

WHOLE = "*"
LONG_CHARS = 12_000
_HEADER_CHARS = 1500
_OPENING_CHARS = 3000
_OUTLINE_CHARS = 6000
_HEADING_CHARS = 300
_LEADING_PARTS = 3  # a callout further down in a section is about the step beside it

_HOW = "Call skill_read again with `section` set to one #anchor, or to * for the whole."


@dataclass(frozen=True, slots=True)
class Excerpt:
    text: str
    extent: Literal["whole", "part", "headings"]
    section: Section | None = None
    outline: Outline | None = None  # that the section is in


def excerpt(text: str, wanted: str) -> Excerpt:
    """The section that is `wanted` of a skill's masked file; with none, as much as fits. Blocks for a long one."""
    wanted, is_short = wanted.strip(), len(text) <= LONG_CHARS
    if wanted == WHOLE or (is_short and not wanted):
        return Excerpt(text, "whole")
    document = parse(text)
    outline = document.outline()
    if not wanted or len(outline.sections) == 1:
        return Excerpt(text, "whole") if is_short else Excerpt(_overview(text, document.body, outline), "part")
    match _fitting(outline, wanted):
        case []:
            return Excerpt(f"It has no such section. {_outline(outline)}", "headings")
        case [section]:
            return Excerpt(_section(document.body, outline, section), "part", section, outline)
        case several:
            return Excerpt(f"Several sections fit that. {_HOW}\n{_paths(several)}", "headings")


def section_note(path: Sequence[str], anchor: str, secrets: Sequence[str] = ()) -> str:
    """What follows a search hit's entry to name its section, or nothing. It is one indented line, and masked."""
    safe = [mask(heading, secrets) for heading in path]
    # An anchor has its heading's words, in a spelling that masking does not know.
    return f"\n  Section: {_named(safe, anchor if safe == list(path) else '')}" if path else ""


def warnings_for(outline: Outline, section: Section) -> list[Part]:
    """What must be read before a section: the page's preface, and the callouts that open it and those above it.

    A first section that is nothing but callouts is a part of the preface, unless it heads others.
    """
    first = [each for each in outline.sections[1:2] if {part.kind for part in each.parts} == {"callout"}]
    first = [each for each in first if len(outline.within(each)) == 1]
    headed = [*first, *reversed(outline.upwards(section)[:-1])]
    callouts = [part for each in headed for part in each.parts[:_LEADING_PARTS] if part.kind == "callout"]
    return list(dict.fromkeys([*outline.preface, *callouts]))


def _fitting(outline: Outline, wanted: str) -> list[Section]:
    """The one section that has this anchor, or else all that have this heading or end of a path."""
    if (best := outline.find(wanted)) is None:
        return []
    if wanted.removeprefix("#") in best.anchors and wanted != best.heading:
        return [best]
    fitting = [each for each in outline.sections if replace(outline, sections=(each,)).find(wanted)]
    return [each for each in fitting if each.heading.casefold() == wanted.lstrip("# ").casefold()] or fitting


def _section(body: str, outline: Outline, section: Section) -> str:
    """The section as it is stored, so that a patch can quote it, but for what a reader of the page never sees."""
    from skills_store.markdown.comments import without_comments  # it loads markdown-it

    stored = body[section.start : outline.within(section)[-1].stop].replace("\r\n", "\n").replace("\r", "\n")
    shown = without_comments(stored, outline.title)
    preface = joined(part for part in warnings_for(outline, section) if section.number and part.text not in shown)
    heading = section.heading.casefold()
    namesakes = [each for each in outline.sections if each is not section and each.heading.casefold() == heading]
    parts = (
        f"This is only its section {_named((outline.title, *section.path), section.anchor)}.",
        namesakes and f"Others have the same heading:\n{_paths(namesakes)}",
        shown != stored and "Comments are left out of it, so a patch must not reach across one.",
        preface and f"The page says this first:\n\n{preface}\n\nThe section:",
        shown.strip("\n"),
    )
    return outline.with_definitions("\n\n".join(part for part in parts if part))


def _overview(text: str, body: str, outline: Outline) -> str:
    header, start = text.removesuffix(body).strip(), joined(outline.opening.parts)
    parts = (
        f"It has {len(text):,} characters, so this is only its opening. Read the part that you need before you answer.",
        _cut(header, _HEADER_CHARS),
        outline.title and f"# {outline.title}",
        _cut(start, _OPENING_CHARS),
        _outline(outline),
    )
    return "\n\n".join(filter(None, parts))


def _outline(outline: Outline) -> str:
    """The headings, as deep as they all fit."""
    if not (listed := outline.listed):
        return "It has no sections. Call skill_read with `section` set to * for the whole."
    rows = [(len(it.path), f"{'  ' * (len(it.path) - 1)}- {_named(it.path[-1:], it.anchor)}") for it in listed]
    depths = sorted({depth for depth, _ in rows})
    fits = [most for most in depths if sum(len(row) + 1 for depth, row in rows if depth <= most) <= _OUTLINE_CHARS]
    deepest = max(fits, default=depths[0])
    kept = [row for depth, row in rows if depth <= deepest]
    deeper = f"\n{len(rows) - len(kept):,} deeper headings are left out." if len(kept) < len(rows) else ""
    return f"{_HOW} Its sections:\n{_bounded(kept)}{deeper}"


def _paths(sections: Sequence[Section]) -> str:
    return _bounded([f"- {_named(each.path, each.anchor)}" for each in sections])


def _bounded(rows: Sequence[str]) -> str:
    kept = "".join(f"{row}\n" for row in rows)[:_OUTLINE_CHARS].split("\n")[:-1]
    more = f"And {len(rows) - len(kept):,} more. skill_list with a query names the section that fits."
    return "\n".join([*kept, more] if len(kept) < len(rows) else kept)


def _named(path: Sequence[str], anchor: str) -> str:
    label = PATH_MARK.join(flattened(heading)[:_HEADING_CHARS] for heading in path if heading)
    return f"{label} (#{flattened(anchor)[:_HEADING_CHARS]})" if anchor else label


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{close_fence(opening(text, limit)).rstrip()}\n[…]"
