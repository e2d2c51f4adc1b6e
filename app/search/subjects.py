"""What a message is about, by the words that search goes by."""

import re

from skills_store.names import name_from_title
from skills_store.search.index import Meaning
from skills_store.search.words import stems, stems_in, words

_LOOKED_AT = 1000
_NAME_WORDS = 5
_BRIEF_WORDS = 6
# For the search model. Likeness to the skills cannot tell, since a gap is as far from them as small talk is.
_SMALL_TALK = "Friendly small talk, a greeting or thanks."
_WORK = ("Something is broken or failing, and I need help to fix it.", "How do I do this task? What is the procedure?")
_LEAD, _QUESTION_LEAD = 0.05, 0.15  # by which a message must be more like the one than the others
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


def is_brief(text: str) -> bool:
    """Whether it is short enough to be small talk, and has no host, code or amount."""
    return len(subject_of(text)) <= _BRIEF_WORDS and not any(map(str.isdigit, _prose(text)))


def is_small_talk(text: str, meaning: Meaning | None) -> bool:
    """Whether it is brief, and the search model finds it more like small talk than like work. Blocks."""
    if not (meaning and is_brief(text)):
        return False
    _, small_talk, *work = meaning.among([_prose(text), _SMALL_TALK, *_WORK])[0]
    return small_talk - max(work) >= (_QUESTION_LEAD if "?" in _prose(text) else _LEAD)


def name_for(text: str) -> str:
    """A name for a skill about the text. An opening such as "hey team," is left out."""
    opening, *rest = re.split(r"[,!]\s", text, maxsplit=1)
    is_greeting = len(subject_of(opening)) == 1 < len(words(opening)) and any(map(has_a_subject, rest))
    return name_from_title(" ".join(subject_words(rest[0] if is_greeting else text)[:_NAME_WORDS])[:60] or text)


def _prose(text: str) -> str:
    return _NOISE.sub(" ", text[:_LOOKED_AT])
