"""Text on its way to Slack: it pings no one, loads no image, and fits in messages.

We send `markdown` blocks, so the work is to defuse and to split. markdown-to-mrkdwn does neither.
"""

import re
from collections.abc import Iterator

from adapters.slack.text_blocks import Block, read_blocks
from skills_store.document import encodable
from skills_store.markdown import tokenize

PART_CHARS = 11_500  # Slack's limit is 12,000 for all the Markdown in a message
FALLBACK_CHARS = 300
JOINER = "\u2060"  # shows as nothing, and stops Slack from reading a mention

_HEADINGS_A_PART = 20  # Slack may make a block of each heading and of the text under it, and a message holds 50
_FRAME_CHARS = 4000  # a longer table header or fence line is not repeated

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
    parts = _Parts()
    for block in read_blocks(encodable(markdown)):
        parts.add(block.map(_defused if block.kind == "code" else _safe_prose))
    parts.end()
    return [_without_images(_defused(part)) for part in parts.done]


def _size(text: str) -> int:
    """At worst, Slack counts an emoji as two characters, and `&`, `<` and `>` as their entities."""
    units = len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2
    return units + 4 * text.count("&") + 3 * (text.count("<") + text.count(">"))


def _defused(text: str) -> str:
    return _PING.sub(rf"\g<0>{JOINER}", text) if "@" in text or "<!" in text else text


def _safe_prose(line: str) -> str:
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
    """An image that is left stood in what we took for code. A full parser has the last word on that."""
    if not _IMAGE.search(part):
        return part
    if len(re.findall(r"(?m)^[ \t]*>", part)) < 50:  # the parser is quadratic in quoted lines
        tokens = [each for token in tokenize(part) for each in (token, *(token.children or ()))]
        if not any(t.type == "image" or (t.type.startswith("html") and _IMAGE.search(t.content)) for t in tokens):
            return part
    return _IMAGE.sub(lambda found: "！" if found[0] == "!" else "‹", part)  # look-alikes, so that the part still fits


class _Parts:
    """Fills messages with whole blocks, and splits only a block that no message could hold."""

    def __init__(self) -> None:
        self.done: list[str] = []
        self._lines: list[str] = []
        self._room = PART_CHARS
        self._headings = 0

    def add(self, block: Block) -> None:
        self._headings += block.kind == "heading"
        if self._headings > _HEADINGS_A_PART:
            self.end()
        size = _size("\n".join(block.lines))
        if self._room < size <= PART_CHARS:
            self.end()
        if size > self._room or (self.done and not self._lines):
            block = block.unindented()  # it is parted from the list item that it stood in
        if size <= self._room:
            self._put(block.lines)
        else:
            self._split(block)

    def end(self) -> None:
        if (text := "\n".join(self._lines).strip("\n")).strip():
            self.done.append(text)
        self._lines, self._room, self._headings = [], PART_CHARS, 0

    def _put(self, lines: list[str]) -> None:
        self._lines += lines
        self._room -= _size("\n".join(lines)) + 1 if lines else 0

    def _split(self, block: Block) -> None:
        head, body, foot = block.head, block.body, block.foot
        if _size("\n".join(head + foot)) > _FRAME_CHARS:
            head, body, foot = (["```"], block.lines, ["```"]) if foot else ([], block.lines, [])
        # A cut can leave `@here` at the start of a line, which then needs a joiner: hence a little to spare.
        frame, closing = _size("\n".join(head + foot)) + 8, _size("".join(foot)) + 6
        pieces = [(piece, n > 0) for line in body for n, piece in enumerate(_cut(line, PART_CHARS - frame))]
        if pieces and _size(pieces[0][0]) + frame > self._room:
            self.end()
        self._put(head)
        for place, (piece, continues) in enumerate(pieces):
            if place and (continues or _size(piece) + closing > self._room):
                self._put(foot)
                self.end()
                self._put(head)
            self._put([piece])
        self._put(foot)
        self._room -= 2


def _cut(line: str, room: int) -> Iterator[str]:
    """Pieces of a line that fit `room`, cut after a space where there is one, and never inside an entity."""
    start = 0
    while True:
        piece = line[start : start + room]
        while (size := _size(piece)) > room:
            piece = piece[: len(piece) * room // size]
        if start + len(piece) == len(line):
            yield piece
            return
        end = piece.rfind(" ", len(piece) // 2) + 1 or max(piece.rfind("&", -5), 0) or len(piece)
        if line[start + end] == "@" and not piece[end - 1].isspace():
            end -= 1
        yield piece[:end]
        start += end
