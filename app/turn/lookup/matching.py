"""The skill that fits a message, by its own words or by the thread that it is in."""

import asyncio

from app.skills.library import Library
from app.skills.linked import linked_skills
from app.skills.view import SkillView
from app.turn import prompt
from app.turn.history import Question
from app.turn.lookup.headings import by_heading
from skills_store.search.index import Match


async def match_of(library: Library, view: SkillView, text: str) -> Match:
    found = await view.match(text, await linked_skills(library, view, text))
    return await asyncio.to_thread(by_heading, found, text, await view.indexes())


async def with_thread(library: Library, view: SkillView, question: Question, own: Match) -> tuple[Match, str]:
    """The message's `own` match or, until a skill has been given, a better one by the thread; and by which text."""
    by_message, others = (own, question.text), [each for each in question.history if each.speaker]
    first_answer = len(others) == len(question.history)
    if own.exact or own.is_alert or not others or question.thread_skill:
        return by_message
    if not (first_answer or own.given or question.addressed):
        return by_message
    subject = prompt.subject(question.history, question.text).strip()
    thread, _ = by_thread = await match_of(library, view, subject), subject
    # The skill that an alert names beats one that shares a word with "is there a runbook for this?".
    if thread.exact:
        return by_thread if first_answer or not own.given else by_message
    if own.given and thread.is_alert:  # words that only repeat the alert must not match it by likeness
        alike = [hit.name for hit in await view.search(prompt.subject(question.history, "").strip(), 1)]
        return (Match(None, (own.given, *own.close)), question.text) if alike == [own.given] else by_message
    is_enough = own.given or (own.close and not (thread.given or thread.close or thread.is_alert))
    return by_message if is_enough else by_thread
