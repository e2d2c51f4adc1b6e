"""One scope's index: sorted arrays of eight-byte postings, with no object for a term, so that many fit in memory."""

import unicodedata
from array import array
from base64 import b64decode, b64encode
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, groupby, islice
from zlib import adler32, crc32

import Stemmer

from skills_store.disk.cache import WORTH_SAVING, Cache
from skills_store.disk.folder import StoredSkill
from skills_store.search.index.weights import EXACT, Terms, indexed

# A posting is a term's hash, a weight and a skill's slot, so a term's postings lie together, the heaviest last.
SLOT_BITS = 20
SLOT_MASK = (1 << SLOT_BITS) - 1
_TERM_SHIFT = SLOT_BITS + 8
_SHARDS = 64  # sorting one at a time needs little memory, and never holds up the event loop for long
_OUTLINE_FROM = 1_000  # skills to read; fewer take about a second
_OUTLINE_CHARS = 200  # of a body, for its title
_KIND = "index"
_MADE_WITH = [Stemmer.version(), unicodedata.unidata_version]


@dataclass(frozen=True, slots=True)
class Snapshot:
    """Never changed once it is published."""

    shards: Sequence[Sequence[int]] = ((),) * _SHARDS
    names: Mapping[int, str] = field(default_factory=dict)  # by slot
    finds: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    spellings: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by first letter, and sorted

    def find(self, term: str) -> tuple[Sequence[int], int, int]:
        """The array that holds a term's postings, and where they start and end."""
        key = _key(term)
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
        self._digests: dict[str, str] = {}
        self._spellings: dict[int, str] = {}
        self._unsaved = 0  # skills

    @classmethod
    def of_names(cls, skill: str, names: Mapping[str, int], finds: tuple[str, ...]) -> "Index":
        """Of one text that is in no file, with only its exact names."""
        postings = sorted(_key(EXACT + name) << _TERM_SHIFT | boost << SLOT_BITS for name, boost in names.items())
        index = cls()
        index.snapshot = Snapshot([postings] * _SHARDS, {0: skill}, {0: finds})
        return index

    def sync(self, skills: Mapping[str, StoredSkill], *, hurry: bool = False) -> bool:
        """Reads the skills that changed. Blocks; a search meanwhile sees the old state or the new, whole.

        If they are many, a `hurry` leaves their bodies to the next call. It says whether nothing was left.
        """
        if not self._digests:
            self._load()
        changed = sum(self._digests.get(name) != skill.digest for name, skill in skills.items())
        if hurry and changed >= _OUTLINE_FROM:
            self._update(skills, _OUTLINE_CHARS)
            return False
        if changed or len(skills) != len(self._digests):
            self._update(skills, None)
        self._unsaved += changed
        if self._unsaved >= WORTH_SAVING:
            self._cache.save(_KIND, self._rows(), (skill.file for skill in skills.values()))
            self._unsaved = 0
        return True

    def _update(self, skills: Mapping[str, StoredSkill], body_chars: int | None) -> None:
        old = self.snapshot
        digests = {name: had for name, had in self._digests.items() if name in skills and skills[name].digest == had}
        names = {slot: name for slot, name in old.names.items() if name in digests}
        finds = {slot: lines for slot, lines in old.finds.items() if slot in names}
        spellings = {slot: self._spellings[slot] for slot in names}
        stale = old.names.keys() - names.keys()
        free = (slot for slot in count() if slot not in names)
        shards = [array("Q") for _ in range(_SHARDS)]
        terms = Terms()
        for name in sorted(skills.keys() - digests.keys()):
            self._pause()
            slot, skill = next(free), indexed(skills[name], terms, body_chars)
            names[slot], spellings[slot] = name, skill.spellings
            digests[name] = skills[name].digest if skill.as_listed and not body_chars else ""  # or read it again
            if skill.finds:
                finds[slot] = skill.finds
            for key, weight in zip(map(_key, skill.weights), skill.weights.values(), strict=True):
                shards[key % _SHARDS].append(key << _TERM_SHIFT | (weight << SLOT_BITS | slot))
        for at, before in enumerate(old.shards):
            kept = [posting for posting in before if posting & SLOT_MASK not in stale] if stale else before
            shards[at][:] = array("Q", sorted([*kept, *shards[at]]))
        self._publish(shards, names, finds, digests, spellings)

    def _publish(
        self,
        shards: Sequence[Sequence[int]],
        names: dict[int, str],
        finds: dict[int, tuple[str, ...]],
        digests: dict[str, str],
        spellings: dict[int, str],
    ) -> None:
        known = sorted({word for each in spellings.values() for word in each.split()})
        by_letter = {letter: list(group) for letter, group in groupby(known, lambda word: word[0])}
        self.snapshot, self._digests, self._spellings = Snapshot(shards, names, finds, by_letter), digests, spellings

    def _rows(self) -> Iterator[object]:
        snapshot = self.snapshot
        yield _MADE_WITH
        yield from (b64encode(array("Q", shard)).decode() for shard in snapshot.shards)
        for slot, name in snapshot.names.items():
            yield [slot, name, self._digests[name], self._spellings[slot], snapshot.finds.get(slot, ())]

    def _load(self) -> None:
        rows = self._cache.load(_KIND)
        if next(rows, None) != _MADE_WITH:
            return
        shards = [array("Q", b64decode(shard)) for shard in islice(rows, _SHARDS)]
        names, finds, digests, spellings = {}, {}, {}, {}
        for slot, name, digest, spelled, lines in rows:
            names[slot], digests[name], spellings[slot] = name, digest, spelled
            if lines:
                finds[slot] = tuple(lines)
        self._publish(shards, names, finds, digests, spellings)


def _key(term: str) -> int:
    """36 bits. Not `hash`, which differs from one process to the next."""
    raw = term.encode(errors="replace")
    return (adler32(raw) & 15) << 32 | crc32(raw)
