"""The faults. They come by the count of messages, not by the clock, so a fast machine gets as many as a slow one."""

import asyncio
import math
import random
import re
import signal
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

import aiohttp
import psutil

from adapters.sandbox.faults import Fault
from tests.faults import crews, incidents, reading, routines
from tests.faults.outages import LOOKUPS, OF_A_CLICK, Outages
from tests.faults.plan import CUTS, FULL_DISK

TAKEOVER_S = 4
FULL_S = 30  # at most, for a full disk to stop an ack
RECOVERY_S = 90
RECOVERS = "recovers by itself"
UNACKED = "acks withheld on a full disk"

SLACK_FAILURES = (
    ("*", 429, False, 0.005),
    ("*", 500, False, 0.02),
    ("*", "disconnect", False, 0.005),
    ("chat.postMessage", 500, True, 0.05),
    ("chat.postMessage", "disconnect", True, 0.01),
    ("chat.update", 500, True, 0.03),
    ("chat.delete", 500, False, 0.3),
)
# A replica that is cut off for the longer wait posts after the one that took over, and cannot ask whether it should.
_TURNED_AWAY_S = {"turned away": 1, "turned away for long": TAKEOVER_S + 3}
_RECONNECT_S = 3
_SIGNALS = {"kill -9": signal.SIGKILL, "SIGTERM": signal.SIGTERM, "SIGSTOP": signal.SIGSTOP}
_NO_SPACE = re.compile(rb"No space left on device|database or disk is full")  # as PostgreSQL and SQLite put it


@dataclass(frozen=True)
class Setup:
    """What can be hit."""

    replicas: list
    postgres: object
    link: object  # between the last replica and PostgreSQL
    disk: object  # the database's


