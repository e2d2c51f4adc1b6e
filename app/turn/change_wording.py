"""Whether words are about changing a skill. They only choose what an answer points out, never what is changed."""

import re
from collections.abc import Container
from dataclasses import dataclass

from app.turn.upload_wording import POLITE

_LOOKED_AT = 300
_SKILL = r"(?:skill|runbook|playbook|procedure)s?\b"
_THE = r"(?:(?:an?|the|our|my|this|that|new|existing) )*"
_NAME = r"[`$]?([a-z0-9][\w.-]*\w)"
_ADDS = re.compile(
    rf"{POLITE}(?:(?:save|remember|store|learn)(?::| (?:this|that|these|it|the above)\b)"
    rf"|(?:save|add|create|write|make|store|record) {_THE}{_SKILL}"
    rf"|(?:save|add|store|keep|turn|write) .*?\b(?:as|into|to) {_THE}(?:\S+ )?{_SKILL})"
)
_CHANGES = re.compile(
    rf"{POLITE}(?:(?:update|change|edit|correct|patch|rewrite|delete|remove|rename|replace) "
    rf"(?:step \w+ (?:of|in|from) )?|add .*?\bto |in (?=.*\b(?:change|replace|add|remove)\b))"
    rf"{_THE}(?:{_SKILL} )?{_NAME}"
)
# Loose on purpose: where it is wrong, the footer only says a true thing that was not needed.
_CLAIMS = re.compile(
    r"\b(?:saved|stored|created|added|updated|changed|edited|patched|rewr[io]t+en?|deleted|removed|renamed|replaced"
    r"|recorded|proposed|drafted|remembered)\b"
    r"|\b(?:i|we)(?:\W(?:ve|have|just))* (?:wrote|written|made|put|fixed|noted)\b"
    r"|gespeichert|aktualisiert|geändert|gelöscht|erstellt|guardad|guardé|actualiza|eliminad|enregistré|mise? à jour"
    r"|supprimé|salv[aeo]|atualiza|aggiornat|opgeslagen|сохран|обновл|удал|保存|更新|削除|删除|저장",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class ChangeAsked:
    name: str | None  # the skill to change, if it names one


def change_asked(text: str, skills: Container[str]) -> ChangeAsked | None:
    words = " ".join(text[:_LOOKED_AT].lower().split())
    if (found := _CHANGES.match(words)) and (found[1] in skills or re.fullmatch(_SKILL, found[1])):
        return ChangeAsked(found[1] if found[1] in skills else None)
    return ChangeAsked(None) if _ADDS.match(words) else None


def may_claim_change(answer: str) -> bool:
    return _CLAIMS.search(answer) is not None
