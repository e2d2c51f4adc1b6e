"""A text's headings, paragraphs, lists, quotes, code and tables. Slack nests none of them in another."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from html import unescape
from itertools import chain, groupby
from typing import TYPE_CHECKING, Any, Literal

from adapters.slack.rich_text.parser import parsed, parser
from adapters.slack.rich_text.spans import Span, bold, leaves, spans_of, text_of
from adapters.slack.text_out import with_callout_title
from adapters.slack.web_api import Json
from app.chat.layout import width
from skills_store.markdown.blocks import read_blocks

if TYPE_CHECKING:
    from markdown_it.token import Token

_MOST_CHARS = 12_000  # that a text may grow to, with its tables' labels
_MOST_BYTES = 150_000  # of the 250,000 in a view
_MOST_HEADERS = 10  # each takes two of a message's 50 blocks
_HEADER_CHARS = 150
_MOST_INDENT = 8
_GRID_CHARS = 56  # a line of code in a modal
_PRE = re.compile(r"\s*<pre\b[^>]*>(?:\s*<code\b[^>]*>)?(.*?)(?:</code>\s*)?</pre>(.*)", re.DOTALL | re.IGNORECASE)

Row = list[list[Span]]


@dataclass(slots=True)
class _Paragraph:
    kind: Literal["text", "header", "item", "code"]
    spans: list[Span]
    quoted: bool = False
    depth: int = 0  # how many lists it is in
    number: int | None = None  # of an item in a numbered list


def rich_blocks(markdown: str) -> list[Json]:
    """The blocks for a text that fits one message. The first call for a text blocks while it is parsed."""
    return list(_blocks(_paragraphs(markdown)))


def drawn_size(markdown: str) -> int:
    """How many characters its blocks show."""
    return _size(_paragraphs(markdown))


@lru_cache(8)  # a text is measured, and then drawn
def _paragraphs(markdown: str) -> list[_Paragraph]:
    """The text's paragraphs. What would outgrow Slack's limits is shown as it is written."""
    references: dict[str, Any] = {}
    blocks = (each if each.kind == "code" else each.map(with_callout_title) for each in read_blocks(markdown))
    tokens = parsed("\n".join(line for each in blocks for line in each.lines), references)
    if all(token.level < parser().options.maxNesting - 1 for token in tokens):  # the parser drops what is deeper
        for labelled in (True, False):
            found = _Reader(markdown, references, labelled).read(tokens)
            if _size(found) <= _MOST_CHARS and len(json.dumps(list(_blocks(found)))) <= _MOST_BYTES:
                return found
    return [_Paragraph("code", [Span(markdown)])]


def _size(paragraphs: list[_Paragraph]) -> int:
    return sum(width(text_of(each.spans)) + 2 for each in paragraphs)


@dataclass(slots=True)
class _Reader:
    """Flattens the parser's tokens into paragraphs."""

    source: str
    references: dict[str, Any]
    labelled: bool  # each cell of a wide table gets its column's name
    done: list[_Paragraph] = field(default_factory=list)
    lists: list[int | None] = field(default_factory=list)  # the next number in each that is open
    quotes: int = 0
    item: _Paragraph | None = None  # which takes the next paragraph, if nothing has come between

    def read(self, tokens: Sequence["Token"]) -> list[_Paragraph]:
        rows: list[Row] = []
        for before, token in zip([*tokens[:1], *tokens], tokens, strict=False):
            match token.type:
                case "bullet_list_open" | "ordered_list_open":
                    self.lists.append(int(token.attrs.get("start", 1)) if token.tag == "ol" else None)
                case "bullet_list_close" | "ordered_list_close":
                    self.lists.pop()
                case "list_item_open":
                    number = self.lists[-1]
                    self.lists[-1] = None if number is None else number + 1
                    self.item = self._add("item", [], number)
                case "list_item_close":
                    self.item = None
                case "blockquote_open" | "blockquote_close":
                    self.quotes += token.nesting
                    self.item = None
                case "fence" | "code_block":
                    self._add("code", [Span(token.content.strip("\n"))])
                case "html_block":
                    self._html(token.content)
                case "tr_open":
                    rows.append([])
                case "table_close":
                    self._table(rows[0], rows[1:])
                    rows = []
                case "inline" if rows:
                    rows[-1].append(spans_of(token.children or (), self.source))
                case "inline":
                    self._text(spans_of(token.children or (), self.source), before.tag)
        return self.done

    def _add(
        self, kind: Literal["text", "header", "item", "code"], spans: list[Span], number: int | None = None
    ) -> _Paragraph:
        self.done.append(_Paragraph(kind, spans, self.quotes > 0, len(self.lists), number))
        self.item = None
        return self.done[-1]

    def _text(self, spans: list[Span], tag: str) -> None:
        spans = spans if tag == "p" else bold(spans)
        if spans and self.item:
            self.item.spans += [Span("\n"), *spans] if self.item.spans else spans
        elif spans:
            is_plain = width(text_of(spans)) <= _HEADER_CHARS and not any(each.url for each in spans)
            self._add("header" if tag in ("h1", "h2") and is_plain and not self.quotes else "text", spans)

    def _html(self, html: str) -> None:
        if found := _PRE.match(html):
            self._add("code", [Span(unescape(found[1]).strip("\n"))])
        self.read(parser(html_blocks=False).parse(found[2] if found else html, self.references))

    def _table(self, head: Row, body: list[Row]) -> None:
        """A narrow table as a grid. Another gets an item for each row, since a grid would wrap, and lose its links."""
        rows = [head, *body] if any(head) else body
        widths = [max(len(text_of(cell)) for cell in column) for column in zip(*rows, strict=True)]
        is_plain = not any(span.url or "\n" in span.text for row in rows for cell in row for span in cell)
        if self.labelled and is_plain and sum(widths) + 2 * len(widths) <= _GRID_CHARS:
            lines = ["  ".join(map(str.ljust, map(text_of, row), widths)).rstrip() for row in rows]
            lines[1:1] = ["  ".join("-" * each for each in widths)] * any(head)
            self._add("code", [Span("\n".join(lines))])
            return
        self.lists.append(None)
        if self.labelled and body:
            for row in body:
                pairs = ((name, cell) for name, cell in zip(head, row, strict=True) if cell)
                self._add("item", _joined([[*bold([*a, Span(": ")]), *b] if a else b for a, b in pairs], "\n"))
        else:
            for row in rows:
                self._add("item", bold(_joined(row, " | ")) if row is head else _joined(row, " | "))
        self.lists.pop()


