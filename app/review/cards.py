"""The pieces that many cards have: people, places, ages, warnings, diffs and receipts."""

import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import islice

from app.chat.layout import Button, ChannelLink, Line, Link, Mono, Part, Person, Span, line, note, width
from app.review.requests import Undo
from app.skills.citations import Citation
from app.skills.ledger import NOT_PEOPLE
from skills_store.format.diffs import Diff, diff
from skills_store.guard import MASK, mask
from skills_store.markdown.outline import PATH_MARK
from skills_store.phrases import counted
from skills_store.printable import flattened
from skills_store.scopes import Scope
from state.records.revisions import Revision

INLINE_DIFF_CHARS = 7000  # with the rest of a card, well inside what one message can hold and be updated with
_WARNINGS_SHOWN = 10
_LINKS_SHOWN = 5
_SKILLS_CITED = 10  # so that the rest of the line is never cut off
_HEADING_CHARS = 80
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
    return "written just now"


def read_note(read: Mapping[str, Citation], *more: str) -> Line:
    """The footer that names the skills behind a post, each with its section and age, then `more`, then their links."""
    cited = ", ".join(_cited(name, each) for name, each in islice(read.items(), _SKILLS_CITED))
    cited += f" and {len(read) - _SKILLS_CITED} more" if len(read) > _SKILLS_CITED else ""
    linked = [(name, each) for name, each in read.items() if each.url][:_LINKS_SHOWN]
    spans: list[Span] = [" · ".join([f"Read: {cited}" if read else "No skill read", *more])]
    for name, each in linked:
        spans += [" · ", source_link(each, name if len(read) > 1 else "")]
    return Line(tuple(spans), small=True, footer=True)


def source_link(citation: Citation, name: str = "") -> Link:
    """The link to a citation that has a `url`."""
    label = f"Source of {name}" if name else "Source"
    return Link(citation.url, f"{label} (lacks the latest change)" if citation.ahead else label)


def _cited(name: str, citation: Citation) -> str:
    at, heading = citation.changed_at, shortened(flattened(citation.section), _HEADING_CHARS)
    facts = "bundled" if at is None else f"revision {citation.revision}, {age(time.time() - at)}"
    return f"{name}{heading and PATH_MARK}{heading} ({facts})"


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
