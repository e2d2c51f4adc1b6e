"""The one reading of a page: from its Markdown to its sections, anchors and steps. It takes linear time."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Literal

import regex

from skills_store.lines import LINE_END
from skills_store.markdown.fences import page_tokens
from skills_store.markdown.inline import pieces, plain
from skills_store.markdown.outline import Kind, Outline, Part, Section

if TYPE_CHECKING:
    from markdown_it.token import Token

_HEADING_CHARS = 300
_LABEL_WORDS = 4  # beside a link, in an item of a list of links
_COMMENT = re.compile(
    r"(?P<code>(?<!`)(`++)[^\n]{1,500}?(?<!`)\2(?!`))"
    r"|^[ \t>]*+(?:<!--.*?(?:-->|\Z))"
    r"|<!--(?:(?!\n\s*\n|<!--).)*?-->",
    re.DOTALL | re.MULTILINE,
)
_ATTRIBUTE_ID = re.compile(r"\{:? *#([^\s{}]+)[^{}]*\}")
_TAG_ID = re.compile(r"""<(?:a|span|div|h\d)\s[^<>]{0,200}?\b(?:name|id)\s*=\s*["']?([^\s"'<>]+)""", re.IGNORECASE)
_NOT_IN_SLUG = regex.compile(r"[^\w\- ]")
_CONTENTS_MACRO = re.compile(r"\[+[\\_*!]*toc[\\_*]*\]+|(?:[-*+] .*\n\s*)?\{: *toc *\}", re.IGNORECASE)
_NUMBERED = re.compile(r"\W{0,3}(?:step (\d{1,3})\b|(\d{1,3})[.):] )", re.IGNORECASE)
_NUMBER = re.compile(r"\d+")
_CALLOUT = regex.compile(r"!!!|:::|\{\{[<%]|\{%|:\w+:|\p{Extended_Pictographic}|\*\*|__|\p{Lu}{3,}[:!]|\p{Lu}\w+[:!] ")
_HAS_LINK = re.compile(r"\]\(|\]\[|\[\[|https?://")


@dataclass(slots=True)
class _Block:
    """A block at the page's margin, or one item of a list there."""

    kind: Kind | Literal["heading", "contents", "markup"]
    first: int  # line
    last: int  # the line after it
    inlines: list[str] = field(default_factory=list)  # the text of each paragraph in it
    level: int = 0  # of a heading
    step: int | None = None  # as written


def read(body: str, title: str = "") -> Outline:
    """The page's outline. `title` is that of its header, if it has one."""
    starts = [0, *(found.end() for found in LINE_END.finditer(body))]
    written = LINE_END.split(body)
    tokens, definitions = page_tokens(body)
    lines = _without_comments(written, tokens) if "<!--" in body else written
    if lines != written:
        tokens, definitions = page_tokens("\n".join(lines))

    def text_of(first: int, last: int) -> str:
        kept = (lines[at] for at in range(first, last) if lines[at].strip() or not written[at].strip())
        return "\n".join(kept).strip("\n").rstrip()

    blocks = _without_contents(list(_blocks(tokens, lines)))
    headings = [at for at, block in enumerate(blocks) if block.kind == "heading"]
    names = [plain(blocks[at].inlines[0][:_HEADING_CHARS]) or title for at in headings]
    anchors = _anchors(blocks, headings, names, lines)
    levels = [blocks[at].level for at in headings]
    is_titled = bool(levels) and (min(levels[1:], default=2) > levels[0] or (bool(title) and names[0] == title))
    if is_titled and levels[0] > 1 and not (names[0] == title or (headings[0] == 0 and len(levels) > 1)):
        is_titled = False
    sections: list[Section] = []
    above: list[Section] = []
    for number in range(is_titled, len(headings) + 1):
        is_opening, end = not sections, headings[number] if number < len(headings) else len(blocks)
        own = [each for each in blocks[0 if is_opening else headings[number - 1] : end] if each.kind != "heading"]
        parts = tuple(Part(kind, _renumbered(text_of(*span), step), step) for kind, span, step in _parts(own, lines))
        stop = starts[blocks[end].first] if end < len(blocks) else len(body)
        if is_opening:
            sections.append(Section(0, 0, (), anchors[0] if is_titled else (), parts, 0, stop))
            continue
        level, name = levels[number - 1], names[number - 1]
        above = [each for each in above if each.level < level]
        path, numbered = (*(each.heading for each in above), name), _NUMBERED.match(name)
        step = int(numbered[1] or numbered[2]) if numbered else None
        sections.append(Section(len(sections), level, path, anchors[number - 1], parts, sections[-1].stop, stop, step))
        above.append(sections[-1])
    defined = {label.casefold(): text_of(*span) for label, span in definitions.items()}
    return Outline(names[0] if is_titled else title, tuple(sections), defined)


def _without_comments(lines: list[str], tokens: Sequence["Token"]) -> list[str]:
    """The same number of lines, without the comments that start outside code."""
    text, starts = "\n".join(lines), [0, *accumulate(len(line) + 1 for line in lines)]
    code = [starts[at] for token in tokens if token.type in ("fence", "code_block") for at in token.map or ()]
    kept, done, at = [], 0, 0
    while found := _COMMENT.search(text, at):
        at = found.end()
        if (place := bisect(code, found.start())) % 2:
            at = code[place]
        elif not found["code"]:
            kept += [text[done : text.index("<!--", found.start())], "\n" * found[0].count("\n")]
            done = at
    return "".join([*kept, text[done:]]).split("\n")


def _blocks(tokens: Sequence["Token"], lines: Sequence[str]) -> Iterator[_Block]:
    opened: list[_Block] = []  # one block, or the items of one list
    for token in tokens:
        if token.type == "inline" and opened:
            opened[-1].inlines.append(token.content)
        elif token.map and token.level == 1 and token.type == "list_item_open":
            opened.append(_Block("item", token.map[0], token.map[1], step=int(token.info) if token.info else None))
        elif token.map and not token.level and not token.type.endswith("list_open"):
            level = int(token.tag[1]) if token.type == "heading_open" else 0
            opened.append(_Block(_KINDS.get(token.type, "markup"), token.map[0], token.map[1], level=level))
            opened[-1].inlines += [token.content] if token.type == "html_block" else []
        if not token.level and token.nesting <= 0:
            yield from _classified(opened, lines)
            opened = []


_KINDS: dict[str, Kind | Literal["heading"]] = {
    "heading_open": "heading",
    "paragraph_open": "prose",
    "html_block": "prose",
    "blockquote_open": "callout",
    "fence": "code",
    "code_block": "code",
    "table_open": "table",
}


def _classified(blocks: list[_Block], lines: Sequence[str]) -> list[_Block]:
    """One block or one list, told apart by what it holds: links, a table of contents, a callout or a step."""
    if not blocks or blocks[0].kind not in ("prose", "item"):
        return blocks
    first, inlines = blocks[0], [text for each in blocks for text in each.inlines]
    if len(blocks) == 1 and _CONTENTS_MACRO.fullmatch("\n".join(lines[first.first : first.last]).strip()):
        return [replace(first, kind="contents")]
    has_code = any("```" in lines[at] for at in range(first.first, blocks[-1].last))
    if not has_code and 2 * sum(bool(_HAS_LINK.search(text)) for text in inlines) > len(inlines):
        targets = [target for text in inlines if (target := _only_link(text))]
        if 2 * len(targets) > len(inlines):
            is_contents = all(target.startswith("#") for target in targets)
            return [_Block("contents" if is_contents else "links", first.first, blocks[-1].last)]
    if first.kind == "prose":
        if inlines[0].lstrip().startswith(("<", "{")) and not plain(inlines[0]) and "<img" not in inlines[0]:
            first.kind = "markup"
        elif (numbered := _NUMBERED.match(inlines[0])) and numbered[1]:
            first.step = int(numbered[1])
        elif _CALLOUT.match(inlines[0]):
            first.kind = "callout"
    return blocks


def _only_link(markdown: str) -> str | None:
    """The address, if the text is a link with at most a label before it."""
    found = list(pieces(markdown))
    target = next((target for _, target in found if target), None)
    label, _, rest = "".join(text for text, linked in found if not linked).rpartition(":")
    return target if len(label.split()) <= _LABEL_WORDS and not any(map(str.isalpha, rest)) else None


def _without_contents(blocks: list[_Block]) -> list[_Block]:
    """Marks a line in bold before a table of contents as its title, which goes with it."""
    for before, block in pairwise(blocks):
        if block.kind == "contents" and before.kind == "callout" and before.last - before.first == 1:
            text = before.inlines[0] if before.inlines else ""
            if text.startswith(("**", "__")) and len(plain(text).split()) <= 6 and not re.search(r"[.!]\W*$", text):
                before.kind = "contents"
    return blocks


def _anchors(blocks: list[_Block], headings: list[int], names: list[str], lines: list[str]) -> list[tuple[str, ...]]:
    """Each heading's anchors: the one that its attributes give, GitHub's, and those of tags in or before it."""
    seen: Counter[str] = Counter()
    anchors = []
    for at, name in zip(headings, names, strict=True):
        slug = _NOT_IN_SLUG.sub("", name.lower()).replace(" ", "-")
        anchors.append([*_ATTRIBUTE_ID.findall(blocks[at].inlines[0]), f"{slug}-{seen[slug]}" if seen[slug] else slug])
        seen[slug] += 1
    for at, block in enumerate(blocks):
        if block.kind != "code" and (owner := bisect(headings, at + (block.kind == "markup"))):
            anchors[owner - 1] += _TAG_ID.findall("\n".join(lines[block.first : block.last]))
    return [tuple(filter(None, each)) for each in anchors]


def _parts(blocks: list[_Block], lines: Sequence[str]) -> list[tuple[Kind, tuple[int, int], int | None]]:
    """A section's parts, each as its kind, its lines and its step's number."""
    parts: list[tuple[Kind, tuple[int, int], int | None]] = []
    written = number = 0
    last_step, is_open, before = -1, False, None
    for block in blocks:
        if block.kind in ("heading", "contents", "markup"):
            is_open, last_step = False, -1 if block.kind == "contents" else last_step
            continue
        if block.step is not None:
            # Markdown counts on by itself where every item is written `1.`
            follows = block.step in (written, written + 1) and last_step >= 0
            number, written = number + 1 if follows else block.step, block.step
            if follows and (number == written or all(kind == "code" for kind, *_ in parts[last_step + 1 :])):
                parts[last_step:] = [(parts[last_step][0], (parts[last_step][1][0], parts[-1][1][1]), number - 1)]
            elif follows:  # another list
                number = written
            last_step = len(parts)
            parts.append((block.kind, (block.first, block.last), number))
        elif is_open and before and _belongs(block, before, lines, in_step=parts[-1][2] is not None):
            parts[-1] = (parts[-1][0], (parts[-1][1][0], block.last), parts[-1][2])
        else:
            parts.append((block.kind, (block.first, block.last), None))
        is_open, before = True, block
    return parts


def _belongs(block: _Block, before: _Block, lines: Sequence[str], *, in_step: bool) -> bool:
    """Whether the block goes on with the one before it."""
    if block.kind == "code":
        return before.kind != "links"
    if block.kind == "item":
        return in_step
    last = next((line for line in reversed(lines[before.first : before.last]) if line.strip()), "")
    return before.kind != "code" and last.rstrip("*_ ").endswith(":")


def _renumbered(text: str, step: int | None) -> str:
    """The step with the number that a reader sees."""
    if step is None or not (found := _NUMBER.match(text, len(text) - len(text.lstrip()))):
        return text
    wider = " " * (len(str(step)) - len(found[0]))
    first, *rest = f"{text[: found.start()]}{step}{text[found.end() :]}".split("\n")
    return "\n".join([first, *(wider + line if line.startswith(" ") else line for line in rest)])
