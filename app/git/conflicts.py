"""A conflict's card, on which the approvers choose the side that holds."""

import time
from secrets import token_hex

from sqlalchemy import Connection

from app.git.pairs import ConflictVersion, Pair, Version
from app.git.tracker import Tracker
from app.git.work import NewConflict
from app.skills.edits import action_of, digest_of
from app.skills.ledger import GIT
from app.work.kinds import encode
from skills_store.format.sameness import same_text
from skills_store.guard import mask
from skills_store.scopes import Scope
from state.records import approvals, handovers, revisions
from state.records.approval_kinds import PROPOSAL_S, Conflict, Status

DECIDED = (Status.APPROVED, Status.REJECTED)


def card_of(tracker: Tracker, pair: Pair) -> Conflict | None:
    found = tracker.read(approvals.get, pair.texts.offer.approval) if pair.texts.offer else None
    return found if isinstance(found, Conflict) else None


def ask(tracker: Tracker, pair: Pair, theirs: Version, after: bytes | None, reason: str, files: str | None) -> Pair:
    """The pair with a card, which stands while neither side changes. `after` is the skill if git's side is taken."""

    def waiting_for(approval: str) -> Pair:
        offer = ConflictVersion(path=theirs.path, text=theirs.text, blob=theirs.blob, approval=approval, files=files)
        return pair.with_texts(offer=offer).with_row(ahead=True).as_of(pair.latest)

    offer, card = pair.texts.offer, card_of(tracker, pair)
    if offer and card and card.status == Status.PENDING and offer.files == files and same_text(offer.raw, theirs.raw):
        return tracker.save(waiting_for(card.id))
    conflict = _new_card(Scope(tracker.remote.scope), pair, tracker.content(pair.live), after, reason)
    waiting = waiting_for(conflict.id)

    def post(connection: Connection) -> Pair:
        head = revisions.head(connection, conflict.scope, conflict.name)
        if (head.digest if head else None) != digest_of(conflict.before):
            return pair  # the next round has the newer text
        if offer and not withdraw(connection, offer):
            return pair  # someone has clicked during this round, and the next one follows that
        approvals.add(connection, conflict)
        work = encode(NewConflict(conflict.id))
        handovers.add(connection, f"conflict:{conflict.id}", approvals.LANE, conflict.id, work)
        tracker.write(connection, waiting)
        return waiting

    return tracker.applier.store_locked(post) or pair


def withdraw(connection: Connection, offer: ConflictVersion) -> bool:
    """Closes its card. False if someone has decided it already."""
    if card := approvals.get(connection, offer.approval):
        approvals.settle(connection, card, Status.STALE)
    last = approvals.get(connection, offer.approval)
    return not (last and last.status in DECIDED)


def _new_card(scope: Scope, pair: Pair, before: bytes | None, after: bytes | None, reason: str) -> Conflict:
    now, restored = time.time(), pair.latest if before is None else None
    return Conflict(
        key=f"git/{token_hex(12)}",
        work=GIT,
        author=GIT,
        channel=scope.id or "",
        thread=None,
        at=now,
        expires_at=now + PROPOSAL_S,
        scope=scope.key,
        name=pair.name,
        action=action_of(before, after, restores=restored is not None),
        inherited=False,
        reason=mask(reason),
        warnings="",
        before=before,
        after=after,
        skill=restored.skill if restored else None,
    )
