"""Whether a match is good enough to offer as the answer when there is no model to judge it.

A score alone cannot say: any long text shares a few words with any question.
"""

from skills_store.index.postings import SLOT_BITS, SLOT_MASK
from skills_store.index.query import Query
from skills_store.index.scoring import DocId, Term
from skills_store.index.vocabulary import SMALL_TALK
from skills_store.index.words import stems

LEAST_SCORE = 0.38
LEAST_SUBJECT = 0.4
STRONG_SCORE = 0.65
GROWTH = 0.35  # a longer question must share more, but far from in proportion
NEARLY_ALL = 0.8
SHORT_QUESTION = 12  # terms

_SMALL_TALK = {stem for word in SMALL_TALK.split() for stem in stems(word)}


def is_confident(query: Query, terms: list[Term], doc: DocId, score: float, subject: str) -> bool:
    """The skill says that it is about something that was asked, or its text has much or nearly all of it."""
    terms = [term for term in terms if term.text not in _SMALL_TALK]
    said = [term for term in terms if term.text in query.said]
    asked = sum(term.worth for term in said)
    length = max(asked, 1) ** GROWTH
    about = sum(term.worth for term in terms if term.holders and f"\n{term.text}\n" in subject)
    if score >= LEAST_SCORE * length and about >= LEAST_SUBJECT * length:
        return True
    if score >= STRONG_SCORE * length and len(said) > 1 and score >= asked / 5:
        return True
    if len(said) > SHORT_QUESTION or asked < 0.7:
        return False
    missing = 0.0
    for term in said:
        shard, start, end = term.spans[doc >> SLOT_BITS]
        if not any(posting & SLOT_MASK == doc & SLOT_MASK for posting in shard[start:end]):
            missing += term.worth
            if missing > (1 - NEARLY_ALL) * asked:
                return False
    return True
