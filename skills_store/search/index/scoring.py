"""BM25 over several indexes at once, within a fixed effort, and over one skill's passages."""

from collections.abc import Callable, Mapping, Sequence
from math import log, sqrt
from typing import NamedTuple

from skills_store.search.index.passage_index import PassageIndex, first_posting
from skills_store.search.index.postings import SLOT_BITS, SLOT_MASK, Snapshot
from skills_store.search.index.query import Query
from skills_store.search.index.weights import FULL

MOST_TERMS = 40
LEAST_DEPTH = 8  # postings read for a term in each index, however small its share
UNSEEN_SKILLS = 30  # imagined beside the real ones, so that rarity means something among very few
_WITHOUT_TERM = FULL << SLOT_BITS | SLOT_MASK

DocId = int  # a skill: its index's position, then its slot there


class Term(NamedTuple):
    worth: float  # about 1 for a word that one skill has, or none, and near 0 for one that all have
    text: str
    holders: int
    spans: list[tuple[Sequence[int], int, int]]  # its postings in each index


def terms_of(query: Query, snapshots: Sequence[Snapshot]) -> list[Term]:
    """The query's terms with their postings, the most telling first."""
    skills = sum(len(snapshot.names) for snapshot in snapshots) + UNSEEN_SKILLS
    rarest = log(skills / 1.5)
    terms = []
    for text, weight in (query.related | query.said).items():
        spans = [snapshot.find(text) for snapshot in snapshots]
        holders = sum([end - start for _, start, end in spans])
        if holders or text in query.said:
            terms.append(Term(weight * log(skills / ((holders or 1) + 0.5)) / rarest, text, holders, spans))
    return sorted(terms, reverse=True)


def score(terms: list[Term], effort: int, weight: float, start_at: Mapping[DocId, float]) -> dict[DocId, float]:
    """Adds each skill's weighted score to what it starts at, from about `effort` postings: each term's heaviest."""
    held = [term for term in terms if term.holders][:MOST_TERMS]
    # Rare terms go first, so that the effort they do not need is left for the common ones.
    held.sort(key=lambda term: term.holders)
    scores = dict(start_at)
    score_of = scores.get
    for done, (worth, _, holders, spans) in enumerate(held):
        gain, share = weight * worth / FULL, min(holders, effort // (len(held) - done))
        effort -= share
        for position, (shard, start, end) in enumerate(spans):
            base, depth = position << SLOT_BITS, max((end - start) * share // holders, LEAST_DEPTH)
            for whole in shard[max(start, end - depth) : end]:
                posting = whole & _WITHOUT_TERM  # Python is quicker with a number of under 30 bits
                doc = posting & SLOT_MASK | base
                scores[doc] = score_of(doc, 0.0) + gain * (posting >> SLOT_BITS)
    return scores


def passage_scorer(terms: Sequence[Term]) -> Callable[[PassageIndex], list[float]]:
    """Scores each passage of a skill. A skill that is asked about again is not scored again."""
    wanted = [(term.worth / FULL, first_posting(term.text)) for term in terms]
    known: dict[int, tuple[PassageIndex, list[float]]] = {}

    def scores_of(passages: PassageIndex) -> list[float]:
        if id(passages) not in known:
            known[id(passages)] = passages, passages.scores(wanted)
        return known[id(passages)][1]

    return scores_of


def scale_of(terms: Sequence[Term]) -> float:
    """What scores are divided by, so that a long question's compare with a short one's."""
    return sqrt(sum(term.worth for term in terms)) or 1.0
