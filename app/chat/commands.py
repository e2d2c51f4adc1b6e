"""The few words that code acts on. All else that a message may mean is for a model, or for search.

    help, or a bare mention         says what the bot can do
    save this [as NAME|as a skill]  saves the message's files, or else its words or its thread
    stop, cancel                    at a message's start, ends its author's work
    step 3, show                    with no model, are read against the thread's runbook in `app/turn/lookup/wording.py`

Capitals, punctuation, formatting and the mention make no difference.
"""

import re
from dataclasses import dataclass
from enum import Enum

from app.chat.vocabulary import Message

_EMOJI = r":[\w+-]{1,50}:"
_MARKS = rf"(?:{_EMOJI}|[^\w$@]|_)*+"  # emoji, punctuation and formatting; `$stop` names a skill
_END = r"(?![^\W_]|[-_./'’][^\W_])"  # `cancel-order` and `stop.sh` are names
_SPACE = r"[*_~`]*+\s[\s*_~`]*+"
# "as is" and "as well" would otherwise name the skill.
_NAME = rf"(?!(?:is|well){_END})[$\"'“„«‘]?(?P<name>[^\W_](?:[\w.-]{{0,200}}[^\W_])?)[*_~`\"'”“»’]*+"
_AS = rf"{_SPACE}as{_SPACE}(?:a{_SPACE}skill{_END}|{_NAME}(?={_MARKS}$|[:\n]|\shttps?://))"

_HELP = re.compile(rf"{_MARKS}help{_MARKS}", re.IGNORECASE)
_SAVE = re.compile(rf"{_MARKS}save{_SPACE}this{_END}(?:{_AS})?[*_~`]*+(?:{_EMOJI}|[\s:,.!])*+", re.IGNORECASE)
_STOP = re.compile(rf"(?:{_MARKS}(?:stop|cancel){_END})++{_MARKS}", re.IGNORECASE)
_NO_WORDS = re.compile(rf"(?:{_MARKS}https?://\S++)*+{_MARKS}")
_BARE = re.compile(r"[\s*_~`:,.!?]*+")
_MENTION = re.compile(rf"\A({_MARKS})@[A-Z0-9]+|@[A-Z0-9]+(?={_MARKS}\Z)")


class Stop(Enum):
    ALONE = "alone"
    WITH_MORE = "with more"  # an ordinary message, unless its author has work to stop


@dataclass(frozen=True, slots=True)
class Save:
    name: str | None = None  # otherwise a file or a draft names its own skill
    rest: str = ""  # what follows the command

    @property
    def is_alone(self) -> bool:
        """Whether no other word follows, which could take it back: "save this, but not yet"."""
        return _NO_WORDS.fullmatch(self.rest) is not None


def is_bare(message: Message) -> bool:
    """Whether it calls the bot, and says nothing."""
    return message.addressed and _BARE.fullmatch(_said(message)) is not None


def is_help(message: Message) -> bool:
    return _HELP.fullmatch(_said(message)) is not None


def save_in(message: Message) -> Save | None:
    """The `save this` that the message starts with, if any."""
    found = _SAVE.match(text := _said(message))
    return Save(found["name"] and found["name"].lower(), text[found.end() :]) if found else None


def stop_in(message: Message) -> Stop | None:
    """The stop that the message starts with, if any. One that starts by mentioning someone else is for them."""
    if found := _STOP.match(text := _said(message)):
        return Stop.ALONE if found.end() == len(text) else Stop.WITH_MORE
    return None


def _said(message: Message) -> str:
    """The text without the bot's mention, which formatting or punctuation may have left at either end."""
    return _MENTION.sub(r"\1 ", message.text) if message.addressed else message.text
