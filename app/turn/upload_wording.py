"""Whether the words that come with a file plainly ask to save it. One word that is not known here means no."""

import re
from collections.abc import Container
from dataclasses import dataclass

from app.chat import Message
from skills_store.runbooks import SUFFIXES

_POLITE = r"(?:hi|hey|hello|ok|okay|please|pls|kindly|just|also|now|thanks|thank you|(?:can|could|would|will) you)"
_THE = r"(?:the|a|an|our|my|this|these|new|old|existing|current|updated|latest|attached)"
_FILLER = (
    rf"(?:{_THE}|it|them|that|one|ones|all|both|version|attachments?|files?|docs?|skills?|runbooks?|playbooks?"
    r"|as|is|well|too|with|from|using|to|for|in|me|us|later|here|channel|again|instead|now|please|pls|thanks)"
)
_NAME = r"[a-z0-9](?:[a-z0-9._-]{0,62}[a-z0-9])?"
_REQUEST = re.compile(
    rf"(?:{_POLITE} )*(?P<verb>save|add|replace|update|overwrite|import|upload|keep|store|learn)"
    rf"(?:(?: {_FILLER})*|(?: {_THE})* (?P<object>[`$]?{_NAME})`?(?: {_FILLER})*"
    rf"|(?: {_FILLER})* (?:as|named|called)(?: {_THE}| skill| runbook)*"
    rf" [`$\"“]?(?P<name>{_NAME})[`\"”]?(?: {_FILLER})*)"
)
_ASIDE = re.compile(rf"(?:(?:{_POLITE}|{_FILLER}|here['\u2019]s|are|ours)(?: |$))*+")
_CLAUSE_END = re.compile(r"[,;:!?]|\.(?= |$)")


@dataclass(frozen=True, slots=True)
class Save:
    name: str | None = None  # otherwise each file names its own skill


def save_asked(message: Message, skills: Container[str]) -> Save | None:
    text = " ".join(message.text.lower().split())
    if not message.files or len(text) > 200:
        return None
    if not text:
        return Save() if message.addressed else None
    clauses = [each.strip() for each in _CLAUSE_END.split(text) if not _ASIDE.fullmatch(each.strip())]
    if len(clauses) != 1 or not (asked := _REQUEST.fullmatch(clauses[0])):
        return None
    word, files = asked["object"], [file.name.lower() for file in message.files]
    name = asked["name"] or (word and word.lstrip("`$"))
    if not name or name in files:
        return Save()
    if word == name and name not in [file.rpartition(".")[0] for file in files]:
        # An unmarked word is a name only where it must be one: "keep going" and "update tomorrow" name no skill.
        replaces = asked["verb"] in ("replace", "update", "overwrite")
        if not (name in skills if replaces else "-" in name):
            return None
    return Save(name) if len(files) == 1 else None


def could_be_saved(message: Message) -> bool:
    return any(file.name.lower().endswith(SUFFIXES) for file in message.files)
