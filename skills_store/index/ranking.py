"""One ranking across several indexes: exact names first, then the best scores."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from skills_store.index.confidence import is_confident
from skills_store.index.names import Call, Claim, calls
from skills_store.index.postings import SLOT_BITS, SLOT_MASK, Index, Snapshot
from skills_store.index.query import ends, query_of
from skills_store.index.scoring import Place, score, terms_of
from skills_store.index.weights import EXACT, FULL

EFFORT = 1_800  # postings read for a search; the rest barely move the ranking
SHARED_BY = 3  # a name that more skills claim alike identifies none of them
CONTENDERS = 5  # only the first few hits can be confident,
CLOSE = 0.6  # with this much of the best score

Keep = Callable[[int, str], bool]


class Hit(NamedTuple):
    name: str
    position: int  # of its index
    score: float
    exact: bool
    confident: bool  # good enough to offer as an answer with no model to judge it


def search(indexes: Sequence[Index], text: str, *, limit: int, keep: Keep | None = None) -> list[Hit]:
    """Best first. `keep(position, name)` says whether a skill may be shown."""
    snapshots = [index.snapshot for index in indexes]
    text = ends(text)
    query, exact = query_of(text), _exact(snapshots, text)
    terms = terms_of(query, snapshots)
    everything = sum(term.holders for term in terms)

    scores = score(terms, EFFORT)
    partial = everything > EFFORT
    found = _kept(snapshots, islice(_ranked(scores, exact), 3 * limit if partial else None), keep, limit)
    if partial and len(found) < limit:  # a narrow loadout or a late page reaches past the heaviest postings
        scores = score(terms, everything * len(terms))
        found = _kept(snapshots, _ranked(scores, exact), keep, limit)

    hits: list[Hit] = []
    for place, name in found:
        position, points = place >> SLOT_BITS, scores.get(place, 0.0)
        confident = named = place in exact
        if not named and len(hits) < CONTENDERS and (not hits or points >= CLOSE * hits[0].score):
            confident = is_confident(query, terms, place, points, snapshots[position].subjects[place & SLOT_MASK])
        hits.append(Hit(name, position, points, named, confident))
    return hits


def _exact(snapshots: list[Snapshot], text: str) -> dict[Place, int]:
    found: dict[Place, int] = {}
    for name, call in calls(text).items():
        for position, snapshot in enumerate(snapshots):
            shard, start, end = snapshot.find(EXACT + name)
            too_common = shard[end - SHARED_BY - 1] >> SLOT_BITS & FULL if end - start > SHARED_BY else 0
            for posting in shard[max(start, end - SHARED_BY) : end]:
                claim = posting >> SLOT_BITS & FULL
                if (claim > too_common or claim == Claim.NAME) and (claim >= Claim.TITLE or call >= Call.ALERT):
                    place = position << SLOT_BITS | posting & SLOT_MASK
                    found[place] = max(found.get(place, 0), claim * call)
    return found


def _ranked(scores: dict[Place, float], exact: dict[Place, int]) -> Iterator[Place]:
    first = sorted(exact, key=lambda place: (-exact[place], -scores.get(place, 0.0), place))
    rest = sorted(scores, key=scores.__getitem__, reverse=True)
    return chain(first, (place for place in rest if place not in exact))


def _kept(snapshots: list[Snapshot], places: Iterator[Place], keep: Keep | None, limit: int) -> list[tuple[Place, str]]:
    named = ((place, snapshots[place >> SLOT_BITS].names[place & SLOT_MASK]) for place in places)
    return list(islice((each for each in named if keep is None or keep(each[0] >> SLOT_BITS, each[1])), limit))
