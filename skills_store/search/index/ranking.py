"""One ranking across several indexes: exact names first, then the best by words and by meaning.

A skill scores as a whole and by its best passage, which also gives the hit its section.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, filterfalse, islice
from typing import NamedTuple, Protocol

from skills_store.markdown.outline import Outline
from skills_store.search.alerts import Pasted, pasted_in
from skills_store.search.index.exact import Keep, exact_matches
from skills_store.search.index.passage_index import PassageIndex
from skills_store.search.index.postings import SLOT_BITS, SLOT_MASK, Index, Snapshot
from skills_store.search.index.query import Query, ends, query_of
from skills_store.search.index.scoring import MOST_TERMS, DocId, Term, passage_scorer, scale_of, score, terms_of
from skills_store.search.index.spelling import corrected
from skills_store.search.index.weights import Terms, passage_weights
from skills_store.search.linked import NO_LINKS, Linked
from skills_store.search.passages import Passage, passages_of
from skills_store.search.words import stems, words

EFFORT = 1_800  # postings read for a search; the rest barely move the ranking
WORDS_WEIGHT = 0.25  # beside meaning, which weighs 1
PASSAGE_WORDS_WEIGHT = 0.5
RERANKED = 12  # the best skills, whose passages' words count too
LEAST_LIKENESS = 0.2  # for a skill that shares no word with the text
LONG_PASSAGES = 20  # from about here, a page is read by section
_RUNNERS_UP, _NEARLY = 3, 0.75  # passages, and the share of the best one's fit that they must have


class Meaning(Protocol):
    """Likeness in meaning: about 0 for unrelated texts, and 1 for the same."""

    def of_skills(self, text: str) -> Sequence[Mapping[str, float]]:
        """The text's likeness to each skill: for each index, by name."""

    def of_skill(self, text: str, position: int, name: str) -> float: ...

    def of_passages(self, text: str, position: int, name: str) -> Sequence[float]:
        """The text's likeness to each passage of a skill, or nothing until they all have vectors."""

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
    other_paths: tuple[tuple[str, ...], ...] = ()  # of a long page, the sections that fit nearly as well
    is_long: bool = False  # known once it has its section


@dataclass(frozen=True, slots=True)
class Ranking:
    text: str  # with its typos corrected
    pasted: Pasted
    query: Query
    terms: list[Term]  # those that it says, the most telling first
    hits: list[Hit]
    next_best: list[str]  # the names of those that come after the hits, if any were asked for
    by_words: Callable[[PassageIndex], list[float]]  # what these terms give each passage


def search(
    indexes: Sequence[Index], text: str, *, limit: int, keep: Keep | None = None, meaning: Meaning | None = None
) -> list[Hit]:
    """The skills that match a text, best first, each with its section."""
    return hits_and_names(indexes, text, limit, 0, keep, meaning)[0]


def hits_and_names(
    indexes: Sequence[Index], text: str, limit: int, more: int, keep: Keep | None, meaning: Meaning | None
) -> tuple[list[Hit], list[str]]:
    """What `search` gives, and the names of the next best, however poorly they match. A name costs far less."""
    snapshots = [index.snapshot for index in indexes]
    ranking = rank(snapshots, text, limit, keep, meaning, more=more)
    hits, poor = [], []
    for hit in ranking.hits:
        if hit.exact or hit.score > hit.likeness or hit.likeness >= LEAST_LIKENESS:
            hits.append(with_section(snapshots, ranking, hit, meaning))
        else:
            poor.append(hit.name)
    return hits, [*poor, *ranking.next_best][:more]


def with_section(snapshots: Sequence[Snapshot], ranking: Ranking, hit: Hit, meaning: Meaning | None) -> Hit:
    passages = passages_in(snapshots, hit)
    alike = meaning.of_passages(ranking.text, hit.position, hit.name) if meaning else ()
    if not any(fits := passage_fits(ranking.terms, ranking.by_words(passages), alike)):
        return hit
    is_long = len(fits) >= LONG_PASSAGES
    best, *next_best = sorted(range(len(fits)), key=fits.__getitem__, reverse=True)[: 1 + _RUNNERS_UP * is_long]
    (anchor, path), *others = passages.places([best, *(at for at in next_best if fits[at] >= _NEARLY * fits[best])])
    other_paths = tuple({other: None for _, other in others if other != path})
    return Hit(hit.name, hit.position, hit.score, hit.exact, hit.likeness, hit.doc, path, anchor, other_paths, is_long)


