"""The remotes whose sync fails, and the skills of which git has a newer text."""

import time
from collections.abc import Iterator
from contextlib import suppress

from sqlalchemy import Connection

from adapters.cli.doctor.diagnosis import Diagnosis, warning
from adapters.cli.output import iso
from app.settings import Settings
from app.skills.cautions import caution_of
from skills_store.phrases import counted
from state.db.database import Database
from state.errors import DatabaseError
from state.records import revisions, tracking
from state.records.tracking import LagCause

_NAMED = 10
_SYNC = "Run `skillbook sync`, which names the cause."
_DECIDE = "Have an approver decide its card. `/skillbook pending` lists it."


def check_git(settings: Settings, database: Database) -> list[Diagnosis]:
    with suppress(DatabaseError), database.transaction(writes=False) as connection:  # other checks report that
        return list(_findings(connection, list(settings.git))) if settings.git else []
    return []


def _findings(connection: Connection, remotes: list[str]) -> Iterator[Diagnosis]:
    for remote, since in tracking.failing(connection, remotes, time.time()).items():
        yield warning(
            "git", f"The sync of {remote} has been failing since {iso(since)}, so git may have newer texts.", _SYNC
        )
    for scope in revisions.scope_keys(connection):
        lags = sorted(tracking.lags(connection, scope, remotes, time.time()).items())
        own = [(name, lag) for name, lag in lags if lag.cause is not LagCause.FAILING]
        for name, lag in own[:_NAMED]:
            fix = _DECIDE if lag.cause is LagCause.CONFLICT else _SYNC
            yield warning("git", f"In {scope}, {caution_of(lag).about(name)}", fix)
        if more := own[_NAMED:]:
            yield warning("git", f"In {scope}, git is also ahead of {counted(len(more), 'other skill')}.", _SYNC)
