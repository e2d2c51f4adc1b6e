"""The earlier messages of a thread, as the model gets them."""

from collections.abc import Mapping

from app.chat.vocabulary import File
from app.model.transcript import TextMessage
from app.turn.history import HistoryMessage


def thread_for_model(history: list[HistoryMessage], files: Mapping[File, str]) -> list[HistoryMessage]:
    """The thread, with each file's text and what code reported as messages that are not the model's own."""
    messages, unshown = [], dict(files)
    for each in history:
        messages += [HistoryMessage(each.speaker, each.text)] if each.text else []
        if each.notes:
            messages.append(HistoryMessage("Note", f"Skillbook's code reported under that: {each.notes}"))
        messages += [HistoryMessage("Note", unshown.pop(file)) for file in each.files if file in unshown]
    return messages


def earlier_messages(history: list[HistoryMessage], budget: int) -> tuple[list[TextMessage], bool]:
    """The thread within `budget` characters, and whether any of it was cut."""
    kept = _within(history, budget)
    entries = [
        TextMessage("assistant", it.text) if it.speaker is None else TextMessage("user", f"{it.speaker}: {it.text}")
        for it in kept
    ]
    if entries and kept[0].speaker is None:  # some providers insist that a user speaks first
        entries.insert(0, TextMessage("user", "(The thread starts with a post of yours.)"))
    return entries, kept != history


def _within(history: list[HistoryMessage], budget: int) -> list[HistoryMessage]:
    """The first message, which is often the alert, and as many of the latest as fit."""
    if sum(len(each.text) for each in history) <= budget:
        return history
    if not budget:
        return []
    first, *rest = [HistoryMessage(each.speaker, _cut(each.text, budget // 3)) for each in history]
    latest, left = [], budget - len(first.text)
    for each in reversed(rest):
        if (left := left - len(each.text)) < 0:
            break
        latest.append(each)
    gap = HistoryMessage("Note", f"{len(rest) - len(latest)} messages are left out here.")
    return [first, *([gap] if len(latest) < len(rest) else []), *reversed(latest)]


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]} […]"
