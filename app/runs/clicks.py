"""Stores the clicks on a run before their acks, and sees them through in the run's own lane, one at a time."""

from dataclasses import dataclass
from functools import partial

from sqlalchemy import Connection

from app.access.permissions import DeniedError
from app.chat.layout import Card, line, notice
from app.chat.vocabulary import Click, Place
from app.runs import rules
from app.runs.access import UNKNOWN, RunAccess
from app.runs.buttons import Done, Finish, OnEvent, TakeOver
from app.runs.calls import end_outdated
from app.runs.pages import handover
from app.runs.redraw import Redraws
from app.runs.rules import Refusal, RunClick
from app.runs.timeline import Timelines
from app.work.intake import Intake
from app.work.job import GAVE_UP, Job
from app.work.outbox import Outbox
from state.db.database import Database
from state.records import audit, inbox, runs
from state.records.inbox import Ticket
from state.records.run_types import TICKS, Kind, Run, id_from


@dataclass(repr=False)
class Clicks:
    database: Database
    access: RunAccess
    intake: Intake
    outbox: Outbox
    redraws: Redraws
    timelines: Timelines

    async def store(self, key: str, click: RunClick) -> None:
        await self.intake.add(key, Place(runs.LANE, click.run), click)

    async def done(self, click: Click, button: Done) -> None:
        await self.store(click.key, RunClick(button.run, click.user, click.place, Kind.DONE, button.step))

    async def take_over(self, click: Click, button: TakeOver) -> None:
        await self.store(click.key, RunClick(button.run, click.user, click.place, Kind.TAKEN_OVER))

    async def finish(self, click: Click, button: Finish) -> None:
        await self.store(click.key, RunClick(button.run, click.user, click.place, Kind.FINISHED, asks_first=True))

    async def close(self, click: Click, button: OnEvent) -> None:
        await self.store(click.key, RunClick(button.run, click.user, click.place, None, closes=button.event))

    async def perform(self, job: Job, click: RunClick) -> None:
        try:
            await self.access.open(click.run, click.user, click.place, ticks=click.makes in TICKS, quick=True)
            run, refusal, _ = await self.intake.write(partial(self._apply, job, click))
        except DeniedError as denial:
            await self.outbox.post_ephemeral(click.place, click.user, notice(str(denial)))
            return await self.database.write(audit.record, "click_refused", click.user)
        place = click.place or Place(run.channel, run.thread)
        if refusal:
            await self.outbox.post_ephemeral(place, click.user, Card("Your click came too late", (line(*refusal),)))
        elif click.makes == Kind.TAKEN_OVER:
            await self.outbox.post_ephemeral(place, click.user, handover(await self.access.to_post(run)))
        elif click.makes == Kind.FINISHED and run.event(id_from(job.key)):
            await self.timelines.post(job, await self.access.to_post(run))
        return None

    async def give_up(self, _: Job, click: RunClick) -> None:
        await self.outbox.post_ephemeral(click.place, click.user, notice(GAVE_UP))

    def _apply(self, job: Job, click: RunClick, connection: Connection) -> tuple[Run, Refusal | None, Ticket | None]:
        inbox.check(connection, job.claim, lock=True)
        if (run := runs.locked(connection, click.run)) is None:
            raise DeniedError(UNKNOWN)
        refusal = rules.apply(connection, run, click, job.key, job.claim.stored_at)
        run = runs.get(connection, run.id) or run
        end_outdated(connection, run)
        return run, refusal, self.redraws.store(connection, run.id, job.key)
