"""Which of a scope's skills a remote may be given a new file for."""

from dataclasses import dataclass, replace

from sqlalchemy import Connection

from app.git.pairs import Pair
from app.git.tracker import Tracker
from app.skills.ledger import Ledger
from skills_store.format.document import digest
from skills_store.scopes import Scope
from state.records import revisions, tracking


@dataclass(frozen=True, slots=True)
class PushRule:
    """Skills made after the connection are pushed. Another address, or `push_to` set anew, is a new connection."""

    takes_new: bool  # skills that are made in Slack go to this remote
    existing: bool  # and so do those from before, by the operator's word
    connected: int  # the last revision from before
    withdrawn: frozenset[str] = frozenset()  # the records of what was on its way to the last address

    def allows(self, tracker: Tracker, pair: Pair) -> bool:
        is_new = pair.latest is not None and pair.latest.id > self.connected  # which saves a query
        return self.existing or (is_new and tracker.arrival(pair) > self.connected)


def connect(tracker: Tracker, ledger: Ledger, address: str | None, *, existing: bool) -> PushRule:
    """The remote's rule, which is stored if the connection is new. `address` is none unless new skills go there."""
    remote, target = tracker.remote, digest(address.encode()) if address else ""
    rule = PushRule(bool(address), existing, remote.connected)
    if target == remote.target:
        return rule
    if target and remote.target is not None:
        ledger.record_since(Scope(remote.scope), remote.ended_at)
        last = max((each.id for each in tracker.read(revisions.newest, remote.scope)), default=0)
        rows = tracker.read(tracking.records, remote.name, remote.scope)
        unmerged = frozenset(row.key for row, _ in rows if row.ahead and not row.in_branch)
        rule = replace(rule, connected=last, withdrawn=unmerged)

    def write(connection: Connection) -> None:
        tracking.amend(connection, remote, target=target, connected=rule.connected)
        tracking.forget(connection, remote, rule.withdrawn)

    tracker.applier.store(write)
    return rule
