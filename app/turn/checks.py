"""A scheduled check: the model follows a skill with no one beside it, and one post says what it found."""

import asyncio
import time
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from app.access.permissions import DeniedError
from app.chat.layout import Bold, Card, line
from app.runs.skill_steps import SkillSteps
from app.schedules.clock import LATE_S, DueCheck
from app.schedules.keeper import Keeper
from app.schedules.news import described, local
from app.screens.sections import no_such_section, section_of
from app.skills.library import Library
from app.skills.view import SkillView
from app.turn import remarks
from app.turn.asker import Asker
from app.turn.delivery import Delivery
from app.turn.history import Question
from app.turn.lost_rights import check_rights
from app.turn.outcomes import Answer, NoAnswer
from app.turn.progress import Progress, Turn, loaded
from app.turn.triggers import Check
from app.work.job import Job, JobResult
from skills_store.guard.masking import masked
from skills_store.markdown.cuts import opening
from state.db.database import Database
from state.errors import StoppedError
from state.records import outputs, posts, schedules
from state.records.schedules import Outcome, Schedule, State

_FOUND_CHARS = 8000  # so that it stays one post
_PROMPT = """\
This is a scheduled check, and no one is here to answer you. Follow {name}, which comes next: run the checks that your \
tools allow, and change nothing. Start with what you found and whether anyone must act. Say which steps you could not \
take, and never call those fine."""


@dataclass(repr=False)
class Checks:
    database: Database
    library: Library
    keeper: Keeper
    asker: Asker
    delivery: Delivery

    async def perform(self, job: Job, due: DueCheck, *, give_up: bool = False) -> JobResult | None:
        schedule = await self.database.read(schedules.get, due.schedule)
        if schedule is None or schedule.state != State.LIVE:
            return None
        new = Progress(message=Check(schedule.channel, "", "", schedule.maker), asked=job.key, untrusted=True)
        progress, turn = (None if give_up else loaded(job.claim.checkpoint)) or new, None
        try:
            if give_up:
                raise DeniedError("I failed five times on it. Tell an operator if that goes on.")
            schedule, access = await self.keeper.verified(schedule)
            turn = Turn(job, access, progress)
            progress.answer = answer = progress.answer or await self._answer(turn, schedule, due)
            await check_rights(turn, self.keeper.resolver)
            await turn.save()
        except DeniedError as denial:
            answer = _unfinished(progress, str(denial))
        except StoppedError:
            answer = _unfinished(progress, "A message or a skill that I had read was erased.")
        if answer.outcome != "answered":
            await self.database.write(schedules.settle, schedule.id, [due.due_at], Outcome.MISSED)
        progress.notes["asked by"] = f"@{schedule.maker} scheduled this."
        heading = line(Bold("Scheduled"), " ", *described(schedule), f" (due {local(schedule, due.due_at)})")
        lead = Card(f"Check of {schedule.name}: ", (heading,))
        result = await self.delivery.post(job, progress, answer, turn, lead=lead)
        await self.database.write(_start_thread, job.key)
        return replace(result, thread=None)

    async def _answer(self, turn: Turn, schedule: Schedule, due: DueCheck) -> Answer:
        progress, name = turn.progress, schedule.name
        if turn.job.stopped.done():
            raise StoppedError(turn.job.stopped.result())
        if (call := progress.next_call) and call.name not in remarks.BUILT_IN:
            why = f"I was interrupted at a call of `{call.name[:80]}`. It may have run, so I did not repeat it."
            return _unfinished(progress, why)
        if time.time() > due.due_at + LATE_S:
            return _unfinished(progress, "I could not get to it within an hour.")
        asked = _PROMPT.format(name=name) + (schedule.look_for and f"\nLook for: {schedule.look_for}")
        view = await self.library.view_to_answer(turn.access, turn.job.changes)
        question = Question(asked, [], named=[name], sections=await self._sections(view, schedule))
        answer = await self.asker.ask(turn, view, question)
        if isinstance(answer, NoAnswer):
            return _unfinished(progress, f"{answer.why}.")
        if len(text := await masked(answer.text, self.keeper.secrets)) > _FOUND_CHARS:
            progress.notes["cut"] = f"This is cut short: a check posts at most {_FOUND_CHARS:,} characters."
            text = opening(text, _FOUND_CHARS)
        return replace(answer, text=text)

    async def _sections(self, view: SkillView, it: Schedule) -> dict[str, str]:
        """The `#anchor` of its section, by its skill's name. Raises `DeniedError` if the skill has lost it."""
        if not (it.section and (opened := await self.library.open(view, it.name))):
            return {}
        steps = await SkillSteps.of(self.library, view, it.name, opened.raw, self.keeper.secrets)
        if (section := await asyncio.to_thread(section_of, steps.outline, it.section)) is None:
            raise DeniedError(no_such_section(it.name, it.section))
        return {it.name: f"#{section.anchor}"}


def _start_thread(connection: Connection, job: str) -> None:
    """Makes the check's post the start of a thread, with its skill and outputs on record as an answer's are."""
    if post := posts.find(connection, key := f"{job}/answer"):
        posts.as_own_thread(connection, key)
        outputs.move(connection, job, post.ts)


def _unfinished(progress: Progress, why: str) -> Answer:
    progress.outputs.clear()  # which could fill the channel
    return Answer(f"⚠️ This check was not completed. {why}", "failed")
