"""One skill's passages, as search keeps them: the larger part of an index, so a posting takes five bytes."""

from array import array
from base64 import b64decode, b64encode
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from skills_store.search.index.weights import FULL, term_hash
from skills_store.search.passages import Passage

_HASH_MASK = (1 << 24) - 1  # a page of 2,000 different words is taken to have one in 8,000 of those that it lacks
_WEIGHT_BITS = 8
_NUMBER_BITS = 32
_SAME = b"\r"  # stands for the line above. No heading has a line break


@dataclass(frozen=True, slots=True)
class PassageIndex:
    count: int
    postings: "array[int]"  # sorted; each is a term's hash and a weight
    numbers: "array[int]"  # of the passage that each posting is in
    packed_places: bytes  # a line for each passage, with its section's anchor and path between tabs

    @classmethod
    def of(cls, passages: Sequence[Passage], weights: Sequence[Mapping[str, int]]) -> "PassageIndex":
        if not passages:
            return _NONE
        found = sorted(
            [
                ((term_hash(term) & _HASH_MASK) << _WEIGHT_BITS | weight) << _NUMBER_BITS | number
                for number, each in enumerate(weights)
                for term, weight in each.items()
            ]
        )
        postings = array("I", [each >> _NUMBER_BITS for each in found])
        numbers = array(_typecode(len(passages)), [each & 0xFFFF_FFFF for each in found])
        places = ((each.section.anchor, *each.section.path) if each.section.number else () for each in passages)
        lines = ("\t".join(place).encode(errors="surrogatepass") for place in places)
        packed = b"\n".join(_SAME if line == above else line for above, line in pairwise([_SAME, *lines]))
        return cls(len(passages), postings, numbers, packed)

    @classmethod
    def from_row(cls, row: tuple[int, str, str, str]) -> Self:
        postings, numbers, places = map(b64decode, row[1:])
        return cls(row[0], array("I", postings), array(_typecode(row[0]), numbers), places)

    @property
    def row(self) -> list[int | str]:
        return [self.count, *(b64encode(each).decode() for each in (self.postings, self.numbers, self.packed_places))]

    def __len__(self) -> int:
        return self.count

    def scores(self, terms: Iterable[tuple[float, int]]) -> list[float]:
        """Each passage's score, for terms that are given as what a unit of weight gains, and `first_posting`."""
        postings, numbers, scores = self.postings, self.numbers, [0.0] * self.count
        end = len(postings)
        for gain, first in terms:
            at = bisect_left(postings, first)
            while at < end and (weight := postings[at] - first) <= FULL:
                scores[numbers[at]] += gain * weight
                at += 1
        return scores

    def places(self, passages: Iterable[int]) -> list[tuple[str, tuple[str, ...]]]:
        """The anchor and the path of each one's section, both empty for the page's opening."""
        lines, found = self.packed_places.split(b"\n"), []
        for passage in passages:
            at = passage
            while lines[at] == _SAME:
                at -= 1
            anchor, *path = lines[at].decode(errors="surrogatepass").split("\t")
            found.append((anchor, tuple(path)))
        return found


_NONE = PassageIndex(0, array("I"), array("B"), b"")


def first_posting(term: str) -> int:
    """The least that a posting of this term can be."""
    return (term_hash(term) & _HASH_MASK) << _WEIGHT_BITS


def _typecode(passages: int) -> str:
    return "B" if passages <= 256 else "I"
