"""Which of a scope's skills a remote may be given a new file for."""

from dataclasses import dataclass, replace

from app.git.records import Record
from app.skills.ledger import Ledger
from skills_store.format.document import digest
from skills_store.scopes import Scope
from state.db.database import Database
from state.records import revisions, tracking
from state.records.tracking import Remote


@dataclass(frozen=True, slots=True)
class Publishing:
    """Those that are made after the connection. Another address, or `push_to` being set anew, is a new connection."""

    takes_new: bool  # skills that are made in Slack go to this remote
    existing: bool  # and so do those from before, by the operator's word
    connected: int  # the last revision from before
    withdrawn: frozenset[str] = frozenset()  # the records of what was on its way to the last address

    def allows(self, record: Record) -> bool:
        is_new = record.latest is not None and record.latest.id > self.connected  # which saves a query
        return self.existing or (is_new and record.arrival() > self.connected)


def connect(
    database: Database, ledger: Ledger, remote: Remote, address: str | None, *, existing: bool, dry_run: bool
) -> Publishing:
    """`address` is where new skills go, if they go to this remote."""
    target = digest(address.encode()) if address else ""
    publishing = Publishing(bool(address), existing, remote.connected)
    if target == remote.target:
        return publishing
    if target and remote.target is not None:
        ledger.record_since(Scope(remote.scope), remote.ended_at)
        with database.transaction(writes=False) as connection:
            last = max((each.id for each in revisions.newest(connection, remote.scope)), default=0)
            rows = tracking.records(connection, remote.name, remote.scope)
        unmerged = frozenset(row.key for row, _ in rows if row.ahead and row.blob is None)
        publishing = replace(publishing, connected=last, withdrawn=unmerged)
    if not dry_run:
        with database.transaction() as connection:
            tracking.amend(connection, remote, target=target, connected=publishing.connected)
            tracking.forget(connection, remote, publishing.withdrawn)
    return publishing
