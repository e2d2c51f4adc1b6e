"""A page as a flat row of blocks: the paragraphs, headings, tables and code at its margin, and each list item."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING, Literal

import regex

from skills_store.markdown.outline import Kind

if TYPE_CHECKING:
    from markdown_it.token import Token

    from skills_store.markdown.parser import Parsed
    from skills_store.markdown.site_markup import Markup

_STEP_LINE = re.compile(
    r"[*_]{0,2}step (\d{1,3})(?=[*_]{0,2}(?:[:)]|\.(?!\d)| [-–—(]|\s*$))|(\*\*)?(\d{1,3})[.)]\** ", re.I
)
_TABLE_RULE = re.compile(r"^(?=.*\|)(?=.*-)[ \t|:-]++$", re.MULTILINE)
_CALLOUT = regex.compile(
    r"!!|\[!|:\w+:|\p{Extended_Pictographic}|\*\*|__|<(?:b|strong)>|[*_]?(?:\p{Lu}{3,}[:!]|\p{Lu}\w+[:!][*_]?\s)|\w{1,4}[：！]"
)
_DIRECTIVE = re.compile(r"\{(?:admonition|attention|caution|danger|important|note|warning)\}")  # MyST's
_ID = re.compile(
    r"""<(?:a|span|div|p|section|details|h\d)\s(?:[^<>]{0,200}?\s)?(?:name|id) ?= ?["']?([^\s"'<>]+)"""
    r"|\{:? ?#([^\s{}]++)[^{}]*+\}|\A\(([\w.:-]+)\)=",
    re.IGNORECASE,
)
_CODE_SPAN = re.compile(r"`[^`\n]*`")


@dataclass(slots=True)
class PageBlock:
    kind: Kind | Literal["heading", "markup"]
    first: int  # line
    last: int  # the line after it
    texts: list[str] = field(default_factory=list)  # of each paragraph in it
    level: int = 0  # of a heading
    step: int | None = None  # as written
    list_at: int | None = None  # the first line of an item's list
    box: int | None = None  # the first line of the admonition, tab or `<details>` that it is in
    has_code: bool = False
    is_quote: bool = False
    ids: tuple[str, ...] = ()  # the anchors that its author set
    headings: tuple[str, ...] = ()  # nested in it, so that they start no section

    @property
    def text(self) -> str:
        return self.texts[0] if self.texts else ""


def blocks_of(page: "Parsed") -> list[PageBlock]:
    blocks: list[PageBlock] = []
    boxes: list[int | None] = []
    written = None  # the last step's number
    for token, inner, list_at in _outermost(page.tokens):
        block = _block(token, inner, list_at)
        markup: Markup | None = token.meta.get("markup")
        if block.kind == "heading":
            boxes, written = [], None
        elif markup and markup.depth < 0:
            del boxes[-1:]
        elif markup and markup.depth > 0 and (markup.text or not markup.source.startswith("<") or markup.indents):
            boxes.append(block.first if markup.text else boxes[-1] if boxes else None)
        block.box = boxes[-1] if boxes else None
        for each in _by_step(block, written) if token.type == "inline" else [block]:
            written = written if each.step is None else each.step
            blocks.append(each)
    return blocks


def _outermost(tokens: list["Token"]) -> Iterator[tuple["Token", list["Token"], int | None]]:
    """Each block's token, those inside it, and the first line of its list."""
    starts, list_at = [], None
    for at, token in enumerate(tokens):
        if token.level == 0:
            list_at = token.map[0] if token.map and token.type.endswith("list_open") else None
        if token.level == (list_at is not None):
            starts.append((at, list_at))
    for (at, list_at), (stop, _) in pairwise([*starts, (len(tokens), None)]):
        yield tokens[at], tokens[at + 1 : stop], list_at


def _block(token: "Token", inner: list["Token"], list_at: int | None) -> PageBlock:
    first, last = token.map or (0, 0)
    block, before = PageBlock("markup", first, last, list_at=list_at, is_quote=token.type == "blockquote_open"), token
    ids: list[str] = []
    headings = []
    for each in (token, *inner):
        if each.type in ("fence", "code_block") or each.content[:4] == "<pre":
            block.has_code = True
        elif each.type in ("inline", "html_block", "markup"):
            block.texts += [each.content] if each.content else []
            ids += _ids(each.meta["markup"].source if each.meta else each.content)
            headings += [each.content] if before.type == "heading_open" and before is not token else []
        before = each
    block.ids, block.headings = tuple(ids), tuple(headings)
    block.kind = _kind(token, block)
    if token.type == "heading_open":
        block.level = int(token.tag[1])
    elif block.kind == "heading":  # in HTML
        marks, _, block.texts[0] = block.text.partition(" ")
        block.level = len(marks)
    elif token.type == "list_item_open" and token.info:
        block.step = int(token.info)
    return block


def _kind(token: "Token", block: PageBlock) -> Kind | Literal["heading", "markup"]:
    if not (block.texts or block.has_code):
        return "markup"
    match token.type:
        case "markup":
            markup: Markup = token.meta["markup"]
            return markup.kind
        case "heading_open":
            return "heading"
        case "list_item_open":
            return "item"
        case "blockquote_open":
            return "callout"
    if block.has_code:
        return "callout" if _DIRECTIVE.match(token.info) else "code"
    if block.text.startswith("<table") or ("|" in block.text and _TABLE_RULE.search(block.text)):
        return "table"
    return "callout" if _CALLOUT.match(block.text) else "prose"


def _ids(text: str) -> list[str]:
    if "<" not in text and "{" not in text and not text.startswith("("):
        return []
    return ["".join(found) for found in _ID.findall(_CODE_SPAN.sub("", text))]


def _by_step(paragraph: PageBlock, written: int | None) -> Iterator[PageBlock]:
    """The paragraph, cut before each step that Markdown does not take for one: `Step 2:`, or `2.` under a line."""
    lines, cuts = paragraph.text.split("\n"), dict[int, int | None]({0: None})
    for at, line in enumerate(lines):
        found = _STEP_LINE.match(line)
        if found and (found[1] or found[2] or int(found[3]) - 1 == written):
            cuts[at] = written = int(found[1] or found[3])
    if len(cuts) == 1 and cuts[0] is None:
        yield paragraph
        return
    for start, stop in pairwise([*cuts, len(lines)]):
        span, step = (paragraph.first + start, paragraph.first + stop), cuts[start]
        block = PageBlock("prose", *span, ["\n".join(lines[start:stop])], step=step, box=paragraph.box)
        if step is None or not start:
            block.ids = paragraph.ids
        if step is None:
            block.kind = paragraph.kind
        elif lines[start][0].isdigit():
            block.kind = "item"
        yield block
