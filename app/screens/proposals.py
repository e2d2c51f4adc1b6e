"""Pages that list the proposals that wait, and show one whole."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import cast

from app.access.permissions import DeniedError, Permissions
from app.access.resolver import Access
from app.chat.actions import Action, InChannel, Number
from app.chat.layout import Bold, Button, Card, Code, Line, Mono, Part, line, note
from app.chat.vocabulary import Actor, Click, Place
from app.review import cards
from app.review.proposals import ProposalHandler
from app.review.reviews import UNKNOWN, Reviews
from app.screens.paging import PAGE_CHARS, page_of
from skills_store.markdown.cuts import split_text
from skills_store.scopes import Scope
from state.db.database import Database
from state.records import approvals
from state.records.approval_kinds import Proposal

SHOWN = 20


class ListPending(InChannel, key="pending"):
    page: Number = 1


class Review(Action, key="review"):
    approval: str
    page: Number = 1


@dataclass(repr=False)
class ProposalPages:
    database: Database
    permissions: Permissions
    reviews: Reviews
    proposals: ProposalHandler

    async def pending(self, access: Access, page: int) -> Card:
        waiting = await self.database.read(approvals.pending_proposals, access.own.key)
        for scope in access.changes[1:]:
            sent = await self.database.read(approvals.pending_proposals, scope.key)
            waiting += [each for each in sent if each.author == access.actor.id]
        visible = [each for each in waiting if await self._may_see(each, access.actor, Place(access.channel.id))]
        rows = await self.rows(visible, page, partial(ListPending, access.channel.id))
        rows = rows or [note("No proposal is pending here.")]
        return Card("Pending proposals", (line(Bold("Pending proposals")), *rows))

    async def waiting_for(self, actor: Actor) -> list[Proposal]:
        mine = []
        for proposal in await self.database.read(approvals.pending_proposals):
            approvers = self.permissions.rules(Scope.parse(proposal.scope)).approvers
            approves = await self.permissions.surely_approves(actor.id, approvers)
            if approves and await self._may_see(proposal, actor, None):
                mine.append(proposal)
        return mine

    async def review(self, click: Click, button: Review) -> Card:
        actor, page = await self.permissions.admit(click.user), button.page
        proposal = await self.database.read(approvals.get, button.approval)
        if not isinstance(proposal, Proposal) or not await self._may_see(proposal, actor, None):
            raise DeniedError(UNKNOWN)
        handler = cast(ProposalHandler, self.reviews.of(proposal))
        pieces = split_text((await handler.diff(proposal)).text, PAGE_CHARS)
        shown, footer = page_of(pieces, 1, page, partial(Review, proposal.id))
        ending = handler.verdict(proposal) if page >= len(pieces) else [note("The decision is on the last page.")]
        head = (*handler.head(proposal), note("In ", await self.proposals.whose(proposal)))
        return Card("Review", (*head, *map(Code, filter(None, shown)), *footer, *ending))

    async def rows(self, waiting: list[Proposal], page: int, opens: Callable[[int], Action]) -> list[Part]:
        shown, footer = page_of(waiting, SHOWN, page, opens)
        return [*[await self._row(proposal) for proposal in shown], *footer]

    async def _row(self, proposal: Proposal) -> Line:
        what = (Mono(proposal.name), " in ", await self.proposals.whose(proposal))
        by = (f" · {proposal.action} by ", cards.who(proposal.author), f" · {cards.when(proposal.at)}")
        return line(*what, *by, button=Button("Review", Review(proposal.id)))

    async def _may_see(self, proposal: Proposal, actor: Actor, asked_in: Place | None) -> bool:
        with suppress(DeniedError):
            return actor.id == proposal.author or await self.proposals.may_see(proposal, actor, asked_in)
        return False
