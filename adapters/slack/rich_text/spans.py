"""A paragraph's text, with its styles and links."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from html import unescape
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote

from adapters.slack.web_api import Json

if TYPE_CHECKING:
    from markdown_it.token import Token

_LEAF_CHARS = 1500  # a text of Slack's holds 3,000, and an emoji counts as two
_WRAPPED = 60  # characters, from which a line was most likely broken only to fit an editor
_CELL_END = " | "  # in a table of HTML
_SAFE_URL = re.compile(r"(?=.{1,3000}$)(?:https?://[^\s/?#]|mailto:\S)\S*", re.IGNORECASE)
_TAG = re.compile(r"<(/?)([a-zA-Z][\w-]*)")
_ATTRIBUTE = re.compile(r"""\s(href|src|alt)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""", re.IGNORECASE)

_STYLES = {
    **dict.fromkeys(("strong", "b", "summary", "th", "dt", "h1", "h2", "h3", "h4", "h5", "h6"), "bold"),
    **dict.fromkeys(("em", "i"), "italic"),
    **dict.fromkeys(("s", "del", "strike"), "strike"),
    **dict.fromkeys(("code", "kbd", "tt", "pre"), "code"),
}
_LINES = {"p", "div", "li", "tr", "dt", "dd", "summary", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6"}
_FRAMES = {"a", "span", "font", "u", "sub", "sup", "small", "center", "ul", "ol", "dl", "table", "thead", "tbody", "td"}
_UNPAIRED = {"br", "hr", "img", "details", "div", "p"}  # their end, if they have one, may be on another page


class Span(NamedTuple):
    text: str
    styles: frozenset[str] = frozenset()
    url: str = ""


def spans_of(tokens: Sequence["Token"], source: str) -> list[Span]:
    """A paragraph's spans. `source` is the whole text, which tells a tag from a placeholder such as `<table>`."""
    spans: list[Span] = []
    column = 0
    for span in _spans(tokens, source):
        if span.text == "\r" and spans and spans[-1].text == _CELL_END:
            continue
        text = span.text.replace("\r", " " if column >= _WRAPPED else "\n")
        if column or text.strip() or (spans and span.text == "\n" and spans[-1].text != "\n"):
            spans.append(span._replace(text=text))
        column = 0 if span.text in ("\r", "\n") else column + len(text)
    while spans and not spans[-1].text.strip():
        spans.pop()
    return spans


def bold(spans: Iterable[Span]) -> list[Span]:
    return [each._replace(styles=each.styles | {"bold"}) for each in spans]


def text_of(spans: Iterable[Span]) -> str:
    return "".join(each.text for each in spans)


def leaves(spans: Iterable[Span]) -> list[Json]:
    """The spans as Slack's elements, of which there must be one."""
    found: list[Json] = []
    for (styles, url), alike in groupby(spans, key=lambda each: each[1:]):
        kind = {"type": "link", "url": url} if url else {"type": "text"}
        style = {"style": dict.fromkeys(sorted(styles), True)} if styles else {}
        text = text_of(alike)
        found += [{**kind, "text": text[at : at + _LEAF_CHARS], **style} for at in range(0, len(text), _LEAF_CHARS)]
    return found or [{"type": "text", "text": " "}]


def _spans(tokens: Sequence["Token"], source: str) -> Iterator[Span]:
    """Each piece of text. A line's end that Markdown may join is `\\r`."""
    opened: Counter[str] = Counter()
    target, label = "", ""
    for token in tokens:
        tag, nesting, attributes = _tag(token, source)
        text, url, styles = "" if tag else token.content, target, set(+opened)
        if tag in _STYLES and token.type != "code_inline":
            opened[_STYLES[tag]] = max(0, opened[_STYLES[tag]] + nesting)
        if token.type == "code_inline":
            text, styles = token.content, styles | {"code"}
        elif token.type == "address":
            url = text
        elif token.type == "softbreak":
            text = "\r"
        elif tag == "a" and nesting > 0:
            target, label = attributes.get("href", ""), ""
        elif tag == "a":
            text, target = _after_link(target, label), ""
        elif tag == "img":
            alt = (attributes.get("alt") or (token.content if token.type == "image" else "")).strip()
            text, url = f"[image: {alt}]" if alt else "[image]", target or attributes.get("src", "")
        elif tag == "li" and nesting > 0:
            text = "• "
        elif tag in ("td", "th") and nesting < 0:
            text = _CELL_END
        elif tag in ("br", "hr") or (tag in _LINES and nesting < 0):
            text = "\n"
        if text:
            label += text
            yield Span(text, frozenset(styles), url if _SAFE_URL.fullmatch(url) else "")


def _after_link(target: str, label: str) -> str:
    """The address of a link that cannot be clicked, or has no words."""
    if _SAFE_URL.fullmatch(target):
        return "" if label.strip() else target
    path = unquote(target)
    return "" if path in ("", label) or path.startswith(("#", "data:")) else f" ({path})"


def _tag(token: "Token", source: str) -> tuple[str, int, dict[str, str]]:
    """The HTML tag that the token stands for, whether it opens or closes, and its attributes. Text has no tag."""
    if token.type != "html_inline":
        return token.tag, token.nesting, {key: str(value) for key, value in token.attrs.items()}
    if token.content.startswith("<!--"):
        return "comment", 0, {}
    found = _TAG.match(token.content)
    name = found[2].lower() if found else ""
    is_known = name in _STYLES or name in _LINES or name in _FRAMES
    if not found or not (name in _UNPAIRED or (is_known and (f"</{found[2]}>" in source or "=" in token.content))):
        return "", 0, {}
    attributes = {key.lower(): unescape("".join(values)) for key, *values in _ATTRIBUTE.findall(token.content)}
    return name, -1 if found[1] else 1, attributes
