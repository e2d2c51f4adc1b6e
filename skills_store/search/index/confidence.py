"""What to offer when there is no chat model to judge: one skill, a few close ones, or none.

The odds that the best hit is right are a logistic fit to a few signals, made by `benchmarks.retrieval --fit`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import exp, sqrt

from skills_store.search.index.exact import MENTIONED, Keep
from skills_store.search.index.postings import SLOT_MASK, Index, Snapshot
from skills_store.search.index.ranking import Hit, Meaning, Ranking, rank
from skills_store.search.words import humps, joined, stems, words

OFFERED = 3
SURE = 0.52
SURE_BY_WORDS = 0.55
DOUBTFUL = 0.05
CLOSE = 0.6  # of the best score, for a skill to be offered beside it

WITH_MEANING = (-3.0, 11.0, 14.1, -4.4, -3.8)
WORDS_ALONE = (-4.7, 4.6, 9.4, -0.5)

RIVALS = 3
_MOST_LEAD = 0.25  # or any match would be sure in a small library, which has no rivals
_MOST_UNKNOWN = 3
_MOST_WORDS = 24


@dataclass(frozen=True, slots=True)
class Match:
    given: str | None = None
    close: tuple[str, ...] = ()  # the others that are worth a look, best first
    exact: bool = False  # the text names the one that is given
    is_alert: bool = False  # so only a name can match


def match(indexes: Sequence[Index], text: str, *, keep: Keep | None = None, meaning: Meaning | None = None) -> Match:
    snapshots = [index.snapshot for index in indexes]
    ranking = rank(snapshots, text, 1 + RIVALS, keep, meaning)
    hits, pasted = ranking.hits[:OFFERED], ranking.pasted
    is_alert = pasted.certain
    if named := [hit for hit in hits if hit.exact]:
        names = tuple(hit.name for hit in named)
        only_mention = len(named) > 1 and named[0].exact == named[1].exact and named[0].exact in MENTIONED
        return Match(None, names, False, is_alert) if only_mention else Match(names[0], names[1:], True, is_alert)
    if is_alert or not hits or not ranking.query.said:
        return Match(is_alert=is_alert)
    best = hits[0]
    weighed = zip(WITH_MEANING if meaning else WORDS_ALONE, signals(snapshots, ranking, meaning), strict=True)
    chance = 1 / (1 + exp(-sum(weight * signal for weight, signal in weighed)))
    close = tuple(hit.name for hit in hits if hit is best or hit.score >= CLOSE * best.score)
    # What may be an alert's name must at least be a word of the skill's.
    known = [_has(snapshots, best, joined(name) or "") for name in pasted.possible_names]
    foreign = not all(known) if known else pasted.numbered
    if chance >= (SURE if meaning else SURE_BY_WORDS) and not foreign:
        return Match(best.name, close[1:])
    return Match(None, close if chance >= DOUBTFUL else ())


def signals(snapshots: Sequence[Snapshot], ranking: Ranking, meaning: Meaning | None) -> tuple[float, ...]:
    """The signals about the best hit, in the order of the weights. The first is a constant."""
    best, *rivals = ranking.hits
    lead = min(best.score - sum(hit.score for hit in rivals) / RIVALS, _MOST_LEAD)
    if meaning is None:
        said = [term for term in ranking.terms if term.text in ranking.query.said]
        unknown = sum(term.text.isalpha() and not term.holders for term in said)
        return 1, best.score / sqrt(sum(term.worth for term in said)), lead, min(unknown, _MOST_UNKNOWN)
    typed = [part for word in words(ranking.text) for part in humps(word) if part.isalpha() and stems(part)]
    shared = [word for word in typed[:_MOST_WORDS] if _has(snapshots, best, stems(word)[0])]
    lacked = [word for word in typed[:_MOST_WORDS] if word not in shared]
    # "redis is unreachable" is mostly about a word that the PostgreSQL runbook lacks,
    missed = meaning.between(ranking.text, " ".join(lacked)) if lacked else 0.0
    # and is no more like that runbook than "unreachable" alone is.
    borrowed = meaning.of_skill(" ".join(shared), best.position, best.name) if shared else 0.0
    return 1, best.likeness, lead, missed, borrowed


def _has(snapshots: Sequence[Snapshot], hit: Hit, term: str) -> bool:
    shard, start, end = snapshots[hit.position].find(term)
    slot = hit.doc & SLOT_MASK
    return any(posting & SLOT_MASK == slot for posting in shard[start:end])
