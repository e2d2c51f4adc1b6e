"""Finds what waits or runs with a copy of a deleted message or a purged skill, ends it, and forgets the copy."""

import json
import time
from collections.abc import Collection
from dataclasses import replace
from math import inf

from sqlalchemy import Connection, delete, select

from state.cleanup.runs import erase_alert, erase_outputs, erase_steps
from state.db import tables
from state.db.database import upsert
from state.db.tables import drafts, quotes
from state.records import alerts, approvals, audit, inbox, outputs, revisions, runs, schedules, tracking, usage, vectors
from state.records.approval_kinds import Approval, HeldCall, Status
from state.records.run_types import Kind

HOLD_SKILLS = (
    tables.revisions,
    tables.approvals,
    tables.inbox,
    tables.vectors,
    tables.git_files,
    drafts,
    tables.outputs,
    tables.runs,
    tables.run_events,
    tables.posts,
    tables.audit,
)


def skill_mark(scope: str, name: str) -> str:
    """What a checkpoint or a draft lists for each skill whose text it holds."""
    return f"{scope}/{name}"


def note_quotes(connection: Connection, work: str, messages: Collection[str]) -> None:
    """Records that the work copies from these messages, so that deleting any of them erases it."""
    if rows := [{"message": message, "work": work, "at": time.time()} for message in messages]:
        connection.execute(upsert(connection, quotes).on_conflict_do_nothing(), rows)


def erase_message(connection: Connection, key: str) -> bool:
    """Erases the message and what was made of it. Returns whether anything was held."""
    quoting = connection.scalars(select(quotes.c.work).where(quotes.c.message == key)).all()
    held = inbox.erase(connection, key)
    inbox.cut_off(connection, tables.inbox.c.key.in_(quoting), inbox.CUT_OFF)
    _erase(connection, approvals.matching(connection, tables.approvals.c.work.in_([key, *quoting])))
    connection.execute(delete(drafts).where(drafts.c.work.in_(quoting)))
    outputs.erase(connection, key, quoting)
    for each in (key, *quoting):
        usage.forget_question(connection, each)
    alerts.forget_gaps(connection, key)
    erase_alert(connection, key)
    channel, _, ts = key.partition(":")
    runs.lose_card(connection, channel, ts)
    return held or bool(quoting)


def erase_skill(connection: Connection, scope: str, name: str) -> int:
    """Erases the copies of a skill, whose revisions must still be there. Returns the number of its proposals."""
    history = revisions.under_name(connection, scope, name)
    vectors.erase(connection, {each.digest for each in history if each.digest})
    tracking.erase(connection, [each.id for each in history])
    schedules.erase_texts(connection, [each.id for each in history])
    commands: set[str] = set()
    for run in erase_steps(connection, [each.id for each in history]):
        _erase(connection, asked := approvals.calls_of_run(connection, run.id))
        commands |= {each.shown for each in asked} | {each.name for each in run.events if each.kind == Kind.OUTPUT}
    audit.erase_commands(connection, commands - {""})
    moves = [each for each in history if each.from_scope]
    held_until = {(each.from_scope or scope, each.from_name or name): each.at for each in moves}
    held_until[scope, name] = inf
    found = []
    for (its_scope, its_name), until in held_until.items():
        mark = json.dumps(skill_mark(its_scope, its_name))
        inbox.cut_off(connection, tables.inbox.c.checkpoint.contains(mark, autoescape=True), inbox.CUT_OFF)
        calls = approvals.where(connection, HeldCall)
        _erase(connection, [call for call in calls if mark in (call.paused or "")])
        connection.execute(delete(drafts).where(drafts.c.content.contains(mark, autoescape=True)))
        named = approvals.matching(
            connection, tables.approvals.c.scope == its_scope, tables.approvals.c.name == its_name
        )
        found += [each for each in named if until == inf or _was_left_behind(each, until)]
    _erase(connection, found)
    connection.execute(delete(tables.outputs))  # any command may have printed it, in whole or in part
    erase_outputs(connection)
    return sum(not each.moves_with_skill for each in found)


def _was_left_behind(approval: Approval, moved_at: float) -> bool:
    """Whether it is about the skill that has left its name, and not about another of that name."""
    # One that was begun before the move and stored after it is stale.
    return not approval.moves_with_skill and (approval.at <= moved_at or approval.status == Status.STALE)


def _erase(connection: Connection, found: Collection[Approval]) -> None:
    for approval in found:
        approvals.settle(connection, approval, Status.WITHDRAWN)
        approvals.change(connection, approval, lambda now: replace(now.blanked(), announced=False))
        inbox.cut_off(connection, tables.inbox.c.key == approvals.CALL_WORK + approval.id, inbox.ERASED)
