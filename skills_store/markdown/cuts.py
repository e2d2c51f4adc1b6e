"""Where a long text is best cut: before a heading, else between lines, and never after a heading or inside a command.

Markdown splitters on PyPI return chunks for search. They drop white space, and know nothing of continued lines.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from itertools import repeat

from skills_store.lines import LINE_END
from skills_store.markdown.blocks import Block, indent_of, read_blocks

MOST_LINES = 50_000  # weighing a cut before each of more would take seconds, and hundreds of MiB

_TITLE = re.compile(r"[ \t>]*+(?:#{1,6}\s|(\*\*|__)(?:(?!\1).)++\1:?\s*$)")  # or a line that is all bold
_UNDERLINE = re.compile(r" {0,3}(?:=++|-++)\s*$")
_RUNS_ON = re.compile(r"(?:\\|&&|\|\|| [|`^])$")  # in sh, PowerShell and cmd
_SPAN = re.compile(r"(?<!`)`++[^`]*+`++")


class Cut(IntEnum):
    """What a cut would come before, the best first."""

    HEADING = auto()
    PARAGRAPH = auto()
    LINE = auto()
    BOUND_LINE = auto()  # it belongs with the line before: under a list item, or after a colon
    EARLY = auto()  # any of those, if it leaves much room unused
    IN_BLOCK = auto()  # of code or a table that could stay whole, or nested in code
    WORD = auto()
    LETTER = auto()  # of a line that nothing could hold
    AFTER_HEADING = auto()
    IN_COMMAND = auto()
    IN_LINE = auto()  # of code, or in a word, though the line could stay whole


@dataclass(frozen=True, slots=True)
class Piece:
    """A line with its end, or a part of a long one."""

    text: str
    cut: Cut
    block: Block
    opens_block: bool


def split_text(text: str, limit: int, *, fill: float = 0.5) -> list[str]:
    """Parts that add up to the text. Each is cut at the best place past `fill` of the limit, if there is one."""
    if text.count("\n") > MOST_LINES:
        return re.findall(rf"(?s).{{0,{limit - 1}}}\n|.{{1,{limit}}}", text)
    return list(_parts(text, limit, fill)) if len(text) > limit else [text]


def opening(text: str, limit: int) -> str:
    """As much of the text as fits, and ends at a good place."""
    return split_text(text[: 2 * limit], limit, fill=0.9)[0]


def pieces_of(blocks: Iterable[Block], room: int, ends: Iterator[str] | None = None) -> list[Piece]:
    """The blocks in pieces of at most an eighth of `room`, plus a line end. `ends` gives each line's end."""
    ends = ends or repeat("\n")
    pieces = []
    for block, number, line, cut in _lines(blocks, room):
        *leading, last = _words(line, cut, room, may_wrap=block.kind == "prose" and cut is not Cut.IN_COMMAND)
        for place, (text, before) in enumerate([*leading, (last[0] + next(ends), last[1])]):
            pieces.append(Piece(text, before, block, opens_block=not (number or place)))
    for at in reversed(range(len(pieces) - 1)):
        if pieces[at].text.isspace():  # a cut before it is a cut before what follows
            pieces[at] = replace(pieces[at], cut=pieces[at + 1].cut)
    return pieces


def best_cut(pieces: Sequence[Piece], start: int, most: int, fill: float = 0.5) -> int:
    """The index of the piece that starts the next part, when those from `start` and before `most` fit this one."""
    if most >= len(pieces):
        return len(pieces)
    size, enough = 0, fill * sum(len(each.text) for each in pieces[start:most])
    best, lowest = start + 1, max(Cut)
    for at in range(start + 1, most + 1):
        size += len(pieces[at - 1].text)
        if (cut := pieces[at].cut if size >= enough else max(pieces[at].cut, Cut.EARLY)) <= lowest:
            best, lowest = at, cut
    return best


