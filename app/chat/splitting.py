"""Long Markdown in parts that can each be shown alone."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from app.chat.layout import width
from skills_store.markdown.blocks import Block
from skills_store.markdown.cuts import Piece, best_cut, pieces_of

_HEADINGS_A_PART = 20  # Slack may make a block of each heading and of the text under it, and a message holds 50
_FRAME_CHARS = 4000  # a longer table header or fence line is not repeated
_SPARE = 8  # a cut can leave `@here` at the start of a line, which then needs a joiner

Size = Callable[[str], int]


def standalone_parts(blocks: Iterable[Block], limit: int, size: Size = width) -> Iterator[str]:
    """The text of each part. A block that is cut is closed, and opened again with its fence or its header."""
    pieces, start = pieces_of((_with_short_frame(each, size) for each in blocks), limit), 0
    while start < len(pieces):
        first = pieces[start]
        head = "" if first.opens_block else "".join(f"{line}\n" for line in first.block.head)
        stop = best_cut(pieces, start, _most(pieces, start, limit - size(head) - _SPARE, size))
        own = "".join(each.text for each in pieces[start:stop] if each.block is first.block)
        text = head + own + "".join(each.text for each in pieces[start:stop] if each.block is not first.block)
        if stop < len(pieces) and not pieces[stop].opens_block:
            text = "\n".join([text.removesuffix("\n"), *pieces[stop].block.foot])
        if start:  # its first block may be parted from the list item that it stood in
            end = len(head + own) if pieces[stop - 1].block is not first.block else len(text)
            text = "\n".join(map(first.block.unindented, text[:end].split("\n"))) + text[end:]
        yield text.strip("\n")
        start = stop


def _with_short_frame(block: Block, size: Size) -> Block:
    if size("\n".join(block.head + block.foot)) <= _FRAME_CHARS:
        return block
    return Block("code", block.lines, ["```"], ["```"]) if block.foot else Block("table", block.lines)


def _most(pieces: Sequence[Piece], start: int, room: int, size: Size) -> int:
    """The index of the first piece that does not fit."""
    headings = 0
    for at in range(start, len(pieces)):
        piece = pieces[at]
        room -= size(piece.text)
        headings += piece.opens_block and piece.block.kind == "heading"
        if room < size("".join(piece.block.foot)) or headings > _HEADINGS_A_PART:
            return at
    return len(pieces)
