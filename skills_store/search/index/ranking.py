"""One ranking across several indexes: exact names first, then the best by words and by meaning."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, filterfalse, islice
from typing import NamedTuple, Protocol

from skills_store.search.alerts import Pasted, pasted_in
from skills_store.search.index.exact import Keep, exact_matches
from skills_store.search.index.postings import SLOT_BITS, SLOT_MASK, Index, Snapshot
from skills_store.search.index.query import Query, ends, query_of
from skills_store.search.index.scoring import DocId, Term, score, terms_of
from skills_store.search.index.spelling import corrected

EFFORT = 1_800  # postings read for a search; the rest barely move the ranking
WORDS_WEIGHT = 0.4  # beside meaning, which weighs 1
LEAST_LIKENESS = 0.2  # for a skill that shares no word with the text


class Meaning(Protocol):
    """Likeness in meaning: about 0 for unrelated texts, and 1 for the same."""

    def of_skills(self, text: str) -> Sequence[Mapping[str, float]]:
        """The text's likeness to each skill: for each index, by name."""

    def of_skill(self, text: str, position: int, name: str) -> float: ...

    def between(self, one: str, other: str) -> float: ...

    def among(self, texts: Sequence[str]) -> Sequence[Sequence[float]]: ...


class Hit(NamedTuple):
    name: str
    position: int  # of its index
    score: float
    exact: int  # how surely the text names it, or 0
    likeness: float
    doc: DocId
    path: tuple[str, ...] = ()  # the headings down to the section that fits best; none for a page's opening
    anchor: str = ""  # of that section


@dataclass(frozen=True, slots=True)
class Ranking:
    text: str  # with its typos corrected
    pasted: Pasted
    query: Query
    terms: list[Term]
    hits: list[Hit]


def search(
    indexes: Sequence[Index], text: str, *, limit: int, keep: Keep | None = None, meaning: Meaning | None = None
) -> list[Hit]:
    """The skills that match a text, best first."""
    hits = rank([index.snapshot for index in indexes], text, limit, keep, meaning).hits
    return [hit for hit in hits if hit.exact or hit.score > hit.likeness or hit.likeness >= LEAST_LIKENESS]


def rank(snapshots: list[Snapshot], text: str, limit: int, keep: Keep | None, meaning: Meaning | None) -> Ranking:
    typed = ends(text)
    pasted = pasted_in(typed)
    text = typed if pasted.certain else corrected(typed, snapshots)  # a program makes no typos
    exact = exact_matches(snapshots, typed, pasted)
    if not exact and text != typed:
        exact = exact_matches(snapshots, text, pasted_in(text))
    query = query_of(text)
    terms = terms_of(query, snapshots)
    alike = _by_doc(snapshots, meaning.of_skills(text)) if meaning else {}

    def best(effort: int, reach: int | None) -> list[Hit]:
        scores = score(terms, effort)
        if alike:
            scores = {doc: alike.get(doc, 0.0) + WORDS_WEIGHT * scores.get(doc, 0.0) for doc in alike | scores}
        hits: list[Hit] = []
        for doc in _ranked(scores, exact, reach):
            position = doc >> SLOT_BITS
            name = snapshots[position].names[doc & SLOT_MASK]
            if keep is None or keep(position, name):
                hits.append(Hit(name, position, scores.get(doc, 0.0), exact.get(doc, 0), alike.get(doc, 0.0), doc))
                if len(hits) >= limit:
                    break
        return hits

    everything = sum(term.holders for term in terms)
    partial = everything > EFFORT
    hits = best(EFFORT, 3 * limit if partial else None)
    if partial and len(hits) < limit:  # a narrow loadout or a late page reaches past the heaviest postings
        hits = best(everything * len(terms), None)
    return Ranking(text, pasted, query, terms, hits)


def _by_doc(snapshots: list[Snapshot], likeness: Sequence[Mapping[str, float]]) -> dict[DocId, float]:
    return {
        position << SLOT_BITS | slot: by_name.get(name, 0.0)
        for position, (snapshot, by_name) in enumerate(zip(snapshots, likeness, strict=True))
        for slot, name in snapshot.names.items()
    }


def _ranked(scores: dict[DocId, float], exact: dict[DocId, int], reach: int | None) -> Iterator[DocId]:
    first = sorted(exact, key=lambda doc: (-exact[doc], -scores.get(doc, 0.0), doc))
    rest = sorted(scores, key=scores.__getitem__, reverse=True)
    return islice(chain(first, filterfalse(exact.__contains__, rest)), reach)
