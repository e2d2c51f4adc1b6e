"""`/skillbook schedule`: makes a schedule from its words, or lists the channel's, with buttons that end them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from sqlalchemy import Connection

from app.access.permissions import DeniedError, UnverifiedError
from app.access.resolver import Access, AccessResolver
from app.chat.layout import Bold, Button, Card, Code, Mono, Part, Person, buttons, line, note, notice
from app.chat.vocabulary import Click, Command, Place
from app.feature import Words
from app.schedules.keeper import Keeper, Wish
from app.schedules.news import EndSchedule, ResumeSchedule, described, local
from app.screens.sections import name_and_section
from app.settings.times import WHEN
from app.work.intake import Intake
from app.work.job import GAVE_UP, Job
from app.work.outbox import Outbox
from skills_store.guard.masking import masked
from skills_store.phrases import counted
from state.db.database import Database
from state.records import revisions, schedules
from state.records.schedules import REQUESTS_LANE, Outcome, State

_TYPED_CHARS = 2000
_WORDS = re.compile(
    rf"(?P<lead>check (?!{WHEN}))?(?P<skill>.+?) (?P<times>{WHEN}(?: .+?)??)(?P<check> check\b:?(?P<for>.*))?",
    re.IGNORECASE,
)
_OUTCOMES: dict[str, str] = {Outcome.RUN: "started", Outcome.CHECK: "checked"}


@dataclass(frozen=True, slots=True)
class ScheduleRequest:
    user: str
    place: Place
    typed: str
    kind: Literal["schedule_request"] = "schedule_request"


@dataclass(frozen=True, slots=True)
class ScheduleClick:
    user: str
    place: Place | None
    schedule: str
    resumes: bool
    kind: Literal["schedule_click"] = "schedule_click"


def wish_in(typed: str) -> Wish:
    """What `NAME [SECTION] DAYS TIME [ZONE] [check [TEXT]]` asks for. With no time in it, `times` is empty."""
    if (found := _WORDS.fullmatch(typed)) is None:
        return Wish("", "")
    name, section = name_and_section(tuple(found["skill"].split()))
    return Wish(name, found["times"], section, bool(found["lead"] or found["check"]), found["for"] or "")


@dataclass(repr=False)
class ScheduleCommand:
    database: Database
    resolver: AccessResolver
    intake: Intake
    outbox: Outbox
    keeper: Keeper
    secrets: Sequence[str]
    command: str

    async def typed(self, command: Command, words: Words) -> bool:
        if not words or (words[0].lower() in ("list", "end", "help") and len(words) <= 2):
            return False
        typed = (await masked(" ".join(words), self.secrets))[:_TYPED_CHARS]
        request = ScheduleRequest(command.user, Place(command.channel), typed)
        await self.intake.add(f"command:{command.user}:{command.id}", Place(REQUESTS_LANE, command.channel), request)
        return True

    async def clicked(self, click: Click, button: EndSchedule | ResumeSchedule) -> None:
        work = ScheduleClick(click.user, click.place, button.id, isinstance(button, ResumeSchedule))
        await self.intake.add(click.key, Place(REQUESTS_LANE, button.id), work)

    async def make(self, job: Job, request: ScheduleRequest) -> None:
        try:
            access = await self.resolver.resolve(request.user, request.place.channel, fresh=True)
            await self.keeper.make(access, wish_in(request.typed), job.key, job.claim.stored_at)
        except DeniedError as denial:
            parts = (
                line(f"{denial} Nothing was scheduled. You typed:"),
                Code(f"{self.command} schedule {request.typed}"),
                note(f"To list or end schedules: {self.command} schedule"),
            )
            await self.outbox.post_ephemeral(request.place, request.user, Card("Nothing was scheduled", parts))

    async def decide(self, job: Job, click: ScheduleClick) -> None:
        schedule = await self.database.read(schedules.get, click.schedule)
        try:
            if schedule is None:
                raise DeniedError("That schedule is over.")
            is_here = click.place is not None and self.intake.aliases.first(click.place.channel) == schedule.channel
            access = await self.resolver.resolve_named(click.user, schedule.channel, vouched=is_here, fresh=True)
            if schedule.state == State.SUSPENDED if click.resumes else schedule.stands:
                await (self.keeper.resume if click.resumes else self.keeper.end)(access, schedule)
            elif not job.resumed:
                raise DeniedError("That schedule is live already." if schedule.stands else "That schedule is over.")
        except DeniedError as denial:
            await self.outbox.post_ephemeral(click.place, click.user, notice(str(denial)))

    async def give_up(self, _: Job, work: ScheduleRequest | ScheduleClick) -> None:
        await self.outbox.post_ephemeral(work.place, work.user, notice(GAVE_UP))

    async def page(self, access: Access, _: Words = ()) -> Card:
        how = note("An approver makes one like this: ", Mono(f"{self.command} schedule NAME monday 09:00"))
        found, lost = await self.database.read(schedules.in_channel, access.channel_key), {}
        for each in {each.maker: each for each in found if each.state == State.LIVE}.values():
            try:
                with suppress(UnverifiedError):
                    await self.keeper.makers_access(each, fresh=False)
            except DeniedError as denial:
                lost[each.maker] = f"\n⚠️ {denial} If that is still so when it is due, it stops."
        return Card("Schedules", (*await self.database.read(_rows, access, lost), how))


def _rows(connection: Connection, access: Access, lost: dict[str, str]) -> list[Part]:
    """`lost` has a warning for each maker who has lost the right."""
    found = schedules.in_channel(connection, access.channel_key)
    parts: list[Part] = [
        line(Bold(f"{counted(len(found), 'schedule')} here" if found else "There is no schedule here."))
    ]
    for each in found:
        now = revisions.by_id(connection, each.revision_id or 0)
        name = now.name if now and any(scope.key == now.scope for scope in access.reads) else each.name
        is_live = each.state == State.LIVE
        said = f"Next: {local(each, each.due_at)}" if is_live else "Suspended by a restore"
        if last := schedules.last_outcome(connection, each.id):
            said += f" · Last: {_OUTCOMES.get(last[1], last[1])} {local(each, last[0])}"
        wanted = f"\nIt looks for: {each.look_for}" if each.look_for else ""
        resume = [] if is_live else [Button("Resume", ResumeSchedule(each.id), "primary")]
        what, warning = described(replace(each, name=name)), [lost[each.maker]] if each.maker in lost else []
        row = line("A ", *what, f"{wanted}\n{said} · Made by ", Person(each.maker), *warning)
        parts += [row, buttons(*resume, Button("End", EndSchedule(each.id)))]
    return parts
