"""What a reader should know before they follow a skill."""

import time

from app.skills.library import LoadedSkill
from skills_store.document import decode, parse
from skills_store.metadata import review_days
from state.retention import DAY
from state.revisions import Head


def days_unchecked(head: Head | None, every: float) -> int | None:
    """None unless its review is overdue."""
    days = (time.time() - head.checked) / DAY if head else 0
    return int(days) if 0 < every < days else None


def overdue(days: int, every: float) -> str:
    return f"It was last checked {counted(days, 'day')} ago, and is due every {counted(every, 'day')}."


def counted(count: float, noun: str) -> str:
    return f"{count:,g} {noun}{'s' * (count != 1)}"


def cautions(name: str, opened: LoadedSkill) -> list[str]:
    """A flag's reason is not for every reader."""
    found = []
    if opened.flags:
        times = f" {opened.flags} times" if opened.flags > 1 else ""
        found.append(f"{name} is flagged: it was marked as wrong{times}, and has not been fixed yet.")
    every = review_days(parse(decode(opened.raw)).fields) if b"review_days" in opened.raw else 0
    if (days := days_unchecked(opened.head, every)) is not None:
        found.append(f"{name} is overdue for review. {overdue(days, every)}")
    return found