def _joined(cells: Row, between: str) -> list[Span]:
    return list(chain.from_iterable([Span(between), *cell] for cell in cells))[1:]


def _blocks(paragraphs: list[_Paragraph]) -> Iterator[Json]:
    has_room = sum(each.kind == "header" for each in paragraphs) <= _MOST_HEADERS
    for is_header, alike in groupby(paragraphs, key=lambda each: has_room and each.kind == "header"):
        if is_header:
            for each in alike:
                yield {"type": "header", "text": {"type": "plain_text", "text": text_of(each.spans), "emoji": False}}
        else:
            yield {"type": "rich_text", "elements": _elements(list(alike))}


def _elements(paragraphs: list[_Paragraph]) -> list[Json]:
    elements: list[Json] = []
    for each in paragraphs:
        last: Json = elements[-1] if elements else {}
        border = {"border": 1} if each.quoted else {}
        if each.kind == "code":
            elements.append({"type": "rich_text_preformatted", **border, "elements": leaves(each.spans)})
        elif each.kind == "item" and each.number != 0:  # Slack counts from 1
            style, indent = "ordered" if each.number else "bullet", min(each.depth - 1, _MOST_INDENT)
            same = (last.get("style"), last.get("indent"), "border" in last) == (style, indent, each.quoted)
            if not same or (each.number and each.number != last["offset"] + len(last["elements"]) + 1):
                offset = {"offset": each.number - 1} if each.number else {}
                last = {"type": "rich_text_list", "style": style, "indent": indent, **offset, **border, "elements": []}
                elements.append(last)
            last["elements"].append({"type": "rich_text_section", "elements": leaves(each.spans)})
        else:
            kind = "rich_text_quote" if each.quoted else "rich_text_section"
            spans = [Span("0. "), *each.spans] if each.kind == "item" else each.spans
            if last.get("type") == kind:
                last["elements"] += leaves([Span("\n\n"), *spans])
            else:  # Slack leaves no gap between elements
                gap = [Span("\n")] if last and not (each.depth or each.quoted) else []
                elements.append({"type": kind, "elements": leaves([*gap, *spans])})
    return elements
