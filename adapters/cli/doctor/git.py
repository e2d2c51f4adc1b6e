"""The skills that git may have a newer text of, as the last syncs left it."""

import time
from collections.abc import Iterator
from contextlib import closing, suppress

from sqlalchemy import Connection

from adapters.cli.doctor.finding import Diagnosis, counted, warning
from adapters.cli.output import iso
from app.settings import Settings
from app.skills.cautions import caution_of
from state.db.database import Database
from state.errors import DatabaseError
from state.records import revisions, tracking
from state.records.tracking import Lag, LagCause

_NAMED = 10
_SYNC = "Run `skillbook sync`, which names the cause."
_DECIDE = "Have an approver decide its card. `/skillbook pending` lists it."


def check_git(settings: Settings) -> list[Diagnosis]:
    if settings.git and Database.exists(settings.database_url, settings.data_dir):
        with (
            suppress(DatabaseError),  # which is another check's finding
            closing(Database.open(settings.database_url, settings.data_dir)) as database,
            database.transaction(writes=False) as connection,
        ):
            return list(_findings(connection, list(settings.git)))
    return []


def _findings(connection: Connection, remotes: list[str]) -> Iterator[Diagnosis]:
    for remote, since in tracking.failing(connection, remotes, time.time()).items():
        yield warning(
            "git", f"The sync of {remote} has been failing since {iso(since)}, so git may have newer texts.", _SYNC
        )
    for scope in revisions.scope_keys(connection):
        lags = sorted(tracking.lags(connection, scope, remotes, time.time()).items())
        own: list[tuple[str, Lag]] = [(name, lag) for name, lag in lags if lag.cause is not LagCause.FAILING]
        for name, lag in own[:_NAMED]:
            fix = _DECIDE if lag.cause is LagCause.CONFLICT else _SYNC
            yield warning("git", f"In {scope}, {caution_of(lag).about(name)}", fix)
        if more := own[_NAMED:]:
            yield warning("git", f"In {scope}, git is also ahead of {counted(len(more), 'other skill')}.", _SYNC)
