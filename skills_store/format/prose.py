"""What a Markdown text says in words: for a file that has no description, and for search by meaning."""

import re
from collections.abc import Iterator
from html import unescape
from itertools import dropwhile

from skills_store.guard.allowlist import concealed
from skills_store.markdown.fences import tokenize

SUMMARY_CHARS = 300
_LOOKED_AT = 8000  # the opening is enough, and bounds the parser's time
# What a site generator or a note tool would have replaced or hidden.
_TEMPLATE = re.compile(
    r"\{\{[<%][^{}]*\}\}|\{%[^{}]*%\}|\{[:#][^{}]*\}|!\[\[[^\[\]]*\]\]|(?s:%%.{0,2000}?%%)|^ *\{\{[^{}]*\}\} *(?=\r?$)",
    re.MULTILINE,
)
_MARKS = re.compile(r"(?m)\[(?:TOC|!\w+)\][+-]?|^(?:!!!|\?\?\?\+?|===) .*|^--8<--.*|^(?:#[\w/-]+ *)+$")
_WIKI_LINK = re.compile(r"\[\[(?:[^\[\]|]*\|)?([^\[\]|]*)\]\]")
_ADDRESS = re.compile(r"https?://\S+")
_TOML_HEADER = re.compile(r"\A\+\+\+\s.*?^\+\+\+", re.DOTALL | re.MULTILINE)
_HTML = re.compile(r"<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1>|\Z)|<[^<>]*>", re.DOTALL)
_LABEL = re.compile(r"([\w ]{1,25}): ?(\S.*)")  # `Owner: Payments team`
_BOLD_TITLE = re.compile(r"(?:\*\*|__)[^*_.!?\n]{1,40}(?:\*\*|__):?")
_DESCRIBES = {"description", "summary", "purpose", "overview", "when to use", "symptom", "symptoms"}
# What a wiki or a site generator puts above the text: a byline, or an MDX import.
_BOILERPLATE = re.compile(
    r"(?i:(?:created|written|owned|maintained|authors?|owners?|updated|last \w+ed)"
    r"(?::| by | on | at | \d))"
    r"""|import .* from ['"]|export (?:const|default|function) """
)


def summary(markdown: str) -> str:
    """The first paragraph of prose, else the first heading, else the first words."""
    blocks = list(_blocks(markdown))
    paragraphs = (text for kind, text in blocks if kind == "paragraph")
    headings = (text for kind, text in blocks if kind == "heading")
    others = (text for _, text in blocks)
    return _shorten(next(paragraphs, "") or next(headings, "") or next(others, ""))


def title(markdown: str) -> str:
    return next((text for kind, text in _blocks(markdown) if kind == "heading"), "")


def opening_words(markdown: str, *, headings: bool = True, code: bool = False) -> list[str]:
    """The words at the start of the text, with no markup or addresses."""
    wanted = {"code": code, "heading": headings}
    return [word for kind, text in _blocks(markdown) if wanted.get(kind, True) for word in text.split()]


def _blocks(markdown: str) -> Iterator[tuple[str, str]]:
    start = concealed(markdown.lstrip("\r\n")[:_LOOKED_AT])  # a summary would part a value from its pragma
    opening = _TEMPLATE.sub("", _TOML_HEADER.sub("", start))
    tokens = tokenize(_WIKI_LINK.sub(r"[\1](-)", opening))
    for at, token in enumerate(tokens):
        if token.type in ("fence", "code_block") and token.content.strip():
            yield "code", " ".join(token.content.split())
        if token.type == "html_block" and (inner := unescape(_HTML.sub(" ", token.content)).split()):
            yield "other", " ".join(inner)
        if token.type != "inline":
            continue
        words, unlinked, in_link = "", "", False
        for child in token.children or ():
            in_link = child.type == "link_open" or (in_link and child.type != "link_close")
            piece = child.content if child.type in ("text", "code_inline") else "\n" * child.type.endswith("break")
            words += piece
            unlinked += "" if in_link else _ADDRESS.sub("", piece)
        words = _MARKS.sub("", words).strip()
        if not any(map(str.isalnum, words)):
            continue
        opener = tokens[at - 1]
        in_quote = opener.level == 1 and tokens[at - 2].type == "blockquote_open"
        stands_alone = (opener.level == 0 or in_quote) and any(map(str.isalpha, _MARKS.sub("", unlinked)))
        if opener.type == "heading_open":
            yield "heading", " ".join(words.split())
        else:
            prose = _prose(words) if stands_alone and not _BOLD_TITLE.fullmatch(token.content) else ""
            yield "paragraph" if prose else "other", " ".join((prose or words).split())


def _prose(paragraph: str) -> str:
    """The paragraph without the labels and bylines that open it. A lone word, such as "Done!", is not prose."""
    lines = [line.strip() for line in paragraph.splitlines()]
    labels = [_LABEL.fullmatch(line) for line in lines]
    if all(labels) and len(lines) > 1:
        return next((label[2] for label in labels if label and label[1].lower() in _DESCRIBES), "")
    text = "\n".join(dropwhile(_is_boilerplate, lines))
    return "" if text.isascii() and len(text.split()) < 2 else text


def _is_boilerplate(line: str) -> bool:
    label = _LABEL.fullmatch(line)
    is_short = label and len(label[2].split()) <= 4 and label[1].lower() not in _DESCRIBES and not line.endswith(".")
    return bool(is_short or _BOILERPLATE.match(line))


def _shorten(text: str) -> str:
    if len(text) <= SUMMARY_CHARS:
        return text
    start = text[: SUMMARY_CHARS - 1]
    sentences = start[: start.rfind(". ") + 1]
    return sentences if len(sentences) > SUMMARY_CHARS // 3 else start.rsplit(" ", 1)[0] + "…"
