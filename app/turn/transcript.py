"""A thread as the model gets it. A message has the same bytes in every turn, so that a provider can cache it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from app.chat.vocabulary import File, Message, with_file_names
from app.model.transcript import Entry, TextMessage
from app.review.cards import shortened, when
from app.turn.history import HistoryMessage, Question
from app.turn.progress import Turn
from skills_store.printable import flattened

_CODE = ""  # the speaker of a note, which no one's name can be
_ATTACHED = "With that message came:\n"
_MEANWHILE_CHARS = 12_000


def as_data(text: str) -> str:
    """The text without the brackets that only code writes, so that it cannot pass for a note or another's message."""
    return text.replace("⟦", "[").replace("⟧", "]")


def said(speaker: str, ts: str, text: str) -> str:
    return f"⟦{when(float(ts))}⟧ {as_data(flattened(speaker))}: {as_data(text) or '(They only mentioned you.)'}"


def noted(text: str, ts: str = "") -> str:
    return f"⟦Note{ts and f', {when(float(ts))}'}⟧ {as_data(text)}"


def last_message(turn: Turn, question: Question) -> str:
    """The turn's message as later turns will have it, and then what came with it."""
    name, trigger = turn.access.actor.name, turn.trigger
    if isinstance(trigger, Message):
        asked = said(name, trigger.ts, with_file_names(question.text, question.files))
    else:
        asked = said(name, str(turn.job.claim.stored_at), question.text)
    return f"{asked}\n\n{quoting(_ATTACHED + attached)}" if (attached := turn.progress.attached) else asked


def thread_for_model(history: list[HistoryMessage], files: Mapping[File, str]) -> list[HistoryMessage]:
    """The thread, with what is on record and each file's text as notes."""
    messages, unshown = [], dict(files)
    for each in history:
        messages += [HistoryMessage(_CODE, note, ts=each.ts, later=each.later) for note in each.notes]
        messages += [each] if each.text or each.speaker else []
        texts = [unshown.pop(file) for file in each.files if file in unshown]
        messages += [HistoryMessage(_CODE, _ATTACHED + text, later=each.later) for text in texts]
    return messages


def earlier_messages(history: list[HistoryMessage], budget: int) -> tuple[list[TextMessage], bool]:
    """What came before the turn, within `budget` characters, and whether any of it was cut."""
    earlier = [each for each in history if not each.later]
    kept = _within(earlier, budget)
    entries = [
        TextMessage("assistant", as_data(it.text)) if it.speaker is None else TextMessage("user", _line(it))
        for it in kept
    ]
    if entries and kept[0].speaker is None:  # some providers insist that a user speaks first
        entries.insert(0, TextMessage("user", noted("The thread starts with a post of yours.")))
    return entries, kept != earlier


def steps_so_far(turn: Turn, history: list[HistoryMessage], budget: int) -> Iterator[Entry]:
    """The turn's calls and their results. What was said while one waited for approval comes before its result."""
    waited = next((step for step in reversed(turn.progress.steps) if step.told), None)
    later = _within([each for each in history if each.later], min(budget, _MEANWHILE_CHARS))
    for step in turn.progress.steps:
        yield step.reply
        for at, result in enumerate(step.results):
            if step is waited and at == step.waited_at and later:
                lines = [noted("While this call waited for approval, the thread went on:"), *map(_line, later)]
                yield replace(result, text="\n\n".join([*lines, f"{noted('Then it ran.')} {result.text}"]))
            else:
                yield result


def quoting(note: str, ts: str = "") -> str:
    """A note of which code wrote only the first line. The rest has a mark of its own, so as to gain no authority."""
    ours, _, theirs = note.partition("\n")
    return noted(ours, ts) + (theirs and f"\n⟦Quoted⟧ {as_data(theirs)}")


def _line(message: HistoryMessage) -> str:
    if message.speaker == _CODE:
        return quoting(message.text, message.ts)
    return said(message.speaker or "You", message.ts, message.text)


def _within(history: Sequence[HistoryMessage], budget: int) -> Sequence[HistoryMessage]:
    """The first message, which is often the alert, and as many of the latest as fit."""
    if sum(len(each.text) for each in history) <= budget:
        return history
    if not budget:
        return []
    first, *rest = [replace(each, text=shortened(each.text, budget // 3)) for each in history]
    latest, left = [], budget - len(first.text)
    for each in reversed(rest):
        if (left := left - len(each.text)) < 0:
            break
        latest.append(each)
    gap = HistoryMessage(_CODE, f"{len(rest) - len(latest)} messages are left out here.")
    return [first, *([gap] if len(latest) < len(rest) else []), *reversed(latest)]
