"""A preview: a change that the bot wrote, which stays in its thread until its author sends it for review."""

import time
from dataclasses import asdict, dataclass, replace
from secrets import token_hex

from app.access.permissions import DeniedError
from app.chat.layout import Bold, Button, Card, Line, Mono, Part, Span, buttons, line, note
from app.chat.vocabulary import Actor, Place
from app.review import cards
from app.review.decisions import Approve, Reject
from app.review.handler import LATE, origin
from app.review.held_changes import TO_DO, ChangeHandler, diff_of, head_of
from app.review.proposals import ProposalHandler
from app.skills.edits import Refused
from app.skills.policy import over_cap
from app.work.job import Job
from skills_store.format.diffs import Diff
from state.records import approvals
from state.records.approval_kinds import PROPOSAL_S, Preview, Proposal, Status


@dataclass(repr=False)
class PreviewHandler(ChangeHandler[Preview]):
    kind = Preview
    asks_why = False  # discarding one's own takes no reason
    rejected = Status.DISCARDED

    proposals: ProposalHandler

    async def publish(self, job: Job, preview: Preview, shown_to: str, aside: str = "") -> list[Line]:
        if await self._show(job, preview, [Place(preview.channel, preview.thread)]):
            return []
        why = " was not sent anywhere, because I could not show it to you first."
        return [line("Your change to ", Mono(preview.name), why)]

    async def may_see(self, preview: Preview, actor: Actor, clicked_in: Place | None, *, fresh: bool = False) -> bool:
        return self.audience.is_at(clicked_in, preview.channel) or actor.id == preview.author

    async def check_decider(self, preview: Preview, actor: Actor) -> None:
        if actor.id != preview.author:
            raise DeniedError("Only the person who asked for this draft can send or discard it.")

    async def approve(self, job: Job, preview: Preview, user: str) -> Refused | None:
        return await self.database.run(self._send, preview)

    async def announce(self, job: Job, preview: Preview) -> None:
        shown = await self.refresh(preview)
        if preview.erased or preview.status == Status.DISCARDED:
            return
        if preview.status != Status.SENT:
            await self._give_back(job, preview, shown)
            return
        sent = await self.database.read(approvals.by_key, Proposal, f"{preview.key}/sent")
        if sent and not sent.erased and (news := await self.proposals.publish(job, sent, preview.send_to or "")):
            await self.outbox.post(job, "news", origin(preview, shown), Card("Your proposal", tuple(news)))

    async def find_unrecorded(self, job: Job, preview: Preview) -> None:
        await self._find_in(job, preview, Place(preview.channel, preview.thread))

    def ending(self, preview: Preview) -> tuple[Span, ...]:
        match preview.status:
            case Status.SENT:
                return Bold("Sent"), " for review."
            case Status.DISCARDED:
                return Bold("Discarded"), ": it did not leave this conversation."
        return super().ending(preview)

    def _choice(self, preview: Preview) -> list[Part]:
        to = cards.reviewers(preview.scope, preview.send_to)
        sends = (Bold("Send"), " shows all of this draft, with whatever it quotes, to ", to, " for review.")
        return [
            line("Nothing has left this conversation. ", *sends),
            buttons(Button("Send", Approve(preview.id), "primary"), Button("Discard", Reject(preview.id))),
            note(f"Expires {cards.when(preview.expires_at)}."),
        ]

    def _draw(self, preview: Preview, lines: Diff) -> Card:
        head = head_of(preview, "A draft for ", cards.who(preview.author), ",")
        parts = (*head, *diff_of(preview, lines), *self.verdict(preview))
        return Card(f"Draft to {TO_DO[preview.action]} {preview.name}: {preview.status}", parts)

    def _send(self, preview: Preview) -> Refused | None:
        """Makes a proposal of exactly what the preview showed. `announce` posts its cards."""
        now, key = time.time(), f"{preview.key}/sent"
        copy = replace(preview, id=token_hex(12), key=key, send_to=None, at=now, expires_at=now + PROPOSAL_S)
        with self.ledger.locked(preview.scope) as connection:
            in_scope, _ = approvals.pending_counts(connection, preview.scope, preview.author)
            if refusal := over_cap(in_scope, 0):  # the preview already counts as its author's
                return refusal
            if not approvals.settle(connection, preview, Status.SENT, preview.author):
                return LATE
            approvals.add(connection, Proposal(**asdict(copy)))
        return None
