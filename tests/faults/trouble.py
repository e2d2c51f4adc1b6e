"""The faults. They come by the count of messages, not by the clock, so a fast machine gets as many as a slow one."""

import asyncio
import random
import re
import signal
import time
from collections import Counter
from contextlib import suppress

from tests.faults.outages import LOOKUPS, OF_A_CLICK, Outages

TAKEOVER_S = 4
AIM_S = 5  # how long a blow waits for its moment

SLACK_FAILURES = (
    ("*", 429, False, 0.005),
    ("*", 500, False, 0.02),
    ("*", "disconnect", False, 0.005),
    ("chat.postMessage", 500, True, 0.05),
    ("chat.postMessage", "disconnect", True, 0.01),
    ("chat.update", 500, True, 0.03),
    ("chat.delete", 500, False, 0.3),
)


class Trouble:
    def __init__(self, plan, slack, model, replicas, postgres, asks):
        self._slack, self._model, self._postgres, self._asks = slack, model, postgres, asks
        self._replicas = {replica.config.stem: replica for replica in replicas}
        self._chance = random.Random(plan.seed)
        self._deck = plan.deck()
        self._every = plan.messages / (len(self._deck) + 1)
        self._said = self._begun = 0
        self._moved = asyncio.Condition()
        self._busy = set()
        self._aimed = None
        self._usual = not plan.faults
        self.outages = Outages(plan.seed)
        self.counts = Counter()

        for method, error, after, rate in SLACK_FAILURES:
            slack.faults.fail(method, error, rate=rate, after=after)
        slack.faults.repeat_deliveries(rate=0.1)
        model.on_request = lambda token: self._notice("thinking", token)
        draw = slack.faults.draw

        def watched(method, channel):
            fault = self.outages.draw(method) or draw(method, channel)
            asked = re.search(r"m\d{5}", str(slack.api.recent[-1].args)) if method == "chat.postMessage" else None
            if fault:
                self.counts[f"Slack {fault.error}{' after the effect' * fault.after}"] += 1
            elif asked and self._aimed and self._aimed[0] == "turned away" and self._notice("turned away", asked[0]):
                slack.faults.fail(method, 429)
                return draw(method, channel)
            elif asked:
                self._notice("posting", asked[0])
            return fault

        slack.faults.draw = watched

    async def before_each_message(self, ask):
        """Holds the people back when they have run a whole fault ahead."""
        async with self._moved:
            await self._moved.wait_for(lambda: self._said < (self._begun + 2) * self._every)
            self._said += 1
            self._moved.notify_all()
        if ask.newcomer and self._usual:
            self.outages.begin(LOOKUPS)

    def before_clicks(self, thread):
        if thread[0].newcomer and self._usual:
            self.outages.begin(OF_A_CLICK)

    async def make(self):
        """Faults overlap, except that each replica, and the database, has one at a time."""
        async with asyncio.TaskGroup() as group:
            for kind, moment in self._deck:
                async with self._moved:
                    await self._moved.wait_for(lambda: self._said >= int((self._begun + 1) * self._every))
                    await self._moved.wait_for(lambda kind=kind: self._is_possible(kind))
                    self._begun += 1
                    self._moved.notify_all()
                group.create_task(self._mend(*await self._strike(kind, moment)))
                self.counts[kind] += 1

    def _is_possible(self, kind):
        if kind == "database restart":  # a replica that cannot reach its database at the start says so and ends
            return not self._busy & {"database", *(f"starting {name}" for name in self._replicas)}
        if kind in ("kill -9", "SIGTERM", "SIGSTOP"):
            return "database" not in self._busy and len(self._free()) >= min(2, len(self._replicas))
        return "socket" not in kind or bool(self._free())

    def _free(self):
        return [name for name in self._replicas if name not in self._busy]

    async def _strike(self, kind, moment):
        """Gives what is now out of order, and the step that puts it right."""
        sockets = self._slack.sockets
        match kind:
            case "kill -9" | "SIGTERM":
                name = await self._signal(signal.SIGKILL if kind == "kill -9" else signal.SIGTERM, moment)
                return self._take(name, f"starting {name}"), self._start_again(name, kind)
            case "SIGSTOP":
                name = await self._signal(signal.SIGSTOP, moment)
                return self._take(name), self._wake(name, TAKEOVER_S * self._chance.uniform(1.2, 1.8))
            case "database restart":
                return self._take("database"), self._postgres.restart(moment, self._chance.uniform(0.5, 4))
            case "dropped sockets":
                sockets.drop()
            case "silent sockets":
                sockets.silence()
            case "refreshed sockets":
                await sockets.refresh()
        return set(), asyncio.sleep(0)

    def _take(self, *parts):
        self._busy |= set(parts)
        return set(parts)

    async def _mend(self, parts, step):
        await step
        async with self._moved:
            self._busy -= parts
            self._moved.notify_all()

    async def _signal(self, number, moment):
        """Sends it to a replica that is at this moment of a turn, or failing that to any."""
        hit = asyncio.get_running_loop().create_future()
        self._aimed = moment, number, hit
        with suppress(TimeoutError):
            async with asyncio.timeout(AIM_S if moment != "any" else 0):
                await asyncio.shield(hit)
        self._aimed = None
        if hit.done() and (name := await hit.result()):
            self.counts[f"blows aimed: {moment}"] += 1
            return name
        name = self._chance.choice(self._free())
        self._replicas[name].process.send_signal(number)
        return name

    def _notice(self, seen, token):
        name, ask = self._model.replica_of.get(token), self._asks[token]
        if not self._aimed or name not in self._free():
            return False
        (moment, number, hit), replica = self._aimed, self._replicas[name]
        if moment == seen:
            replica.process.send_signal(number)
            hit.set_result(asyncio.sleep(0, name))
        elif (moment, seen) == ("changing", "thinking") and ask.changes and ask.trusted:
            path = replica.path(ask.skill, f"channel/{self._slack.team}/{ask.channel}")
            if ask.entry in path.read_text():
                return False
            hit.set_result(asyncio.to_thread(_signal_once_written, replica, number, path, ask.entry))
        else:
            return False
        self._aimed = None
        return True

    async def _start_again(self, name, kind):
        replica = self._replicas[name]
        code = await asyncio.to_thread(replica.process.wait)
        assert kind != "SIGTERM" or code == 0, f"{name} ended with {code} after SIGTERM"
        await replica.start()

    async def _wake(self, name, seconds):
        await asyncio.sleep(seconds)
        self._replicas[name].process.send_signal(signal.SIGCONT)
        await asyncio.sleep(3)  # for it to delete a duplicate post, which the others would find only later


def _signal_once_written(replica, number, path, entry):
    """Between the change and its checkpoint there are only milliseconds."""
    deadline = time.monotonic() + AIM_S
    while entry not in path.read_text():
        if time.monotonic() > deadline:
            return None
        time.sleep(0.0002)
    replica.process.send_signal(number)
    return replica.config.stem
