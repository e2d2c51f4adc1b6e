"""How much each term says about one skill (BM25F).

Lengths are measured against fixed typical ones, not against the other skills, so a skill is weighed once.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from skills_store.disk.listing import StoredSkill
from skills_store.format.document import MAX_DESCRIPTION, decode, digest, parse_again, read_file
from skills_store.markdown.pictures import without_pictures
from skills_store.problems import UnusableError
from skills_store.search import finds
from skills_store.search.index.names import indexed_names
from skills_store.search.words import SHORTEST_SPELLED, chunks, humps, joined, root, stems, words, words_in

FULL = 255  # the weight of a term that could say no more
SATURATION = 2.0
MOST_TERMS = 600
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


class Indexed(NamedTuple):
    """What an index keeps of a skill beside its postings."""

    name: str
    digest: str  # empty if the skill must be read again
    spellings: str  # the words of its name and description, between spaces: a set would take ten times the memory
    finds: Sequence[str]


class Terms(dict[str, tuple[str, ...]]):
    """Each chunk's terms, worked out once for all the skills that are indexed together."""

    def __missing__(self, chunk: str) -> tuple[str, ...]:
        if len(self) >= _CHUNKS_KEPT:
            self.clear()
        found = self[chunk] = tuple([term for word in words_in(chunk) for term in (*stems(word), joined(word)) if term])
        return found

    def counted(self, counts: Mapping[str, int]) -> dict[str, int]:
        terms: dict[str, int] = {}
        for chunk, count in counts.items():
            for term in self[chunk]:
                terms[term] = terms.get(term, 0) + count
        return terms


def indexed(skill: StoredSkill, terms: Terms, body_chars: int | None = None) -> tuple[Indexed, dict[str, int]]:
    """Reads a skill, and gives it with the weight of each of its terms."""
    as_listed, header, body, lines = _read(skill)
    body = body[:body_chars]
    described = "\n".join([skill.description[:MAX_DESCRIPTION], *lines])
    parts = {part.lower() for word in set(words(f"{skill.name} {described}")) for part in humps(word)}
    spellings = " ".join(part for part in parts if part.isalpha() and len(part) >= SHORTEST_SPELLED)
    in_text = Counter(chunks(f"{header}\n{body}"))
    weights = _weigh(skill.name, described, terms.counted(in_text), terms)
    names = indexed_names(skill.name, skill.description, header, body, in_text)
    weights |= {EXACT + name: boost for name, boost in names.items()}
    whole = as_listed and not body_chars
    return Indexed(skill.name, skill.digest if whole else "", spellings, tuple(map(finds.pattern, lines))), weights


def _weigh(name: str, described: str, in_text: dict[str, int], terms: Terms) -> dict[str, int]:
    counts: dict[str, float] = {}
    for field, text in ((NAME, name), (DESCRIPTION, described)):
        found = Counter(terms.counted(Counter(chunks(text))))
        each = field.of_one(found.total())
        found.update(_pairs(text))
        found.update(filter(None, map(root, list(found))))
        for term, count in found.items():
            counts[term] = counts.get(term, 0.0) + count * each
    each = BODY.of_one(sum(in_text.values()))
    counts |= {term: counts.get(term, 0.0) + count * each for term, count in in_text.items()}
    if len(counts) > MOST_TERMS:
        counts = dict(sorted(counts.items(), key=lambda item: item[1], reverse=True)[:MOST_TERMS])
    return {term: int(FULL * count / (count + SATURATION)) or 1 for term, count in counts.items()}


def _pairs(text: str) -> list[str]:
    """Neighbouring stems, which tell "error budget" from an error in a budget."""
    return [f"{first} {second}" for first, second in pairwise(stem for word in words(text) for stem in stems(word))]


def _read(skill: StoredSkill) -> tuple[bool, str, str, list[str]]:
    """Whether it is the file that was listed, and its header, its body and its `finds` lines."""
    try:
        raw = read_file(skill.path)
        text = decode(without_pictures(raw))
        document = parse_again(text, skill.description)
    except UnusableError:  # changed since the sweep; the next one brings a new digest
        return False, "", "", []
    header = text[: len(text) - len(document.body)]
    return digest(raw) == skill.digest, header, document.body, finds.written_in(document.fields)
