"""What came of a click on the Home tab or on a page, where no card is there to show it."""

import time

from sqlalchemy import Connection

from app.access.permissions import DeniedError, Permissions
from app.chat.layout import Action, Card, Line, Mono, line, notice
from app.chat.vocabulary import Click
from app.review import cards
from app.review.reviews import UNKNOWN, Reviews
from app.work.job import finished
from app.work.kinds import click_key
from state.db.database import Database
from state.records import approvals, audit, revisions
from state.records.approvals import Status

_WAIT_S = 10
_NOT_YET = "This is not done yet. The result will show in the channel, or come to you by DM."
_NOTHING = "Nothing was changed."


async def result_of(click: Click, database: Database, permissions: Permissions, reviews: Reviews) -> Card:
    """Waits for the click's work, and reads what it did."""
    if not await finished(database, click_key(click), _WAIT_S):
        return notice(_NOT_YET)
    if click.action in (Action.UNDO, Action.RESTORE, Action.CONFIRM):
        return Card("Result", (await database.read(_of_request, click),))
    actor, approval = await permissions.admit(click.user), await database.read(approvals.get, click.value)
    if not (approval and (approval.author == actor.id or await reviews.of(approval).may_see(approval, actor, None))):
        raise DeniedError(UNKNOWN)
    if approval.status == Status.PENDING:
        return notice(f"{_NOTHING} It still waits, and I have told you why by DM.")
    late = () if approval.decider == click.user else (f"{_NOTHING} ",)
    return Card("Result", (line(*late, *cards.ending(approval)),))


def _of_request(connection: Connection, click: Click) -> Line:
    channel, subject = click.value.split()
    if made := revisions.of_work(connection, click_key(click)):
        return cards.receipt(made[0], channel, undo=False)
    if any(each.status == Status.PENDING for each in approvals.made_by(connection, click_key(click))):
        return line("That is now a proposal. Nothing changes until an approver agrees.")
    lately = audit.trail(connection, time.time() - 3 * _WAIT_S)
    if any((each.event, each.actor, each.name) == ("confirmed", click.user, subject) for each in [*lately]):
        return line(Mono(subject), " counts as checked today.")
    return line(f"{_NOTHING} I have told you why in the channel.")
