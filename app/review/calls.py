"""A held call: a tool that the model or a run's step asks for, and that runs once an approver agrees."""

import time
from dataclasses import dataclass, replace
from typing import Literal

from sqlalchemy import Connection

from app.access.permissions import Permissions
from app.chat.layout import Bold, Card, Code, Mono, Part, Span, line, note
from app.chat.vocabulary import Actor, Place
from app.review import cards
from app.review.handler import Handler
from app.work.intake import Intake
from app.work.job import Job
from app.work.kinds import Work
from state.records import approvals, inbox
from state.records.approval_kinds import HeldCall, Status

CALL_S = 4 * 3600  # what was right to run during an incident seldom is a day later


@dataclass(frozen=True, slots=True)
class ApprovedCall:
    approval: str
    kind: Literal["call"] = "call"


@dataclass(frozen=True, slots=True)
class NeedsApproval:
    """The call at which a turn ends, as its card is to show it."""

    shown: str
    description: str | None  # its tool's


@dataclass(repr=False)
class CallHandler(Handler[HeldCall]):
    noun = "call"

    permissions: Permissions
    intake: Intake

    async def hold(self, job: Job, author: str, tool: str, held: NeedsApproval, paused: str, *, work: str) -> None:
        key, now = f"{job.key}/call", time.time()
        new = HeldCall(
            key=key,
            work=work,
            author=author,
            channel=job.claim.channel,
            thread=job.place.thread,
            at=now,
            expires_at=now + CALL_S,
            tool=tool,
            description=held.description,
            shown=held.shown,
            paused=paused,
        )

        def store(connection: Connection) -> HeldCall:
            if known := approvals.by_key(connection, HeldCall, key):
                return known
            inbox.check(connection, job.claim, lock=True)
            approvals.add(connection, new)
            if job.claim.restored:  # its card may have been posted and approved since the backup
                approvals.settle(connection, new, Status.UNKNOWN)
                return replace(new, status=Status.UNKNOWN)
            return new

        await self.publish(job, await self.database.write(store))

    async def publish(self, job: Job, call: HeldCall) -> None:
        """Posts its card, and tells the approvers."""
        place = Place(call.channel, call.thread)
        card = await self.outbox.post(job, "call", place, await self.card(call), subject=call.id)
        await self.catch_up(call)
        approvers, what = self.permissions.approvers(call.channel), f"a call of {call.tool}"
        if news := await self.audience.tell_approvers(job, call, card, approvers, what, urgent=True):
            await self.outbox.post(job, "absent", place, Card("No approver is here", (news,)))

    async def card(self, call: HeldCall) -> Card:
        parts: list[Part] = [line(cards.who(call.author), " asks to run ", Mono(call.tool))]
        parts += [note(cards.shortened(call.description))] if call.description else []
        parts += [Code(call.shown)] if call.shown else []
        return Card(f"A call to approve: {call.status}", (*parts, *self.verdict(call)))

    def ending(self, call: HeldCall) -> tuple[Span, ...]:
        if call.status != Status.UNKNOWN:
            return super().ending(call)
        check = "It may have run already, so check before you ask for it again."
        return Bold("Outcome unknown"), f": I was restored from a backup, and will not run it. {check}"

    async def check_decider(self, call: HeldCall, actor: Actor) -> None:
        await self.audience.check_approver(actor, self.permissions.approvers(call.channel))

    async def announce(self, job: Job, call: HeldCall) -> None:
        if call.status == Status.APPROVED and not call.outcome:
            lane = Place(call.channel, call.thread)
            await self.intake.add(approvals.CALL_WORK + call.id, lane, self._work(call), call.author)
        shown = await self.refresh(call)
        if not call.erased and call.status not in (Status.APPROVED, Status.STARTED):
            await self.tell_author(job, call, shown)

    async def find_unrecorded(self, job: Job, call: HeldCall) -> None:
        await self.outbox.find_unrecorded(job, "call", Place(call.channel, call.thread), call.id, None)

    def _work(self, call: HeldCall) -> Work:
        """The work that runs it once it is approved."""
        return ApprovedCall(call.id)

    def _subject(self, call: HeldCall) -> tuple[Span, ...]:
        return ("your call",) if call.status == Status.UNKNOWN else ("your call, which ", Bold("did not run"))
