"""Pages that list the proposals that wait, and show one whole."""

import time
from contextlib import suppress

from app.access.permissions import DeniedError, Permissions
from app.access.resolver import Access
from app.chat.layout import Action, Bold, Button, Card, Code, Line, Mono, Part, line, note
from app.chat.vocabulary import Actor, Click, Place
from app.review import cards
from app.review.reviews import UNKNOWN, Reviews
from app.screens.paging import PAGE_CHARS, page_of
from app.screens.results import result_of
from skills_store.markdown.cuts import split_text
from skills_store.scopes import Scope
from state.db.database import Database
from state.records import approvals
from state.records.approvals import Proposal

SHOWN = 20


class ProposalPages:
    def __init__(self, database: Database, permissions: Permissions, reviews: Reviews) -> None:
        self._database = database
        self._permissions = permissions
        self._reviews = reviews
        self._proposals = reviews.proposals

    async def pending(self, access: Access, page: int) -> Card:
        waiting = await self._database.read(approvals.pending_proposals, access.own.key)
        for scope in access.changes[1:]:
            sent = await self._database.read(approvals.pending_proposals, scope.key)
            waiting += [each for each in sent if each.author == access.actor.id]
        visible = [each for each in waiting if await self._may_see(each, access.actor, Place(access.channel.id))]
        rows = await self.rows(visible, page, Action.PENDING, access.channel.id)
        rows = rows or [note("No proposal is pending here.")]
        return Card("Pending proposals", (line(Bold("Pending proposals")), *rows))

    async def waiting_for(self, actor: Actor) -> list[Proposal]:
        mine = []
        for proposal in await self._database.read(approvals.pending_proposals):
            approvers = self._permissions.rules(Scope.parse(proposal.scope)).approvers
            approves = await self._permissions.surely_approves(actor.id, approvers)
            if approves and await self._may_see(proposal, actor, None):
                mine.append(proposal)
        return mine

    async def review(self, user: str, approval: str, page: int) -> Card:
        actor = await self._permissions.admit(user)
        proposal = await self._database.read(approvals.get, approval)
        if not isinstance(proposal, Proposal) or not await self._may_see(proposal, actor, None):
            raise DeniedError(UNKNOWN)
        change = await self._proposals.diff(proposal)
        pieces = split_text(change.text, PAGE_CHARS)
        shown, footer = page_of(pieces, 1, page, Action.REVIEW, approval)
        ending = cards.verdict(proposal) if page >= len(pieces) else [note("The decision is on the last page.")]
        head = (*cards.proposal_head(proposal), note("In ", await self._proposals.whose(proposal)))
        return Card("Review", (*head, *map(Code, filter(None, shown)), *footer, *ending))

    async def may_reject(self, user: str, approval: str, clicked_in: Place | None) -> bool:
        """Whether to open the form. The click's stored work says why not, and the form's checks again."""
        found = await self._database.read(approvals.get, approval)
        waits = found and found.status == approvals.Status.PENDING and found.expires_at > time.time()
        # Slack is asked last: a slow answer opens a waiting window, which only a form should follow.
        if found and waits and self._reviews.of(found).asks_why:
            with suppress(DeniedError):
                await self._reviews.check_decider(found, user, clicked_in)
                return True
        return False

    async def result(self, click: Click) -> Card:
        return await result_of(click, self._database, self._permissions, self._reviews)

    async def rows(self, waiting: list[Proposal], page: int, action: Action, value: str = "") -> list[Part]:
        shown, footer = page_of(waiting, SHOWN, page, action, value)
        return [*[await self._row(proposal) for proposal in shown], *footer]

    async def _row(self, proposal: Proposal) -> Line:
        what = (Mono(proposal.name), " in ", await self._proposals.whose(proposal))
        by = (f" · {proposal.action} by ", cards.who(proposal.author), f" · {cards.when(proposal.at)}")
        return line(*what, *by, button=Button("Review", Action.REVIEW, proposal.id))

    async def _may_see(self, proposal: Proposal, actor: Actor, asked_in: Place | None) -> bool:
        with suppress(DeniedError):
            return actor.id == proposal.author or await self._proposals.may_see(proposal, actor, asked_in)
        return False
