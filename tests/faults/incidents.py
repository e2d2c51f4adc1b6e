"""Crews who set up an incident's channel in Slack, and ask another channel for its skills. They note what was acked."""

import asyncio
import json
import time
from dataclasses import dataclass, field, replace
from functools import partial

from sqlalchemy import select

from adapters.sandbox import TEAM
from state.db.tables import setups
from tests.faults import alerts, reading
from tests.faults.hands import Hands
from tests.support.runs import sql

EVERY = 100  # messages
BRIEF = "C0BRISK"  # starts the ids of the channels of a crew that only brings one of these moments about
CHECKING, POSTING, LATE = MOMENTS = "checking a form", "posting for a set-up", "redrawing a consent late"
ASKED, LIVE, ENDED = "asked", "live", "ended"
BEFORE, DURING, AFTER = PHASES = range(3)  # of the consent
NOT_THEIRS, OUTDATED = "Only an approver", "Someone has changed"
LIBRARY = "C0LIBRARY"


@dataclass(frozen=True)
class Save:
    user: str
    values: dict  # the plain settings that it changes
    refusal: str | None


@dataclass(frozen=True)
class Probe:
    """A question or an alert that one of the source's skills fits."""

    phase: int
    token: str | None  # none for an alert
    message: object


@dataclass
class Incident:
    number: int
    is_brief: bool = False
    invitations: int = 0
    turned_on: bool = False
    saves: list = field(default_factory=list)  # in rounds, each of those made from one base
    consent: list = field(default_factory=list)  # each state, with who gave it
    allowed_at: float | None = None  # when Allow was first pressed by someone who may
    probes: list = field(default_factory=list)
    gave_up: str = ""

    @property
    def channel(self):
        return f"{BRIEF if self.is_brief else 'C0INC'}{self.number}"

    @property
    def source(self):
        return f"{self.channel}SOURCE"

    @property
    def people(self):
        """Its admin, two whom the admin makes approvers, a member, and the source's approver."""
        return [f"U0INC{self.number}{letter}" for letter in "ABCDE"]

    @property
    def by_admin(self):
        """Whether the admin invites the bot, so that no one has to turn the pattern on."""
        return self.number % 4 == 3


def incidents(plan, deck):
    """Those of the script, and then a brief one for each blow that needs one."""
    count = max(2, int(plan.messages / EVERY / plan.spread**0.5))
    return [Incident(it, it >= count) for it in range(count + sum(moment in MOMENTS for _, moment in deck))]


def furnish(slack, bot, incidents):
    """Gives the channels' settings."""
    settings = {"inc-*": {"also_read": [slack.add_channel(LIBRARY)]}}
    for each in incidents:
        admin, ann, bob, member, owner = (slack.add_user(user, channels=()) for user in each.people)
        name = "" if each.is_brief else f"inc-{each.number}"
        slack.add_channel(each.channel, name, members=[admin, ann, bob, member], with_bot=each.is_brief)
        slack.add_channel(each.source, private=True, members=[owner, ann])
        for phase in PHASES:
            bot.put(f"vault{phase}-sealed", "1. Unseal it.", scope=f"channel/{TEAM}/{each.source}")
        settings[each.channel] = {"admins": {"users": [ann if each.is_brief else admin]}}
        settings[each.source] = {"approvers": {"users": [owner]}}
    return settings


async def recorded(bot):
    """Each channel's set-up."""
    return {channel: json.loads(body) for channel, body in await sql(bot, select(setups.c.channel, setups.c.body))}


def is_saving(slack, channel):
    """Whether this brief crew has its form open."""
    view = channel.removeprefix(BRIEF).isdigit() and slack.modal(f"U0INC{channel.removeprefix(BRIEF)}B")
    return bool(view and view.typed)


