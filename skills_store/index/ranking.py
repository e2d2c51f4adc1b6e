"""One ranking across several indexes: exact names first, then BM25."""

from collections.abc import Callable, Sequence
from math import log
from typing import NamedTuple

from skills_store.index.names import Call, Claim, calls
from skills_store.index.postings import SLOT_BITS, SLOT_MASK, Index, Snapshot
from skills_store.index.query import NAMED_CHARS, asked, ends
from skills_store.index.weights import EXACT, FULL

DEPTH = 96  # postings read for a term, the heaviest; the rest would barely move the ranking
MOST_TERMS = 48
UNSEEN_SKILLS = 30  # imagined beside the real ones, so that rarity means something among very few
SHARED_BY = 3  # a name that more skills mention identifies none of them

Keep = Callable[[int, str], bool]


class Hit(NamedTuple):
    name: str
    position: int  # of its index
    score: float
    exact: bool
    confident: bool  # good enough to offer as an answer with no model to judge it


def search(indexes: Sequence[Index], text: str, *, limit: int, keep: Keep | None = None) -> list[Hit]:
    """Best first. `keep(position, name)` says whether a skill may be shown."""
    snapshots = [index.snapshot for index in indexes]
    exact = _exact(snapshots, text)
    own, related = asked(text)
    scores, bar = _scores(snapshots, own, related, DEPTH)
    hits = _hits(snapshots, scores, exact, bar, limit, keep)
    return hits


def _exact(snapshots: list[Snapshot], text: str) -> dict[int, int]:
    found: dict[int, int] = {}
    for name, call in calls(ends(text, NAMED_CHARS)).items():
        for position, snapshot in enumerate(snapshots):
            shard, start, end = snapshot.find(EXACT + name)
            for posting in shard[max(start, end - DEPTH) : end]:
                claim = posting >> SLOT_BITS & FULL
                if claim >= Claim.TITLE or (end - start <= SHARED_BY and call >= Call.ALERT):
                    skill = position << SLOT_BITS | posting & SLOT_MASK
                    found[skill] = max(found.get(skill, 0), claim * call)
    return found


def _scores(snapshots, own, related, depth):
    total = sum(len(snapshot.names) for snapshot in snapshots) + UNSEEN_SKILLS
    rarest = log(total / 1.5)
    terms = []
    mass = 0.0
    for term, weight in (related | own).items():
        spans = [snapshot.find(term) for snapshot in snapshots]
        holders = sum([end - start for _, start, end in spans])
        rarity = log(total / (max(holders, 1) + 0.5)) / rarest
        mass += rarity if term in own else 0
        if holders:
            terms.append((weight * rarity / FULL, term, spans))
    terms.sort(reverse=True)
    scores: dict[int, float] = {}
    get = scores.get
    for gain, _, spans in terms[:MOST_TERMS]:
        for position, (shard, start, end) in enumerate(spans):
            base = position << SLOT_BITS
            for posting in shard[max(start, end - depth) : end]:
                skill = posting & SLOT_MASK | base
                scores[skill] = get(skill, 0.0) + gain * (posting >> SLOT_BITS & FULL)
    return scores, 0.3 * mass**0.5


def _hits(snapshots, scores, exact, bar, limit, keep):
    first = sorted(exact, key=lambda skill: (-exact[skill], -scores.get(skill, 0.0), skill))
    rest = [skill for skill in sorted(scores, key=scores.__getitem__, reverse=True) if skill not in exact]
    hits: list[Hit] = []
    for skill in first + rest:
        if len(hits) >= limit:
            break
        position, score = skill >> SLOT_BITS, scores.get(skill, 0.0)
        name = snapshots[position].names[skill & SLOT_MASK]
        if keep is None or keep(position, name):
            hits.append(Hit(name, position, score, skill in exact, skill in exact or score >= bar))
    return hits
