"""What a channel is told of its schedules. The news is stored with the change that it tells of."""

import uuid
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum, auto
from typing import Literal
from zoneinfo import ZoneInfo

from sqlalchemy import Connection

from app.access.permissions import DeniedError
from app.access.resolver import AccessResolver
from app.chat.actions import Action
from app.chat.layout import Button, Card, ChannelLink, Link, Mono, Part, Person, Span, buttons, line, note
from app.chat.vocabulary import ChatRefusedError, Place
from app.work.intake import Intake
from app.work.job import Job
from app.work.kinds import encode
from app.work.outbox import Outbox
from state.db.database import Database
from state.records import posts, runs, schedules
from state.records.inbox import Ticket
from state.records.schedules import Schedule

_WINTER_ZONES = {"EST": "America/New_York", "MST": "America/Denver"}  # people write these in summer too


class EndSchedule(Action, key="schedule_end"):
    id: str


class ResumeSchedule(Action, key="schedule_resume"):
    id: str


class What(StrEnum):
    MADE = auto()
    SKIPPED = auto()
    SUSPENDED = auto()
    RESUMED = auto()
    STOPPED = auto()
    ENDED = auto()


@dataclass(frozen=True, slots=True)
class News:
    schedule: str
    what: What
    by: str | None = None
    why: str = ""
    kind: Literal["schedule_news"] = "schedule_news"


def described(schedule: Schedule) -> tuple[Span, ...]:
    """Such as: run of `deploy`, monday 09:00 UTC."""
    target = f"{schedule.name}#{schedule.section}".removesuffix("#")
    return f"{'check' if schedule.is_check else 'run'} of ", Mono(target), f", {schedule.times}"


def local(schedule: Schedule, at: float) -> str:
    """A time on the schedule's own clock."""
    return f"{datetime.fromtimestamp(at, ZoneInfo(schedule.times.split()[-1])):%a %Y-%m-%d %H:%M}"


@dataclass(repr=False)
class Newsroom:
    database: Database
    resolver: AccessResolver
    intake: Intake
    outbox: Outbox
    command: str

    def store(
        self, connection: Connection, schedule: Schedule, what: What, *, by: str | None = None, why: str = ""
    ) -> Ticket | None:
        key, lane = f"schedule-news:{uuid.uuid4().hex}", Place("schedule-news", schedule.channel)
        return self.intake.store(connection, key, lane, encode(News(schedule.id, what, by, why)))

    async def perform(self, job: Job, news: News) -> None:
        if (schedule := await self.database.read(schedules.get, news.schedule)) is None:
            return
        card, subject = await self._card(schedule, news), f"schedule:{schedule.id}"
        if news.what in (What.RESUMED, What.ENDED):
            said = note(Person(news.by or schedule.maker), f" has {news.what} it.")
            for post in await self.database.read(posts.cards, subject):
                await self.outbox.update(post, replace(card, parts=(_suspended(schedule), said)))
        try:
            self.resolver.permissions.admit_channel(await self.resolver.channel(schedule.channel))
            has_buttons = news.what is What.SUSPENDED
            await self.outbox.post(job, "news", Place(schedule.channel), card, subject=subject if has_buttons else None)
        except (ChatRefusedError, DeniedError):  # the channel is archived, or the bot is out of it
            where = line("I could not post this in ", ChannelLink(self.intake.aliases.current(schedule.channel)), ":")
            await self.outbox.post_ephemeral(None, schedule.maker, replace(card, parts=(where, *card.parts)))

    async def _card(self, schedule: Schedule, news: News) -> Card:
        it, by = described(schedule), Person(news.by or schedule.maker)
        more = note(f"Next: {local(schedule, schedule.due_at)}. To list or end schedules: {self.command} schedule")
        parts: list[Part]
        match news.what:
            case What.MADE:
                wanted = [line(f"It looks for: {schedule.look_for}")] if schedule.look_for else []
                parts = [line(by, " scheduled a ", *it, "."), *wanted, more]
                if (zone := schedule.times.split()[-1]) in _WINTER_ZONES:
                    parts.append(note(f"{zone} has no daylight saving. For that, name {_WINTER_ZONES[zone]}."))
            case What.RESUMED:
                parts = [line(by, " resumed the scheduled ", *it, "."), more]
            case What.ENDED:
                parts = [line(by, " ended the scheduled ", *it, ".")]
            case What.SKIPPED:
                run = await self.database.read(runs.get, schedule.run or "")
                last = Link(self.outbox.link(run.post), "its last run") if run and run.post else "the last one"
                parts = [line("I skipped the scheduled ", *it, ", because ", last, " is still open."), more]
            case What.STOPPED:
                made = note("It was made by ", by, f". An approver can make another with {self.command} schedule.")
                parts = [line("⚠️ I stopped the scheduled ", *it, f". {news.why}"), made]
            case What.SUSPENDED:
                resume = Button("Resume", ResumeSchedule(schedule.id), "primary")
                parts = [_suspended(schedule), buttons(resume, Button("End", EndSchedule(schedule.id)))]
        return Card(f"Schedule {news.what}: {schedule.name}, {schedule.times}", tuple(parts))


def _suspended(schedule: Schedule) -> Part:
    lead = "I was restored from a backup, so I suspended the scheduled "
    return line(lead, *described(schedule), ", made by ", Person(schedule.maker), ".")
