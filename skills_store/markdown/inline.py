"""What a line or a paragraph of Markdown says, without its markup."""

import re
from collections.abc import Iterator

from skills_store.markdown.fences import inline_tokens

MOST_CHARS = 2000  # of one paragraph. The parser takes seconds over much more, if it is hostile

# What a site generator or a note tool would have replaced or hidden, and the second half of a link that needs its page.
_TEMPLATE = re.compile(
    r"(?P<code>(?<!`)(`++)[^`]++\2(?!`))|(?P<reference>(?<=\])\[[^\[\]]*\])"
    r"|(?<!!)\[\[(?:[^\[\]|]*\|)?(?P<wiki>[^\[\]|]*)\]\]"
    r"|\{\{[<%][^{}]*\}\}|\{%[^{}]*%\}|<%[^%]*%>|\{[:#][^{}]*\}|!\[\[[^\[\]]*\]\]|\[!\w+\][+-]?"
)
_ADDRESS = re.compile(r"(https?://\S+)")
_MARKUP = re.compile(r"[\[<{*`\\&~]|(?<![^\W_])_|https?:")
_TO_ESCAPE = re.compile(r"[\\`*\[\]<~]|(?<![^\W_])_|_(?![^\W_])")
# Any other tag is a placeholder, such as `<pod>`.
_HTML = re.compile(
    r"<(?:[!/]|[^<>]*[=/]|(?:a|b|i|u|s|p|br|em|tt|h\d|strong|code|kbd|span|su[bp]|small|mark|del|ins|font|div|center"
    r"|[uo]l|li|t[rdh]|table|thead|tbody|pre|details|summary|blockquote)>)",
    re.IGNORECASE,
)


def pieces(markdown: str, *, placeholders: bool = True) -> Iterator[tuple[str, str | None]]:
    """The text piece by piece, each with the address that it links to, if it does."""
    markdown = markdown[:MOST_CHARS]
    if not _MARKUP.search(markdown):
        yield markdown, None
        return
    target = None
    for token in inline_tokens(_TEMPLATE.sub(_as_commonmark, markdown)):
        if token.type in ("link_open", "link_close"):
            target = str(token.attrs["href"]) if token.nesting > 0 else None
        elif token.type == "text" and target is None:
            for at, text in enumerate(_ADDRESS.split(token.content)):
                yield text, text if at % 2 else None
        elif token.type in ("text", "code_inline"):
            yield token.content, target
        elif token.type.endswith("break") or token.content.startswith(("<br", "</p>", "</h", "</li>", "</td>")):
            yield "\n", target
        elif placeholders and token.type == "html_inline" and not is_html(token.content, markdown):
            yield token.content, target


def plain(markdown: str) -> str:
    """The words, on one line."""
    return " ".join("".join(text for text, _ in pieces(markdown)).split())


def as_markdown(words: str) -> str:
    """Markdown that shows these words as they are."""
    return _TO_ESCAPE.sub(r"\\\g<0>", words)


def _as_commonmark(found: re.Match[str]) -> str:
    return found["code"] or ("(-)" if found["reference"] else f"[{found['wiki']}](-)" if found["wiki"] else "")


def is_html(tag: str, markdown: str) -> bool:
    """Whether what looks like a tag in this text is one, and no placeholder such as `<pod>`."""
    return _HTML.match(tag) is not None or f"</{tag[1:]}" in markdown
