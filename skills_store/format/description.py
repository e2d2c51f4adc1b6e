"""The description that we make up for a file that has none: its title, and its first real sentence."""

import re
from collections.abc import Iterator
from itertools import islice

from skills_store.format.header import Header
from skills_store.guard.allowlist import concealed
from skills_store.markdown.inline import pieces, plain
from skills_store.markdown.outline import Outline, Part
from skills_store.markdown.reading import read

MOST_CHARS = 300
_LOOKED_AT = (2000, 8000, 32_000)  # characters. Each is read only if the one before had no sentence
_PARAGRAPHS = 40
_LINK = "\0"  # before and after one
_SHORT_WORDS = 13
_MARGIN = re.compile(r"^[ \t>]*+(?:(?:[-*+]|\d++[.)]|#++) ++(?:\[[ xX]\] )?)?", re.MULTILINE)
_BREAK = re.compile(r"\n[ \t>]*+(?:\n|(?=[-*+] |\d+[.)] |```|~~~|\|))")
_FIELD = re.compile(r"[\w ]{1,30}[:：] *(?=\S)")  # `Owner: Payments`
_END = re.compile(r"""(?<!\b\w\.\w)(?<!\b\w)[.!?]["')\0]*+(?=\s+(?![a-z])|$)|(?<=\b\w)[.!?]\0?$|[。！？]""")
_DATE = re.compile(r"\b(?:19|20)\d\d\b[\d\s:./-]*+(?:\w{1,3}\W*)?$")
_WORD = re.compile(r"[\u3040-\u9fff\u0e00-\u0e7f]{2}|(?<![#\w-])[^\d\W]\S*")  # these scripts have no spaces


def made_up(header: Header) -> str:
    """The description, or nothing for a file with no text."""
    given = "" if concealed(lines := "".join(header.lines)) != lines else header.text_of("title")
    for size in _LOOKED_AT:
        outline = read(start := _start(header.body, size), given)
        title = plain(given) or outline.title or _likely_title(outline)
        sentences = [*filter(None, map(_sentence, islice(_paragraphs(outline), _PARAGRAPHS)))]
        if not all(map(_is_pointer, sentences)) or len(header.body) <= size:
            break
    sentence = min(sentences, key=_is_pointer, default="").replace(_LINK, "").rstrip(": ")
    if title and sentence and not sentence.startswith(title):
        return _shortened(f"{title}{': ' if title[-1] not in '.!?:。' else ' '}{sentence}")
    return _shortened(sentence or title or _first_words(outline, start))


def is_made_up(header: Header) -> bool:
    """Whether its description is the one that we would make up, or a piece of its text, as earlier releases took."""
    description = header.text_of("description").removeprefix(f"{header.text_of('title')}: ")
    if not description or made_up(header) in (description, header.text_of("description")):
        return bool(description)
    paragraphs = _BREAK.split(_start(header.body, _LOOKED_AT[1]))
    text = "\n".join("".join(words for words, _ in pieces(_MARGIN.sub("", each))) for each in paragraphs)
    words = r"\s+".join(map(re.escape, description[:MOST_CHARS].removesuffix("…").split()))
    is_cut = len(description) > MOST_CHARS // 3
    return re.search(rf"(?m)^ *{words}{'' if is_cut else ' *$'}", text) is not None


def first_heading(header: Header) -> str:
    outline = read(_start(header.body, _LOOKED_AT[1]))
    return outline.title or next((each.heading for each in outline.sections[1:]), "")


def _start(body: str, size: int) -> str:
    """The body's first lines. Allowlisted values are masked, since a description would part them from their pragma."""
    text = body.lstrip("\r\n").replace("\r\n", "\n").replace("\r", "\n")
    # It ends with a paragraph, or else a line, so that no sentence and no pragma is cut.
    stop = text.find("\n\n", size, 2 * size) + 1 or text.find("\n", size) + 1 or None
    return concealed(text[:stop])[: 2 * size]


def _likely_title(outline: Outline) -> str:
    """The first of several top headings, or one at the very top that is too long to name a mere section."""
    first = outline.sections[min(1, len(outline.sections) - 1)]
    is_title = first.level == 1 or (not outline.opening.content and first.step is None and first.heading.count(" ") > 2)
    return first.heading if is_title else ""


def _paragraphs(outline: Outline) -> Iterator[str]:
    """The paragraphs that may say what the page is about. In each section, plain prose comes before the rest."""
    for section in outline.sections:
        parts = [part for part in section.parts if part.step is None]
        yield from (each for part in parts if _is_prose(part) for each in _paragraphs_in(part)[:1])
        yield from (each for part in parts if part.kind in ("callout", "item") for each in _paragraphs_in(part))


def _is_prose(part: Part) -> bool:
    return part.kind == "prose" or (part.text.startswith("**") and "\n**" in part.text)  # a row of labelled facts


def _paragraphs_in(part: Part) -> list[str]:
    """Those before its first code or table."""
    paragraphs = _BREAK.split(re.split(r"(?m)^[ \t>]*+(?:```|~~~|\|)|\n\n(?:    |\t)", part.text, maxsplit=1)[0])
    # A line in bold is a title, not the start of the sentence below it.
    return [re.sub(r"\A\*\*[^*\n]*[^*\n.!]\*\*:?(?:\n|\Z)", "", _MARGIN.sub("", each)) for each in paragraphs]


def _sentence(paragraph: str) -> str:
    """Its first sentence, unless that is a label or a byline. Its links are marked."""
    lines = "".join(f"{_LINK}{text}{_LINK}" if target else text for text, target in pieces(paragraph)).split("\n")
    while lines and _FIELD.match(lines[0]) and len(_WORD.findall(lines[0])) < 8 and not _END.search(lines[0].strip()):
        del lines[0]
    text = " ".join(" ".join(lines).split())
    end = _END.search(text)
    sentence = text[: end.end()] if end else text
    is_byline = _DATE.search(sentence) and len(sentence.split()) < _SHORT_WORDS
    unlinked = re.sub(f"{_LINK}[^{_LINK}]*{_LINK}", "", sentence)
    return "" if is_byline or len(_WORD.findall(unlinked)) < (2 if end else 5) else sentence


def _is_pointer(sentence: str) -> bool:
    """Whether it is short and ends in a link, so that what it has to say is elsewhere."""
    return sentence.rstrip(".:!) ").endswith(_LINK) and len(sentence.split()) < _SHORT_WORDS


def _first_words(outline: Outline, start: str) -> str:
    """What there is, for a page with no title and no sentence."""
    from skills_store.markdown.comments import without_comments  # it loads markdown-it

    texts = (text for each in outline.sections for text in (each.written, *(part.text for part in each.parts)))
    words = (plain(_MARGIN.sub("", re.sub(r"(?m)^ *(?:```|~~~).*", "", text))) for text in islice(texts, _PARAGRAPHS))
    return next(filter(None, words), "") or plain(_MARGIN.sub("", without_comments(start)))


def _shortened(text: str) -> str:
    return text if len(text) <= MOST_CHARS else text[: MOST_CHARS - 1].rsplit(" ", 1)[0] + "…"
