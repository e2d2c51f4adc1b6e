"""What the form of a message shows: that it asks something, and the steps that it names."""

import re
import unicodedata
from dataclasses import dataclass

from app.turn.lookup.reply import CODE_OR_LINK
from skills_store.markdown.fences import outside_code
from skills_store.search.index.query import ends
from skills_store.search.words import stems_in

LOOKED_AT = 1000  # characters, from both ends

_MENTION = re.compile(r"(?<!\w)@\w")
_STEPS = re.compile(
    r"\b(after )?(?:step ?#?\d{1,3}\b|steps \d{1,3}\b)(?:(?: ?[-–,&] ?|,? and )(?:step )?\d{1,2}\b(?!%))*"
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


def steps_named(text: str) -> StepsNamed | None:
    """The steps of `step 3`, `steps 1 and 2`, `steps 1-3` or `after step 3`."""
    said = " ".join(ends(text, LOOKED_AT).lower().split())
    if not (found := list(_STEPS.finditer(said))):
        return None
    numbers = [int(number) for each in found for number in re.findall(r"\d+", each[0])]
    before, rest = said[: found[0].start()], said[found[0].end() :]
    alone = is_question(rest) and not re.search(r"\w", rest) and not stems_in(before) and "," not in before
    return StepsNamed(min(numbers), max(numbers), len(found) == 1 and bool(found[0][1]), alone)


def without_steps(text: str) -> str:
    return _STEPS.sub(" ", " ".join(text.lower().split()))
