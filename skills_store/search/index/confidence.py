"""What to offer when there is no chat model to judge: one skill, a few close ones, or none.

The odds that the best hit is right are a logistic fit to a few signals, made by `benchmarks.retrieval --fit`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import exp, inf, log

from skills_store.search.index.exact import MENTIONED, Keep
from skills_store.search.index.names import FieldBoost, QueryBoost
from skills_store.search.index.postings import SLOT_BITS, SLOT_MASK, Index, Snapshot
from skills_store.search.index.ranking import RERANKED, Hit, Meaning, Ranking, passages_in, rank, with_section
from skills_store.search.index.scoring import scale_of
from skills_store.search.index.weights import FULL
from skills_store.search.linked import NO_LINKS, Linked
from skills_store.search.words import humps, joined, root, stems, stems_in, words

OFFERED = 3
SURE = 0.5
# A long page has a passage like any question, a small library has no rivals, and words alone cannot tell topics apart.
SURER = 0.6
SURER_IN_PART = 0.7  # for a skill of a small library that fits only a part of a short question
SUREST = 0.85  # if that part is one word
LONG_PAGE = 16  # passages
SMALL_LIBRARY = 30  # skills
DOUBTFUL = 0.05
CLOSE = 0.6  # of the best score, for a skill to be offered beside it

WITH_MEANING = (-3.7, 2.2, 13.3, -0.8, 1.6, 10.8, -3.2, -4.6)
WORDS_ALONE = (-3.8, 8.8, 12.6, -0.4, 1.3, -0.6)

RIVALS = 3
_MOST_LEAD = 0.25  # or any match would be sure in a small library, which has no rivals
_FEW_PASSAGES = 8  # about what one reply holds
_MOST_UNKNOWN = 3
_MOST_WORDS = 24
_FEW_WORDS = 4
_SYNONYM = 0.04  # what words that a skill lacks add to the likeness, if they say its subject in another way
_ABOUT = FULL // 2  # the weight of a term that is in a description, or often in a text
# A handbook has pages called `postgresql` and `on-call`, and not every question with such a word is about that page.
_IN_PASSING = {
    asked * by for asked in (QueryBoost.PASSING, QueryBoost.CAMEL_CASE) for by in (FieldBoost.TITLE, FieldBoost.NAME)
}
_NAMED_BONUS = 0.1


@dataclass(frozen=True, slots=True)
class Match:
    given: str | None = None
    close: tuple[str, ...] = ()  # the others that are worth a look, best first
    exact: bool = False  # the text names the one that is given
    is_alert: bool = False  # so only a name can match
    hits: tuple[Hit, ...] = field(default=(), compare=False)  # of the close ones that are long, with their sections


def match(
    indexes: Sequence[Index],
    text: str,
    *,
    keep: Keep | None = None,
    meaning: Meaning | None = None,
    linked: Linked = NO_LINKS,
) -> Match:
    snapshots = [index.snapshot for index in indexes]
    ranking = weighed_ranking(snapshots, text, keep, meaning, linked)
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
    known = [_weight(snapshots, best, joined(name) or "") for name in pasted.possible_names]
    foreign = not all(known) if known else pasted.numbered
    long = [hit for hit in hits if len(passages_in(snapshots, hit)) > _FEW_PASSAGES]
    placed = tuple(with_section(snapshots, ranking, hit, meaning) for hit in long)
    is_long = len(passages_in(snapshots, best)) > LONG_PAGE
    is_small = sum(len(each.names) for each in snapshots) < SMALL_LIBRARY
    needed = SURER if is_long or is_small or not meaning else SURE
    needed = max(needed, _needed_in_part(snapshots, ranking, meaning, is_small=is_small))
    if chance >= needed and not foreign:
        return Match(best.name, close[1:], hits=placed)
    return Match(None, close if chance >= DOUBTFUL else (), hits=placed)


def weighed_ranking(
    snapshots: list[Snapshot], text: str, keep: Keep | None, meaning: Meaning | None, linked: Linked = NO_LINKS
) -> Ranking:
    """The ranking in which a skill that is only named in passing competes with the others, a little ahead."""
    ranking = rank(snapshots, text, RERANKED, keep, meaning, linked)
    if ranking.pasted.certain or not ranking.hits or ranking.hits[0].exact not in _IN_PASSING:
        return ranking
    ahead = [hit._replace(score=hit.score + _NAMED_BONUS * bool(hit.exact)) for hit in ranking.hits]
    best, *rest = sorted(ahead, key=lambda hit: -hit.score)
    exact = best.exact if best.exact > QueryBoost.PASSING * FieldBoost.NAME else 0
    return replace(ranking, hits=[best._replace(exact=exact), *(hit._replace(exact=0) for hit in rest)])


def signals(snapshots: Sequence[Snapshot], ranking: Ranking, meaning: Meaning | None) -> tuple[float, ...]:
    """The signals about the best hit, in the order of the weights. The first is a constant."""
    best, *rivals = ranking.hits[: 1 + RIVALS]
    lead = min(best.score - sum(hit.score for hit in rivals) / RIVALS, _MOST_LEAD)
    # A long page has more chances to match, and a long question has more words that its own page lacks.
    sizes = log(max(1 + len(passages_in(snapshots, best)), _FEW_PASSAGES)), log(1 + scale_of(ranking.terms))
    by_words = 1, best.score - best.likeness, lead, *sizes
    if meaning is None:
        unknown = sum(term.text.isalpha() and not term.holders for term in ranking.terms)
        return *by_words, min(unknown, _MOST_UNKNOWN)
    typed = [part for word in words(ranking.text) for part in humps(word) if part.isalpha() and stems(part)]
    shared = [word for word in typed[:_MOST_WORDS] if _weight(snapshots, best, stems(word)[0])]
    lacked = [word for word in typed[:_MOST_WORDS] if word not in shared]
    # "redis is unreachable" is mostly about a word that the PostgreSQL runbook lacks,
    missed = meaning.between(ranking.text, " ".join(lacked)) if lacked else 0.0
    # and is no more like that runbook than "unreachable" alone is.
    borrowed = meaning.of_skill(" ".join(shared), best.position, best.name) if shared else 0.0
    return *by_words, best.likeness, missed, borrowed


def _needed_in_part(
    snapshots: Sequence[Snapshot], ranking: Ranking, meaning: Meaning | None, *, is_small: bool
) -> float:
    """The chance that the best hit needs if it lacks a word of a short question, which may then be a near miss.

    A runbook for a full disk lacks a word of "encrypt a disk". It lacks "filling" too, but that adds to the likeness.
    """
    best, typed = ranking.hits[0], ranking.text.split()
    # No skill can be expected to have a host's name or an amount.
    plain = [each for each in typed if not any(map(str.isdigit, each))]
    weights = {
        stem: max(_weight(snapshots, best, each) for each in (stem, root(stem) or stem))
        for stem in stems_in(" ".join(plain))
    }
    lacked = {stem for stem, weight in weights.items() if not weight}
    is_report = plain != typed and "?" not in ranking.text  # of a symptom on a host, and so no other task
    if not lacked or is_report or len(ranking.terms) > _FEW_WORDS:
        return 0
    rest = " ".join(each for each in typed if each not in plain or lacked.isdisjoint(stems_in(each)))
    is_beside = meaning and best.likeness - meaning.of_skill(rest, best.position, best.name) < _SYNONYM
    if sum(weight >= _ABOUT for weight in weights.values()) == 1:
        return inf if is_beside else SUREST
    return SURER_IN_PART if is_small and is_beside else 0


def _weight(snapshots: Sequence[Snapshot], hit: Hit, term: str) -> int:
    """How much the term says about the hit's skill, or 0 if it lacks it."""
    shard, start, end = snapshots[hit.position].find(term)
    slot = hit.doc & SLOT_MASK
    return next((posting >> SLOT_BITS & FULL for posting in shard[start:end] if posting & SLOT_MASK == slot), 0)
