"""Whether the words that come with a file plainly ask to save it. One word that is not known here means no.

Saving replaces a whole skill, so "update" and "add this to", which may mean one line of it, are for the model.
"""

import re
from dataclasses import dataclass

from app.chat.vocabulary import Message
from skills_store.imports.formats import UPLOADS

POLITE = r"(?:(?:hi|hey|hello|ok|okay|please|pls|kindly|(?:can|could|would|will) you)[,!]? )*"
_FILE = r"(?:file|runbook|skill)s?"
_THIS = rf"(?:(?:this|these|the attached)(?: {_FILE})?|it|them)"
_NAME = r"(?!(?:is|it|this|that|these|them|well|existing)\b(?![._-]\w))[`$\"“]?(?P<{}>[a-z0-9](?:[\w.-]*\w)?)[`\"”]?"
_REQUEST = re.compile(
    rf"{POLITE}(?:save {_THIS}(?: as (?:an? )?{_FILE})?|add (?:this|these) (?:as an? )?(?:runbook|skill)s?"
    rf"|save (?:{_THIS} )?as (?:an? {_FILE} (?:named|called) )?{_NAME.format('new')}"
    rf"|replace {_NAME.format('old')}(?: with {_THIS})?)"
    r"(?:[,.]? (?:please|pls|thanks|thank you))*[.!?]*"
)


@dataclass(frozen=True, slots=True)
class Save:
    name: str | None = None  # otherwise each file names its own skill
    replaces: bool = False  # so there must be such a skill


def save_asked(message: Message) -> Save | None:
    if not message.files or len(message.text) > 200:
        return None
    if not (text := " ".join(message.text.lower().split())):
        return Save() if message.addressed else None
    if not (asked := _REQUEST.fullmatch(text)):
        return None
    name = asked["new"] or asked["old"]
    return Save(name, bool(asked["old"])) if not name or len(message.files) == 1 else None


def could_be_saved(message: Message) -> bool:
    return any(file.name.lower().endswith(UPLOADS) for file in message.files)