class Responders(Hands):
    """A crew that sets its channel up."""

    def __init__(self, incident, slack, people):
        super().__init__(incident, slack, people)
        self._admin, self._ann, self._bob, self._member, self._owner = incident.people

    async def _work(self):
        if self.crew.is_brief:
            return await self._briefly()
        await self._invite()
        await self._people.alert(self.crew.channel, {"title": "A test alert"})
        await self._save(self._admin, approvers=[self._ann, self._bob], alerts=[alerts.BOT])
        await self._save(self._member)
        await self._save(self._ann, self._bob)
        card = await self._ask()
        await self._press(card, "Allow", self._ann)  # who is in the source, but no approver there
        await self._probe(BEFORE)
        if self.crew.number % 3 == 2:
            await self._end(card, "Refuse")
            return await self._probe(AFTER)
        await self._allow(card)
        card = await self._consent_card("the consent", lambda it: "Take back" in it.buttons)
        await self._probe(DURING)
        if self.crew.number % 3 == 0:
            await self._end(card, "Take back")
            await self._probe(AFTER)
        return None

    async def _briefly(self):
        """Nothing follows the second click, so a card that is drawn late stays for the checker to see."""
        await self._allow(card := await self._ask())
        await asyncio.sleep(2)
        await self._end(card, "Refuse")

    async def _invite(self):
        crew = self.crew
        await self._people.invite(crew.channel, self._admin if crew.by_admin else self._member)
        crew.invitations += 1
        hello = replace((await self._wait("the introduction", self._posts))[0])
        if "Turn on" in hello.buttons:
            await self._press(hello, "Turn on", self._member)
            await self._press(hello, "Turn on", self._admin, self._admin)
        crew.turned_on = True

    async def _save(self, *users, **more):
        """They all open the form, and then save it at once, each with instructions of their own."""
        slack, crew = self._slack, self.crew

        async def save(user):
            values = {"instructions": f"Rule {len(crew.saves)} of {user}."}
            refusal = await self._submit(forms[user], values | more, (NOT_THEIRS, OUTDATED))
            return Save(user, values | ({"alerts": alerts.BOT} if "alerts" in more else {}), refusal)

        def form(user):
            """If a lookup failed, it may lack what they came for."""
            view = self._people.forms.on_screen(user)
            return view if view and more.keys() <= {block["block_id"] for block, _ in view.inputs} else None

        setup = partial(slack.slash, "setup", channel=crew.channel)
        forms = {user: await self._opened("the set-up", user, partial(setup, user=user), form) for user in users}
        crew.saves.append(await asyncio.gather(*map(save, users)))

    async def _ask(self):
        await self._save(self._ann, also_read=[self.crew.source])
        self.crew.consent.append((ASKED, self._ann))
        return await self._consent_card("the request's card", lambda it: "Allow" in it.buttons)

    async def _allow(self, card):
        self.crew.allowed_at = time.time()
        await self._press(card, "Allow", self._owner, self._owner)
        self.crew.consent.append((LIVE, self._owner))

    async def _end(self, card, label):
        await self._press(card, label, self._owner, self._owner)
        self.crew.consent.append((ENDED, self._owner))
        await self._consent_card("the consent's end", lambda it: not it.buttons)

    async def _probe(self, phase):
        slack, crew, token = self._slack, self.crew, f"t7{self.crew.number:04}{phase}"
        alert = await self._people.alert(crew.channel, {"title": f"[FIRING:1] Vault{phase}Sealed (prod)"})
        question = await self._people.mention(f"look at vault{phase}-sealed {token}", self._member, crew.channel)
        crew.probes += [Probe(phase, None, alert), Probe(phase, token, question)]
        await self._wait("an answer", lambda: slack.answers(question))
        if phase == DURING:
            await self._wait("the alert's card", lambda: slack.answers(alert))

    async def _consent_card(self, what, is_ready):
        posts = partial(reading.in_channel, self._slack, self.crew.source)
        return replace(await self._wait(what, lambda: next(filter(is_ready, posts()), None)))
