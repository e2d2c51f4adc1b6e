"""Which lines of two texts are the same: the one diff, for reviews, forms and merges."""

from collections.abc import Iterator, Sequence

from rapidfuzz.distance import Indel


def same_lines(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The place in `old` and in `new` of each line that stays, in order."""
    for was, now, size in Indel.opcodes(old, new).as_matching_blocks():
        yield from ((was + step, now + step) for step in range(size))
