"""What a receipt and each kind of approval look like. Pure, so that a card can be drawn again at any time."""

import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from app.chat.layout import (
    Action,
    Bold,
    Button,
    Card,
    ChannelLink,
    Code,
    Line,
    Link,
    Mono,
    Part,
    Person,
    Span,
    buttons,
    line,
    note,
    width,
)
from app.skills.ledger import NOT_PEOPLE
from skills_store.format.diffs import Diff, diff
from skills_store.guard import MASK, mask
from skills_store.scopes import Scope, ScopeLevel
from state.records.approvals import Approval, Conflict, Flag, HeldCall, Preview, Proposal, ProposedChange, Status
from state.records.revisions import Revision

INLINE_DIFF_CHARS = 7000  # with the rest of a card, well inside what one message can hold and be updated with
_WARNINGS_SHOWN = 10
_LINKS_SHOWN = 10
_FLAGS_SHOWN = 10
_ASIDE_CHARS = 1000
_HIDDEN = "[credential, not shown]"  # not the usual mask, which a model may have written in its place

HERE = "."  # in a button, for the channel that it is clicked in
STILL_CORRECT = "Still correct"
READ = "Read: "
ALERT_NOTE = "Mention me here to ask more."  # only an alert's card has it
_UNITS = {"year": 365 * 86_400, "month": 30 * 86_400, "day": 86_400, "hour": 3600, "minute": 60}
_DONE = {"create": "Saved", "update": "Updated", "delete": "Deleted", "restore": "Restored", "move": "Moved"}
_TO_DO = {"create": "add", "update": "change", "delete": "delete", "restore": "restore"}


def who(author: str) -> Span:
    return NOT_PEOPLE.get(author) or Person(author)


def where(scope: str) -> Span:
    parsed = Scope.parse(scope)
    return ChannelLink(parsed.id) if parsed.level is ScopeLevel.CHANNEL and parsed.id else Mono(scope)


def reviewers(scope: str, shown_to: str | None) -> Span:
    if shown_to == "thread":
        return "the approvers, in this thread,"
    return where(scope) if shown_to == "scope" else "the approvers, by direct message,"


def when(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M} UTC"


