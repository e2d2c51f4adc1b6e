"""One run: real `skillbook run` processes, people, faults, and then the checkers."""

import asyncio
import os
import random
import sys
import time
from collections import Counter
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field, replace

from adapters.sandbox import GUEST, TEAM, Sandbox
from adapters.slack.manifest import BOT_SCOPES
from tests.faults import (
    alerts,
    calls,
    crew_checker,
    crews,
    disk,
    git,
    git_checker,
    incident_checker,
    incidents,
    outages,
    reading,
    routine_checker,
    routines,
    script,
)
from tests.faults.aim import REPLICA, Aim
from tests.faults.checker import Checker
from tests.faults.forms import Forms
from tests.faults.model import Model
from tests.faults.people import People
from tests.faults.plan import CUTS, FULL_DISK, KINDS, USUAL
from tests.faults.postgres import Link, Postgres
from tests.faults.trouble import RECOVERS, RECOVERY_S, TAKEOVER_S, UNACKED, Setup, Trouble, fetch
from tests.support.bot import BotProcess, merged
from tests.support.model import ModelServer
from tests.support.proxy import CAN_DROP

STALLED_S = 120  # with no new post


@dataclass(frozen=True)
class Report:
    asked: Counter  # how often each kind of fault was to come
    faults: Counter  # how often each was seen to
    left_out: dict  # why, by kind
    outcomes: Counter
    broken: dict  # what went wrong, by promise
    forms: Counter = field(default_factory=Counter)  # what came of asking for one

    def __str__(self):
        lines = ["Faults that happened"]
        for name in sorted(self.faults.keys() | self.asked.keys()):
            lines.append(f"  {self.faults[name]:6}  {name}" + f" (of {self.asked[name]} tried)" * (name in self.asked))
        lines += ["Outcomes", *(f"  {count:6}  {name}" for name, count in sorted(self.outcomes.items()))]
        lines += ["Forms that were asked for", *(f"  {count:6}  {name}" for name, count in self.forms.most_common())]
        lines += [f"LEFT OUT: {kind}, which this machine does not allow ({why})" for kind, why in self.left_out.items()]
        for promise, details in self.broken.items():
            lines += [f"BROKEN: {promise} ({len(details)})", *(f"  {detail[:400]}" for detail in details[:5])]
        return "\n".join([*lines, "FAILED" if self.broken else "Every promise was kept."])


