"""How much each term says about one skill (BM25F).

Lengths are measured against fixed typical ones, not against the other skills, so a skill is weighed once.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise

from skills_store.document import MAX_DESCRIPTION, decode, parse, read_file
from skills_store.folder import Skill
from skills_store.index import finds
from skills_store.index.names import indexed_names
from skills_store.index.words import SHORTEST_SPELLED, humps, joined, root, stems, words
from skills_store.pictures import without_pictures
from skills_store.problems import UnusableError

FULL = 255  # the weight of a term that could say no more
SATURATION = 2.0
MOST_TERMS = 600
EXACT = "="  # starts a term that is an exact name; its weight is a FieldBoost


@dataclass(frozen=True, slots=True)
class Bm25Field:
    weight: float
    typical_terms: int
    length_matters: float


NAME = Bm25Field(3.0, 3, 0.3)
DESCRIPTION = Bm25Field(2.0, 30, 0.5)
BODY = Bm25Field(0.6, 600, 0.6)


@dataclass(frozen=True, slots=True)
class Indexed:
    weights: dict[str, int]
    spellings: str  # the words of its name and description, between spaces: a set would take ten times the memory
    finds: tuple[str, ...]


def indexed(skill: Skill) -> Indexed:
    header, body, lines = _read(skill)
    described = "\n".join([skill.description[:MAX_DESCRIPTION], *lines])
    parts = {part.lower() for word in words(f"{skill.name} {described}") for part in humps(word)}
    spellings = " ".join(part for part in parts if part.isalpha() and len(part) >= SHORTEST_SPELLED)
    return Indexed(_weigh(skill, described, header, body), spellings, tuple(map(finds.pattern, lines)))


def _weigh(skill: Skill, described: str, header: str, body: str) -> dict[str, int]:
    counts: defaultdict[str, float] = defaultdict(float)
    for field, text in (
        (NAME, skill.name),
        (DESCRIPTION, described),
        (BODY, f"{header}\n{body}"),
    ):
        terms = _terms(text)
        each = field.weight / (1 - field.length_matters + field.length_matters * terms.total() / field.typical_terms)
        if field is not BODY:
            terms.update(_pairs(text))
            terms.update(filter(None, map(root, list(terms))))
        for term, count in terms.items():
            counts[term] += count * each
    heaviest = sorted(counts.items(), key=lambda each: each[1], reverse=True)[:MOST_TERMS]
    weights = {term: max(1, int(FULL * count / (count + SATURATION))) for term, count in heaviest}
    names = indexed_names(skill.name, skill.description, header, body)
    return weights | {EXACT + name: boost for name, boost in names.items()}


def _pairs(text: str) -> list[str]:
    """Neighbouring stems, which tell "error budget" from an error in a budget."""
    return [f"{first} {second}" for first, second in pairwise(stem for word in words(text) for stem in stems(word))]


def _terms(text: str) -> Counter[str]:
    terms: Counter[str] = Counter()
    for word, count in Counter(words(text)).items():
        for stem in stems(word):
            terms[stem] += count
        if whole := joined(word):
            terms[whole] += count
    return terms


def _read(skill: Skill) -> tuple[str, str, list[str]]:
    """Its header, its body and its `finds` lines."""
    try:
        text = decode(without_pictures(read_file(skill.path)))
        document = parse(text)
    except UnusableError:  # changed since the sweep; the next one brings a new digest
        return "", "", []
    return text[: len(text) - len(document.body)], document.body, finds.written_in(document.fields)
