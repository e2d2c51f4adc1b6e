"""The terms that a conversation asks for, at a cost that does not grow with its length."""

from collections import Counter
from dataclasses import dataclass
from itertools import islice, pairwise

from skills_store.search.words import joined, root, stems, words

MOST_CHARS = 12_000
MOST_WORDS = 200
MOST_PAIRS = 40
FIRST_WORDS = 60
LATER = 0.7
PAIR = 0.4
ROOT = 0.15
REPEAT = 0.3  # what a word gains by being said again, up to twice


@dataclass(frozen=True, slots=True)
class Query:
    """Terms with their weights."""

    said: dict[str, float]
    related: dict[str, float]


def ends(text: str, most: int = MOST_CHARS, start_share: float = 0.75) -> str:
    """A long text without its middle. What is asked stands before or after a paste, seldom inside it."""
    return text if len(text) <= most else f"{text[: int(most * start_share)]}\n{text[-most // 4 :]}"


def query_of(text: str) -> Query:
    """The text's terms. The first line counts most: it is the message itself, or an alert's title."""
    spoken = words(text)
    if len(spoken) > MOST_WORDS:  # a log repeats itself, and its numbers and ids match nothing
        spoken = spoken[:FIRST_WORDS] + list(filter(str.isalpha, dict.fromkeys(spoken[FIRST_WORDS:])))
        del spoken[MOST_WORDS * 3 // 4 : -MOST_WORDS // 4]
    in_order = [stem for word in spoken for stem in stems(word)]
    first = {stem for word in words(text.lstrip().partition("\n")[0][:400])[:FIRST_WORDS] for stem in stems(word)}
    said = {
        stem: (1 + REPEAT * min(count - 1, 2)) * (1 if stem in first or not first else LATER)
        for stem, count in Counter(in_order).items()
    }
    related = {f"{one} {other}": PAIR * min(said[one], 1) for one, other in pairwise(in_order[:MOST_PAIRS])}
    related |= dict.fromkeys(filter(None, map(root, islice(said, MOST_PAIRS))), ROOT)
    related |= dict.fromkeys(filter(None, map(joined, spoken)), LATER)
    return Query(said, related)
