"""Lines whose labelled value may be stored, because they say `pragma: allowlist secret`, as detect-secrets spells it.

The model and forms get such a line masked, so what they give back has its value put in again.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from skills_store.guard.credentials import credentials
from skills_store.guard.objection import MASK, redacted
from skills_store.lines import same_lines, split_lines
from skills_store.problems import Problem

_PRAGMA = re.compile(r"pragma: ?allowlist[ -]secret")
_HOLDS_MASK = (
    f"{MASK} would be stored in place of an allowlisted value. Leave that line exactly as it was shown, or change it "
    "in its source file."
)
_LOSES_LABEL = (
    "This takes away the label by which the allowlisted value on this line is masked. Leave the label as it is, or "
    "change it in its source file."
)


def concealed(text: str) -> str:
    """The text with its allowlisted values masked, and nothing else."""
    if not _PRAGMA.search(text):
        return text
    masked = redacted(text, (each for each in credentials(text, ()) if each.labelled))
    pairs = zip(split_lines(text), split_lines(masked), strict=True)
    return "".join(safe if _PRAGMA.search(line) else line for line, safe in pairs)


def allowlisted(text: str) -> list[str]:
    """The lines that hold a value which only their pragma lets through."""
    return [line for line, safe in zip(_lines(text), _lines(concealed(text)), strict=True) if line != safe]


def pragmas(text: str, allowlist: Iterable[str]) -> dict[int, bool]:
    """Whether each of the text's pragmas counts, by the number of its line."""
    left, counts_on = Counter(map(str.rstrip, allowlist)), {}
    for number, line in enumerate(_lines(text) if _PRAGMA.search(text) else (), 1):
        if _PRAGMA.search(line):
            counts_on[number] = left[line] > 0
            left[line] -= 1
    return counts_on


def revealed(text: str, earlier: str) -> str:
    """The text with the values of `earlier` back in the lines that it repeats from `concealed(earlier)`."""
    if MASK not in text or (masked := concealed(earlier)) == earlier:
        return text
    real, shown, new = _lines(earlier), _lines(masked), _lines(text)
    # A line that has moved is known by its words, and one of several that look alike only by its place.
    shown_count, new_count = Counter(shown), Counter(new)
    place_of = {line: at for at, line in enumerate(shown) if shown_count[line] == new_count[line] == 1}
    places = {at: place_of[line] for at, line in enumerate(new) if line in place_of}
    places |= {now: was for was, now in same_lines(shown, new)}
    lines = split_lines(text)
    return "".join(real[places[at]] + line[len(new[at]) :] if at in places else line for at, line in enumerate(lines))


def losses(text: str, earlier: str) -> Iterator[Problem]:
    """The problems with what a change does to allowlisted lines, whose values its author may never have seen."""
    if not (had := Counter(allowlisted(earlier))):
        return
    lines, old = _lines(text), set(_lines(earlier))
    lost = (had - Counter(lines)).total()
    for number, (line, shown) in enumerate(zip(lines, _lines(concealed(text)), strict=True), 1):
        if MASK in line and line not in old and (lost or _PRAGMA.search(line)):
            yield Problem("error", "allowlist", number, _HOLDS_MASK)
            return
        if line == shown and line in had:
            yield Problem("error", "allowlist", number, _LOSES_LABEL)
            return
    if lost:
        what = "a line with an allowlisted value" if lost == 1 else f"{lost} lines with allowlisted values"
        yield Problem("warning", "allowlist", None, f"This removes {what}. Check that you meant to.")


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in split_lines(text)]
