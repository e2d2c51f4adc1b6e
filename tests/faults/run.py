"""One run: real `skillbook run` processes, people, faults, and then the checker."""

import asyncio
import random
import sys
import time
from collections import Counter
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass

import aiohttp

from adapters.sandbox import GUEST, TEAM, Sandbox
from adapters.slack.manifest import BOT_SCOPES
from tests.faults import alerts, outages, script
from tests.faults.checker import Checker
from tests.faults.model import Model
from tests.faults.people import People
from tests.faults.postgres import Postgres
from tests.faults.trouble import TAKEOVER_S, Trouble
from tests.support.bot import BotProcess
from tests.support.model import ModelServer

STALLED_S = 120  # with no new post

_BLOWS = [("kill -9", "changing"), ("SIGSTOP", "turned away"), ("kill -9", "posting"), ("kill -9", "thinking")]
_MORE_BLOWS = [("SIGSTOP", "changing"), ("kill -9", "any"), ("SIGSTOP", "posting"), ("SIGSTOP", "thinking")]


@dataclass(frozen=True)
class Plan:
    replicas: int = 3  # one runs on SQLite, and more on PostgreSQL
    mode: str = "socket"
    messages: int = 2000
    seed: int = 1
    without: tuple = ()  # safeguards
    faults: tuple = ()  # of (kind, moment), in place of the usual ones

    def __str__(self):
        setup = "one process on SQLite" if self.replicas == 1 else f"{self.replicas} replicas on PostgreSQL"
        weakened = f", without {', '.join(self.without)}" if self.without else ""
        return f"{self.messages} messages, {setup}, {self.mode} mode, seed {self.seed}{weakened}"

    def deck(self):
        """A fault for every 40 messages, in an order that the seed shuffles."""
        usual = [*_BLOWS, *_MORE_BLOWS, ("SIGTERM", "any")]
        if self.replicas > 1:
            usual[2:2] = [("database restart", "immediate")]
            usual += [("database restart", "fast"), ("database restart", "immediate")]
        if self.mode == "socket":
            usual[2:2] = [("dropped sockets", None)]
            usual += [("refreshed sockets", None), ("dropped sockets", None)]
        deck = list(self.faults) or [usual[number % len(usual)] for number in range(max(4, self.messages // 40))]
        if self.mode == "socket" and len(deck) >= 50:
            deck.append(("silent sockets", None))  # it takes half a minute to notice
        random.Random(self.seed).shuffle(deck)
        return deck


@dataclass(frozen=True)
class Report:
    faults: Counter
    outcomes: Counter
    broken: dict  # what went wrong, by promise

    def __str__(self):
        lines = []
        for title, counts in (("Faults", self.faults), ("Outcomes", self.outcomes)):
            lines += [title, *(f"  {count:6}  {name}" for name, count in sorted(counts.items()))]
        for promise, details in self.broken.items():
            lines += [f"BROKEN: {promise} ({len(details)})", *(f"  {detail[:300]}" for detail in details[:5])]
        return "\n".join([*lines, "FAILED" if self.broken else "Every promise was kept."])


async def run(plan, folder):
    rooms = script.channels(min(6, max(1, plan.messages // 200)))
    threads = script.conversations(plan.seed, plan.messages, rooms)
    episodes = alerts.episodes(plan.messages)
    newcomers = {thread[0].user: thread[0].channel for thread in threads if thread[0].newcomer}
    async with AsyncExitStack() as stack:
        postgres = stack.enter_context(Postgres()) if plan.replicas > 1 else None
        slack = await stack.enter_async_context(Sandbox(scopes=BOT_SCOPES, seed=plan.seed))
        model = Model(plan.seed, failure_rate=0.04)
        server = await stack.enter_async_context(ModelServer(model, record=False))
        names = [f"replica-{number + 1}" for number in range(plan.replicas)]
        replicas = [BotProcess(folder, slack, server, postgres and postgres.url, name) for name in names]
        for replica in replicas:
            stack.push_async_callback(replica.kill)
        _furnish(slack, replicas[0], rooms, newcomers)
        channels = alerts.furnish(slack, replicas[0], episodes)
        await asyncio.gather(*(_start(plan, replica, channels) for replica in replicas))

        trouble = Trouble(plan, slack, model, replicas, postgres, {ask.token: ask for each in threads for ask in each})
        people = People(slack, trouble, episodes)
        await _play(slack, replicas, people, trouble, threads)
        codes = await asyncio.gather(*(replica.stop() for replica in replicas))

        checker = Checker(slack, threads, model.failed_on)
        checker.check(*await _evidence(replicas[0], [*rooms, *newcomers.values()]))
        alerts.check(slack, episodes, checker)
    if any(codes):
        checker.broken["a clean exit"].append(f"the exit codes were {codes}")
    faults = trouble.counts + trouble.outages.counts + model.failures
    faults["deliveries repeated"] = slack.delivery.retries
    outcomes = checker.counts + people.counts
    outcomes["turns that failed visibly"] += 0
    outcomes["steps resumed"] = model.repeats
    outcomes["duplicate posts deleted"] = sum(post.ts not in post.room.messages for post in slack.posts)
    for name in _missing(plan, faults + outcomes):
        checker.broken["a fair run"].append(f"there were no {name}")
    return Report(faults, outcomes, dict(checker.broken))


def _missing(plan, counts):
    """A run in which the faults never fired, or nothing was changed, proves nothing."""
    needed = [kind for kind, _ in plan.deck()]
    needed += ["Slack 500", "Slack 500 after the effect", "deliveries repeated", "changes made at once", "clicks"]
    needed += ["alert cards"]
    if not plan.faults:
        needed += ["Slack 503", "Slack 429", "Slack rate_limited", *map(outages.label, outages.CERTAIN)]
    if plan.messages >= 1000:
        needed += ["model 429", "model 500", "steps resumed", "guests turned away", "changes undone"]
        needed += ["changes approved by a click", "cards rejected", "clicks by non-approvers"]
        needed += ["duplicate posts deleted"] * (plan.replicas > 1)
    return [name for name in dict.fromkeys(needed) if not counts[name]]


def _furnish(slack, bot, rooms, newcomers):
    people = [slack.add_user(user) for user in (*script.APPROVERS, *script.MEMBERS)]
    slack.add_group(script.GROUP, script.APPROVERS[1:])
    visitors = dict.fromkeys(rooms, GUEST) | {room: slack.add_user(user) for user, room in newcomers.items()}
    for room, visitor in visitors.items():
        slack.add_channel(room, members=[*people, visitor])
        for skill in script.SKILLS:
            bot.put(skill, script.LAST_LINE, scope=f"channel/{TEAM}/{room}")
    slack.delivery.retry_delays = (0.05, 0.5, 2)


async def _start(plan, replica, channels):
    if plan.without:
        replica.argv = (sys.executable, "-P", __file__.replace("run.py", "weakened.py"), ",".join(plan.without))
    settings = {
        "slack": {"mode": plan.mode, "approvers": {"users": [script.APPROVERS[0]], "groups": [script.GROUP]}},
        "model": {"name": replica.config.stem},
        "channels": channels,
        "limits": {"takeover_s": TAKEOVER_S, "slots": 16},
    }
    await replica.start(settings)


async def _play(slack, replicas, people, trouble, threads):
    async def to_the_end():
        async with asyncio.TaskGroup() as group:
            group.create_task(people.play(threads))
            group.create_task(trouble.make())
        # Twice, with a pause: the news of a decision is queued by housekeeping if its replica died.
        for pause in (2.5, 0):
            await slack.delivered(STALLED_S)
            since = time.monotonic()
            await slack.wait_for(lambda since=since: people.idle_at > since, 10 * STALLED_S)
            await asyncio.sleep(pause)

    playing = asyncio.create_task(to_the_end())
    posts, posted_at = 0, time.monotonic()
    try:
        while not playing.done() and (now := time.monotonic()) < posted_at + STALLED_S:
            if len(slack.posts) > posts:
                posts, posted_at = len(slack.posts), now
            if await _owes_nothing(random.choice(replicas)):
                people.idle_at = now
            await asyncio.wait([playing], timeout=0.3)
    finally:
        playing.cancel()
        with suppress(asyncio.CancelledError):
            await playing


async def _owes_nothing(replica):
    with suppress(aiohttp.ClientError, TimeoutError):
        async with asyncio.timeout(3):
            text = (await replica.get("/metrics"))[1]
            return "\nskillbook_queue_depth 0.0" in text and "\nskillbook_database_up 1.0" in text
    return False


async def _evidence(bot, rooms):
    files, histories = {}, {}
    for room in rooms:
        scope = f"channel/{TEAM}/{room}"
        files |= {(room, skill): bot.read(skill, scope) or "" for skill in script.SKILLS}
        found = await asyncio.gather(*(bot.history(skill, scope) for skill in script.SKILLS))
        histories |= {(room, skill): history for skill, history in zip(script.SKILLS, found, strict=True)}
    return files, histories
