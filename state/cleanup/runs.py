"""What is forgotten of runs: with age, with an alert's message, and with a purged skill."""

import json
import time
from collections.abc import Collection
from dataclasses import asdict

from sqlalchemy import ColumnElement, Connection, delete, select, text, update

from state.db.tables import OPEN_TO_DO, inbox, posts, run_events, runs
from state.records import runs as records
from state.records.run_types import Drift, Kind, Run, Step

_IS_OUTPUT = (run_events.c.kind == Kind.OUTPUT) & (run_events.c.text != "")


def prune(connection: Connection, outputs_before: float, runs_before: float) -> None:
    """An old run that has an open to-do stays for its sake, without the rest of what people wrote in it."""
    connection.execute(update(run_events).where(_IS_OUTPUT, run_events.c.at < outputs_before).values(text=""))
    is_old = ~records.OPEN & (runs.c.active_at < runs_before)
    theirs = run_events.c.run.in_(select(runs.c.id).where(is_old))
    gone = connection.scalars(delete(runs).where(is_old, ~records.HAS_TO_DO).returning(runs.c.id)).all()
    for run_id in gone:
        connection.execute(delete(run_events).where(run_events.c.run == run_id))
    written = update(run_events).where(theirs, (run_events.c.text != "") | (run_events.c.name != ""))
    connection.execute(written.where(text(f"NOT ({OPEN_TO_DO})")).values(text="", name=""))


def erase_alert(connection: Connection, key: str) -> None:
    """Erases the values that runs took from this message."""
    for run_id in connection.scalars(select(runs.c.id).where(runs.c.alert == key).order_by(runs.c.id)).all():
        records.touch(connection, run_id)
        _drop(connection, run_id, (run_events.c.kind == Kind.VALUE) & run_events.c.by.is_(None))


def erase_steps(connection: Connection, revision_ids: Collection[int]) -> list[Run]:
    """Gives the runs of these revisions, once it has erased their text and ended the open ones. Notes stay."""
    ids = list(connection.scalars(select(runs.c.id).where(runs.c.revision_id.in_(revision_ids)).order_by(runs.c.id)))
    found = [run for each in ids if (run := records.locked(connection, each))]
    for run in found:
        if run.is_open:
            records.abandon(connection, run, f"{run.id}/purged", time.time())
        steps = json.dumps([asdict(Step("", "", ""))] * len(run.steps))
        records.touch(connection, run.id, steps=steps, preface="", heading="", section="", drift=Drift.PURGED)
        _drop(connection, run.id, run_events.c.kind.in_((Kind.VALUE, Kind.OUTPUT)))
    waiting = select(inbox.c.id, inbox.c.payload).where(inbox.c.channel == records.LANE, inbox.c.thread.in_(ids))
    for item, payload in connection.execute(waiting.where(inbox.c.payload.is_not(None))).all():
        if (click := json.loads(payload)).get("values"):
            its = update(inbox).where(inbox.c.id == item, inbox.c.payload.is_not(None))
            connection.execute(its.values(payload=json.dumps(click | {"values": {}})))
    for channel, name in {(run.channel, run.name) for run in found if run.section}:  # a card's record has that key too
        with_section = posts.c.skills.contains(f'"{name}#', autoescape=True)
        connection.execute(update(posts).where(posts.c.channel == channel, with_section).values(skills=None))
    return found


def erase_outputs(connection: Connection) -> None:
    shown = runs.c.id.in_(select(run_events.c.run).where(_IS_OUTPUT))
    connection.execute(update(runs).where(records.OPEN, shown).values(version=runs.c.version + 1))
    connection.execute(update(run_events).where(_IS_OUTPUT).values(text=""))


def _drop(connection: Connection, run_id: str, which: ColumnElement[bool]) -> None:
    connection.execute(delete(run_events).where(run_events.c.run == run_id, which))
