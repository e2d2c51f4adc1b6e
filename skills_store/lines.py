"""A text's lines, and which of them two texts share: the one diff, for reviews, forms and merges."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

LINE_END = re.compile(r"\r\n?|\n")

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
# Comparing takes quadratic time. These keep it to about a second on any skill.
_MOST_ANCHORS = 30_000
_MOST_BETWEEN = 3_000


def split_lines(text: str) -> list[str]:
    """Lines with their endings, as an editor counts them."""
    return _LINE.findall(text)


def line_ending(text: str) -> str:
    """How the text's first line ends."""
    found = LINE_END.search(text)
    return found[0] if found else "\n"


def same_lines(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The place in `old` and in `new` of each line that stays, in order.

    Lines that each side has once are matched first. Or else blank lines and fences tie unrelated steps together.
    """
    in_old, in_new = Counter(old), Counter(new)
    was, now = ([at for at, line in enumerate(side) if in_old[line] == 1 == in_new[line]] for side in (old, new))
    # With `new` first, of two lines that swap places the upper one is the one that moves.
    anchors = _common([new[at] for at in now], [old[at] for at in was], _MOST_ANCHORS)
    i = j = 0
    for next_i, next_j in [*((was[a], now[b]) for b, a in anchors), (len(old), len(new))]:
        if i < next_i and j < next_j:
            yield from ((i + a, j + b) for a, b in _common(old[i:next_i], new[j:next_j], _MOST_BETWEEN))
        if next_i < len(old):
            yield next_i, next_j
        i, j = next_i + 1, next_j + 1


def _common(old: Sequence[str], new: Sequence[str], most: int) -> Iterator[tuple[int, int]]:
    """The places of a longest common subsequence. Past `most` lines squared, only of the common start and end."""
    from rapidfuzz.distance import Indel, Postfix, Prefix  # slow to load, and most commands never need it

    head = Prefix.similarity(old, new)
    tail = Postfix.similarity(old[head:], new[head:])
    was, now = old[head : len(old) - tail], new[head : len(new) - tail]
    between = Indel.opcodes(was, now).as_matching_blocks() if len(was) * len(now) <= most**2 else []
    yield from ((at, at) for at in range(head))
    yield from ((head + a + step, head + b + step) for a, b, size in between for step in range(size))
    yield from ((len(old) - back, len(new) - back) for back in range(tail, 0, -1))