def age(seconds: float) -> str:
    for unit, length in _UNITS.items():
        if count := int(max(seconds, 0) // length):
            return f"{count} {unit}{'s' * (count > 1)} old"
    return "changed just now"


def read_note(read: Mapping[str, tuple[int | None, float | None] | None]) -> Part:
    """The footer that names the skills behind a post. Each has its revision and that one's time, unless bundled."""
    cited = (
        f"{name} (revision {head[0]}, {age(time.time() - head[1])})" if head and head[1] else f"{name} (bundled)"
        for name, head in read.items()
    )
    return note(READ + ", ".join(cited))


def link_buttons(names: Sequence[str], channel: str) -> list[Part]:
    """For the skills that a text links to."""
    each = [Button(f"Open {name}", Action.SHOW, f"{channel} {name}") for name in names[:_LINKS_SHOWN]]
    return [buttons(*each)] if each else []


def shown_diff(before: bytes | None, after: bytes | None, secrets: Sequence[str]) -> Diff:
    """A file that was put on disk by hand may hold a credential. A change to it must not publish that."""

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
    return line(*spans, button=Button("Undo", Action.UNDO, f"{channel} {revision.id}") if undo else None)


def warning_lines(warnings: tuple[str, ...]) -> list[Part]:
    shown: list[Part] = [line("⚠️ ", warning[:300]) for warning in warnings[:_WARNINGS_SHOWN]]
    if len(warnings) > _WARNINGS_SHOWN:
        shown.append(note(f"And {len(warnings) - _WARNINGS_SHOWN} more warnings."))
    return shown


def proposal_head(proposal: Proposal) -> list[Part]:
    if isinstance(proposal, Conflict):
        return _conflict_head(proposal)
    origin = (" from another channel",) if proposal.inherited else ()
    verb = " proposes, from a terminal," if proposal.from_terminal else " proposes"
    return _head(proposal, who(proposal.author), *origin, verb)


def verdict(approval: Approval) -> list[Part]:
    """The buttons while it waits, and afterwards how it ended."""
    if approval.status == Status.PENDING and isinstance(approval, Conflict):
        take = Button("Take git's", Action.APPROVE, approval.id)
        choice = buttons(take, Button("Keep Slack's", Action.REJECT, approval.id))
        return [choice, note("Waits for an approver. Changes that do not conflict are kept either way.")]
    if approval.status == Status.PENDING:
        approve = Button("Approve", Action.APPROVE, approval.id, "primary")
        reject = Button("Reject", Action.REJECT, approval.id, "danger")
        withdraw = Button("Withdraw", Action.WITHDRAW, approval.id)
        return [
            buttons(approve, reject, withdraw),
            note(f"Waits for an approver. Expires {when(approval.expires_at)}."),
        ]
    ended: list[Part] = [line(*ending(approval))]
    # Its author gets all of it. The card has to stay one message.
    return [*ended, line(Bold("Reason: "), shortened(approval.note))] if approval.note else ended


def ending(approval: Approval) -> tuple[Span, ...]:
    decider = who(approval.decider or "operator")
    match approval.status:
        case Status.APPROVED if isinstance(approval, Conflict):
            return Bold("Git's side"), " was taken by ", decider, "."
        case Status.REJECTED if isinstance(approval, Conflict):
            return Bold("Slack's side"), " was kept by ", decider, "."
        case Status.STALE | Status.EXPIRED if isinstance(approval, Conflict):
            return Bold("Out of date"), ": if the two sides still conflict, there is a new card."
        case Status.APPROVED | Status.STARTED:
            return Bold("Approved"), " by ", decider, "."
        case Status.REJECTED:
            return Bold("Rejected"), " by ", decider, "."
        case Status.FIXED:
            return Bold("Fixed"), ": the skill was changed by ", decider, "."
        case Status.DELETED:
            return Bold("Closed"), ": the skill was deleted by ", decider, ". The flag comes back if the skill does."
        case Status.PENDING if isinstance(approval, Flag):
            return Bold("Open again"), ": the text that was marked as wrong is back."
        case Status.DISMISSED:
            return Bold("Dismissed"), " by ", decider, "."
        case Status.UNKNOWN:
            check = "It may have run already, so check before you ask for it again."
            return Bold("Outcome unknown"), f": I was restored from a backup, and will not run it. {check}"
        case Status.SENT:
            return Bold("Sent"), " for review."
        case Status.DISCARDED:
            return Bold("Discarded"), ": it did not leave this conversation."
        case Status.STALE:
            return Bold("Stale"), ": the skill changed after this was proposed. Propose it again if it still holds."
        case Status.EXPIRED:
            return Bold("Expired"), ": no one decided in time. Ask again if it still holds."
        case Status.WITHDRAWN if approval.decider:
            return Bold("Withdrawn"), " by ", decider, "."
    return Bold("Withdrawn"), ": a message or a skill that it came from was erased."


def proposal_card(proposal: Proposal, change: Diff) -> Card:
    parts = (*proposal_head(proposal), *_diff(proposal, change), *verdict(proposal))
    what = "Conflict with git in" if isinstance(proposal, Conflict) else f"Proposal to {_TO_DO[proposal.action]}"
    return Card(f"{what} {proposal.name}: {proposal.status}", parts)


def preview_card(preview: Preview, change: Diff) -> Card:
    parts = [*_head(preview, "A draft for ", who(preview.author), ","), *_diff(preview, change)]
    if preview.status == Status.PENDING:
        to = reviewers(preview.scope, preview.send_to)
        sends = (Bold("Send"), " shows all of this draft, with whatever it quotes, to ", to, " for review.")
        send = Button("Send", Action.APPROVE, preview.id, "primary")
        choice = buttons(send, Button("Discard", Action.REJECT, preview.id))
        expires = note(f"Expires {when(preview.expires_at)}.")
        parts += [line("Nothing has left this conversation. ", *sends), choice, expires]
    else:
        parts += verdict(preview)
    return Card(f"Draft to {_TO_DO[preview.action]} {preview.name}: {preview.status}", tuple(parts))


def flag_card(raised: Sequence[Flag], edited_in: str | None) -> Card:
    """For the flags on one text, the latest first. Withdrawn ones are left out, unless no other is left."""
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
        value = f"{edited_in} {latest.called}"
        actions = [Button("Edit", Action.EDIT, value, "primary"), Button("Show", Action.SHOW, value)] * bool(edited_in)
        parts.append(buttons(*actions, Button("Dismiss", Action.DISMISS, latest.id)))
        parts.append(note("Answers from it carry a warning until its text is changed, or an approver dismisses this."))
    else:
        parts.append(line(*ending(latest)))
    return Card(f"An answer from {latest.called} was marked as wrong", tuple(parts))


def call_card(call: HeldCall) -> Card:
    parts: list[Part] = [line(who(call.author), " asks to run ", Mono(call.tool))]
    parts += [note(shortened(call.description))] if call.description else []
    parts += [Code(call.shown)] if call.shown else []
    return Card(f"A call to approve: {call.status}", (*parts, *verdict(call)))


def _head(proposed: ProposedChange, *lead: Span) -> list[Part]:
    """Who, what, why, and what should give an approver pause."""
    parts: list[Part] = [line(*lead, f" to {_TO_DO[proposed.action]} ", Mono(proposed.name))]
    if proposed.reason:
        parts.append(line(Bold("Why: "), proposed.reason))
    return parts + warning_lines(tuple(proposed.warnings.splitlines()))


def _conflict_head(conflict: Conflict) -> list[Part]:
    both = "was changed in Slack and in git, in the same place"
    what = {"update": both, "delete": "was changed in Slack, and deleted in git"}
    how = what.get(conflict.action, "was deleted in Slack, and changed in git")
    parts: list[Part] = [line(Bold("Conflict: "), Mono(conflict.name), f" {how}.")]
    parts += [note(conflict.reason)] if conflict.reason else []
    return [*parts, note("Lines with - are Slack's, which is live until someone chooses. Lines with + are git's.")]


def _diff(proposed: ProposedChange, change: Diff) -> list[Part]:
    size = f"Lines: {change.added} added, {change.removed} removed."
    if proposed.erased:
        return []
    if fits_card(change):
        return [Code(change.text), note(size)]
    return [line(f"{size} That is too long for a card, so the whole diff comes beside it.")]


def shortened(text: str, limit: int = _ASIDE_CHARS) -> str:
    return text if len(text) <= limit else text[:limit] + "…"
