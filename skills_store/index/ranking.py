"""One ranking across several indexes: exact names first, then the best scores."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from skills_store.index.confidence import is_confident
from skills_store.index.names import FieldBoost, QueryBoost, queried_names
from skills_store.index.postings import SLOT_BITS, SLOT_MASK, Index, Snapshot
from skills_store.index.query import ends, query_of
from skills_store.index.scoring import DocId, score, terms_of
from skills_store.index.weights import EXACT, FULL

EFFORT = 1_800  # postings read for a search; the rest barely move the ranking
SHARED_BY = 3  # a name that more skills answer to alike identifies none of them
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
    for doc, name in found:
        position, points = doc >> SLOT_BITS, scores.get(doc, 0.0)
        confident = named = doc in exact
        if not named and len(hits) < CONTENDERS and (not hits or points >= CLOSE * hits[0].score):
            confident = is_confident(query, terms, doc, points, snapshots[position].subjects[doc & SLOT_MASK])
        hits.append(Hit(name, position, points, named, confident))
    return hits


def _exact(snapshots: list[Snapshot], text: str) -> dict[DocId, int]:
    found: dict[DocId, int] = {}
    for name, asked in queried_names(text).items():
        for position, snapshot in enumerate(snapshots):
            shard, start, end = snapshot.find(EXACT + name)
            too_common = shard[end - SHARED_BY - 1] >> SLOT_BITS & FULL if end - start > SHARED_BY else 0
            for posting in shard[max(start, end - SHARED_BY) : end]:
                boost = posting >> SLOT_BITS & FULL
                identifies = boost > too_common or boost == FieldBoost.NAME
                if identifies and (boost >= FieldBoost.TITLE or asked >= QueryBoost.ALERT):
                    doc = position << SLOT_BITS | posting & SLOT_MASK
                    found[doc] = max(found.get(doc, 0), boost * asked)
    return found


def _ranked(scores: dict[DocId, float], exact: dict[DocId, int]) -> Iterator[DocId]:
    first = sorted(exact, key=lambda doc: (-exact[doc], -scores.get(doc, 0.0), doc))
    rest = sorted(scores, key=scores.__getitem__, reverse=True)
    return chain(first, (doc for doc in rest if doc not in exact))


def _kept(snapshots: list[Snapshot], docs: Iterator[DocId], keep: Keep | None, limit: int) -> list[tuple[DocId, str]]:
    named = ((doc, snapshots[doc >> SLOT_BITS].names[doc & SLOT_MASK]) for doc in docs)
    return list(islice((each for each in named if keep is None or keep(each[0] >> SLOT_BITS, each[1])), limit))