def has_long_page(index: Index) -> bool:
    return any(len(each) >= LONG_PASSAGES for each in index.snapshot.passages.values())


def unknown_words(indexes: Sequence[Index], text: str, keep: Keep) -> list[str]:
    """The text's words that no skill has, in any of their forms."""

    def is_known(stem: str) -> bool:
        for position, snapshot in enumerate(index.snapshot for index in indexes):
            shard, start, end = snapshot.find(stem)
            if any(keep(position, snapshot.names[posting & SLOT_MASK]) for posting in shard[start:end]):
                return True
        return False

    return [word for word in dict.fromkeys(words(text)[:MOST_TERMS]) if not all(map(is_known, stems(word)))]


def fits_in(
    indexes: Sequence[Index], text: str, position: int, name: str, outline: Outline, meaning: Meaning | None
) -> list[tuple[Passage, float]]:
    """Each passage of a skill that has been opened, with how well it fits the text."""
    snapshots, passages = [index.snapshot for index in indexes], passages_of(outline)
    query = query_of(text := corrected(ends(text), snapshots))
    index = PassageIndex.of(passages, passage_weights(name, outline, passages, Terms()))
    alike = meaning.of_passages(text, position, name) if meaning else ()
    said = _said(query, terms_of(query, snapshots))
    return list(zip(passages, passage_fits(said, passage_scorer(said)(index), alike), strict=True))


def passages_in(snapshots: Sequence[Snapshot], hit: Hit) -> PassageIndex:
    return snapshots[hit.position].passages[hit.doc & SLOT_MASK]


def passage_fits(terms: Sequence[Term], by_words: Sequence[float], alike: Sequence[float]) -> list[float]:
    """How well each passage of one skill fits: by its words, and by meaning if `alike` is of these passages."""
    gain = PASSAGE_WORDS_WEIGHT / scale_of(terms)
    fits = [gain * each for each in by_words]
    return [fit + likeness for fit, likeness in zip(fits, alike, strict=True)] if len(alike) == len(fits) else fits


def rank(
    snapshots: list[Snapshot],
    text: str,
    limit: int,
    keep: Keep | None,
    meaning: Meaning | None,
    linked: Linked = NO_LINKS,
    *,
    more: int = 0,
) -> Ranking:
    typed = ends(text)
    pasted = pasted_in(typed)
    text = typed if pasted.certain else corrected(typed, snapshots)  # a program makes no typos
    exact = exact_matches(snapshots, typed, pasted, linked)
    if not exact and text != typed:
        exact = exact_matches(snapshots, text, pasted_in(text), linked)
    query = query_of(text)
    terms = terms_of(query, snapshots)
    said = _said(query, terms)
    by_words = passage_scorer(said)
    gain, wanted = WORDS_WEIGHT / scale_of(said), max(limit + more, RERANKED)
    alike = _by_doc(snapshots, meaning.of_skills(text)) if meaning else {}
    names = [snapshot.names for snapshot in snapshots]

    def name_of(doc: DocId) -> str:
        return names[doc >> SLOT_BITS][doc & SLOT_MASK]

    def best(effort: int, reach: int | None) -> tuple[list[DocId], dict[DocId, float]]:
        scores = score(terms, effort, gain, alike)
        docs = _ranked(scores, exact, reach)
        if keep:
            docs = (doc for doc in docs if keep(doc >> SLOT_BITS, name_of(doc)))
        return list(islice(docs, wanted)), scores

    everything = sum(term.holders for term in terms)
    partial = everything > EFFORT
    docs, scores = best(EFFORT, 3 * wanted if partial else None)
    if partial and len(docs) < wanted:  # a narrow loadout or a late page reaches past the heaviest postings
        docs, scores = best(everything * len(terms), None)
    for doc in docs[:RERANKED]:
        passages = snapshots[doc >> SLOT_BITS].passages[doc & SLOT_MASK]
        scores[doc] = scores.get(doc, 0.0) + gain * max(by_words(passages), default=0.0)
    docs[:RERANKED] = sorted(docs[:RERANKED], key=lambda doc: (-exact.get(doc, 0), -scores[doc]))
    hits = [
        Hit(name_of(doc), doc >> SLOT_BITS, scores.get(doc, 0.0), exact.get(doc, 0), alike.get(doc, 0.0), doc)
        for doc in docs[:limit]
    ]
    return Ranking(text, pasted, query, said, hits, list(map(name_of, docs[limit : limit + more])), by_words)


def _said(query: Query, terms: list[Term]) -> list[Term]:
    return [term for term in terms if term.text in query.said][:MOST_TERMS]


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