class Trouble:
    def __init__(self, plan, deck, slack, model, setup, aim, asks, progress):
        self._slack, self._model, self._setup, self._aim, self._asks = slack, model, setup, aim, asks
        self._replicas = {replica.config.stem: replica for replica in setup.replicas}
        self._linked = setup.replicas[-1].config.stem
        self._chance = random.Random(plan.seed)
        self._deck = deck
        self._every = plan.messages / (len(deck) + 1)
        self._lead = 1 + plan.spread**0.5  # in faults
        self._progress = progress
        self._said = self._begun = 0
        self._moved = asyncio.Condition()
        self._busy = set()
        self._ends = []  # of each fault so far: its kind, and when it was over
        self._usual = not plan.faults
        self.outages = Outages(plan.seed)
        self.counts = Counter()  # of what was seen to happen
        self.broken = []  # of (promise, detail)

        for method, error, after, rate in SLACK_FAILURES:
            slack.faults.fail(method, error, rate=rate, after=after)
        slack.faults.repeat_deliveries(rate=0.1)
        model.on_request = self._thinking
        draw, serve = slack.faults.draw, slack.api._serve

        def served(request, *arguments, **options):
            self._caller = request.transport and request.transport.get_extra_info("peername")
            return serve(request, *arguments, **options)

        def watched(method, channel):
            if fault := self.outages.draw(method) or draw(method, channel):
                self.counts[f"Slack {fault.error}{' after the effect' * fault.after}"] += 1
            elif aim.moment in crews.MOMENTS and channel.startswith(crews.BRIEF):
                return self._at_a_card(method)
            elif aim.moment in routines.MOMENTS and channel.startswith(routines.BRIEF):
                self._at_a_schedule(method, channel)
            elif aim.moment in incidents.MOMENTS and channel.startswith(incidents.BRIEF):
                return self._at_a_set_up(method, channel)
            elif method == "chat.postMessage" and aim.moment:
                asked = re.search(r"m\d{5,}", str(slack.api.recent[-1].args))
                name = asked and model.replica_of.get(asked[0])
                for moment, seconds in _TURNED_AWAY_S.items():
                    if aim.notice(moment, name):
                        slack.faults.fail(method, 429, retry_after=seconds)
                        return draw(method, channel)
                aim.notice("posting", name)
            return fault

        slack.faults.draw, slack.api._serve = watched, served

    async def before_each_message(self, ask):
        """Holds the people back when they have run too far ahead of the faults."""
        async with self._moved:
            await self._moved.wait_for(lambda: self._said < (self._begun + self._lead) * self._every)
            self._said += 1
            self._progress(self._said)
            self._moved.notify_all()
        if ask.newcomer and self._usual:
            self.outages.begin(LOOKUPS)

    def before_clicks(self, thread):
        if thread[0].newcomer and self._usual:
            self.outages.begin(OF_A_CLICK)

    def under_way(self, since):
        return {kind for kind, end in self._ends if end > since}

    async def make(self, people):
        """Faults overlap, except that each replica, and the database, has one at a time."""
        self._people = people
        async with asyncio.TaskGroup() as self._group:
            for kind, moment in self._deck:
                async with self._moved:
                    await self._moved.wait_for(lambda: self._said >= int((self._begun + 1) * self._every))
                    await self._moved.wait_for(lambda kind=kind: self._is_possible(kind))
                    self._begun += 1
                    self._moved.notify_all()
                self._group.create_task(self._mend(kind, *await self._strike(kind, moment)))

    def _is_possible(self, kind):
        if kind in ("database restart", FULL_DISK):  # a replica that cannot reach its database at the start ends
            return not self._busy & {"database", "link", *(f"starting {name}" for name in self._replicas)}
        if kind in CUTS and self._linked in self._busy:
            return False
        if kind in _SIGNALS or kind in CUTS:
            return "database" not in self._busy and len(self._free()) >= min(2, len(self._replicas))
        return bool(self._free())

    def _free(self):
        return [name for name in self._replicas if name not in self._busy]

    async def _strike(self, kind, moment):
        """Gives what is now out of order, and the step that puts it right and says whether the fault happened."""
        if kind in CUTS:
            await self._land(lambda _: self._setup.link.set(CUTS[kind]), moment, lambda: [self._linked])
            return self._take(self._linked, "link"), self._stay_cut_off()
        if kind in _SIGNALS:
            name = await self._land(lambda it: self._replicas[it].process.send_signal(_SIGNALS[kind]), moment)
            if kind == "SIGSTOP":
                return self._take(name), self._wake(name, TAKEOVER_S * self._chance.uniform(1.2, 1.8))
            return self._take(name, f"starting {name}"), self._start_again(name, kind)
        if kind == FULL_DISK:
            return self._take("database"), self._fill_disk()
        if kind == "database restart":
            return self._take("database"), self._restart_database(moment)
        return set(), self._end_sockets(kind)

    def _take(self, *parts):
        self._busy |= set(parts)
        return set(parts)

    async def _release(self, parts):
        async with self._moved:
            self._busy -= parts
            self._moved.notify_all()

    async def _mend(self, kind, parts, step):
        self._ends.append(fault := [kind, math.inf])
        happened = await step
        fault[1] = time.monotonic() + _RECONNECT_S * ("sockets" in kind)
        self.counts[kind] += happened
        await self._release(parts)

    async def _land(self, blow, moment, among=None):
        """On a replica that is at this moment, or failing that on any."""
        among = among or self._free
        if moment != "any":
            bringing = self._group.create_task(self._people.bring_about(moment))
            name = await self._aim.strike(blow, moment, among)
            self._people.enough(bringing)
            if name:
                self.counts[f"blows aimed: {moment}"] += 1
                return name
        blow(name := self._chance.choice(among()))
        return name

    def _at_a_card(self, method):
        """Gives the fault for this call. A post lands, but a redraw is turned away: for good, or until it is stale."""
        name = self._calling()
        if method == "chat.postMessage":
            self._aim.notice(crews.POSTING, name)
        elif method == "chat.update" and any(self._aim.notice(it, name) for it in (crews.REDRAWING, crews.LATE)):
            return Fault(method, 429, times=1)
        return None

    def _at_a_schedule(self, method, channel):
        """Once its receipt is there, a lookup is for its maker's rights, and a post is the card of its run."""
        if reading.in_channel(self._slack, channel):
            self._aim.notice(routines.POSTING if method == "chat.postMessage" else routines.FIRING, self._calling())

    def _at_a_set_up(self, method, channel):
        """Gives the fault for this call, as at a run's card."""
        if method == "chat.postMessage":
            self._aim.notice(incidents.POSTING, self._calling())
        elif method == "chat.update" and self._aim.notice(incidents.LATE, self._calling()):
            return Fault(method, 429, times=1)
        elif incidents.is_saving(self._slack, channel):
            self._aim.notice(incidents.CHECKING, self._calling())
        return None

    def _calling(self):
        return next((name for name, each in self._replicas.items() if self._caller in _addresses(each)), None)

    def _thinking(self, token, *, last):
        """Gives what the model's answer is to wait for, if anything."""
        name, ask = self._model.replica_of[token], self._asks.get(token)
        if last and ask and self._aim.notice("thinking long", name):
            return self._answered_by_another(ask)
        if ask and ask.changes and ask.trusted:
            path = self._replicas[name].path(ask.skill, f"channel/{self._slack.team}/{ask.channel}")
            self._aim.notice("changing", name, (path, ask.entry))
        self._aim.notice("thinking", name)
        return None

    async def _answered_by_another(self, ask):
        with suppress(TimeoutError):
            await self._slack.answer(ask.message, f"Answer to {ask.token}.", timeout=4 * TAKEOVER_S)

    async def _start_again(self, name, kind):
        replica = self._replicas[name]
        code = await asyncio.to_thread(replica.process.wait)
        if not (as_meant := code == (0 if kind == "SIGTERM" else -signal.SIGKILL)):
            self.broken.append(("a clean exit", f"{name} had ended with {code} after {kind}"))
        await replica.start()
        return as_meant

    async def _wake(self, name, seconds):
        await asyncio.sleep(seconds)
        self._replicas[name].process.send_signal(signal.SIGCONT)
        await asyncio.sleep(3)  # for it to delete a duplicate post, which the others would find only later
        return True

    async def _restart_database(self, mode):
        await self._setup.postgres.restart(mode, self._chance.uniform(0.5, 4))
        return True

    async def _end_sockets(self, kind):
        sockets = self._slack.sockets
        were_open = len(sockets) > 0
        match kind:
            case "dropped sockets":
                sockets.drop()
            case "silent sockets":
                sockets.silence()
            case "refreshed sockets":
                await sockets.refresh()
        return were_open

    async def _stay_cut_off(self):
        """It counts if, past the takeover, this replica says that its database is down and another that it is up."""
        until = time.monotonic() + TAKEOVER_S * self._chance.uniform(1.6, 3.2)
        await asyncio.sleep(TAKEOVER_S)
        up = await asyncio.gather(*(gauge(each, "database_up") for each in self._setup.replicas))
        await asyncio.sleep(until - time.monotonic())
        self._setup.link.set("mend")
        await self._release({"link"})
        await self._recovery(
            lambda ask: self._model.replica_of.get(ask.token) == self._linked, f"{self._linked} took no new turn"
        )
        return up[-1] == 0 and 1 in up

    async def _fill_disk(self):
        """It counts if the database itself says that it found no room."""
        postgres = self._setup.postgres
        log = postgres.log if postgres else self._setup.replicas[0].config.with_suffix(".log")
        with log.open("rb") as said:
            said.seek(0, 2)
            async with self._setup.disk.full():
                deadline, refused = time.monotonic() + FULL_S, False
                while time.monotonic() < deadline:
                    asking = self._group.create_task(self._people.ask_in_passing())
                    acked, _ = await asyncio.wait([asking], timeout=self._slack.delivery.deadline)
                    refused = refused or bool(_NO_SPACE.search(said.read()))
                    if refused and not acked:
                        self.counts[UNACKED] += 1
                        break
                    await asyncio.sleep(0.05)
                await asyncio.gather(*(fetch(self._replicas[name], "/readyz") for name in self._free()))
        if postgres and await postgres.revive():
            self.counts["PostgreSQL ended by its full disk"] += 1
        await self._recovery(lambda ask: reading.endings(self._slack, [ask]), "nothing was answered")
        return refused

    async def _recovery(self, shows_it, otherwise):
        """People ask until a message `shows_it`. No blow falls meanwhile, since a restart would hide a failure."""
        deadline, asking = time.monotonic() + RECOVERY_S, []
        while not any(shows_it(task.result()) for task in asking if task.done()):
            if time.monotonic() > deadline:
                self.broken.append((RECOVERS, f"{otherwise} in the {RECOVERY_S} s after a fault"))
                return
            asking.append(self._group.create_task(self._people.ask_in_passing()))
            await asyncio.sleep(0.2 + 0.1 * len(asking))  # ever slower, so as not to swamp a busy machine


def _addresses(replica):
    """Its own ends of its connections."""
    with suppress(psutil.Error):
        return [each.laddr for each in psutil.Process(replica.process.pid).net_connections()]
    return []


async def fetch(replica, path):
    """The text, which is empty if the replica does not answer."""
    with suppress(aiohttp.ClientError, TimeoutError):
        async with asyncio.timeout(3):
            return (await replica.get(path))[1]
    return ""


async def gauge(replica, name):
    found = re.search(rf"\nskillbook_{name} (\S+)", await fetch(replica, "/metrics"))
    return found and float(found[1])
