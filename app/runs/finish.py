"""What follows `Finish`: the timeline in the run's thread, with the offer to improve the runbook."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from app.access.permissions import DeniedError, UnverifiedError
from app.chat.layout import Button, Card, Part, line, note
from app.chat.vocabulary import Chat, ChatRefusedError, Click, Directory, Place
from app.runs import timeline
from app.runs.access import RunAccess
from app.runs.drafting import Drafter
from app.runs.improve import Improve
from app.runs.remarks import Remarks, remarks_of
from app.runs.timeline import ShowTimeline, TickOffInTimeline
from app.work.job import Job, finished
from app.work.outbox import Outbox
from skills_store.printable import flattened
from state.cleanup.runs import note_timeline
from state.db.database import Database
from state.records.run_types import Kind, Run

_WAIT_S = 10


@dataclass(repr=False)
class Finisher:
    database: Database
    chat: Chat
    directory: Directory
    outbox: Outbox
    access: RunAccess
    remarks: Remarks
    drafter: Drafter

    async def finished(self, job: Job, run: Run) -> None:
        offer, names = await self._offer(run) if remarks_of(run) else [], await self._names(run)
        card = await asyncio.to_thread(timeline.fitting_post, run, names, offer, lambda it: not self.chat.pages(it)[1:])
        post = await self.outbox.post(job, "timeline", Place(run.channel, run.thread or run.card), card)
        await self.database.write(note_timeline, run.id, post.ts)

    async def page(self, click: Click, button: ShowTimeline) -> Card:
        run, _ = await self.access.open(button.run, click.user, click.place)
        return await asyncio.to_thread(timeline.page, run, await self._names(run), button.page)

    async def after_click(self, click: Click, button: TickOffInTimeline) -> Card:
        await finished(self.database, click.key, _WAIT_S)
        return await self.page(click, ShowTimeline(button.run))

    async def _offer(self, run: Run) -> list[Part]:
        """The button, if the finisher can change the skill or propose to. The model then starts on its draft."""
        user = next(each.by for each in run.events if each.kind == Kind.FINISHED) or run.owner
        try:
            _, access = await self.access.open(run.id, user, Place(run.channel))
            await self.remarks.skill_name(run, access)
        except UnverifiedError:  # the button checks again
            pass
        except DeniedError:
            return [note(f"No edit is offered, since whoever finished this cannot change {run.name} from here.")]
        await self.drafter.ask_for(run, user)
        button = Button("Improve runbook", Improve(run.id), "primary")
        return [line("Should the runbook change? Edit it with this run's remarks beside it.", button=button)]

    async def _names(self, run: Run) -> dict[str, str]:
        names = {user: user for user in timeline.people(run)}
        for user in names:
            with suppress(ChatRefusedError):  # their account is gone
                names[user] = f"@{flattened((await self.directory.actor(user)).name)}"
        return names
