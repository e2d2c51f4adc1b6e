"""Puts a proposal or a held call before those who decide it, and keeps its cards true."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from secrets import token_hex

from sqlalchemy import Connection

from app.access.permissions import Permissions
from app.chat.layout import Card, Line, Link, Mono, line
from app.chat.vocabulary import ChatRefusedError, Directory, Place
from app.review import cards
from app.review.notifying import Notifier
from app.skills.edits import Draft, Refused, action_of
from app.skills.ledger import Ledger
from app.skills.policy import over_cap
from app.skills.writer import REASON_CHARS
from app.work.job import Job
from app.work.outbox import Outbox
from skills_store.diffs import Diff, diff
from skills_store.problems import UnusableError
from skills_store.scopes import Scope
from state import approvals, inbox, posts
from state.approvals import HeldCall, Proposal, Status
from state.database import Database

PROPOSAL_S = 7 * 86_400
CALL_S = 4 * 3600  # what was right to run during an incident seldom is a day later
LATE = Refused("This no longer waits for a decision.", "decided")


class Board:
    def __init__(
        self,
        database: Database,
        ledger: Ledger,
        outbox: Outbox,
        permissions: Permissions,
        directory: Directory,
        notifier: Notifier,
        secrets: Sequence[str],
    ) -> None:
        self._database = database
        self._ledger = ledger
        self._outbox = outbox
        self._permissions = permissions
        self._directory = directory
        self._notifier = notifier
        self._secrets = secrets

    async def propose(
        self, job: Job, draft: Draft, author: str, place: Place, *, work: str, inherited: bool, unseen: bool = False
    ) -> list[Line] | Refused:
        """Gives what the author must be told, when a new card is not there for them and an approver to see.

        A draft that is `unseen` by its author stays in its thread, as a preview, until they send it.
        """
        send_to = draft.shown_to if unseen and draft.shown_to != "thread" else None
        if draft.after is not None and (await asyncio.to_thread(diff, draft.before, draft.after)).mostly_removed:
            draft = replace(draft, warnings=("Most of this skill's text would be removed.", *draft.warnings))
        proposal = await self._database.run(self._store, job, draft, author, place, work, inherited, send_to)
        if isinstance(proposal, Refused):
            return proposal
        if proposal.key != _key(job, draft):
            shown = [
                each for each in await self._database.read(posts.cards, proposal.id) if each.channel == place.channel
            ]
            card = Link(self._outbox.link(shown[0]), "its card") if shown else "it"
            return [
                line("You have already proposed this change to ", Mono(draft.name), ", and ", card, " still waits.")
            ]
        shown_to = "thread" if send_to else draft.shown_to
        return await self._publish(job, proposal, shown_to, " Only the change went, not this conversation.")

    async def send(self, preview: Proposal) -> Refused | None:
        """Makes a proposal of exactly what the preview showed. `show_sent` posts its cards."""

        def store() -> Refused | None:
            now = time.time()
            sent = replace(
                preview, id=token_hex(12), key=f"{preview.key}/sent", send_to=None, at=now, expires_at=now + PROPOSAL_S
            )
            with self._ledger.locked(preview.scope) as connection:
                in_scope, _ = approvals.pending_counts(connection, preview.scope, preview.author)
                if refusal := over_cap(in_scope, 0):  # the preview already counts as its author's
                    return refusal
                if not approvals.settle(connection, preview, Status.SENT, preview.author):
                    return LATE
                approvals.add(connection, sent)
            return None

        return await self._database.run(store)

    async def show_sent(self, job: Job, preview: Proposal) -> list[Line]:
        sent = await self._database.read(approvals.by_key, f"{preview.key}/sent")
        if isinstance(sent, Proposal) and preview.send_to and not cards.is_erased(sent):
            return await self._publish(job, sent, preview.send_to)
        return []

    async def give_back(self, job: Job, proposal: Proposal) -> None:
        """Shows a proposal that did not land to its author, if its cards were only for others."""
        with suppress(ChatRefusedError):
            theirs = await self._directory.dm_with(proposal.author)
            shown = await self._database.read(posts.cards, proposal.id)
            if not any(post.channel in (proposal.channel, theirs) for post in shown):
                place = Place(theirs, proposal.thread if proposal.channel == theirs else None)
                await self._show(job, proposal, await self._diff(proposal), place)
                await self._catch_up(proposal)

    async def hold(
        self, job: Job, tool: str, about: str | None, shown: str, paused: str, author: str, place: Place, *, work: str
    ) -> None:
        def store(connection: Connection) -> HeldCall:
            key, now = f"{job.key}/call", time.time()
            if isinstance(known := approvals.by_key(connection, key), HeldCall):
                return known
            inbox.check(connection, job.claim)
            call = HeldCall(
                id=token_hex(12),
                key=key,
                work=work,
                author=author,
                channel=job.claim.channel,
                thread=place.thread,
                at=now,
                expires_at=now + CALL_S,
                tool=tool,
                description=about,
                shown=shown,
                paused=paused,
            )
            approvals.add(connection, call)
            return call

        call = await self._database.write(store)
        card = await self._outbox.post(job, "call", place, cards.call_card(call), subject=call.id)
        await self._catch_up(call)
        if news := await self._notifier.tell_absent(job, call, card):
            await self._outbox.post(job, "absent", place, Card("No approver is here", (news,)))

    async def find_unrecorded(self, job: Job) -> None:
        """For work that was interrupted, and is now cut off: its cards must still follow what they stand for."""
        for approval in await self._database.read(approvals.made_by, job.key) if job.resumed else ():
            if isinstance(approval, HeldCall):
                await self._outbox.find_unrecorded(
                    job, "call", Place(approval.channel, approval.thread), approval.id, None
                )
            else:
                ways = ("thread", "scope", "approvers") if approval.inherited else ("thread", "approvers")
                for place in {place for way in ways for place in await self._places(approval, way)}:
                    label = f"{approval.id}/{place.channel}"
                    await self._outbox.find_unrecorded(job, label, place, approval.id, _ending(approval))
            await self._catch_up(approval)

    async def refresh(self, approval: Proposal | HeldCall) -> list[posts.Post]:
        shown = await self._database.read(posts.cards, approval.id)
        if isinstance(approval, Proposal):
            card = cards.proposal_card(approval, await self._diff(approval))
        else:
            card = cards.call_card(approval)
        for post in shown:
            await self._outbox.update(post, card)
        if cards.is_erased(approval):
            await self._outbox.delete_attached(
                approval.id, _ending(approval) if isinstance(approval, Proposal) else None
            )
        return shown

    async def _diff(self, proposal: Proposal) -> Diff:
        return await asyncio.to_thread(cards.shown_diff, proposal.before, proposal.after, self._secrets)

    async def _catch_up(self, approval: Proposal | HeldCall) -> None:
        """It may have been settled or erased before its card was on record."""
        now = await self._database.read(approvals.get, approval.id)
        if now and now.status != Status.PENDING:
            await self.refresh(now)

    async def _publish(self, job: Job, proposal: Proposal, shown_to: str, ending: str = "") -> list[Line]:
        shown, change = [], await self._diff(proposal)
        for target in await self._places(proposal, shown_to):
            with suppress(ChatRefusedError):  # it can still be decided from `pending` and the Home tab
                shown.append(await self._show(job, proposal, change, target))
        await self._catch_up(proposal)
        yours = ("Your change to ", Mono(proposal.name))
        if not shown and proposal.send_to:
            return [line(*yours, " was not sent anywhere, because I could not show it to you first.")]
        if not shown:
            return [line(*yours, " is proposed, but I could not post its card. Approvers find it on my Home tab.")]
        went = line(*yours, " went to ", cards.reviewers(proposal.scope, shown_to), f" for review.{ending}")
        absent = await self._notifier.tell_absent(job, proposal, shown[0]) if shown_to != "approvers" else None
        return [each for each in (went if shown_to != "thread" else None, absent) if each]

    async def _places(self, proposal: Proposal, shown_to: str) -> list[Place]:
        scope = Scope.parse(proposal.scope)
        if shown_to == "thread":
            return [Place(proposal.channel, proposal.thread)]
        if shown_to == "scope" and scope.id:
            return [Place(scope.id)]
        places = []
        for user in await self._permissions.reachable(self._permissions.rules(scope).approvers):
            with suppress(ChatRefusedError):
                places.append(Place(await self._directory.dm_with(user)))
        return places

    async def _show(self, job: Job, proposal: Proposal, change: Diff, place: Place) -> posts.Post:
        if not cards.fits_card(change):
            await self._outbox.attach(job, place, proposal.id, proposal.name + _ending(proposal), change.text)
        card = cards.proposal_card(proposal, change)
        return await self._outbox.post(job, f"{proposal.id}/{place.channel}", place, card, subject=proposal.id)

    def _store(
        self, job: Job, draft: Draft, author: str, place: Place, work: str, inherited: bool, send_to: str | None
    ) -> Proposal | Refused:
        """Gives an earlier proposal instead, if its author already waits for the same change."""
        key, now = _key(job, draft), time.time()
        proposal = Proposal(
            id=token_hex(12),
            key=key,
            work=work,
            author=author,
            channel=job.claim.channel,
            thread=place.thread,
            at=now,
            expires_at=now + PROPOSAL_S,
            scope=draft.scope,
            name=draft.name,
            action=action_of(draft.before, draft.after, restores=draft.restores),
            inherited=inherited,
            send_to=send_to,
            reason="; ".join(draft.reasons)[:REASON_CHARS] or None,
            warnings="\n".join(draft.warnings),
            before=draft.before,
            after=draft.after,
            skill=draft.skill,
        )
        with self._ledger.locked(draft.scope) as connection:
            if isinstance(known := approvals.by_key(connection, key), Proposal):
                return known
            inbox.check(connection, job.claim)
            if isinstance(same := approvals.same_proposal(connection, proposal), Proposal):
                return same
            if refusal := over_cap(*approvals.pending_counts(connection, draft.scope, author)):
                return refusal
            try:
                current = self._ledger.current(connection, draft.scope, draft.name, self._ledger.folder(draft.scope))
            except UnusableError as error:
                return Refused(str(error), error.problem.rule)
            approvals.add(connection, proposal)
            if current != draft.before:  # its card still goes up, so that what was written is not lost
                approvals.settle(connection, proposal, Status.STALE)
        return proposal


def _key(job: Job, draft: Draft) -> str:
    return f"{job.key}/proposal/{draft.name}"


def _ending(proposal: Proposal) -> str:
    """Of the name of its diff's file."""
    return f"-{proposal.id[:6]}.diff"
