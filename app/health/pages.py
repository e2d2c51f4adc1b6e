"""The health of a channel's skills, as a page and as rows for the Home tab and the digest. Each row has its button."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, zip_longest

from app.access.resolver import Access
from app.chat.actions import InChannel, Number
from app.chat.layout import Bold, Button, Buttons, Card, Line, Mono, Part, buttons, line, note
from app.chat.vocabulary import Directory
from app.health.gap_forms import Tie, WriteIt
from app.health.report import Finding, FindingKind, Health
from app.review import cards
from app.review.decisions import Dismiss
from app.review.requests import still_correct_button
from app.screens.editor import EditSkill
from app.screens.paging import page_of
from app.screens.skills import Show
from app.skills.library import Library
from app.skills.policy import ChangePolicy
from skills_store.phrases import counted

ROWS = 10
_UNREAD_NAMED = 8
_LABELS = {
    FindingKind.FLAGGED: "Flagged",
    FindingKind.CONFLICT: "Conflict",
    FindingKind.BEHIND_GIT: "Behind git",
    FindingKind.OVERDUE: "Overdue",
    FindingKind.MISSED: "Missed",
    FindingKind.STEP: "Step",
    FindingKind.GAP: "Missing",
    FindingKind.DUPLICATE: "Duplicate",
    FindingKind.BROKEN_LINK: "Broken link",
}


class ShowHealth(InChannel, key="health"):
    page: Number = 1


def worth_doing(findings: Sequence[Finding]) -> list[Finding]:
    """The findings to act on, two of each kind in turn. A runbook for a rare disaster is rightly unread."""
    by_kind: dict[FindingKind, list[Finding]] = {}
    for each in findings:
        if each.kind is not FindingKind.UNREAD:
            by_kind.setdefault(each.kind, []).append(each)
    flagged = by_kind.pop(FindingKind.FLAGGED, [])
    pairs = ([each[at : at + 2] for at in range(0, len(each), 2)] for each in by_kind.values())
    return flagged + [each for pair in chain(*zip_longest(*pairs)) for each in pair or ()]


def _times(count: int) -> str:
    return counted(count, "time") if count > 1 else "once"


@dataclass(repr=False)
class HealthPages:
    directory: Directory
    library: Library
    policy: ChangePolicy
    health: Health

    async def findings(self, access: Access) -> list[Finding]:
        if not access.reads:
            return []
        view = await self.library.view(access)
        return await self.health.findings(view, access.own, access.channel_key, access.changes)

    async def page(self, access: Access, page: int) -> Card:
        findings = await self.findings(access)
        to_do, unread = worth_doing(findings), [each for each in findings if each.kind is FindingKind.UNREAD]
        shown, footer = page_of(to_do, ROWS, page, partial(ShowHealth, access.channel.id))
        decides = any(each.flags for each in shown) and await self.policy.decides(access, access.own)
        parts: list[Part] = [
            line(Bold(f"{counted(len(to_do), 'thing')} to do" if to_do else "Nothing needs doing here."))
        ]
        for finding in shown:
            parts += await self.row(finding, access.channel.id, with_reason=decides)
        for is_new, label in ((False, "Unread in the last 90 days"), (True, "New, and not read yet")):
            if named := [each.name or "" for each in unread if each.is_new == is_new]:
                names = ", ".join(named[:_UNREAD_NAMED]) + ", …" * (len(named) > _UNREAD_NAMED)
                parts.append(note(f"{label}: {counted(len(named), 'skill')} ({names})."))
        return Card("Health", (*parts, *footer))

    async def row(self, finding: Finding, channel: str, *, with_reason: bool = False) -> tuple[Line, Buttons]:
        """A finding's line and its buttons. A flag's reason is only for those who decide it."""
        label = Bold(_LABELS[finding.kind])
        if gap := finding.gap:
            missing, times = (channel, gap.ids[-1]), _times(finding.count)
            how = "fired" if gap.is_alert else "was asked"
            said = f"“{await self.directory.with_names(finding.detail)}” {how} {times}."
            choice = buttons(Button("Write it", WriteIt(*missing)), Button("Tie to a skill", Tie(*missing)))
            return line(label, f" {said}"), choice
        name, detail = finding.name or "", finding.detail
        show, edit = Button("Show", Show(channel, name)), Button("Edit", EditSkill(channel, name))
        actions = [edit, show] if finding.kind is FindingKind.BROKEN_LINK else [show, edit]
        if finding.kind is FindingKind.OVERDUE:
            actions.append(still_correct_button(channel, name))
        elif finding.kind in (FindingKind.STEP, FindingKind.MISSED):
            its = finding.section
            actions = [show] if its is None else [Button("Edit", EditSkill(channel, name, section=its)), show]
        elif original := finding.original:
            actions.append(Button(f"Show {original}", Show(channel, original)))
        elif finding.flags:
            detail = f"It was marked as wrong {_times(finding.count)}"
            if with_reason:
                latest = finding.flags[0]
                detail += f": “{cards.shortened(latest.reason, 300)}”" if latest.reason else ""
                actions.append(Button("Dismiss", Dismiss(latest.id)))
        owner = f" Owner: {await self.directory.with_names(finding.owner)}" if finding.owner else ""
        return line(label, " ", Mono(name), f" {detail.removesuffix('.')}.{owner}"), buttons(*actions)
