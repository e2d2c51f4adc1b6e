"""Crews who run a runbook, each in a channel of its own. They note what was acked, for the checker to go by."""

import asyncio
import random
from contextlib import suppress
from dataclasses import dataclass, field

from adapters.sandbox import GUEST, TEAM
from tests.faults import alerts, calls, reading
from tests.faults.hands import Hands
from tests.faults.script import APPROVERS

EVERY = 100  # messages; a crew needs some twenty redraws, and a process makes forty a minute
BRIEF = "C0BRIEF"  # starts the id of a channel whose crew only brings one of these moments about
REDRAWING, LATE, POSTING = MOMENTS = "redrawing", "redrawing late", "posting for a run"
CHANGED = "Call the vendor."


@dataclass
class Crew:
    number: int
    is_brief: bool = False
    started: bool = False
    ticks: dict = field(default_factory=dict)  # by step: each (state, user) that may stand. Several, if they raced
    written: dict = field(default_factory=dict)  # the author, by reason, note or to-do
    to_dos: dict = field(default_factory=dict)  # whether it is open, by its text
    owners: tuple = ()  # of whom one is
    ran: bool = False  # the step's command was asked for and, if need be, approved
    finished: bool = False
    gave_up: str = ""  # what they waited for in vain

    @property
    def channel(self):
        return f"{BRIEF if self.is_brief else 'C0CREW'}{self.number}"

    @property
    def skill(self):
        return f"lane{self.number}-blocked"

    @property
    def people(self):
        return [f"U0CREW{self.number}{letter}" for letter in "ABC"]

    @property
    def token(self):
        return f"t9{self.number:05}"

    @property
    def tool(self):
        return calls.HELD if self.number % 2 == 0 else calls.FREE

    @property
    def from_alert(self):
        return self.number % 4 in (0, 3) and not self.is_brief


def crews(plan, deck):
    """Those of the script, and then a brief one for each blow that needs one."""
    count = max(2, int(plan.messages / EVERY / plan.spread**0.5))
    return [Crew(number, number >= count) for number in range(count + sum(moment in MOMENTS for _, moment in deck))]


def furnish(slack, bot, crews, tool):
    """Gives the channels' settings."""
    for crew in crews:
        slack.add_channel(crew.channel, members=[*map(slack.add_user, crew.people), *APPROVERS, GUEST])
        command = f"Restart it:\n\n   ```sh\n   {tool.programs[crew.tool]} $SERVICE\n   ```"
        steps = ["Look at the lane.", "Drain it.", "Tell the team.", command, "Watch it."]
        text = "\n".join(f"{number}. {step}" for number, step in enumerate(steps, 1))
        bot.put(crew.skill, text, scope=f"channel/{TEAM}/{crew.channel}")
    return {crew.channel: {"alerts": {"bots": [alerts.BOT]}, "tools": [crew.tool]} for crew in crews}


