"""Starts a run from a section's steps as they are now, with the values that its alert gives."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from sqlalchemy import Connection

from app.access.permissions import DeniedError
from app.access.resolver import Access, AccessResolver
from app.chat.layout import Card, Link, line, notice
from app.chat.vocabulary import Chat, ChatRefusedError, Click, Command, Place
from app.feature import Words
from app.runs.buttons import StartRun
from app.runs.lines import placeholders
from app.runs.redraw import Redraws
from app.runs.skill_steps import SkillSteps
from app.screens.finder import SkillFinder
from app.screens.sections import name_and_section, no_such_section, section_of
from app.skills.library import Library
from app.work.intake import Intake
from app.work.job import GAVE_UP, Job, message_key
from app.work.outbox import Outbox
from skills_store.guard.masking import masked
from skills_store.markdown.inline import as_markdown
from skills_store.procedures.placeholders import values_from, why_refused
from skills_store.search.alert_sections import holds_many
from skills_store.search.labels import labels_in
from state.db.database import Database
from state.records import alerts, inbox, posts, revisions, runs, threads, usage
from state.records.inbox import Ticket
from state.records.run_types import Event, Kind, Run, id_from

MOST_STEPS = 500
_DOUBLE_CLICK_S = 10
_MANY = "⚠️ These steps may be for different problems. Skip those that do not apply, or run one section by its heading."

Check = Callable[[Connection], None]  # may refuse a run, in the transaction that adds it


@dataclass(frozen=True, slots=True)
class RunRequest:
    user: str
    place: Place  # where its card is to go
    name: str
    section: str = ""
    clicked: str | None = None  # the `ts` of the post with the button
    times: str = ""  # of the schedule that starts it. `user` is then only its owner
    kind: Literal["run_request"] = "run_request"


@dataclass(repr=False)
class Starter:
    database: Database
    chat: Chat
    resolver: AccessResolver
    intake: Intake
    outbox: Outbox
    library: Library
    finder: SkillFinder
    redraws: Redraws
    secrets: Sequence[str]

    async def clicked(self, click: Click, button: StartRun) -> None:
        if click.place and click.ts:
            place = Place(click.place.channel, click.place.thread or click.ts)
            await self._store(click.key, RunRequest(click.user, place, button.name, button.section, click.ts))

    async def typed(self, command: Command, words: Words) -> bool:
        if words:
            request = RunRequest(command.user, Place(command.channel), *name_and_section(words))
            await self._store(f"command:{command.user}:{command.id}", request)
        return bool(words)

    async def perform(self, job: Job, request: RunRequest) -> None:
        try:
            run = await self.start(job, await self._access(request), request)
        except DeniedError as denial:
            return await self.outbox.post_ephemeral(request.place, request.user, notice(str(denial)))
        is_double_click = run.owner == request.user and job.claim.stored_at - run.at < _DOUBLE_CLICK_S
        if run.id != id_from(job.key) and not is_double_click:
            card = Link(self.outbox.link(run.post), "its card") if run.post else "its card"
            said = Card("This is running already", (line("This is running already. Go on from ", card, "."),))
            await self.outbox.post_ephemeral(request.place, request.user, said)
        return None

    async def give_up(self, _: Job, request: RunRequest) -> None:
        await self.outbox.post_ephemeral(request.place, request.user, notice(GAVE_UP))

    async def start(
        self, job: Job, access: Access, request: RunRequest, key: str | None = None, check: Check | None = None
    ) -> Run:
        """The new run, or the one that is open for that section in that thread. Raises `DeniedError` if none can be."""
        run_id = id_from(key or job.key)
        if known := await self.database.read(runs.get, run_id):
            return known
        if not access.channel.joined:
            raise DeniedError(f"Invite me to #{access.channel.name} first, so that I can post the run there.")
        new = await self._with_alert(await self.copied(run_id, access, request, job.claim.stored_at), access, request)
        run, _ = await self.intake.write(partial(self._add, job, new, check))
        return run

    def _add(self, job: Job, new: Run, check: Check | None, connection: Connection) -> tuple[Run, Ticket | None]:
        inbox.check(connection, job.claim, lock=True)
        if check:
            check(connection)
        here = runs.in_threads(connection, new.channel, [new.thread]) if new.thread else []
        history = revisions.history(connection, new.scope, new.name)
        ids = {it.id for it in history}  # which a rename keeps
        its = [it for it in here if it.revision_id in ids or (it.scope, it.name) == (new.scope, new.name)]
        if (run := next((it for it in its if it.is_open and it.section == new.section), None)) is None:
            if new.revision and not history:
                raise DeniedError(f"{new.name} has just been moved or erased, so no run was started.")
            run = replace(new, revision_id=next((it.id for it in history if it.number == new.revision), None))
            runs.add(connection, run)
            usage.record_reads(connection, job.key, {run.name: run.scope}, {run.name: run.revision})
        return run, inbox.follows(connection, self.redraws.store(connection, run.id, new.id), job.claim)

    async def _access(self, request: RunRequest) -> Access:
        """Their access, preferring the channel that the thread has chosen between two skills of one name."""
        access = await self.resolver.resolve(request.user, request.place.channel)
        chosen = await self.database.read(threads.preferred, access.channel_key, request.place.thread or "")
        return next((access.preferring(scope) for scope in access.reads if scope.key == chosen), access)

    async def _store(self, key: str, request: RunRequest) -> None:
        await self.intake.add(key, Place(request.place.channel, runs.LANE), request)

    async def copied(
        self, run_id: str, access: Access, request: RunRequest, at: float, needs_steps: bool = True
    ) -> Run:
        """The run as it would begin now. Nothing is stored."""
        name, opened, _ = await self.finder.open(access, request.name)
        runbook = await SkillSteps.of(self.library, await self.library.view(access), name, opened.raw, self.secrets)
        outline = runbook.outline
        section = await asyncio.to_thread(section_of, outline, request.section) if request.section else outline.opening
        if section is None:
            raise DeniedError(
                await masked(f"{no_such_section(name, request.section)} No run was started.", self.secrets)
            )
        preface, steps = await asyncio.to_thread(runbook.procedure, section)
        if needs_steps and not steps:
            raise DeniedError(f"There is nothing to run in that part of {name}.")
        if needs_steps and len(steps) > MOST_STEPS:
            raise DeniedError(
                f"A run can have {MOST_STEPS} steps, and this has more. Add a heading to run one section."
            )
        cited, user = opened.citation(section), access.actor.id
        cautions = [f"⚠️ {as_markdown(each)}" for each in opened.warnings(name)]
        cautions += [_MANY] if len({it.section for it in steps}) > 1 and holds_many(outline, section) else []
        return Run(
            id=run_id,
            channel=access.channel_key,
            thread=request.place.thread,
            scope=cited.scope,
            name=name,
            revision=cited.revision,
            revision_id=None,
            section=runbook.keys[section.number],
            heading=cited.section,
            preface="\n\n".join([*cautions, preface]).strip(),
            steps=steps,
            owner=request.user if request.times else user,
            at=at,
            active_at=at,
            events=(Event(run_id, at, Kind.STARTED, user, name=request.times),),
        )

    async def _with_alert(self, run: Run, access: Access, request: RunRequest) -> Run:
        """The run, with the alert that its thread is about and the values of that alert's labels."""
        if run.thread is None or not (found := await self.database.read(_alert_of, run, request.clicked)):
            return run
        key, called = found
        text = ""
        if wanted := await asyncio.to_thread(placeholders, run):
            with suppress(ChatRefusedError):  # the values are then asked for
                thread = await self.chat.thread(access.channel.id, run.thread)
                text = next((each.text for each in thread if message_key(run.channel, each.ts) == key), "")
        labels = await asyncio.to_thread(labels_in, await masked(text, self.secrets), called)
        values = [
            Event(id_from(f"{run.id}/{name}"), run.at, Kind.VALUE, None, text=value, name=name)
            for name, value in values_from(labels, wanted).items()
            if not why_refused(value, self.secrets)
        ]
        return replace(run, alert=key, events=(*run.events, *values))


def _alert_of(connection: Connection, run: Run, clicked: str | None) -> tuple[str, str] | None:
    """The key of the alert's message, and the alert's name unless several in that message may be meant."""
    thread = run.thread or ""
    carded = [each.job for each in posts.in_thread(connection, thread) if each.ts == clicked]
    for key in (*carded, message_key(run.channel, thread)):
        if entries := alerts.of_post(connection, key):
            its = [each for each in entries if each.skill == run.name] or entries
            names = {each.name for each in its if each.anchor == run.section} or {each.name for each in its}
            return key, names.pop() if len(names) == 1 else ""
    return None
