"""Spells a text as the skills' names and descriptions do: without its typos, and with their compound words."""

import re
from bisect import bisect_left
from collections.abc import Sequence

from rapidfuzz import process
from rapidfuzz.distance import OSA

from skills_store.search.index.postings import Snapshot
from skills_store.search.words import SHORTEST_SPELLED, humps, stems

MOST_WORDS = 30  # unknown ones, in one text
ANY_SLIP = 7  # letters. In a shorter word, one that is changed or added often makes another real word
TWO_SLIPS = 9

_WORD = re.compile(rf"[^\W\d_]{{{SHORTEST_SPELLED},80}}")
_SPACE = re.compile(r"\b([^\W\d_]{2,20}) (?=([^\W\d_]{2,20})\b)")
_LOOKED_AT = 1_000


def corrected(text: str, snapshots: Sequence[Snapshot]) -> str:
    unknown: dict[str, str] = {}

    def spelled(typed: str) -> str:
        word, terms = typed.lower(), stems(typed)
        if len(word) < SHORTEST_SPELLED or len(terms) != 1 or _is_indexed(terms[0], snapshots):
            return typed
        if word not in unknown and len(unknown) < MOST_WORDS:
            unknown[word] = _nearest(word, snapshots)
        return typed if unknown.get(word, word) == word else typed[0] + unknown[word][1:]

    def closed_up(pair: re.Match[str]) -> str:
        """`fail over` becomes `failover`, if the skills write it only so."""
        if not _is_spelled((pair[1] + pair[2]).lower(), snapshots):
            return pair[0]
        apart = (*stems(pair[1]), *stems(pair[2]))
        written_apart = len(apart) > 1 and _is_indexed(" ".join(apart), snapshots)
        return pair[1] if apart and not written_apart else pair[0]

    start = _SPACE.sub(closed_up, text[:_LOOKED_AT])
    return _WORD.sub(lambda word: "".join(map(spelled, humps(word[0]))), start) + text[_LOOKED_AT:]


def _is_indexed(term: str, snapshots: Sequence[Snapshot]) -> bool:
    return any(each.find(term)[2] for each in snapshots)


def _is_spelled(word: str, snapshots: Sequence[Snapshot]) -> bool:
    for snapshot in snapshots:
        known = snapshot.spellings.get(word[0], ())
        if (at := bisect_left(known, word)) < len(known) and known[at] == word:
            return True
    return False


def _nearest(word: str, snapshots: Sequence[Snapshot]) -> str:
    """The known word that this is a typo of, or itself. The first letter stays, or `vault` would become `fault`."""
    near = [
        (slips, known)
        for snapshot in snapshots
        for known, slips, _ in process.extract(
            word, snapshot.spellings.get(word[0], ()), scorer=OSA.distance, score_cutoff=1 + (len(word) >= TWO_SLIPS)
        )
        if len(word) >= ANY_SLIP or len(known) > len(word) or sorted(known) == sorted(word)
    ]
    return min(near)[1] if near else word
