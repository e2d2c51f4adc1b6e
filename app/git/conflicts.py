"""Asks the approvers which side of a conflict holds, and finds what they have decided."""

import time
from secrets import token_hex

from sqlalchemy import Connection

from app.git.records import Offer, Record, Version
from app.git.work import NewConflict
from app.skills.edits import action_of, digest_of
from app.skills.ledger import GIT, Ledger
from app.work.kinds import encode
from skills_store.format.sameness import same_text
from skills_store.guard import mask
from skills_store.scopes import Scope
from state.records import approvals, handovers, revisions
from state.records.approvals import PROPOSAL_S, Conflict, Status

DECIDED = (Status.APPROVED, Status.REJECTED)


def card_of(record: Record) -> Conflict | None:
    with record.database.transaction(writes=False) as connection:
        found = approvals.get(connection, record.texts.offer.approval) if record.texts.offer else None
    return found if isinstance(found, Conflict) else None


def decision_on(record: Record) -> str | None:
    """The status of the card that it has, if any."""
    if record.texts.offer is None:
        return None
    return card.status if (card := card_of(record)) else Status.EXPIRED


def ask(
    ledger: Ledger,
    scope: Scope,
    record: Record,
    theirs: Version,
    after: bytes | None,
    reason: str,
    files: str | None,
) -> None:
    """`after` is the skill as git's side would leave it. One card stands for as long as neither side changes."""
    offer = record.texts.offer
    is_same = offer and offer.files == files and same_text(offer.raw, theirs.raw)
    if offer and is_same and decision_on(record) == Status.PENDING:
        offer.path, offer.text, offer.blob = theirs.path, theirs.text, theirs.blob
        record.save(ahead=True)
        return
    before, now, latest = record.content(record.live), time.time(), record.latest
    restores = latest is not None and before is None
    conflict = Conflict(
        key=f"git/{token_hex(12)}",
        work=GIT,
        author=GIT,
        channel=scope.id or "",
        thread=None,
        at=now,
        expires_at=now + PROPOSAL_S,
        scope=scope.key,
        name=record.name,
        action=action_of(before, after, restores=restores),
        inherited=False,
        reason=mask(reason),
        warnings="",
        before=before,
        after=after,
        skill=latest.skill if latest and restores else None,
    )
    with ledger.locked(scope) as connection:
        head = revisions.head(connection, scope.key, record.name)
        if (head.digest if head else None) != digest_of(before):
            return  # the next round has the newer text
        withdraw(connection, record)
        if offer and (last := approvals.get(connection, offer.approval)) and last.status in DECIDED:
            record.texts.offer = offer
            return  # someone has clicked during this round, and the next one follows that
        approvals.add(connection, conflict)
        work = encode(NewConflict(conflict.id))
        handovers.add(connection, f"conflict:{conflict.id}", approvals.LANE, conflict.id, work)
        record.texts.offer = Offer(**theirs.model_dump(), approval=conflict.id, files=files)
        record.save_in(connection, ahead=True)


def withdraw(connection: Connection, record: Record) -> None:
    if record.texts.offer and (waiting := approvals.get(connection, record.texts.offer.approval)):
        approvals.settle(connection, waiting, Status.STALE)
    record.texts.offer = None
