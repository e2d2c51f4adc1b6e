"""What a line or a paragraph of Markdown says, without its markup."""

import re
from collections.abc import Iterator
from html import unescape

from skills_store.markdown.fences import inline_tokens

MOST_CHARS = 2000  # of one paragraph. The parser takes seconds over much more, if it is hostile

# What a site generator or a note tool would have replaced or hidden.
_TEMPLATE = re.compile(r"\{\{[<%][^{}]*\}\}|\{%[^{}]*%\}|<%[^%]*%>|\{[:#][^{}]*\}|!\[\[[^\[\]]*\]\]|\[!\w+\][+-]?")
_WIKI_LINK = re.compile(r"\[\[(?:[^\[\]|]*\|)?([^\[\]|]*)\]\]")
_REFERENCE = re.compile(r"(?<=\])\[[^\[\]]*\]")
_ADDRESS = re.compile(r"(https?://\S+)")
_MARKUP = re.compile(r"[\[<{*_`\\&~]|https?:")


def pieces(markdown: str) -> Iterator[tuple[str, str | None]]:
    """The text piece by piece, each with the address that it links to, if it does."""
    markdown = markdown[:MOST_CHARS]
    if not _MARKUP.search(markdown):
        yield markdown, None
        return
    target = None
    for token in inline_tokens(_WIKI_LINK.sub(r"[\1](-)", _REFERENCE.sub("(-)", _TEMPLATE.sub("", markdown)))):
        if token.type in ("link_open", "link_close"):
            target = str(token.attrs["href"]) if token.nesting > 0 else None
        elif token.type == "text" and target is None:
            for at, text in enumerate(_ADDRESS.split(unescape(token.content))):
                yield text, text if at % 2 else None
        elif token.type in ("text", "code_inline"):
            yield token.content, target
        elif token.type.endswith("break"):
            yield "\n", target


def plain(markdown: str) -> str:
    """The words, on one line."""
    return " ".join("".join(text for text, _ in pieces(markdown)).split())
