"""Schedules, put together: their slash verb, buttons and work."""

from collections.abc import Sequence

from app.access.permissions import Permissions
from app.access.resolver import AccessResolver
from app.feature import TICK_S, Feature, OnClick, OnWork, Verb
from app.runs.feature import RunsFeature
from app.schedules.clock import Clock, Look
from app.schedules.command import ScheduleClick, ScheduleCommand, ScheduleRequest
from app.schedules.keeper import Keeper
from app.schedules.news import EndSchedule, News, Newsroom, ResumeSchedule
from app.skills.library import Library
from app.work.intake import Intake
from app.work.outbox import Outbox
from state.db.database import Database

ORPHANS_S = 5.0


class SchedulesFeature(Feature):
    def __init__(
        self,
        *,
        database: Database,
        permissions: Permissions,
        resolver: AccessResolver,
        intake: Intake,
        outbox: Outbox,
        library: Library,
        secrets: Sequence[str],
        runs: RunsFeature,
        command: str,
        has_model: bool,
    ) -> None:
        news = Newsroom(database=database, resolver=resolver, intake=intake, outbox=outbox, command=command)
        self.keeper = keeper = Keeper(
            database=database,
            permissions=permissions,
            resolver=resolver,
            intake=intake,
            library=library,
            starter=runs.starter,
            news=news,
            secrets=secrets,
            has_model=has_model,
        )
        clock = Clock(database=database, intake=intake, keeper=keeper, news=news)
        slash = ScheduleCommand(
            database=database,
            resolver=resolver,
            intake=intake,
            outbox=outbox,
            keeper=keeper,
            secrets=secrets,
            command=command,
        )
        self.buttons = [OnClick(EndSchedule, slash.clicked), OnClick(ResumeSchedule, slash.clicked)]
        does = "list or end schedules; add NAME monday 09:00 to make one"
        self.verbs = [Verb("schedule", does, slash.page, slash.typed)]
        self.work = [
            OnWork(ScheduleRequest, slash.make, slash.give_up),
            OnWork(ScheduleClick, slash.decide, slash.give_up),
            OnWork(Look, clock.perform),
            OnWork(News, news.perform),
        ]
        self.periodic = [(TICK_S, clock.wake_due), (ORPHANS_S, clock.wake_orphaned)]
