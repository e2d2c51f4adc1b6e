"""Text on its way to Slack: it pings no one, loads no image, and fits in messages.

We send `markdown` blocks, so the work is to defuse and to split. markdown-to-mrkdwn does neither.
"""

import re
from collections.abc import Mapping

from app.chat.layout import width
from app.chat.splitting import standalone_parts
from skills_store.format.document import encodable
from skills_store.markdown.blocks import read_blocks
from skills_store.markdown.fences import tokenize

PART_CHARS = 11_500  # Slack's limit is 12,000 for all the Markdown in a message
FALLBACK_CHARS = 300
JOINER = "\u2060"  # shows as nothing, and stops Slack from reading a mention

# Broken up even in code, so that no one is pinged where Slack's idea of code differs from ours.
_PING = re.compile(
    r"<(?=!(?:here|channel|everyone|group|subteam)\b|@[\w.-]+[|>])|(?<![^\W_])@(?=(?:here|channel|everyone)(?![^\W_]))",
    re.I,
)
_HANDLE = rf"(?<![^\W_])(?<!/)@(?=[^\s{JOINER}])"
_PROSE = re.compile(
    r"(?P<autolink><https?://[^\s<>|`\[]+>)|(?P<bracket>\\?[<>])|(?P<escaped>\\[\\`!])"
    r"|(?P<image>(?<!!)!\[(?=[^\[\]]*\]\())|(?P<entity>&(?=#\w+;|commat;))"
    rf"|(?P<broken>!(?=\[)|{_HANDLE})|(?P<ticks>`+)"
)
# A link to a place in the same page is dead in Slack, so it keeps only its words.
_WITHIN_PAGE = re.compile(r"(?<!`)(`++)[^`]++\1|(?<![!\\])\[(?P<label>[^\[\]]{1,300}+)\]\(#[^()]{0,300}+\)")
_CALLOUT = re.compile(r"^([ \t]*+>[ >]*+)\[!([A-Za-z]{1,20})\][+-]?(?![(\[:])")  # GitHub's
_DEFINITION = re.compile(r" {0,3}\[([^\[\]]{1,200})\]: *\S")
_LABEL = re.compile(r"\[([^\[\]]{1,200})\](?!\()")
_QUOTE_MARKS = re.compile(r"(?:[ \t]*(?:(?:[-*+]|\d{1,9}[.)]) +)?>)*+")
_IMAGE = re.compile(r"!(?=\[)|<(?=im(?:g|age)\b)", re.I)


def escape(text: str) -> str:
    """Literal text for a mrkdwn field, which must also be `verbatim`."""
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def fallback(text: str) -> str:
    """One short line for the notification."""
    line = " ".join(encodable(text.lstrip()[: FALLBACK_CHARS * 10]).split())
    if len(line) > FALLBACK_CHARS:
        line = line[: FALLBACK_CHARS - 1].rstrip() + "…"
    return escape(re.sub(_HANDLE, "@" + JOINER, line)) or "…"


def markdown_parts(markdown: str) -> list[str]:
    """The text for one `markdown` block a message. Blank text has no parts."""
    blocks = [each.map(_defused if each.kind == "code" else _safe_prose) for each in read_blocks(encodable(markdown))]
    lines = (line for each in blocks if each.kind == "prose" for line in each.body)
    definitions = {found[1].casefold(): line for line in lines if (found := _DEFINITION.match(line))}
    parts = (_defined(part, definitions) for part in standalone_parts(blocks, PART_CHARS, _size))
    return [_without_images(_defused(part)) for part in parts if part.strip()]


def with_callout_title(line: str) -> str:
    """The line with `> [!CAUTION]` as a word in bold, since Slack has no callouts."""
    return _CALLOUT.sub(lambda found: f"{found[1]}**{found[2].title()}:**", line)


def _defined(part: str, definitions: Mapping[str, str]) -> str:
    """The part with the addresses that another part defines for its links, if they fit."""
    used = dict.fromkeys(definitions.get(label.casefold(), "") for label in _LABEL.findall(part))
    missing = "\n".join(line for line in used if line not in part)
    return whole if missing and _size(whole := f"{part}\n\n{missing}") <= PART_CHARS else part


def _size(text: str) -> int:
    """The most that Slack may count the text as: two characters for an emoji, and entities for `&`, `<` and `>`."""
    return width(text) + 4 * text.count("&") + 3 * (text.count("<") + text.count(">"))


def _defused(text: str) -> str:
    return _PING.sub(rf"\g<0>{JOINER}", text) if "@" in text or "<!" in text else text


def _safe_prose(line: str) -> str:
    line = _WITHIN_PAGE.sub(lambda found: found["label"] or found[0], line) if "](#" in line else line
    line = with_callout_title(line)
    if not _PROSE.search(line):
        return line
    closers = _span_closers(line)
    marks = _QUOTE_MARKS.match(line)
    place = marks.end() if marks else 0
    pieces = [line[:place]]
    while found := _PROSE.search(line, place):
        pieces.append(line[place : found.start()])
        place = found.end()
        match found.lastgroup:
            case "ticks":
                place = closers.get(found.start(), place)
                pieces.append(line[found.start() : place])
            case "bracket" | "entity":
                pieces.append(escape(found[0][-1]))
            case "image":
                pieces.append("[image" if line.startswith("]", place) else "[")
            case "broken":
                pieces.append(found[0] + JOINER)
            case _:
                pieces.append(found[0])
    return _defused("".join(pieces) + line[place:])


def _span_closers(line: str) -> dict[int, int]:
    """Where the code span that would open at each run of backticks ends."""
    closers: dict[int, int] = {}
    latest: dict[int, int] = {}
    for run in re.finditer("`+", line):
        if len(run[0]) in latest:
            closers[latest[len(run[0])]] = run.end()
        latest[len(run[0])] = run.start()
    return closers


def _without_images(part: str) -> str:
    """The part with any image disarmed that a full parser finds, such as one in what we took for code."""
    if not _IMAGE.search(part):
        return part
    if len(re.findall(r"(?m)^[ \t]*>", part)) < 50:  # the parser is quadratic in quoted lines
        tokens = [each for token in tokenize(part) for each in (token, *(token.children or ()))]
        if not any(t.type == "image" or (t.type.startswith("html") and _IMAGE.search(t.content)) for t in tokens):
            return part
    return _IMAGE.sub(lambda found: "！" if found[0] == "!" else "‹", part)  # look-alikes, so that the part still fits
