"""What a proposal and a preview have in common: a held change is stored, and shown with its diff."""

import asyncio
import time
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar, Literal, TypeVar, cast

from app.access.resolver import Access
from app.chat.layout import Bold, Card, Code, Line, Link, Mono, Part, Span, line, note
from app.chat.vocabulary import ChatRefusedError, Directory, Place
from app.review import cards
from app.review.handler import Handler
from app.skills.edits import HeldChange, Refused, action_of
from app.skills.ledger import Ledger
from app.skills.policy import over_cap
from app.skills.writer import REASON_CHARS
from app.work.job import Job
from app.work.kinds import encode
from skills_store.format.diffs import Diff, diff
from skills_store.problems import UnusableError
from state.records import approvals, handovers, inbox, posts
from state.records.approval_kinds import PROPOSAL_S, Preview, Proposal, ProposedChange, Status
from state.records.inbox import Claim
from state.records.posts import Post

C = TypeVar("C", bound=ProposedChange)

TO_DO = {"create": "add", "update": "change", "delete": "delete", "restore": "restore", "rename": "rename"}


@dataclass(frozen=True, slots=True)
class NewProposal:
    """A proposal that is stored, and has no card yet."""

    approval: str
    shown_to: str
    kind: Literal["proposal"] = "proposal"


@dataclass(repr=False)
class ChangeHandler(Handler[C]):
    noun = "proposal"
    kind: ClassVar[type[Proposal | Preview]]

    directory: Directory
    ledger: Ledger
    secrets: Sequence[str]

    @abstractmethod
    async def publish(self, job: Job, change: C, shown_to: str, aside: str = "") -> list[Line]:
        """Posts its cards. Gives what its author must be told, if they and an approver do not both see one."""

    @abstractmethod
    def _draw(self, change: C, lines: Diff) -> Card: ...

    async def propose(
        self, job: Job, access: Access, place: Place, held: HeldChange, *, work: str
    ) -> list[Line] | Refused:
        """Stores the change and posts its cards. Gives what its author must be told."""
        new = await self._new(access, Place(job.claim.channel, place.thread), held, job.key, work)
        change = await self.database.run(self._store, new, job.claim)
        if isinstance(change, Refused):
            return change
        if change.key == new.key:
            return await self.publish(job, change, held.shown_to, " Only the change went, not this conversation.")
        link = await self.link_to(change, job.claim.channel)
        card = Link(link, "its card") if link else "it"
        return [line("You have already proposed this change to ", Mono(held.name), ", and ", card, " still waits.")]

    async def card(self, change: C) -> Card:
        return self._draw(change, await self.diff(change))

    async def link_to(self, change: C, channel: str) -> str | None:
        """The link to its card in the channel that has this first id, if one is there."""
        shown = await self.database.read(posts.cards, change.id)
        return next((self.outbox.link(it) for it in shown if self.audience.is_at(Place(it.channel), channel)), None)

    async def diff(self, change: C) -> Diff:
        return await asyncio.to_thread(cards.shown_diff, change.before, change.after, self.secrets)

    async def _new(self, access: Access, asked_in: Place, held: HeldChange, made_by: str, work: str) -> C:
        shrinks = held.after is not None and (await asyncio.to_thread(diff, held.before, held.after)).mostly_removed
        action = action_of(held.before, held.after, restores=held.restores)
        now = time.time()
        new = self.kind(
            key=f"{made_by}/proposal/{held.name}",
            work=work,
            author=access.actor.id,
            channel=asked_in.channel,
            thread=asked_in.thread,
            at=now,
            expires_at=now + PROPOSAL_S,
            scope=held.scope,
            name=held.name,
            action="rename" if held.before == held.after else action,
            inherited=held.scope != access.own.key,
            reason="; ".join(held.reasons)[:REASON_CHARS] or None,
            warnings="\n".join(("Most of this skill's text would be removed.",) * shrinks + held.warnings),
            before=held.before,
            after=held.after,
            skill=held.skill,
            new_name=held.new_name,
            send_to=held.shown_to if self.kind is Preview else None,
        )
        return cast(C, new)

    def _store(self, change: C, by: Claim | NewProposal) -> C | Refused:
        """Stores it for the work `by`, which posts its card. Gives an earlier one if the same change waits."""
        with self.ledger.locked(change.scope) as connection:
            if known := approvals.by_key(connection, type(change), change.key):
                return known
            if isinstance(by, Claim):
                inbox.check(connection, by)
            if same := approvals.same_change(connection, change):
                return same
            if refusal := over_cap(*approvals.pending_counts(connection, change.scope, change.author)):
                return refusal
            try:
                current = self.ledger.current(connection, change.scope, change.name, self.ledger.folder(change.scope))
            except UnusableError as error:
                return Refused.of(error)
            approvals.add(connection, change)
            if isinstance(by, NewProposal):
                handovers.add(connection, change.work, approvals.LANE, change.id, encode(by))
            if current != change.before:  # its card still goes up, so that what was written is not lost
                approvals.settle(connection, change, Status.STALE)
        return change

    async def _show(self, job: Job, change: C, places: list[Place]) -> list[Post]:
        """Posts its cards, and gives those that Slack took. With none, `pending` and Home still show it."""
        shown, lines = [], await self.diff(change)
        card, file = self._draw(change, lines), change.name + self._file_suffix(change)
        for place in places:
            with suppress(ChatRefusedError):
                if not cards.fits_card(lines):
                    await self.outbox.attach(job, place, change.id, file, lines.text)
                shown.append(await self.outbox.post(job, _label(change, place), place, card, subject=change.id))
        await self.catch_up(change)
        return shown

    async def _give_back(self, job: Job, change: C, shown: list[Post]) -> None:
        """Tells its author that it was not made, and shows it to them if its cards were only for others."""
        await self.tell_author(job, change, shown)
        with suppress(ChatRefusedError):
            theirs = await self.directory.dm_with(change.author)
            if not any(post.channel in (change.channel, theirs) for post in shown):
                await self._show(job, change, [Place(theirs, change.thread if change.channel == theirs else None)])

    async def _find_in(self, job: Job, change: C, place: Place) -> None:
        await self.outbox.find_unrecorded(job, _label(change, place), place, change.id, self._file_suffix(change))

    def _subject(self, change: C) -> tuple[Span, ...]:
        return "your change to ", Mono(change.name)

    def _file_suffix(self, change: C) -> str:
        return f"-{change.id[:6]}.diff"


def _label(change: ProposedChange, place: Place) -> str:
    return f"{change.id}/{place.channel}"


def head_of(proposed: ProposedChange, *lead: Span) -> list[Part]:
    """The top of a card: who, what, why, and what should give an approver pause."""
    what: list[Span] = [f" to {TO_DO[proposed.action]} ", Mono(proposed.name)]
    if proposed.new_name:
        what += [" to " if proposed.action == "rename" else " and rename it to ", Mono(proposed.new_name)]
    parts: list[Part] = [line(*lead, *what)]
    if proposed.reason:
        parts.append(line(Bold("Why: "), proposed.reason))
    return parts + cards.warning_lines(tuple(proposed.warnings.splitlines()))


def diff_of(proposed: ProposedChange, change: Diff) -> list[Part]:
    size = f"Lines: {change.added} added, {change.removed} removed."
    if proposed.erased or proposed.action == "rename":
        return []
    if cards.fits_card(change):
        return [Code(change.text), note(size)]
    return [line(f"{size} That is too long for a card, so the whole diff comes beside it.")]
