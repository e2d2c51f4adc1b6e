"""What came of a click on the Home tab or on a page, where no card is there to show it."""

import time
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import Connection

from app.access.permissions import DeniedError, Permissions
from app.chat.actions import InChannel
from app.chat.layout import Card, Line, Mono, Page, line, notice
from app.chat.vocabulary import Click
from app.review import cards
from app.review.decisions import OnApproval, Reject, rejection_form
from app.review.requests import Confirm
from app.review.reviews import UNKNOWN, Reviews
from app.work.job import CONFIRMED, finished
from state.db.database import Database
from state.records import approvals, inbox, revisions
from state.records.approval_kinds import Status

_WAIT_S = 10
_NOT_YET = "This is not done yet. The result will show in the channel, or come to you by DM."
_NOTHING = "Nothing was changed."


@dataclass(repr=False)
class Results:
    """The pages that wait for a click's work, and say what it did."""

    database: Database
    permissions: Permissions
    reviews: Reviews

    async def of_rejection(self, click: Click, button: Reject) -> Page | None:
        """The form that asks why, if they may reject. The click's work says why not, and the form's checks again."""
        found = await self.database.read(approvals.get, button.approval)
        waits = found and found.status == Status.PENDING and found.expires_at > time.time()
        # Slack is asked last: a slow answer opens a waiting window, which only a form should follow.
        if found and waits and self.reviews.of(found).asks_why:
            with suppress(DeniedError):
                await self.reviews.check_decider(found, click.user, click.place)
                return rejection_form(button.approval, click.place)
        return await self.of_decision(click, button)

    async def of_decision(self, click: Click, button: OnApproval) -> Card | None:
        if click.place:
            return None
        if not await finished(self.database, click.key, _WAIT_S):
            return notice(_NOT_YET)
        actor = await self.permissions.admit(click.user)
        found = await self.database.read(approvals.get, button.approval)
        if not (found and (found.author == actor.id or await self.reviews.of(found).may_see(found, actor, None))):
            raise DeniedError(UNKNOWN)
        if found.status == Status.PENDING:
            return notice(f"{_NOTHING} It still waits, and I have told you why by DM.")
        late = () if found.decider == click.user else (f"{_NOTHING} ",)
        return Card("Result", (line(*late, *self.reviews.of(found).ending(found)),))

    async def of_request(self, click: Click, button: InChannel) -> Card | None:
        if click.place:
            return None
        if not await finished(self.database, click.key, _WAIT_S):
            return notice(_NOT_YET)
        return Card("Result", (await self.database.read(_of_request, click, button),))


def _of_request(connection: Connection, click: Click, button: InChannel) -> Line:
    if made := revisions.of_work(connection, click.key):
        return cards.receipt(made[0], button.channel, undo=False)
    if any(each.status == Status.PENDING for each in approvals.made_by(connection, click.key)):
        return line("That is now a proposal. Nothing changes until an approver agrees.")
    if isinstance(button, Confirm) and inbox.outcome_of(connection, click.key) == CONFIRMED:
        return line(Mono(button.name), " counts as checked today.")
    return line(f"{_NOTHING} I have told you why in the channel.")
