"""Finds what waits or runs with a copy of a deleted message or a purged skill, ends it, and forgets the copy."""

import json
import time
from collections.abc import Collection

from sqlalchemy import Connection, select

from state import approvals, inbox, revisions, tables, usage
from state.approvals import HeldCall, Proposal
from state.database import upsert
from state.tables import calls, proposals, quotes

HOLD_SKILLS = (tables.revisions, proposals, calls, tables.inbox)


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
    for table in (proposals, calls):
        _erase(connection, approvals.where(connection, table, table.c.work.in_([key, *quoting])))
    usage.forget_question(connection, key)
    return held or bool(quoting)


def erase_skill(connection: Connection, scope: str, name: str) -> int:
    """Comes before its revisions go, since they have its earlier names. Gives the number of its proposals."""
    moves = revisions.history(connection, scope, name)
    for place in {(scope, name), *((each.from_scope, each.from_name) for each in moves if each.from_scope)}:
        mark = json.dumps(skill_mark(place[0], place[1] or name))
        inbox.cut_off(connection, tables.inbox.c.checkpoint.contains(mark, autoescape=True), inbox.CUT_OFF)
        _erase(connection, approvals.where(connection, calls, calls.c.paused.contains(mark, autoescape=True)))
    found = approvals.where(connection, proposals, proposals.c.scope == scope, proposals.c.name == name)
    _erase(connection, found)
    return len(found)


def _erase(connection: Connection, found: list[Proposal | HeldCall]) -> None:
    for approval in found:
        approvals.erase(connection, approval)
        if isinstance(approval, HeldCall):
            inbox.cut_off(connection, tables.inbox.c.key == approvals.CALL_WORK + approval.id, inbox.ERASED)