def _parts(text: str, limit: int, fill: float) -> Iterator[str]:
    blocks = (replace(block, foot=[]) if block.left_open else block for block in read_blocks(text))
    pieces, start = pieces_of(blocks, limit, iter([*LINE_END.findall(text), ""])), 0
    while start < len(pieces):
        most, size = start, 0
        while most < len(pieces) and (size := size + len(pieces[most].text)) <= limit:
            most += 1
        stop = best_cut(pieces, start, most, fill)
        yield "".join(each.text for each in pieces[start:stop])
        start = stop


def _lines(blocks: Iterable[Block], room: int) -> Iterator[tuple[Block, int, str, Cut]]:
    """Each line with its block, its number there, and what a cut before it would be."""
    above, binds = "", Cut.AFTER_HEADING  # the last line of text, and the least that a cut after it costs
    adjoins = False  # no blank line has come since
    for block in blocks:
        lines, ticks = block.lines, 0
        fits = sum(map(len, lines)) + len(lines) <= room
        for number, line in enumerate(lines):
            if not line.strip():
                yield block, number, line, Cut.IN_BLOCK
                adjoins = False
                continue
            in_code = block.kind == "code" and number > 0
            underlines = adjoins and not in_code and _UNDERLINE.match(line) is not None
            is_title = block.kind != "code" and (underlines or _TITLE.match(line) is not None)
            if underlines or ticks % 2 or (adjoins and block.kind != "table" and _runs_on(above)):
                cut = Cut.IN_COMMAND
            elif number and block.head:
                cut = _in_block(block, number, line, above, fits=fits, adjoins=adjoins)
            elif is_title:
                cut = Cut.HEADING
            elif indent_of(line):
                cut = Cut.IN_BLOCK if adjoins and block.kind == "code" and not block.head else Cut.BOUND_LINE
            else:
                cut = Cut.LINE if adjoins else Cut.PARAGRAPH
            yield block, number, line, max(cut, binds)
            above, adjoins = line.rstrip(), True
            ticks += line.count("`") if block.kind == "prose" else 0
            binds = Cut.AFTER_HEADING if is_title else Cut.BOUND_LINE if above.endswith(":") else min(Cut)


def _runs_on(line: str) -> bool:
    is_row = line.lstrip("+- \t").startswith("|") and line.count("|") > 2  # of a table in a diff or in an output
    return not is_row and _RUNS_ON.search(line[-2:]) is not None


def _in_block(block: Block, number: int, line: str, above: str, *, fits: bool, adjoins: bool) -> Cut:
    if not len(block.head) < number < len(block.head) + len(block.body):
        return Cut.IN_COMMAND  # it would leave a fence or a header alone
    margin = indent_of(block.body[0])
    if fits or (block.kind == "code" and max(indent_of(line), indent_of(above)) > margin):
        return Cut.IN_BLOCK
    return Cut.BOUND_LINE if adjoins else Cut.LINE


def _words(line: str, cut: Cut, room: int, *, may_wrap: bool) -> list[tuple[str, Cut]]:
    """The line in pieces that end at a space outside inline code, where there is one."""
    size = max(room // 8, 1)
    if len(line) <= size:
        return [(line, cut)]
    must_wrap, start, pieces = len(line) > room - 2, 0, []
    plain = _SPAN.sub(lambda span: "`" * len(span[0]), line)
    while len(line) - start > size:
        if end := plain.rfind(" ", start, start + size) + 1:
            after = Cut.WORD if may_wrap or must_wrap else Cut.IN_LINE
        else:
            end, after = _within_a_word(line, start, start + size), Cut.LETTER if must_wrap else Cut.IN_LINE
        pieces.append((line[start:end], cut))
        start, cut = end, after
    return [*pieces, (line[start:], cut)]


def _within_a_word(line: str, start: int, end: int) -> int:
    """Where to cut a long word: not inside an entity, nor before an @, which would then start a mention."""
    end = max(line.rfind(" ", start, end) + 1, line.rfind("&", max(start + 1, end - 5), end), 0) or end
    return end - 1 if line[end] == "@" and end - 1 > start else end
