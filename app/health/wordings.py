"""Two questions that read alike and ask for different things, such as "enable SSO" and "disable SSO".

A search model finds opposites as alike as two wordings of one request, so this goes by how the two are built.
"""

from dataclasses import dataclass
from itertools import product
from typing import Self

from app.search.subjects import subject_words
from skills_store.search.index import Meaning
from skills_store.search.words import stems, words

SYNONYMS = 0.62  # of two single words. Opposites that share no ending stay below it.
_MOST_WORDS = 60
_SHORTEST_SYNONYM = 3  # letters; a search model finds "up" and "down" alike
_ROOT = 4  # letters


@dataclass(frozen=True, slots=True)
class Wording:
    said: tuple[str, ...]  # every word
    topics: dict[str, str]  # by root and in order, the words that say what it is about
    plain: frozenset[str]  # not the names, hosts and numbers, which differ from one time to the next

    @classmethod
    def of(cls, text: str) -> Self:
        said = words(text)[:_MOST_WORDS]
        topics = {root_of(stem): word.lower() for word in subject_words(text)[:_MOST_WORDS] for stem in stems(word)}
        names = {word for word in said[1:] if word.istitle()} if any(map(str.islower, said)) else set()
        plain = {word.lower() for word in said if word.isalpha() and word not in names}
        return cls(tuple(map(str.lower, said)), topics, frozenset(word for word in plain if len(stems(word)) == 1))


def root_of(stem: str) -> str:
    return stem[:_ROOT] if stem.isalpha() else stem


def differ(first: Wording, second: Wording, meaning: Meaning | None) -> bool:
    """Whether one has the other's word with another prefix, or another word in the same place."""
    ours, theirs = _own_words(first, second), _own_words(second, first)
    if any(_differ_by_prefix(*pair) for pair in product(ours, theirs)):
        return True
    if len(ours) == len(theirs) == 1:
        same_place = _words_before(ours[0], first, second) == _words_before(theirs[0], second, first)
        too_short = min(len(ours[0]), len(theirs[0])) < _SHORTEST_SYNONYM
        return same_place and (too_short or not meaning or meaning.between(ours[0], theirs[0]) < SYNONYMS)
    if len(ours + theirs) == 1:  # "turn off" and "turn on", where "on" is no topic
        having, lacking = (first, second) if ours else (second, first)
        places = {(before, after) for before, word, after in _in_context(having) if word in ours + theirs}
        others = {(before, after) for before, word, after in _in_context(lacking) if word not in having.said}
        return bool(places & others)
    return False


def _own_words(wording: Wording, other: Wording) -> list[str]:
    return [word for root, word in wording.topics.items() if root not in other.topics and word in wording.plain]


def _differ_by_prefix(one: str, other: str) -> bool:
    """Whether two words differ as "unlock" and "lock" do, or "enabled" and "disabling"."""
    shorter, longer = sorted((stems(one)[0], stems(other)[0]), key=len)
    ending = longer[-max(3, (len(longer) + 1) // 2) :]
    return one.endswith(other) or other.endswith(one) or shorter.endswith(ending)


def _words_before(word: str, wording: Wording, other: Wording) -> list[str]:
    roots = list(wording.topics)
    return [root for root in roots[: list(wording.topics.values()).index(word)] if root in other.topics]


def _in_context(wording: Wording) -> list[tuple[str, str, str]]:
    said = wording.said
    return list(zip(("", *said), said, (*said[1:], ""), strict=False))
