"""The card that shows the flags on one text."""

from collections.abc import Callable, Sequence

from app.chat.layout import Bold, Button, Card, Code, Link, Mono, Part, Span, buttons, line, note, width
from app.review.cards import INLINE_DIFF_CHARS, who
from app.review.decisions import Dismiss
from app.screens.editor import EditSkill
from app.screens.skills import Show
from state.records.approval_kinds import Flag, Status

_FLAGS_SHOWN = 10


def flag_card(raised: Sequence[Flag], edited_in: str | None, ending: Callable[[Flag], tuple[Span, ...]]) -> Card:
    """The card for these flags, the latest first. Withdrawn ones are left out, unless no other is left."""
    kept = [each for each in raised if not each.erased] or list(raised[:1])
    latest, parts, room = kept[0], list[Part](), INLINE_DIFF_CHARS
    for count, flag in enumerate(kept):
        room -= width(flag.reason or "") + width(flag.quoted or "")
        if count and (room < 0 or count == _FLAGS_SHOWN):
            parts.append(note(f"And {len(kept) - count} earlier. `skillbook skills health` lists every reason."))
            break
        answer = Link(flag.link, "an answer") if flag.link else "an answer in a private conversation"
        parts.append(line(who(flag.author), " marked ", answer, " as wrong. It came from ", Mono(flag.called), "."))
        parts += [line(Bold("What was wrong: "), flag.reason)] if flag.reason else []
        parts += [Code(flag.quoted)] if flag.quoted else []
    if latest.status == Status.PENDING:
        skill = edited_in or "", latest.called
        actions = [Button("Edit", EditSkill(*skill), "primary"), Button("Show", Show(*skill))] if edited_in else []
        parts.append(buttons(*actions, Button("Dismiss", Dismiss(latest.id))))
        parts.append(note("Answers from it carry a warning until its text is changed, or an approver dismisses this."))
    else:
        parts.append(line(*ending(latest)))
    return Card(f"An answer from {latest.called} was marked as wrong", tuple(parts))
