"""The pieces that many cards have: people, places, ages, warnings, diffs and receipts."""

import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from app.chat.layout import Button, ChannelLink, Line, Mono, Part, Person, Span, footer, line, note, width
from app.review.requests import Undo
from app.skills.ledger import NOT_PEOPLE
from skills_store.format.diffs import Diff, diff
from skills_store.guard import MASK, mask
from skills_store.phrases import counted
from skills_store.scopes import Scope
from state.records.revisions import Revision

INLINE_DIFF_CHARS = 7000  # with the rest of a card, well inside what one message can hold and be updated with
_WARNINGS_SHOWN = 10
_ASIDE_CHARS = 1000
_HIDDEN = "[credential, not shown]"  # not the usual mask, which a model may have written in its place

_UNITS = {"year": 365 * 86_400, "month": 30 * 86_400, "day": 86_400, "hour": 3600, "minute": 60}
_DONE = {"create": "Saved", "update": "Updated", "delete": "Deleted", "restore": "Restored", "move": "Moved"}


def who(author: str) -> Span:
    return NOT_PEOPLE.get(author) or Person(author)


def where(scope: str) -> Span:
    channel = Scope.parse(scope).channel_id
    return ChannelLink(channel) if channel else Mono(scope)


def reviewers(scope: str, shown_to: str | None) -> Span:
    if shown_to == "thread":
        return "the approvers, in this thread,"
    return where(scope) if shown_to == "scope" else "the approvers, by direct message,"


def when(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M} UTC"


def age(seconds: float) -> str:
    for unit, length in _UNITS.items():
        if count := int(max(seconds, 0) // length):
            return f"{counted(count, unit)} old"
    return "changed just now"


def read_note(read: Mapping[str, tuple[int | None, float | None] | None]) -> Part:
    """The footer that names the skills behind a post. Each has its revision and that one's time, unless bundled."""
    cited = (
        f"{name} (revision {head[0]}, {age(time.time() - head[1])})" if head and head[1] else f"{name} (bundled)"
        for name, head in read.items()
    )
    return footer(f"Read: {', '.join(cited)}")


def shown_diff(before: bytes | None, after: bytes | None, secrets: Sequence[str]) -> Diff:
    """The diff with credentials hidden, since a file that was put on disk by hand may hold one."""

    def hidden(raw: bytes | None) -> bytes | None:
        if raw is None:
            return None
        pieces = raw.decode(errors="surrogateescape").split(MASK)
        text = MASK.join(mask(piece, secrets).replace(MASK, _HIDDEN) for piece in pieces)
        return text.encode(errors="surrogateescape")

    return diff(hidden(before), hidden(after))


def fits_card(change: Diff) -> bool:
    return width(change.text) <= INLINE_DIFF_CHARS


def headline(revision: Revision) -> str:
    return f"{_done(revision)} {revision.name}"


def _done(revision: Revision) -> str:
    return "Renamed" if revision.from_scope == revision.scope else _DONE[revision.action]


def receipt(revision: Revision, channel: str, *, undo: bool = True) -> Line:
    spans: list[Span] = [f"{_done(revision)} ", Mono(revision.name)]
    if revision.from_scope and revision.from_scope != revision.scope:
        spans += [" from ", where(revision.from_scope), " to ", where(revision.scope)]
    if revision.from_name and revision.from_name != revision.name:
        spans += [", which was ", Mono(revision.from_name)]
    spans += [f" · revision {revision.number} · by ", who(revision.author)]
    if revision.approver:
        spans += [" · approved by ", who(revision.approver)]
    return line(*spans, button=Button("Undo", Undo(channel, revision.id)) if undo else None)


def warning_lines(warnings: tuple[str, ...]) -> list[Part]:
    shown: list[Part] = [line("⚠️ ", warning[:300]) for warning in warnings[:_WARNINGS_SHOWN]]
    if len(warnings) > _WARNINGS_SHOWN:
        shown.append(note(f"And {len(warnings) - _WARNINGS_SHOWN} more warnings."))
    return shown


def shortened(text: str, limit: int = _ASIDE_CHARS) -> str:
    return text if len(text) <= limit else text[:limit] + "…"
