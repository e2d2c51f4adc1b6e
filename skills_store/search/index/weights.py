"""How much each term says about one skill, and about each of its passages (BM25F).

Lengths are measured against fixed typical ones, not against the other skills, so a skill is weighed once.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, pairwise
from typing import NamedTuple
from zlib import adler32, crc32

from skills_store.disk.listing import StoredSkill
from skills_store.format.document import MAX_DESCRIPTION, Document, decode, digest, parse_again, read_file
from skills_store.markdown.outline import Outline
from skills_store.markdown.pictures import without_pictures
from skills_store.problems import UnusableError
from skills_store.search import finds
from skills_store.search.index.names import indexed_names
from skills_store.search.passages import Passage, passages_of
from skills_store.search.words import SHORTEST_SPELLED, chunks, humps, joined, root, stems, stems_in, words, words_in

FULL = 255  # the weight of a term that could say no more
SATURATION = 2.0
EXACT = "="  # starts a term that is an exact name; its weight is a FieldBoost
_CHUNKS_KEPT = 15_000  # about 3 MiB


@dataclass(frozen=True, slots=True)
class Bm25Field:
    weight: float
    typical_terms: int
    length_matters: float

    def of_one(self, terms: int) -> float:
        """What one occurrence weighs in a field of this length."""
        return self.weight / (1 - self.length_matters + self.length_matters * terms / self.typical_terms)


NAME = Bm25Field(3.0, 3, 0.3)
DESCRIPTION = Bm25Field(2.0, 30, 0.5)
BODY = Bm25Field(0.6, 600, 0.6)
PASSAGE = Bm25Field(1.7, 45, 0.5)  # a term of its headings counts as in a passage of the typical length


class Indexed(NamedTuple):
    """What an index keeps of a skill beside its postings."""

    name: str
    digest: str  # empty if the skill must be read again
    spellings: str  # the words of its name and description, between spaces: a set would take ten times the memory
    finds: Sequence[str]


class Weighed(NamedTuple):
    skill: Indexed
    weights: dict[str, int]  # by term
    passages: list[Passage]
    passage_weights: list[dict[str, int]]


class Terms(dict[str, tuple[str, ...]]):
    """Each chunk's terms, worked out once for all the skills that are indexed together."""

    def __missing__(self, chunk: str) -> tuple[str, ...]:
        if len(self) >= _CHUNKS_KEPT:
            self.clear()
        found = self[chunk] = tuple([term for word in words_in(chunk) for term in (*stems(word), joined(word)) if term])
        return found

    def of(self, text: str) -> Iterator[str]:
        return chain.from_iterable(map(self.__getitem__, chunks(text)))


def weighed(skill: StoredSkill, terms: Terms, body_chars: int | None = None) -> Weighed:
    """Reads a skill, and gives it with the weight of each of its terms."""
    as_listed, header, document = read_listed(skill)
    outline, lines = replace(document, body=document.body[:body_chars]).outline(), finds.written_in(document.fields)
    described = "\n".join([skill.description[:MAX_DESCRIPTION], *lines])
    headings = " ".join([outline.title, *(each.heading for each in outline.sections)])
    passages = passages_of(outline)
    in_text = Counter(terms.of("\n".join([header, headings, *(each.text for each in passages)])))
    weights = _weigh(skill.name, described, in_text, terms)
    names = indexed_names(skill.name, skill.description, header, outline)
    weights |= {EXACT + name: boost for name, boost in names.items()}
    patterns = tuple(map(finds.pattern, lines))
    if body_chars:  # a word that only a body has would pass for a typo, and no section is known
        return Weighed(Indexed(skill.name, "", "", patterns), weights, [], [])
    parts = {part.lower() for word in set(words(f"{skill.name} {described} {headings}")) for part in humps(word)}
    spellings = " ".join(part for part in parts if part.isalpha() and len(part) >= SHORTEST_SPELLED)
    indexed = Indexed(skill.name, skill.digest if as_listed else "", spellings, patterns)
    return Weighed(indexed, weights, passages, passage_weights(skill.name, outline, passages, terms))


def passage_weights(name: str, outline: Outline, passages: Sequence[Passage], terms: Terms) -> list[dict[str, int]]:
    """The weight of each term in each of a skill's passages."""
    titled, weights = set(terms.of(f"{name} {outline.title}")), []
    for passage in passages:
        found = Counter(terms.of(passage.text))
        each = PASSAGE.of_one(found.total())
        counts = {term: count * each for term, count in found.items()}
        for term in (*titled, *set(terms.of(" ".join(passage.headings)))):
            counts[term] = counts.get(term, 0.0) + PASSAGE.weight
        weights.append(_saturated(counts))
    return weights


def _weigh(name: str, described: str, in_text: Mapping[str, int], terms: Terms) -> dict[str, int]:
    counts: dict[str, float] = {}
    for field, text in ((NAME, name), (DESCRIPTION, described)):
        found = Counter(terms.of(text))
        each = field.of_one(found.total())
        found.update(_pairs(text))
        found.update(filter(None, map(root, list(found))))
        for term, count in found.items():
            counts[term] = counts.get(term, 0.0) + count * each
    each = BODY.of_one(sum(in_text.values()))
    counts |= {term: counts.get(term, 0.0) + count * each for term, count in in_text.items()}
    return _saturated(counts)


def _saturated(counts: Mapping[str, float]) -> dict[str, int]:
    return {term: int(FULL * count / (count + SATURATION)) or 1 for term, count in counts.items()}


def _pairs(text: str) -> list[str]:
    """Neighbouring stems, which tell "error budget" from an error in a budget."""
    return [f"{first} {second}" for first, second in pairwise(stems_in(text))]


@lru_cache(maxsize=8192)
def term_hash(term: str) -> int:
    """A hash of 36 bits. Python's own differs from one process to the next."""
    raw = term.encode(errors="replace")
    return (adler32(raw) & 15) << 32 | crc32(raw)


def read_listed(skill: StoredSkill) -> tuple[bool, str, Document]:
    """Whether it is the file that was listed, its header as written, and its document."""
    try:
        raw = read_file(skill.path)
        text = decode(without_pictures(raw))
        document = parse_again(text, skill.description)
    except UnusableError:  # changed since the sweep; the next one brings a new digest
        return False, "", Document("", "", {}, ())
    return digest(raw) == skill.digest, text[: len(text) - len(document.body)], document
