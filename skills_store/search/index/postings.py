"""One scope's index: sorted arrays of eight-byte postings, with no object for a term, so that many fit in memory."""

import unicodedata
from array import array
from base64 import b64decode, b64encode
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, groupby, islice

import Stemmer

from skills_store.disk.cache import WORTH_SAVING, Cache
from skills_store.disk.listing import StoredSkill
from skills_store.search.index.passage_index import PassageIndex
from skills_store.search.index.weights import EXACT, Indexed, Terms, term_hash, weighed

# A posting is a term's hash, a weight and a skill's slot, so a term's postings lie together, the heaviest last.
SLOT_BITS = 20
SLOT_MASK = (1 << SLOT_BITS) - 1
_TERM_SHIFT = SLOT_BITS + 8
_SHARDS = 64  # sorting one at a time needs little memory, and never holds up the event loop for long
_GATHERED = 5_000  # postings. Large arrays that grow side by side leave as much memory in gaps as they use
_HURRY_FROM = 200  # skills to read; fewer take about a second
_HURRIED_CHARS = 200  # of a body, for its title
_KIND = "index"
_MADE_WITH = [Stemmer.version(), unicodedata.unidata_version]


@dataclass(frozen=True, slots=True)
class Snapshot:
    """An index at one moment. It never changes, so a search needs no lock."""

    shards: Sequence[Sequence[int]] = ((),) * _SHARDS
    names: Mapping[int, str] = field(default_factory=dict)  # by slot
    finds: Mapping[int, Sequence[str]] = field(default_factory=dict)
    spellings: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by first letter, and sorted
    passages: Mapping[int, PassageIndex] = field(default_factory=dict)  # by slot

    def find(self, term: str) -> tuple[Sequence[int], int, int]:
        """The array that holds a term's postings, and where they start and end; both are 0 if it has none."""
        key = term_hash(term)
        shard = self.shards[key % _SHARDS]
        start = bisect_left(shard, key << _TERM_SHIFT)
        if start == len(shard) or shard[start] >> _TERM_SHIFT != key:
            return shard, 0, 0
        return shard, start, bisect_left(shard, (key + 1) << _TERM_SHIFT, start)


class Index:
    def __init__(self, cache: Cache | None = None, pause: Callable[[], None] = lambda: None) -> None:
        """`pause` is called before each skill is read."""
        self._pause = pause
        self.snapshot = Snapshot()
        self._cache = cache or Cache()
        self._skills: dict[int, Indexed] = {}  # by slot
        self._unsaved = 0  # skills

    @classmethod
    def of_names(cls, skill: str, names: Mapping[str, int], finds: tuple[str, ...]) -> "Index":
        """An index of one text that is in no file, with only its exact names."""
        postings = sorted(_postings({EXACT + name: boost for name, boost in names.items()}, 0))
        index = cls()
        index.snapshot = Snapshot([postings] * _SHARDS, {0: skill}, {0: finds})
        return index

    def sync(self, skills: Mapping[str, StoredSkill], *, hurry: bool = False) -> bool:
        """Reads the skills that changed. Blocks; a search meanwhile sees the old state or the new, whole.

        If they are many, a `hurry` leaves their bodies to the next call. Returns whether nothing was left.
        """
        if not self._skills:
            self._load()
        digests = {each.name: each.digest for each in self._skills.values()}
        changed = [skill for name, skill in skills.items() if digests.get(name) != skill.digest]
        if hurry and len(changed) >= _HURRY_FROM:
            self._update(skills, changed, _HURRIED_CHARS)
            return False
        if changed or len(skills) != len(digests):
            self._update(skills, changed, None)
        self._unsaved += len(changed)
        if self._unsaved >= WORTH_SAVING:
            self._cache.save(_KIND, self._rows(), (skill.file for skill in skills.values()))
            self._unsaved = 0
        return True

    def _update(self, skills: Mapping[str, StoredSkill], changed: list[StoredSkill], body_chars: int | None) -> None:
        unchanged = skills.keys() - {skill.name for skill in changed}
        slots = {slot: each for slot, each in self._skills.items() if each.name in unchanged}
        stale = self._skills.keys() - slots.keys()
        passages = {slot: self.snapshot.passages[slot] for slot in slots}
        free = (slot for slot in count() if slot not in slots)
        shards, latest, terms = [array("Q") for _ in range(_SHARDS)], [array("Q") for _ in range(_SHARDS)], Terms()
        for skill, slot in zip(sorted(changed, key=lambda skill: skill.name), free, strict=False):
            self._pause()
            read = weighed(skill, terms, body_chars)
            slots[slot], passages[slot] = read.skill, PassageIndex.of(read.passages, read.passage_weights)
            for posting in _postings(read.weights, slot):
                latest[(posting >> _TERM_SHIFT) % _SHARDS].append(posting)
            if len(latest[0]) >= _GATHERED:
                for at in range(_SHARDS):
                    shards[at], latest[at] = shards[at] + latest[at], array("Q")
        for at, before in enumerate(self.snapshot.shards):
            kept = [posting for posting in before if posting & SLOT_MASK not in stale] if stale else before
            shards[at] = array("Q", sorted([*kept, *shards[at], *latest[at]]))
        self._publish(shards, slots, passages)

    def _publish(
        self, shards: Sequence[Sequence[int]], slots: dict[int, Indexed], passages: dict[int, PassageIndex]
    ) -> None:
        names = {slot: each.name for slot, each in slots.items()}
        finds = {slot: each.finds for slot, each in slots.items() if each.finds}
        known = sorted({word for each in slots.values() for word in each.spellings.split()})
        by_letter = {letter: list(group) for letter, group in groupby(known, lambda word: word[0])}
        self.snapshot, self._skills = Snapshot(shards, names, finds, by_letter, passages), slots

    def _rows(self) -> Iterator[object]:
        yield _MADE_WITH
        yield from map(_as_text, self.snapshot.shards)
        for slot, passages in self.snapshot.passages.items():
            yield slot, self._skills[slot], passages.row

    def _load(self) -> None:
        rows = self._cache.load(_KIND)
        if next(rows, None) == _MADE_WITH:
            shards = [array("Q", b64decode(shard)) for shard in islice(rows, _SHARDS)]
            slots, passages = {}, {}
            for slot, skill, its_passages in rows:
                slots[slot], passages[slot] = Indexed(*skill), PassageIndex.from_row(its_passages)
            self._publish(shards, slots, passages)


def _as_text(postings: Sequence[int]) -> str:
    return b64encode(array("Q", postings)).decode()


def _postings(weights: Mapping[str, int], slot: int) -> list[int]:
    return [term_hash(term) << _TERM_SHIFT | (weight << SLOT_BITS | slot) for term, weight in weights.items()]
