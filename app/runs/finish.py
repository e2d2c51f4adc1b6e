"""What follows `Finish`: the timeline in the run's thread, with the offer to improve the runbook."""

import asyncio
from dataclasses import dataclass

from app.access.permissions import DeniedError, UnverifiedError
from app.chat.layout import Button, Part, line, note
from app.chat.vocabulary import Chat, Directory, Place
from app.runs import lines, timeline
from app.runs.drafting import Drafter
from app.runs.improve import Improve
from app.runs.pages import timeline_page
from app.runs.remarks import Remarks, remarks_of
from app.work.job import Job
from app.work.outbox import Outbox
from state.db.database import Database
from state.records import runs
from state.records.run_types import Run


@dataclass(repr=False)
class Finisher:
    database: Database
    chat: Chat
    directory: Directory
    outbox: Outbox
    remarks: Remarks
    drafter: Drafter

    async def finished(self, job: Job, run: Run) -> None:
        offer = await self._offer(run) if remarks_of(run) else []
        names = {user: await lines.name_of(self.directory, user) for user in run.people}
        card = await asyncio.to_thread(lines.fitting, self.chat, timeline.posts(run, names, offer, timeline_page(run)))
        post = await self.outbox.post(job, "timeline", Place(run.channel, run.root), card)
        await self.database.write(runs.set_timeline, run.id, post.ts)

    async def _offer(self, run: Run) -> list[Part]:
        """The button, if the finisher can change the skill or propose to. The model then starts on its draft."""
        user = (run.ending and run.ending.by) or run.owner
        try:
            await self.remarks.open(run.id, user, Place(run.channel))
        except UnverifiedError:  # the button checks again
            pass
        except DeniedError:
            return [note(f"No edit is offered, since whoever finished this cannot change {run.name} from here.")]
        await self.drafter.ask_for(run, user)
        button = Button("Improve runbook", Improve(run.id), "primary")
        return [line("Should the runbook change? Edit it with this run's remarks beside it.", button=button)]
