"""What a proposal and a preview have in common: a draft is stored, and shown with its diff."""

import asyncio
import time
from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar, cast

from app.access.resolver import Access
from app.chat.layout import Card, Line, Link, Mono, Span, line
from app.chat.vocabulary import ChatRefusedError, Place
from app.review import cards
from app.review.handler import Handler
from app.skills.edits import HeldChange, Refused, action_of
from app.skills.ledger import Ledger
from app.skills.policy import over_cap
from app.skills.writer import REASON_CHARS
from app.work.job import Job
from app.work.kinds import WORK, NewProposal
from skills_store.format.diffs import Diff, diff
from skills_store.problems import UnusableError
from state.records import approvals, handovers, inbox, posts
from state.records.approvals import PROPOSAL_S, Preview, Proposal, ProposedChange, Status
from state.records.inbox import Claim
from state.records.posts import Post

C = TypeVar("C", bound=ProposedChange)


@dataclass(repr=False)
class ChangeHandler(Handler[C]):
    noun = "proposal"
    kind: ClassVar[type[Proposal | Preview]]
    _draw: ClassVar[Callable[[Any, Diff], Card]]

    _ledger: Ledger
    _secrets: Sequence[str]

    @abstractmethod
    async def publish(self, job: Job, change: C, shown_to: str, aside: str = "") -> list[Line]:
        """Posts its cards. Gives what its author must be told, if they and an approver do not both see one."""

    async def propose(
        self, job: Job, access: Access, place: Place, draft: HeldChange, *, work: str
    ) -> list[Line] | Refused:
        """Gives what the author must be told."""
        new = await self._new(access, Place(job.claim.channel, place.thread), draft, job.key, work)
        change = await self._database.run(self._store, new, job.claim)
        if isinstance(change, Refused):
            return change
        if change.key == new.key:
            return await self.publish(job, change, draft.shown_to, " Only the change went, not this conversation.")
        here = [each for each in await self._database.read(posts.cards, change.id) if each.channel == place.channel]
        card = Link(self._outbox.link(here[0]), "its card") if here else "it"
        return [line("You have already proposed this change to ", Mono(draft.name), ", and ", card, " still waits.")]

    async def card(self, change: C) -> Card:
        return type(self)._draw(change, await self.diff(change))

    async def diff(self, change: C) -> Diff:
        return await asyncio.to_thread(cards.shown_diff, change.before, change.after, self._secrets)

    async def _new(self, access: Access, asked_in: Place, draft: HeldChange, made_by: str, work: str) -> C:
        shrinks = draft.after is not None and (await asyncio.to_thread(diff, draft.before, draft.after)).mostly_removed
        now = time.time()
        new = self.kind(
            key=f"{made_by}/proposal/{draft.name}",
            work=work,
            author=access.actor.id,
            channel=asked_in.channel,
            thread=asked_in.thread,
            at=now,
            expires_at=now + PROPOSAL_S,
            scope=draft.scope,
            name=draft.name,
            action=action_of(draft.before, draft.after, restores=draft.restores),
            inherited=draft.scope != access.own.key,
            reason="; ".join(draft.reasons)[:REASON_CHARS] or None,
            warnings="\n".join(("Most of this skill's text would be removed.",) * shrinks + draft.warnings),
            before=draft.before,
            after=draft.after,
            skill=draft.skill,
            send_to=draft.shown_to if self.kind is Preview else None,
        )
        return cast(C, new)

    def _store(self, change: C, by: Claim | NewProposal) -> C | Refused:
        """`by` is the work that posts its card. Gives an earlier one, if its author waits for the same change."""
        with self._ledger.locked(change.scope) as connection:
            if known := approvals.by_key(connection, type(change), change.key):
                return known
            if isinstance(by, Claim):
                inbox.check(connection, by)
            if same := approvals.same_change(connection, change):
                return same
            if refusal := over_cap(*approvals.pending_counts(connection, change.scope, change.author)):
                return refusal
            try:
                current = self._ledger.current(connection, change.scope, change.name, self._ledger.folder(change.scope))
            except UnusableError as error:
                return Refused.of(error)
            approvals.add(connection, change)
            if isinstance(by, NewProposal):
                handovers.add(connection, change.work, approvals.LANE, change.id, WORK.dump_json(by).decode())
            if current != change.before:  # its card still goes up, so that what was written is not lost
                approvals.settle(connection, change, Status.STALE)
        return change

    async def _show(self, job: Job, change: C, places: list[Place]) -> list[Post]:
        """Gives the cards that Slack took. With none, it can still be decided from `pending` and the Home tab."""
        shown, lines = [], await self.diff(change)
        card, file = type(self)._draw(change, lines), change.name + self._file_suffix(change)
        for place in places:
            with suppress(ChatRefusedError):
                if not cards.fits_card(lines):
                    await self._outbox.attach(job, place, change.id, file, lines.text)
                shown.append(await self._outbox.post(job, _label(change, place), place, card, subject=change.id))
        await self.catch_up(change)
        return shown

    async def _give_back(self, job: Job, change: C, shown: list[Post]) -> None:
        """Tells its author that it was not made, and shows it to them if its cards were only for others."""
        await self.tell_author(job, change, shown)
        with suppress(ChatRefusedError):
            theirs = await self._directory.dm_with(change.author)
            if not any(post.channel in (change.channel, theirs) for post in shown):
                await self._show(job, change, [Place(theirs, change.thread if change.channel == theirs else None)])

    async def _find_in(self, job: Job, change: C, place: Place) -> None:
        await self._outbox.find_unrecorded(job, _label(change, place), place, change.id, self._file_suffix(change))

    def _subject(self, change: C) -> tuple[Span, ...]:
        return "your change to ", Mono(change.name)

    def _file_suffix(self, change: C) -> str:
        return f"-{change.id[:6]}.diff"


def _label(change: ProposedChange, place: Place) -> str:
    return f"{change.id}/{place.channel}"
