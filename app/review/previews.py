"""A preview: a draft that the bot wrote, which stays in its thread until its author sends it for review."""

import time
from dataclasses import asdict, dataclass, replace
from secrets import token_hex

from app.access.permissions import DeniedError
from app.chat.layout import Card, Line, Mono, line
from app.chat.vocabulary import Actor, Place
from app.review import cards
from app.review.changes import ChangeHandler
from app.review.handler import LATE, origin
from app.review.proposals import ProposalHandler
from app.skills.edits import Refused
from app.skills.policy import over_cap
from app.work.job import Job
from app.work.kinds import Decision
from state.records import approvals
from state.records.approvals import PROPOSAL_S, Preview, Proposal, Status


@dataclass(repr=False)
class PreviewHandler(ChangeHandler[Preview]):
    kind = Preview
    _draw = cards.preview_card
    asks_why = False  # discarding one's own takes no reason

    _proposals: ProposalHandler

    async def publish(self, job: Job, preview: Preview, shown_to: str, aside: str = "") -> list[Line]:
        if await self._show(job, preview, [Place(preview.channel, preview.thread)]):
            return []
        why = " was not sent anywhere, because I could not show it to you first."
        return [line("Your change to ", Mono(preview.name), why)]

    async def may_see(self, preview: Preview, actor: Actor, clicked_in: Place | None, *, fresh: bool = False) -> bool:
        return self._is_at(clicked_in, preview.channel) or actor.id == preview.author

    async def check_decider(self, preview: Preview, actor: Actor) -> None:
        if actor.id != preview.author:
            raise DeniedError("Only the person who asked for this draft can send or discard it.")

    async def approve(self, job: Job, preview: Preview, user: str) -> Refused | None:
        return await self._database.run(self._send, preview)

    async def reject(self, preview: Preview, click: Decision) -> Refused | None:
        return await self.end(preview, Status.DISCARDED, click.user)

    async def announce(self, job: Job, preview: Preview) -> None:
        shown = await self.refresh(preview)
        if preview.erased or preview.status == Status.DISCARDED:
            return
        if preview.status != Status.SENT:
            await self._give_back(job, preview, shown)
            return
        sent = await self._database.read(approvals.by_key, Proposal, f"{preview.key}/sent")
        if sent and not sent.erased and (news := await self._proposals.publish(job, sent, preview.send_to or "")):
            await self._outbox.post(job, "news", origin(preview, shown), Card("Your proposal", tuple(news)))

    async def find_unrecorded(self, job: Job, preview: Preview) -> None:
        await self._find_in(job, preview, Place(preview.channel, preview.thread))

    def _send(self, preview: Preview) -> Refused | None:
        """Makes a proposal of exactly what the preview showed. `announce` posts its cards."""
        now, key = time.time(), f"{preview.key}/sent"
        copy = replace(preview, id=token_hex(12), key=key, send_to=None, at=now, expires_at=now + PROPOSAL_S)
        with self._ledger.locked(preview.scope) as connection:
            in_scope, _ = approvals.pending_counts(connection, preview.scope, preview.author)
            if refusal := over_cap(in_scope, 0):  # the preview already counts as its author's
                return refusal
            if not approvals.settle(connection, preview, Status.SENT, preview.author):
                return LATE
            approvals.add(connection, Proposal(**asdict(copy)))
        return None
