"""Whether a turn leaves a question that no skill answered, and which."""

import re
from dataclasses import replace

from app.chat.topics import topic_of, wants_a_runbook
from app.turn.history import Question
from app.turn.outcomes import Answer
from app.turn.progress import Turn
from app.turn.prompt import NO_SKILL

_MARK = re.compile(rf"[ \t`*_(\[]{{0,8}}{NO_SKILL}\b[`*_.)\]]*")
_SKILL = r"(?:runbook|skill|procedure|playbook)s?"
_NOT = r"(?:\w+n't|not|cannot|never)"
_SAYS_NONE = re.compile(
    rf"\b(?:no|none of (?:the|our|these|those|my)|neither(?: of the)?) (?:[\w-]+ ){{0,2}}{_SKILL}\b"
    r"(?! (?:was|were) changed)"
    rf"|\b{_NOT} (?:\w+ ){{0,2}}(?:have|find|see) (?:an?|any) (?:[\w-]+ ){{0,3}}{_SKILL}|\bisn't an? {_SKILL}"
    rf"|\b(?:do|does|did)(?:n't| not) (?:\w+ )?"
    r"(?:cover|address|apply|mention|answer|help (?:with|here)|say (?:how|anything))"
    rf"|\b(?:is|are)(?:n't| not) (?:covered|relevant|applicable)|\b(?:says?|has|have|found) nothing (?:about|on|for)"
    rf"|\b(?:nothing|none)\b[^.]{{0,40}}\b(?:covers?|appl(?:y|ies)|fits?|answers?)\b|\bof no (?:use|help)\b"
    rf"|\b{_SKILL}\b[^.]{{0,80}}\b(?:unrelated|about something else|{_NOT} (?:fit|match|help))\b"
    rf"|\b{_SKILL}\b[^.]{{0,30}}\b(?:is|only) (?:about|covers|for)\b[^.]{{1,60}}, not\b"
)
_CONDITION = re.compile(r"\b(?:if|when|unless|in case)\b")
_SENTENCE = re.compile(r"(?<=[.!?])\s+|\n+")


def unmarked(text: str) -> str:
    return _MARK.sub("", text).strip() if NO_SKILL in text else text


def without_mark(answer: Answer) -> Answer:
    """The answer without the model's mark for "no skill fits". Not every model gives it, so its words count too."""
    text = unmarked(answer.text)
    if text != answer.text:
        return replace(answer, text=text or "No skill here covers that.", no_use=True)
    opening = _SENTENCE.split(text[:600].lower().replace("’", "'"))[:2]
    return replace(answer, no_use=any(_SAYS_NONE.search(_CONDITION.split(each)[0]) for each in opening))


async def missed(turn: Turn, question: Question, asked: str, answer: Answer) -> str | None:
    """The question that no skill answered, or None. `asked` is the message as it was written."""
    follows_up = question.thread_skill is not None and answer.outcome == "answered"
    if (turn.progress.read or follows_up) and not answer.no_use:
        return None
    if wants_a_runbook(asked):
        return asked
    # "Is there a runbook for this?" is about the message that started the thread.
    first = question.history[0] if question.history and all(each.speaker for each in question.history) else None
    if first and not topic_of(asked) and wants_a_runbook(first.text):
        await turn.job.record_quotes([first.ts])
        return first.text
    return None
