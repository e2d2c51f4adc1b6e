"""What the form of a message shows: that it asks something, whom it calls, and the steps that it names."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from app.turn.lookup.reply import CODE_OR_LINK
from skills_store.markdown.fences import outside_code
from skills_store.search.index.query import ends
from skills_store.search.words import stems, stems_in, words

LOOKED_AT = 1000  # characters, from both ends

_MENTION = re.compile(r"(?<!\w)@\w")
_CALLED = re.compile(r"(\w+)[,:]")
_RANGE = r"\d{1,3}(?:[-–]\d{1,3})?"
_STEPS = re.compile(
    rf"\b(after )?(?:steps {_RANGE}(?:(?:, ?|,? and | & | to ){_RANGE})*|step ?#?{_RANGE}(?: and {_RANGE})?)\b",
    re.IGNORECASE,
)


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


def is_remark(text: str) -> bool:
    """Whether it says something, but asks nothing and has no word to search by."""
    return bool(text) and not (is_question(text) or words_of(text))


def calls_one_of(text: str, people: Iterable[str]) -> bool:
    """Whether it opens with the first name of one of these people."""
    called = _CALLED.match(text[:LOOKED_AT].casefold())
    return called is not None and called[1] in {name.casefold().partition(" ")[0] for name in people}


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
    alone = is_question(rest) and not re.search(r"\w", rest) and not stems_in(before) and "," not in before
    after = len(found) == 1 and bool(found[0][1])
    return StepsNamed(min(numbers), max(numbers), after, alone and not after)


def without_steps(text: str) -> str:
    return _STEPS.sub(" ", text)
