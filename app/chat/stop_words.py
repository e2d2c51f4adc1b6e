"""The command that stops a person's work: a message that starts with one of a few documented words."""

import re
from enum import Enum

WORDS = ("stop", "cancel", "abort", "never mind", "nevermind")
_COURTESY = r"(?:please|pls|ok|okay|no|hey|oh|wait|just|actually)(?![^\W_])"
_MARKS = r":[\w+-]{1,50}:|[^\w$@]|_"  # emoji, punctuation and formatting; `$stop` names a skill
_WORD = rf"(?:{'|'.join(WORDS)})(?![^\W_]|[-_./'’][^\W_])"  # `cancel-order` and `stop.sh` are names
_MENTION = re.compile(r"@[A-Z0-9]+")
_STOP = re.compile(rf"(?:{_MARKS}|{_COURTESY})*+{_WORD}(?:{_MARKS}|{_COURTESY}|{_WORD})*+", re.IGNORECASE)


class Stop(Enum):
    ALONE = "alone"
    WITH_MORE = "with more"  # an ordinary message, unless its author has work to stop


def stop_in(text: str, *, addressed: bool) -> Stop | None:
    """The stop that a message starts with, if any. One that starts by mentioning someone else is for them."""
    text = _MENTION.sub(" ", text, count=1) if addressed else text
    if found := _STOP.match(text):
        return Stop.ALONE if found.end() == len(text) else Stop.WITH_MORE
    return None
