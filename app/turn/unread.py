"""The notes that name the files which the model has not had, and say why."""

from collections.abc import Mapping

from app.chat.vocabulary import File
from app.turn.progress import Progress

_NAMED = 20


def note_unread(progress: Progress, about: str, unread: Mapping[File, str]) -> None:
    if unread:
        progress.notes[about] = f"Not read: {listed(unread)}."


def listed(unread: Mapping[File, str]) -> str:
    names: dict[str, list[str]] = {}
    for file, why in list(unread.items())[:_NAMED]:
        names.setdefault(why, []).append(file.name[:80])
    more = f"; and {len(unread) - _NAMED} more" if len(unread) > _NAMED else ""
    return "; ".join(f"{', '.join(each)} ({why})" for why, each in names.items()) + more
