"""What a Markdown text says about itself, for a file that has no description."""

import re
from collections.abc import Iterator

SUMMARY_CHARS = 300
_LOOKED_AT = 8000  # the opening is enough, and bounds the parser's time
_TEMPLATE_TAG = re.compile(r"\{\{[<%][^{}]*\}\}|\{%[^{}]*%\}|\{:[^{}]*\}|\[(?:TOC|!\w+)\]|^!!! \w+")
_LABEL = re.compile(r"[\w ]{1,25}: ?\S+(?: \S+){0,3}")  # `Owner: Payments team`


def summary(markdown: str) -> str:
    """The first paragraph of prose, else the first heading, else the first words."""
    blocks = list(_blocks(markdown))
    paragraphs = (text for kind, text in blocks if kind == "paragraph")
    headings = (text for kind, text in blocks if kind == "heading")
    others = (text for _, text in blocks)
    return _shorten(next(paragraphs, "") or next(headings, "") or next(others, ""))


def title(markdown: str) -> str:
    return next((text for kind, text in _blocks(markdown) if kind == "heading"), "")


def _blocks(markdown: str) -> Iterator[tuple[str, str]]:
    from markdown_it import MarkdownIt  # most files have a description, and never need it

    tokens = MarkdownIt("commonmark").enable("table").parse(markdown.lstrip("\r\n")[:_LOOKED_AT])
    for at, token in enumerate(tokens):
        if token.type in ("fence", "code_block") and token.content.strip():
            yield "other", " ".join(token.content.split())
        if token.type != "inline":
            continue
        words, unlinked, in_link = "", "", False
        for child in token.children or ():
            in_link = child.type == "link_open" or (in_link and child.type != "link_close")
            piece = child.content if child.type in ("text", "code_inline") else "\n" * child.type.endswith("break")
            words += piece
            unlinked += "" if in_link else piece
        words = _TEMPLATE_TAG.sub("", words).strip()
        if not any(map(str.isalnum, words)):
            continue
        opener = tokens[at - 1]
        in_quote = opener.level == 1 and tokens[at - 2].type == "blockquote_open"
        is_prose = (opener.level == 0 or in_quote) and any(map(str.isalpha, unlinked)) and not _is_labels(words)
        kind = "heading" if opener.type == "heading_open" else "paragraph" if is_prose else "other"
        yield kind, " ".join(words.split())


def _is_labels(text: str) -> bool:
    return all(_LABEL.fullmatch(line.strip()) and not line.endswith(".") for line in text.splitlines())


def _shorten(text: str) -> str:
    if len(text) <= SUMMARY_CHARS:
        return text
    start = text[: SUMMARY_CHARS - 1]
    sentences = start[: start.rfind(". ") + 1]
    return sentences if len(sentences) > SUMMARY_CHARS // 3 else start.rsplit(" ", 1)[0] + "…"