class Shift(Hands):
    """A crew at work."""

    def __init__(self, crew, slack, people, bot, seed):
        super().__init__(crew, slack, people)
        self._file = bot.path(crew.skill, f"channel/{TEAM}/{crew.channel}")
        self._chance = random.Random(f"{seed}/{crew.number}")
        self._ann, self._bob, self._cy = crew.people

    async def _work(self):
        await self._start()
        await (self._briefly() if self.crew.is_brief else self._to_the_end())

    async def _briefly(self):
        """Nothing follows the second click, so a card that is drawn late stays for the checker to see."""
        card = await self._at(1)
        await self._done(card, 1, self._ann)
        await asyncio.sleep(2)
        await self._take_over(card)

    async def _to_the_end(self):
        steps = [self._double_click, self._race, self._think_again, self._run_step]
        besides = [self._note, self._to_do, self._take_over, *[self._delete, self._change][self.crew.number % 3 :]]
        places = [self._chance.randint(2, len(steps)) for _ in besides]
        for number, step in enumerate(steps, 1):
            for beside in [each for each, place in zip(besides, places, strict=True) if place == number]:
                await beside(await self._at(number))
            await step(await self._at(number))
        await self._finish(await self._at(5))

    async def _start(self):
        crew, slack, people = self.crew, self._slack, self._people
        if crew.from_alert:
            alert = {"title": f"[FIRING:1] Lane{crew.number}Blocked (prod)", "text": f"service = {crew.token}"}
            post = await people.alert(crew.channel, alert)
            [card, *_] = await self._wait("the alert's card", lambda: slack.answers(post))
            crew.owners = self._ann, self._bob
            starts = [slack.click_payload(card, "Run", user=user) for user in crew.owners]
            await asyncio.gather(*map(self._repeat, starts))
        else:
            crew.owners = (self._ann,)
            await self._type(f"run {crew.skill}", self._ann)
        crew.started = True

    async def _double_click(self, card):
        """A guest is first, and a colleague comes late, on a card that is out of date."""
        await self._press(card, "Done", GUEST)
        await self._done(card, 1, self._ann, self._ann)
        await self._press(card, "Done", self._bob)

    async def _race(self, card):
        form = await self._open(card, "Failed", self._ann)
        moves = [self._done(card, 2, self._bob), self._write(form, "Why")]
        await asyncio.gather(*self._chance.sample(moves, 2))
        self.crew.ticks[2].add(("failed", self._ann))

    async def _think_again(self, card):
        if await self._done(card, 3, self._ann):
            return  # a click that had no ack may still arrive, and would rightly tick the step again
        await self._press(await self._at(4), "Undo", self._ann, self._bob)
        del self.crew.ticks[3]
        await self._write(await self._open(await self._at(3), "Skip", self._bob), "Why")
        self.crew.ticks[3] = {("skipped", self._bob)}

    async def _run_step(self, card):
        crew, slack = self.crew, self._slack
        if not crew.from_alert:
            await self._submit(await self._open(card, "Fill in", self._bob), {"$SERVICE": crew.token})
        card = await self._card("Run step", lambda it: "Run step" in it.buttons)
        await self._press(card, "Run step", self._ann, self._ann, self._bob)
        if crew.tool == calls.HELD:
            await self._wait("the approvers' DMs", lambda: all(calls.summons(slack, self._calls())))
            await self._press(self._calls()[0], "Approve", *APPROVERS)
        crew.ran = True
        await self._done(await self._card("the call's end", lambda it: "Run again" in it.buttons), 4, self._bob)

    async def _finish(self, card):
        if self._chance.random() < 0.5:
            await self._write(await self._open(card, "Finish", self._cy), "Last note")
        else:
            await self._done(card, 5, self._cy)
            await self._press(card, "Finish", self._cy, self._cy, self._ann)
        self.crew.finished = True

    async def _note(self, card):
        await self._write(await self._open(card, "Note", self._cy), "Note")

    async def _to_do(self, card):
        text = await self._write(await self._open(card, "Note", self._ann), "Note", {"To-do": ["yes"]})
        self.crew.to_dos[text] = True
        if self._chance.random() < 0.5:
            await self._press(await self._card(text, lambda it: "Tick off" in it.buttons), "Tick off", self._bob)
            self.crew.to_dos[text] = False

    async def _take_over(self, card):
        await self._press(card, "Take over", self._cy)
        self.crew.owners = (self._cy,)

    async def _delete(self, card):
        """Slack may give up on telling the bot, so someone also clicks on what their screen still shows."""
        for each in filter(reading.is_run, self._posts()):
            await self._slack.delete(each)
        self._people.counts["cards of runs deleted"] += 1
        await self._take_over(card)

    async def _change(self, _):
        with suppress(OSError):  # the disk is full
            (new := self._file.with_name(".new")).write_text(self._file.read_text().replace("Watch it.", CHANGED))
            new.replace(self._file)
            self._people.counts["skills changed during a run"] += 1

    async def _done(self, card, step, *users):
        unacked = await self._press(card, "Done", *users)
        self.crew.ticks[step] = {("done", user) for user in users}
        return unacked

    async def _write(self, form, label, more=None):
        text = f"Remark r{self.crew.number}x{len(self.crew.written)}."
        await self._submit(form, {label: text} | (more or {}))
        self.crew.written[text] = form.user
        return text

    def _calls(self):
        return [*filter(reading.is_call, self._posts())]

    async def _at(self, step):
        return await self._card(f"step {step}", lambda it: f"Step {step} of " in reading.text(it))
