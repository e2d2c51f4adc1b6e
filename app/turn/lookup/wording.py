"""What the form of a message shows: that it asks something, whom it calls, and the steps that it names."""

import re
import unicodedata
from dataclasses import dataclass

from app.turn.lookup.reply import CODE_OR_LINK
from skills_store.markdown.fences import outside_code
from skills_store.search.index import Meaning
from skills_store.search.index.query import ends
from skills_store.search.words import stems, words

LOOKED_AT = 1000  # characters, from both ends

_MENTION = re.compile(r"(?<!\w)@\w")
_UNPUNCTUATED = re.compile(r"\w[^\s:]*(?<![,.!])(?: [^\s:@]*\w){2,11}")
_STATEMENT = "the train leaves at noon"
_AS_IF_ASKED = 0.24  # of what a question mark does to that statement's meaning
_KEYWORDS_ALONE = 0.85
_CLAUSE = re.compile(r"(?<=[,.:;!?])\s|\n")
_CALLED = re.compile(r"^(?:\w+ )?(\w+)[,:]|, (\w+)\W*$")
_OUR_NOUN = re.compile(r"\b(?:runbook|skill|steps)\b", re.IGNORECASE)
_RANGE = r"\d{1,3}(?:[-–]\d{1,3})?"
_AND = r"(?:,? and | to | through | ?[&+] ?)"
_STEPS = re.compile(
    rf"\b(after )?(?:steps {_RANGE}(?:(?:, ?|{_AND}){_RANGE})*"
    rf"|step ?#?{_RANGE}(?:(?:, ?{_RANGE})*{_AND}{_RANGE})?)\b(?!%)",
    re.IGNORECASE,
)
_FEW_WORDS = 3


@dataclass(frozen=True, slots=True)
class StepsNamed:
    first: int
    last: int
    after: bool  # it asks for what follows them
    alone: bool  # it asks for them and says nothing else, so it does not report them as done


def is_question(text: str) -> bool:
    """Whether it has a question mark of any script outside code and links, and mentions no one whom it may be for."""
    prose = CODE_OR_LINK.sub(" ", outside_code(ends(text, LOOKED_AT)))
    return any("QUESTION MARK" in unicodedata.name(each, "") for each in set(prose)) and not _MENTION.search(prose)


def sounds_asked(text: str, meaning: Meaning | None) -> bool:
    """Whether it is a short line with no punctuation, whose meaning a question mark would hardly change. Blocks."""
    if not (meaning and len(text) < LOOKED_AT and _UNPUNCTUATED.fullmatch(text)):
        return False
    own, usual = (1 - meaning.between(f"{each}.", f"{each}?") for each in (text, _STATEMENT))
    return own < _AS_IF_ASKED * usual


def means_its_keywords(text: str, meaning: Meaning | None) -> bool:
    """Whether it means just what its keywords do, as "how do I restart it" does and "what if" does not. Blocks."""
    keywords = " ".join(word for word in words(text) if stems(word))
    return meaning is not None and meaning.between(text, keywords) >= _KEYWORDS_ALONE


def statements_in(text: str) -> str:
    """The text without its clauses that end in a question mark."""
    return " ".join(clause for clause in _CLAUSE.split(text) if not is_question(clause))


def names_a_runbook(text: str) -> bool:
    """Whether it has one of the bot's own words for a runbook."""
    return _OUR_NOUN.search(ends(text, LOOKED_AT)) is not None


def says_show(text: str) -> bool:
    """Whether it says the label of our Show button: as its first word, or before one of our words for a runbook."""
    before, *after = re.split(r"\bshow\b", ends(text, LOOKED_AT), maxsplit=1, flags=re.IGNORECASE)
    return bool(after) and (not words(before) or names_a_runbook(after[0]))


def names_called(text: str) -> set[str]:
    """The words that stand where a person is called: first with a capital, or at either end beside a comma."""
    said = ends(text, LOOKED_AT)
    called = [found[1] or found[2] for found in _CALLED.finditer(said)]
    return {
        word.casefold() for word in called + [first for first in words(said)[:1] if first.istitle() and stems(first)]
    }


def words_of(text: str) -> set[str]:
    """The words that search goes by, as they are written. "Restarted" tells of what is done, and "restart" does not."""
    return {word.casefold() for word in words(ends(text, LOOKED_AT)) if stems(word)}


def steps_named(text: str) -> StepsNamed | None:
    """The steps of `step 3`, `steps 1 and 2`, `steps 1-3` or `after step 3`."""
    said = " ".join(ends(text, LOOKED_AT).split())
    if not (found := list(_STEPS.finditer(said))):
        return None
    numbers = [int(number) for each in found for number in re.findall(r"\d+", each[0])]
    before, rest = said[: found[0].start()], said[found[0].end() :]
    # Any more words could tell of steps that are done.
    is_bare = len(found) == 1 and len(words(before)) <= _FEW_WORDS and not (_CLAUSE.search(before) or words(rest))
    after = is_bare and bool(found[0][1])
    alone = is_bare and not after and (is_question(rest) or not before)
    return StepsNamed(min(numbers), max(numbers), after, alone)


def without_steps(text: str) -> str:
    return _STEPS.sub(" ", text)


def without_nouns(text: str) -> str:
    """The text without the bot's own words for a runbook."""
    return _OUR_NOUN.sub(" ", text)
