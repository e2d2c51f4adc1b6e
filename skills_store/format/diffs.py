"""What a change does, for the person who approves it: nothing that changes may be invisible."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from skills_store.format.header import read_header
from skills_store.lines import same_lines, split_lines
from skills_store.printable import is_legible
from skills_store.problems import UnusableError

_CONTEXT = 3  # unchanged lines that are shown on each side of a change
_WORTH_A_WARNING = 100  # characters

_Change = tuple[slice, slice]  # the old lines that go, and the new ones that take their place


@dataclass(frozen=True, slots=True)
class Diff:
    text: str
    added: int
    removed: int
    mostly_removed: bool  # the skill stays, but most of what it said goes


def diff(before: bytes | None, after: bytes | None) -> Diff:
    """The change as a unified diff. None stands for no file."""
    old_text, new_text = ((raw or b"").decode(errors="surrogateescape") for raw in (before, after))
    old, new = split_lines(old_text), split_lines(new_text)
    show_endings = len({line[len(line.rstrip("\r\n")) :] for line in old + new} - {""}) > 1
    rows = [row for hunk in _hunks(old, new) for row in _hunk_rows(hunk, old, new, show_endings)]
    signs = Counter(row[0] for row in rows)
    return Diff("\n".join(rows), signs["+"], signs["-"], after is not None and _mostly_removed(old_text, new_text))


def _hunks(old: list[str], new: list[str]) -> list[list[_Change]]:
    """The changes, with those in one list whose context would touch."""
    hunks: list[list[_Change]] = []
    for (was, now), (next_was, next_now) in pairwise([(-1, -1), *same_lines(old, new), (len(old), len(new))]):
        if (next_was, next_now) != (was + 1, now + 1):
            if not hunks or was - hunks[-1][-1][0].stop >= 2 * _CONTEXT:
                hunks.append([])
            hunks[-1].append((slice(was + 1, next_was), slice(now + 1, next_now)))
    return hunks


def _hunk_rows(hunk: list[_Change], old: list[str], new: list[str], show_endings: bool) -> Iterator[str]:
    (first_old, first_new), (last_old, last_new) = hunk[0], hunk[-1]
    above, below = min(_CONTEXT, first_old.start), min(_CONTEXT, len(old) - last_old.stop)
    at, stop = first_old.start - above, last_old.stop + below
    yield f"@@ -{_span(at, stop)} +{_span(first_new.start - above, last_new.stop + below)} @@"
    for removed, added in hunk:
        yield from _rows(" ", old[at : removed.start], show_endings)
        yield from _rows("-", old[removed], show_endings)
        yield from _rows("+", new[added], show_endings)
        at = removed.stop
    yield from _rows(" ", old[at:stop], show_endings)


def _span(start: int, stop: int) -> str:
    return str(start + 1) if stop - start == 1 else f"{start + (stop > start)},{stop - start}"


def _rows(sign: str, lines: list[str], show_endings: bool) -> Iterator[str]:
    for line in lines:
        text = line.rstrip("\r\n")
        ending = line[len(text) :]
        shown = text if is_legible(text) else "".join(map(_spelt, text))
        if sign != " ":
            bare = shown.rstrip(" \t")
            shown = bare + shown[len(bare) :].replace(" ", "·").replace("\t", "→")
        yield sign + shown + ("␍" if show_endings and "\r" in ending else "")
        if not ending:
            yield "\\ No newline at end of file"


def _spelt(character: str) -> str:
    code = ord(character)
    if 0xDC80 <= code <= 0xDCFF:
        return f"<0x{code - 0xDC00:02X}>"  # a byte that is not UTF-8
    return character if character == "\t" or is_legible(character) else f"<U+{code:04X}>"


def _mostly_removed(old: str, new: str) -> bool:
    """Whether more than half of the body is gone. It counts words, so that wrapping lines anew removes nothing."""
    old, new = _body(old), _body(new)
    lost = Counter(old.split()) - Counter(new.split())
    whole, gone = sum(map(len, old.split())), sum(map(len, lost.elements()))
    lines_gone = len(old.strip().splitlines()) > 2 * len(new.strip().splitlines())
    return gone > whole / 2 and (whole >= _WORTH_A_WARNING or lines_gone)


def _body(text: str) -> str:
    try:
        return read_header(text.removeprefix("\ufeff")).body
    except UnusableError:
        return text
