"""Whether words are about changing a skill. They only choose what an answer points out, never what is changed.

Most of this is loose on purpose: where it is wrong, the answer only says a true thing that was not needed.
"""

import re
from collections.abc import Container
from dataclasses import dataclass

from app.turn.save.upload_wording import POLITE

_LOOKED_AT = 500
_SKILL = r"(?:skill|runbook|playbook|procedure)s?\b"
_VERB = (
    r"(?:save|store|remember|record|add|create|write|turn|update|change|edit|correct|fix|patch|rewrite|delete|remove"
    r"|rename|replace)\b"
)
_WORD = re.compile(r"[a-z0-9](?:[\w.-]*\w)?")
_PLAINLY = re.compile(
    rf"{POLITE}(?:save (?:this|that|it|the above)\b"
    rf"|(?!fix){_VERB} (?:(?:an?|the|our|my|this|new) )*(?:{_SKILL}|[`$]?(?P<name>{_WORD.pattern})))"
)


@dataclass(frozen=True, slots=True)
class ChangeAsked:
    name: str | None  # the skill to change, if it names one
    plainly: bool  # so it is no question


def change_asked(text: str, skills: Container[str]) -> ChangeAsked | None:
    words = " ".join(text[:_LOOKED_AT].lower().split())
    name = next((word for word in _WORD.findall(words) if word in skills), None)
    if (plain := _PLAINLY.match(words)) and plain["name"] in (None, name):
        return ChangeAsked(plain["name"], True)
    is_about_one = name or re.search(_SKILL, words) or re.match(rf"{POLITE}(?:save|remember)\b", words)
    return ChangeAsked(name, False) if is_about_one and re.search(rf"\b{_VERB}", words) else None
