"""What a change does, for the person who approves it: nothing that changes may be invisible."""

import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import Match, SequenceMatcher

from skills_store.format.header import read_header, split_lines
from skills_store.problems import UnusableError

_EXACT_CELLS = 10_000  # difflib can be cubic, so it only gets stretches up to this many pairs of lines
_EXACT_BUDGET = 100_000
_WORTH_A_WARNING = 100  # characters
_BLANK_LOOKING = {0x034F, 0x115F, 0x1160, 0x17B4, 0x17B5, 0x2800, 0x3164, 0xFFA0}


@dataclass(frozen=True, slots=True)
class Diff:
    text: str
    added: int
    removed: int
    mostly_removed: bool  # the skill stays, but most of what it said goes


def diff(before: bytes | None, after: bytes | None) -> Diff:
    old_text, new_text = ((raw or b"").decode(errors="surrogateescape") for raw in (before, after))
    old, new = split_lines(old_text), split_lines(new_text)
    show_endings = len({line[len(line.rstrip("\r\n")) :] for line in old + new} - {""}) > 1
    rows: list[str] = []
    added = removed = 0
    for hunk in LineMatcher(old, new).get_grouped_opcodes():
        rows.append(f"@@ -{_span(hunk[0][1], hunk[-1][2])} +{_span(hunk[0][3], hunk[-1][4])} @@")
        for tag, old_start, old_stop, new_start, new_stop in hunk:
            if tag == "equal":
                rows += _rows(" ", old[old_start:old_stop], show_endings)
                continue
            rows += _rows("-", old[old_start:old_stop], show_endings)
            rows += _rows("+", new[new_start:new_stop], show_endings)
            removed += old_stop - old_start
            added += new_stop - new_start
    return Diff("\n".join(rows), added, removed, after is not None and _mostly_removed(old_text, new_text))


class LineMatcher(SequenceMatcher[str]):
    """Patience matching: lines that occur once on each side anchor the rest."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__(None, [], [])
        self._old, self._new = old, new
        self._budget = _EXACT_BUDGET

    def get_matching_blocks(self) -> list[Match]:
        pairs: list[tuple[int, int]] = []
        i = j = 0
        for next_i, next_j in [*_anchors(self._old, self._new), (len(self._old), len(self._new))]:
            pairs += self._between(i, next_i, j, next_j)
            pairs.append((next_i, next_j))
            i, j = next_i + 1, next_j + 1
        blocks: list[Match] = []
        for i, j in pairs[:-1]:
            if blocks and (i, j) == (blocks[-1].a + blocks[-1].size, blocks[-1].b + blocks[-1].size):
                blocks[-1] = Match(blocks[-1].a, blocks[-1].b, blocks[-1].size + 1)
            else:
                blocks.append(Match(i, j, 1))
        return [*blocks, Match(len(self._old), len(self._new), 0)]

    def _between(self, i: int, i_stop: int, j: int, j_stop: int) -> Iterator[tuple[int, int]]:
        while i < i_stop and j < j_stop and self._old[i] == self._new[j]:
            yield i, j
            i, j = i + 1, j + 1
        tail = []
        while i < i_stop and j < j_stop and self._old[i_stop - 1] == self._new[j_stop - 1]:
            i_stop, j_stop = i_stop - 1, j_stop - 1
            tail.append((i_stop, j_stop))
        if 0 < (cells := (i_stop - i) * (j_stop - j)) <= min(_EXACT_CELLS, self._budget):
            self._budget -= cells
            for a, b, size in SequenceMatcher(None, self._old[i:i_stop], self._new[j:j_stop]).get_matching_blocks():
                yield from ((i + a + step, j + b + step) for step in range(size))
        yield from reversed(tail)


def _anchors(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """The longest run of unique lines that both sides have in the same order."""
    in_old, in_new = Counter(old), Counter(new)
    place = {line: j for j, line in enumerate(new) if in_new[line] == 1 == in_old[line]}
    old_place = {place[line]: i for i, line in enumerate(old) if line in place}
    ends: list[int] = []
    earlier: dict[int, int] = {}
    for j in old_place:
        length = bisect_left(ends, j)
        earlier[j] = ends[length - 1] if length else -1
        ends[length : length + 1] = [j]
    run = []
    j = ends[-1] if ends else -1
    while j >= 0:
        run.append((old_place[j], j))
        j = earlier[j]
    return run[::-1]


def _span(start: int, stop: int) -> str:
    return str(start + 1) if stop - start == 1 else f"{start + (stop > start)},{stop - start}"


def _rows(sign: str, lines: list[str], show_endings: bool) -> Iterator[str]:
    for line in lines:
        text = line.rstrip("\r\n")
        ending = line[len(text) :]
        shown = text if text.isascii() and text.isprintable() else "".join(map(_visible, text))
        if sign != " ":
            bare = shown.rstrip(" \t")
            shown = bare + shown[len(bare) :].replace(" ", "·").replace("\t", "→")
        yield sign + shown + ("␍" if show_endings and "\r" in ending else "")
        if not ending:
            yield "\\ No newline at end of file"


def _visible(character: str) -> str:
    code = ord(character)
    if 0xDC80 <= code <= 0xDCFF:
        return f"<0x{code - 0xDC00:02X}>"  # a byte that is not UTF-8
    is_selector = not character.isascii() and "VARIATION SELECTOR" in unicodedata.name(character, "")
    if character == "\t" or (character.isprintable() and code not in _BLANK_LOOKING and not is_selector):
        return character
    return f"<U+{code:04X}>"


def _mostly_removed(old: str, new: str) -> bool:
    """By words, so that wrapping lines anew or changing their endings removes nothing."""
    old_words, new_words = Counter(_body(old).split()), Counter(_body(new).split())
    whole, gone = (
        sum(len(word) * count for word, count in words.items()) for words in (old_words, old_words - new_words)
    )
    lines_gone = len(_body(old).strip().splitlines()) > 2 * len(_body(new).strip().splitlines())
    return gone > whole / 2 and (whole >= _WORTH_A_WARNING or lines_gone)


def _body(text: str) -> str:
    try:
        return read_header(text.removeprefix("\ufeff")).body
    except UnusableError:
        return text
