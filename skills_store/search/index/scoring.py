"""BM25 over several indexes at once, within a fixed effort, and over one skill's passages."""

from collections.abc import Sequence
from math import log, sqrt
from typing import NamedTuple

from skills_store.search.index.postings import SLOT_BITS, SLOT_MASK, PassageIndex, Snapshot
from skills_store.search.index.query import Query
from skills_store.search.index.weights import FULL

MOST_TERMS = 40
LEAST_DEPTH = 8  # postings read for a term in each index, however small its share
UNSEEN_SKILLS = 30  # imagined beside the real ones, so that rarity means something among very few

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


def score(terms: list[Term], effort: int) -> dict[DocId, float]:
    """Each skill's score, from about `effort` postings: each term's heaviest."""
    held = [term for term in terms if term.holders][:MOST_TERMS]
    # Rare terms go first, so that the effort they do not need is left for the common ones.
    held.sort(key=lambda term: term.holders)
    scores: dict[DocId, float] = {}
    score_of = scores.get
    for done, (worth, _, holders, spans) in enumerate(held):
        gain, share = worth / FULL, min(holders, effort // (len(held) - done))
        effort -= share
        for position, (shard, start, end) in enumerate(spans):
            base, depth = position << SLOT_BITS, max((end - start) * share // holders, LEAST_DEPTH)
            for posting in shard[max(start, end - depth) : end]:
                doc = posting & SLOT_MASK | base
                scores[doc] = score_of(doc, 0.0) + gain * (posting >> SLOT_BITS & FULL)
    return scores


def passage_scores(terms: Sequence[Term], passages: PassageIndex) -> list[float]:
    scores = [0.0] * len(passages)
    for worth, text, _, _ in terms:
        for posting in passages.find(text):
            scores[posting & SLOT_MASK] += worth / FULL * (posting >> SLOT_BITS & FULL)
    return scores


def scale_of(terms: Sequence[Term]) -> float:
    """What scores are divided by, so that a long question's compare with a short one's."""
    return sqrt(sum(term.worth for term in terms)) or 1.0
