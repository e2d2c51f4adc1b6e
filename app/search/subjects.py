"""What a message is about, by the words that search goes by."""

import re

from skills_store.search.words import stems, stems_in, words

_LOOKED_AT = 1000
# Links, mentions, emoji, and the ending of "what's".
_NOISE = re.compile(r"https?://\S+|[@#][A-Z0-9]{6,}\b|(?<!\w)@[\w.-]+|:[a-z0-9_+'-]{2,50}:|(?<=\w)['’]\w{1,2}\b")


def subject_words(text: str) -> list[str]:
    """The text's words that search counts, in order."""
    return [word for word in words(_prose(text)) if stems(word)]


def subject_of(text: str) -> frozenset[str]:
    """The stems of those words."""
    return frozenset(stems_in(_prose(text)))


def has_a_subject(text: str) -> bool:
    """Whether it says enough for a skill to be about: more than "thanks a lot" or "good morning" does."""
    terms, said = len(subject_of(text)), len(words(prose := _prose(text)))
    return terms > 2 or (terms + ("?" in prose) > 1 and said > 2)


def _prose(text: str) -> str:
    return _NOISE.sub(" ", text[:_LOOKED_AT])
