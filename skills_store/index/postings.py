"""One scope's index: sorted arrays of eight-byte postings, with no object for a term, so that many fit in memory."""

from array import array
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, groupby

from skills_store.folder import Skill
from skills_store.index.weights import indexed

# A posting is a term's hash, a weight and a skill's slot, so a term's postings lie together, the heaviest last.
SLOT_BITS = 20
SLOT_MASK = (1 << SLOT_BITS) - 1
_TERM_SHIFT = SLOT_BITS + 8
_TERM_MASK = (1 << 36) - 1
_SHARDS = 64  # sorting one at a time needs little memory, and never holds up the event loop for long


@dataclass(frozen=True, slots=True)
class Snapshot:
    """Never changed once it is published."""

    shards: Sequence[Sequence[int]] = ((),) * _SHARDS
    names: Mapping[int, str] = field(default_factory=dict)  # by slot
    finds: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    spellings: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by first letter

    def find(self, term: str) -> tuple[Sequence[int], int, int]:
        """The array that holds a term's postings, and where they start and end."""
        key = hash(term) & _TERM_MASK
        shard = self.shards[key % _SHARDS]
        start = bisect_left(shard, key << _TERM_SHIFT)
        if start == len(shard) or shard[start] >> _TERM_SHIFT != key:
            return shard, 0, 0
        return shard, start, bisect_left(shard, (key + 1) << _TERM_SHIFT, start)


class Index:
    def __init__(self) -> None:
        self.snapshot = Snapshot()
        self._digests: dict[str, str] = {}
        self._spellings: dict[int, str] = {}

    def sync(self, skills: Mapping[str, Skill]) -> None:
        """Reads the skills that changed. Blocks; a search meanwhile sees the old state or the new, whole."""
        old = self.snapshot
        digests = {name: skill.digest for name, skill in skills.items()}
        if digests == self._digests:
            return
        names = {slot: name for slot, name in old.names.items() if digests.get(name) == self._digests[name]}
        finds = {slot: lines for slot, lines in old.finds.items() if slot in names}
        spellings = {slot: self._spellings[slot] for slot in names}
        stale = old.names.keys() - names.keys()
        free = (slot for slot in count() if slot not in names)
        shards = [array("Q") for _ in range(_SHARDS)]
        for name in sorted(skills.keys() - names.values()):
            slot, skill = next(free), indexed(skills[name])
            names[slot], spellings[slot] = name, skill.spellings
            if skill.finds:
                finds[slot] = skill.finds
            for term, weight in skill.weights.items():
                key = hash(term) & _TERM_MASK
                shards[key % _SHARDS].append(key << _TERM_SHIFT | weight << SLOT_BITS | slot)
        for at, before in enumerate(old.shards):
            kept = [posting for posting in before if posting & SLOT_MASK not in stale] if stale else before
            shards[at] = array("Q", sorted([*kept, *shards[at]]))
        known = sorted({word for each in spellings.values() for word in each.split()})
        by_letter = {letter: list(group) for letter, group in groupby(known, lambda word: word[0])}
        self.snapshot, self._digests, self._spellings = Snapshot(shards, names, finds, by_letter), digests, spellings
