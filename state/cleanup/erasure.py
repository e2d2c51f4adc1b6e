"""Finds what waits or runs with a copy of a deleted message or a purged skill, ends it, and forgets the copy."""

import json
import time
from collections.abc import Collection

from sqlalchemy import Connection, delete, select

from state.db import tables
from state.db.database import upsert
from state.db.tables import calls, drafts, flags, proposals, quotes
from state.records import alerts, approvals, inbox, revisions, tracking, usage, vectors
from state.records.approvals import Approval, Flag, HeldCall, ProposedChange

HOLD_SKILLS = (tables.revisions, proposals, calls, tables.inbox, tables.vectors, tables.git_files, drafts, flags)


def skill_mark(scope: str, name: str) -> str:
    """A checkpoint lists this for each skill whose text it holds."""
    return f"{scope}/{name}"


def note_quotes(connection: Connection, work: str, messages: Collection[str]) -> None:
    """The work copies from these messages, so deleting any of them erases it."""
    if rows := [{"message": message, "work": work, "at": time.time()} for message in messages]:
        connection.execute(upsert(connection, quotes).on_conflict_do_nothing(), rows)


def erase_message(connection: Connection, key: str) -> bool:
    """Says whether anything was held of it."""
    quoting = connection.scalars(select(quotes.c.work).where(quotes.c.message == key)).all()
    held = inbox.erase(connection, key)
    inbox.cut_off(connection, tables.inbox.c.key.in_(quoting), inbox.CUT_OFF)
    for kind in (ProposedChange, HeldCall, Flag):
        _erase(connection, approvals.where(connection, kind, kind.table.c.work.in_([key, *quoting])))
    connection.execute(delete(drafts).where(drafts.c.work.in_(quoting)))
    for each in (key, *quoting):
        usage.forget_question(connection, each)
    alerts.forget_gaps(connection, key)
    return held or bool(quoting)


def erase_skill(connection: Connection, scope: str, name: str) -> int:
    """Comes before its revisions go, since they have its earlier names. Gives the number of its proposals."""
    history = revisions.under_name(connection, scope, name)
    vectors.erase(connection, {each.digest for each in history if each.digest})
    tracking.erase(connection, [each.id for each in history])
    moves = [each for each in history if each.from_scope]
    held_until = {(each.from_scope or scope, each.from_name or name): each.at for each in moves}
    held_until[scope, name] = float("inf")
    found = []
    for (its_scope, its_name), until in held_until.items():
        mark = json.dumps(skill_mark(its_scope, its_name))
        inbox.cut_off(connection, tables.inbox.c.checkpoint.contains(mark, autoescape=True), inbox.CUT_OFF)
        _erase(connection, approvals.where(connection, HeldCall, calls.c.paused.contains(mark, autoescape=True)))
        connection.execute(delete(drafts).where(drafts.c.content.contains(mark, autoescape=True)))
        named = approvals.where(
            connection, ProposedChange, proposals.c.scope == its_scope, proposals.c.name == its_name
        )
        # A later one is about whatever has that name now, unless it was drafted before the move.
        found += [each for each in named if each.at <= until or each.status == approvals.Status.STALE]
    _erase(connection, [*found, *approvals.where(connection, Flag, flags.c.scope == scope, flags.c.name == name)])
    return len(found)


def _erase(connection: Connection, found: Collection[Approval]) -> None:
    for approval in found:
        approvals.erase(connection, approval)
