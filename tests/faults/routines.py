"""Crews who keep a schedule, each in a channel of its own. They note when it is due, for the checker to go by.

A schedule is due once a day at most, so for a second time or for an outage they move its record in the database.
"""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field

from sqlalchemy import select, update

from adapters.sandbox import TEAM
from state.db.tables import firings, schedules
from state.errors import DatabaseError
from tests.faults import reading
from tests.faults.hands import GaveUpError, Hands
from tests.support.runs import sql
from tests.support.schedules import daily

EVERY = 40  # messages
BRIEF = "C0AIMED"  # starts the id of a channel whose schedule only brings one of these moments about
FIRING, POSTING = MOMENTS = "firing a schedule", "posting for a schedule"
RUN, CHECK, SKIPPED, MISSED = "run", "check", "skipped", "missed"
KINDS = ("left open", "checked", "ended when due", "missed", "plain", "finished", "ended")
DAY = 86_400
SETTLES_S = 180  # for a time to get its outcome. After a try that came to nothing, the next is 30 s later


@dataclass
class Routine:
    number: int
    kind: str
    made: bool = False
    due: dict = field(default_factory=dict)  # by time: each outcome that may stand, with None for none at all
    ended: bool = False  # a click on End was acked
    gave_up: str = ""

    @property
    def is_brief(self):
        return self.kind == "brief"

    @property
    def channel(self):
        return f"{BRIEF if self.is_brief else 'C0DUTY'}{self.number}"

    @property
    def skill(self):
        return f"drill{self.number}"

    @property
    def maker(self):
        return f"U0DUTY{self.number}"

    @property
    def token(self):
        return f"t8{self.number:05}"


def routines(plan, deck):
    """Those of the script, and then one for each blow that needs one."""
    count = max(4, int(plan.messages / EVERY / plan.spread**0.5))
    kinds = [KINDS[number % len(KINDS)] for number in range(count)]
    return [Routine(*each) for each in enumerate(kinds + ["brief" for _, moment in deck if moment in MOMENTS])]


def furnish(slack, bot, routines):
    """Gives the channels' settings."""
    for each in routines:
        slack.add_channel(each.channel, members=[slack.add_user(each.maker, channels=())])
        bot.put(each.skill, "1. Test the pager.", scope=f"channel/{TEAM}/{each.channel}")
    return {each.channel: {"approvers": {"users": [each.maker]}} for each in routines}


async def recorded(bot):
    """A row for each outcome, and one for each schedule that has none."""
    joined = schedules.outerjoin(firings, firings.c.schedule == schedules.c.id)
    columns = schedules.c.channel, schedules.c.id, schedules.c.state, firings.c.at, firings.c.outcome
    return [row._asdict() for row in await sql(bot, select(*columns).select_from(joined))]


def _minute(seconds_from_now):
    return (time.time() + seconds_from_now) // 60 * 60


class Duty(Hands):
    """A crew with its schedule."""

    idle_s = SETTLES_S / 2

    def __init__(self, routine, slack, people, bot):
        super().__init__(routine, slack, people)
        self._bot = bot

    async def _work(self):
        match self.crew.kind:
            case "plain":
                await self._make_for_soon(RUN)
            case "checked":
                await self._make_for_soon(CHECK, f"check look at {self.crew.skill} {self.crew.token}")
            case "ended" | "ended when due":
                await self._end(await self._make_for_soon(RUN))
            case _:
                await self._make(_minute(DAY / 2))
                await self._moved()
        if owed := [at for at, outcomes in self.crew.due.items() if None not in outcomes]:
            await asyncio.sleep(max(owed) - time.time())
            shown = sum(self.crew.due[at] != {MISSED} for at in owed)
            await self._wait("a due time's post", lambda: sum(map(reading.is_outcome, self._posts())) >= shown)

    async def _moved(self):
        match self.crew.kind:
            case "brief":
                await self._move(_minute(0), RUN)
            case "missed":
                await self._move(_minute(-DAY - 3700), MISSED, MISSED)
                await self._move(_minute(65), RUN)
            case "left open":
                await self._move(_minute(-2 * DAY - 2400), MISSED, MISSED, RUN)
                await self._move(_minute(65), SKIPPED)
            case "finished":
                await self._move(_minute(-600), RUN)
                await self._press(await self._card("its run", bool), "Done", self.crew.maker)
                card = await self._card("the tick", lambda it: "Done" not in it.buttons)
                await self._press(card, "Finish", self.crew.maker)
                await self._wait("the timeline", lambda: any(map(reading.is_timeline, self._posts())))
                await self._move(_minute(65), RUN)

    async def _make_for_soon(self, outcome, more=""):
        """One that is taken only after its time is rightly first due tomorrow."""
        acked = await self._make(at := _minute(70), more)
        self.crew.due[at] = {outcome} if acked < at else {outcome, None}
        return at

    async def _make(self, at, more=""):
        """Gives the time of the ack."""
        await self._type(f"schedule {self.crew.skill} {daily(at)} {more}", self.crew.maker)
        self.crew.made, acked = True, time.time()
        await self._wait("the schedule's receipt", self._posts)
        return acked

    async def _end(self, at):
        slack, crew = self._slack, self.crew

        def listed(user):
            pages = [*slack.ephemerals(user), slack.modal(user)]  # a slow one comes in a modal
            return next((each for each in pages if each and "End" in each.buttons), None)

        page = await self._opened(
            "the list", crew.maker, lambda: slack.slash("schedule", user=crew.maker, channel=crew.channel), listed
        )
        if crew.kind == "ended when due":
            await asyncio.sleep(at + crew.number % 4 - 1 - time.time())
        await self._press(page, "End", crew.maker, crew.maker)
        crew.ended = True
        crew.due[at].add(None)
        await self._wait("the news of its end", lambda: any(map(reading.is_schedules_end, self._posts())))
        await asyncio.sleep(at + 3 - time.time())

    async def _move(self, at, *outcomes):
        """Makes it a daily one from this time on, once each earlier time has been dealt with."""
        its, times = schedules.c.channel == self.crew.channel, daily(at)
        is_resting = (schedules.c.times != times) & (schedules.c.due_at > time.time() + 3600)
        move = update(schedules).where(its, is_resting).values(times=times, due_at=at, wake_at=at)
        deadline = time.monotonic() + SETTLES_S
        while True:
            with suppress(DatabaseError):  # it is down or full, and may have taken the change all the same
                if await sql(self._bot, move.returning(schedules.c.id)) or await sql(
                    self._bot, select(schedules.c.id).where(its, schedules.c.times == times)
                ):
                    break
            if self._people.idle_at > deadline:
                raise GaveUpError("its record to move on")
            await asyncio.sleep(3)
        self.crew.due |= {at + DAY * days: {outcome} for days, outcome in enumerate(outcomes)}