async def run(plan, folder, progress=lambda said: None):
    left_out, spread = left_out_of(plan), plan.spread
    deck = [fault for fault in plan.deck() if fault[0] not in left_out]
    asked = Counter(kind for kind, _ in deck)
    rooms = script.channels(min(6, max(1, plan.messages // 200)))
    threads = script.conversations(plan.seed, plan.messages, rooms, spread)
    asks = {ask.token: ask for thread in threads for ask in thread}
    disputes = {ask.skill: ask for ask in asks.values() if ask.dispute}
    episodes, on_call = alerts.episodes(plan.messages), crews.crews(plan, deck)
    kept, declared = routines.routines(plan, deck), incidents.incidents(plan, deck)
    async with AsyncExitStack() as stack:
        slack = await stack.enter_async_context(Sandbox(scopes=BOT_SCOPES, seed=plan.seed))
        model = Model(plan.seed, failure_rate=0.04)
        server = await stack.enter_async_context(ModelServer(model, record=False))
        setup = _set_up(stack, plan, asked, folder, slack, server)
        replicas, aim = setup.replicas, stack.enter_context(Aim(folder))
        tool, team = calls.Tool(folder, aim), git.Team(folder, plan.seed, replicas[0], rooms[0], disputes)
        skills = _furnish(slack, replicas[0], rooms, asks, team)
        settings = merged(tool.furnish(slack), {"channels": alerts.furnish(slack, replicas[0], episodes)})
        settings["channels"] |= crews.furnish(slack, replicas[0], on_call, tool)
        settings["channels"] |= routines.furnish(slack, replicas[0], kept) | incidents.furnish(
            slack, replicas[0], declared
        )
        await asyncio.gather(*(_start(plan, each, settings | team.furnish(aim, spread**0.5)) for each in replicas))
        await slack.wait_for(lambda: all(map(team.live, team.skills)), STALLED_S)

        trouble = Trouble(plan, deck, slack, model, setup, aim, asks, progress)
        forms = Forms(slack, replicas, trouble.under_way)
        people = People(slack, trouble, forms, threads, asks, episodes, tool, team)
        shifts = [crews.Shift(crew, slack, people, replicas[0], plan.seed) for crew in on_call]
        duties = [routines.Duty(each, slack, people, replicas[0]) for each in kept]
        responders = [incidents.Responders(each, slack, people) for each in declared]
        plays = people.play(spread, shifts, duties, responders)
        await _play(slack, replicas, people, trouble, team, disputes, plays)
        unready = await asyncio.gather(*map(_unready, replicas))
        codes = await asyncio.gather(*(replica.stop() for replica in replicas))

        checker = Checker(slack, threads, model.failed_on, skills_disk_filled=bool(setup.disk and not setup.postgres))
        files, histories = await _evidence(replicas[0], skills)
        checker.check(files, histories)
        alerts.check(slack, episodes, checker)
        tool.check(slack, model.failed_on, checker)
        runs = await replicas[0].records("runs")
        crew_checker.check(slack, on_call, runs, tool.runs(), checker)
        routine_checker.check(slack, kept, await routines.recorded(replicas[0]), runs, model.failed_on, checker)
        setups, audit = await incidents.recorded(replicas[0]), await replicas[0].audit()
        incident_checker.check(slack, declared, setups, audit, model.failed_on, checker)
        posts = [post for post in slack.messages(team.channel) if post.user == slack.bot]
        git_checker.check(
            posts, team.sides(), {it: histories[team.channel, it] for it in team.skills}, disputes, checker
        )
    checker.expect(not any(codes), "a clean exit", f"the exit codes were {codes}")
    for promise, detail in [*trouble.broken, *forms.broken, *((RECOVERS, each) for each in unready if each)]:
        checker.expect(False, promise, detail)
    faults = trouble.counts + trouble.outages.counts + model.failures
    faults["deliveries repeated"] = slack.delivery.retries
    outcomes = checker.counts + people.counts + team.counts
    outcomes["turns that failed visibly"] += 0
    outcomes["steps resumed"] = model.repeats
    outcomes["duplicate posts deleted"] = sum(post.ts not in post.room.messages for post in slack.posts)
    by_name = [kind for kind in left_out if plan.kinds != KINDS]
    for name in [*by_name, *missing(plan, asked, faults + outcomes)]:
        checker.expect(False, "a fair run", f"there were no {name}")
    return Report(asked, faults, left_out, outcomes, dict(checker.broken), forms.counts)


def left_out_of(plan):
    kinds = {kind for kind, _ in plan.deck()}
    why = {kind: "it takes Linux" for kind, state in CUTS.items() if state == "drop" and not CAN_DROP}
    why[FULL_DISK] = FULL_DISK in kinds and disk.why_not()
    return {kind: words for kind, words in why.items() if words and kind in kinds}


def missing(plan, asked, counts):
    """A run in which the faults never fired, or nothing was changed, proves nothing."""
    needed = [*asked, *[UNACKED] * (FULL_DISK in asked)]
    needed += ["Slack 500", "Slack 500 after the effect", "deliveries repeated", "changes made at once", "clicks"]
    needed += ["alert cards", "tool runs", "revisions from git", "pull requests merged", "runs finished"]
    needed += ["due times: run", "due times: skipped", "due times: missed", "schedules ended"]
    needed += ["set-ups saved", "set-ups refused", "consents ended", "skills given with consent"]
    if not plan.faults:
        needed += ["Slack 503", "Slack 429", "Slack rate_limited", *map(outages.label, outages.CERTAIN)]
    if plan.messages >= 1000:
        needed += ["model 429", "model 500", "guests turned away", "changes undone"]
        needed += ["changes approved by a click", "cards rejected", "clicks by non-approvers", "conflicts"]
        needed += ["cards of runs deleted", "skills changed during a run", "steps run from a card", "due times: check"]
        if plan.kinds == KINDS and asked.total() >= len(USUAL):
            needed += ["steps resumed", *["duplicate posts deleted"] * (plan.replicas > 1)]
    return [name for name in needed if not counts[name]]


def _set_up(stack, plan, asked, folder, slack, server):
    """On SQLite, the disk that is filled has the whole data folder, as it would in a real installation."""
    postgres = stack.enter_context(Postgres()) if plan.replicas > 1 else None
    setup = Setup([], postgres, None, None)
    if FULL_DISK in asked:
        small = postgres.on_a_small_disk() if postgres else disk.mounted(folder / "data")
        setup = replace(setup, disk=stack.enter_context(small))
    if asked.keys() & CUTS:
        setup = replace(setup, link=stack.enter_context(Link(postgres)))
    for number in range(1, plan.replicas + 1):
        way = setup.link if setup.link and number == plan.replicas else postgres
        replica = BotProcess(folder, slack, server, way and way.url, f"replica-{number}")
        replica.environment[REPLICA] = replica.config.stem
        stack.push_async_callback(replica.kill)
        setup.replicas.append(replica)
    return setup


def _furnish(slack, bot, rooms, asks, team):
    """Gives each channel and skill that people can change."""
    people = [slack.add_user(user) for user in (*script.APPROVERS, *script.MEMBERS)]
    slack.add_group(script.GROUP, script.APPROVERS[1:])
    newcomers = [ask for ask in asks.values() if ask.newcomer]
    visitors = dict.fromkeys(rooms, GUEST) | {ask.channel: slack.add_user(ask.user) for ask in newcomers}
    for room, visitor in visitors.items():
        slack.add_channel(room, members=[*people, visitor])
    skills = [(room, skill) for room in rooms if room != team.channel for skill in script.SKILLS]
    skills += [(ask.channel, ask.skill) for ask in newcomers]
    for room, skill in skills:
        bot.put(skill, script.LAST_LINE, scope=f"channel/{TEAM}/{room}")
    slack.delivery.retry_delays = (0.05, 0.5, 2)
    return [*skills, *((team.channel, skill) for skill in team.skills)]


async def _start(plan, replica, more):
    if plan.without:
        replica.argv = (sys.executable, "-P", __file__.replace("run.py", "weakened.py"), ",".join(plan.without))
    settings = {
        "slack": {"mode": plan.mode, "approvers": {"users": [script.APPROVERS[0]], "groups": [script.GROUP]}},
        "model": {"name": replica.config.stem},
        "limits": {"takeover_s": TAKEOVER_S, "slots": 16},
    }
    await replica.start(settings | more)


async def _play(slack, replicas, people, trouble, team, disputes, plays):
    async def idle():
        await slack.delivered(STALLED_S)
        since = time.monotonic()
        await slack.wait_for(lambda: people.idle_at > since, 10 * STALLED_S)

    def is_waiting(skill):
        return skill in disputes and any(map(reading.waits, people.conflicts(disputes[skill])))

    async def to_the_end():
        async with asyncio.TaskGroup() as group:
            group.create_task(plays)
            group.create_task(trouble.make(people))
        await idle()
        # With a pause: the news of a decision is queued by housekeeping if its replica died.
        await asyncio.gather(team.settle(is_waiting), asyncio.sleep(2.5))
        await idle()

    playing = asyncio.create_task(to_the_end())
    posts, posted_at = 0, time.monotonic()
    try:
        while not playing.done() and (now := time.monotonic()) < posted_at + STALLED_S:
            if (shown := len(slack.posts) + people.counts["clicks by crews"]) > posts:  # each waited for a redraw
                posts, posted_at = shown, now
            text = await fetch(random.choice(replicas), "/metrics")
            if "\nskillbook_queue_depth 0.0" in text and "\nskillbook_database_up 1.0" in text:
                people.idle_at = now
            await asyncio.wait([playing], timeout=0.3)
        if not playing.done():
            trouble.broken.append((RECOVERS, f"the bot posted nothing for {STALLED_S} s"))
    finally:
        playing.cancel()
        with suppress(asyncio.CancelledError):
            await playing


async def _unready(replica):
    """What it says if, with all trouble over, it does not become ready."""
    deadline = time.monotonic() + RECOVERY_S
    while (text := await fetch(replica, "/readyz")) != "ready\n":
        if time.monotonic() > deadline:
            return f"{replica.config.stem} ended the run with {text or 'no answer'}"
        await asyncio.sleep(0.2)
    return None


async def _evidence(bot, skills):
    cores = asyncio.Semaphore(os.cpu_count() or 1)

    async def history(room, skill):
        async with cores:
            return await bot.history(skill, f"channel/{TEAM}/{room}")

    files = {(room, skill): bot.read(skill, f"channel/{TEAM}/{room}") or "" for room, skill in skills}
    return files, dict(zip(skills, await asyncio.gather(*(history(*each) for each in skills)), strict=True))
