"""Whether a turn leaves a question that no skill answered, and which."""

import asyncio
import re
from dataclasses import replace

from app.search.subjects import has_a_subject, is_small_talk, subject_of
from app.skills.view import SkillView
from app.turn.history import Question
from app.turn.outcomes import Answer
from app.turn.progress import Turn
from app.turn.prompt import NO_SKILL

_MARK = re.compile(rf"[ \t`*_(\[]{{0,8}}{NO_SKILL}\b[`*_.)\]]*")


def unmarked(text: str) -> str:
    return _MARK.sub("", text).strip() if NO_SKILL in text else text


def without_mark(answer: Answer) -> Answer:
    """The answer without the model's mark for "no skill fits"."""
    text = unmarked(answer.text)
    return answer if text == answer.text else replace(answer, text=text or "No skill here covers that.", no_use=True)


async def missed(turn: Turn, view: SkillView, question: Question, asked: str, answer: Answer) -> str | None:
    """The question that the model marked, or for which lookup gave no skill. `asked` is the message as written."""
    if not (answer.no_use or (answer.outcome == "lookup" and not turn.progress.read)):
        return None
    # "Is there a runbook for this?" is about the message that started the thread.
    first = question.history[0] if question.history and all(each.speaker for each in question.history) else None
    if first and len(subject_of(asked)) < 2 and has_a_subject(first.text):
        await turn.job.record_quotes([first.ts])
        asked = first.text
    if answer.no_use:
        return asked
    says_enough = answer.close or has_a_subject(asked)
    return asked if says_enough and not await asyncio.to_thread(is_small_talk, asked, await view.meaning()) else None
