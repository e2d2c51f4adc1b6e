"""Finds a firing alert's runbooks, and posts one card unless it is a repeat or a storm."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal
from weakref import WeakValueDictionary

import structlog
from prometheus_client import Counter
from sqlalchemy import Connection

from app.access.permissions import DeniedError, Permissions
from app.access.resolver import AccessResolver
from app.alerts.card import Runbook, alert_card
from app.alerts.last_time import LastTimes
from app.chat.aliases import Aliases
from app.chat.vocabulary import ChatRefusedError, Message, Place
from app.skills.library import Library, scope_of
from app.skills.linked import alerts_section, runbooks_of
from app.skills.view import SkillView
from app.turn.lookup.pages import open_page
from app.work.intake import Intake
from app.work.job import Job, message_key
from app.work.outbox import Outbox
from skills_store.guard.masking import masked
from skills_store.scopes import Scope
from skills_store.search.alerts import MOST_ALERTS, Firing, firing_in, is_firing, same_alert
from skills_store.search.linked import runbooks_anchor
from state.db.database import Database
from state.errors import StoppedError
from state.records import alerts, inbox, revisions, usage
from state.records.alerts import AlertEntry, Outcome
from state.records.posts import GivenSkills

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Alert:
    """A listed bot's post that says that something is firing."""

    channel: str
    thread: str
    author: str
    text: str
    shared: bool
    kind: Literal["alert"] = "alert"


@dataclass(repr=False)
class Alerts:
    database: Database
    permissions: Permissions
    resolver: AccessResolver
    library: Library
    aliases: Aliases
    intake: Intake
    outbox: Outbox
    last_times: LastTimes
    counter: Counter
    secrets: Sequence[str]
    has_model: bool
    _masking: WeakValueDictionary[str, asyncio.Lock] = field(default_factory=WeakValueDictionary)

    async def store(self, post: Message) -> bool:
        """Stores an alerting bot's post if something is firing, and says whether it is."""
        async with self._masking.setdefault(post.author, asyncio.Lock()):  # keeps its posts in order
            if not is_firing(post.text, green=post.green, in_thread=post.thread != post.ts):
                return False
            text = await masked(post.text, self.secrets)
        alert = Alert(post.channel, post.thread, post.author, text, post.shared)
        key = message_key(self.aliases.first(post.channel), post.ts)
        # A channel's alerts have one lane, so a storm takes one slot, and makes one post at a time.
        await self.intake.add(key, Place(post.channel, "alerts"), alert)
        return True

    async def perform(self, job: Job, alert: Alert) -> None:
        settings = self.permissions.channel_settings(job.claim.channel).alerts
        if settings is None:  # since it was stored
            return
        try:
            await self._answer(job, alert, settings.quiet_s)
        except DeniedError as denial:
            log.warning("alert_not_answered", channel=job.claim.channel, cause=str(denial))

    async def _answer(self, job: Job, alert: Alert, quiet_s: float) -> None:
        resolve = partial(self.resolver.resolve_unasked, alert.author, alert.channel, shared=alert.shared)
        access = await resolve(quick=True)  # most of a storm gets no card
        view = await self.library.view_to_answer(access, job.changes)
        entries = await self.database.read(alerts.of_post, job.key) if job.resumed else []
        firing = await asyncio.to_thread(firing_in, alert.text)
        if not entries and (entries := await self._matched(view, firing)):
            try:
                entries = await self.database.write(_decide, job, entries, quiet_s)
            except StoppedError:  # the alert has been deleted
                return
            for outcome in {each.outcome for each in entries}:
                self.counter.labels(outcome).inc()
        if access.granted and any(each.outcome == Outcome.CARD for each in entries):
            view = await self.library.view_to_answer(await resolve(), job.changes)
        if runbooks := await self._runbooks(view, firing, entries):
            last = await self.last_times.parts(job, runbooks)
            draw = (runbooks, _notes(entries, access.archived), access.channel.id, job.key, last)
            card = await asyncio.to_thread(alert_card, *draw, has_model=self.has_model)
            names, anchors = zip(*((each.name, each.anchor) for each in runbooks), strict=True)
            given = GivenSkills(names, is_card=True, sections=anchors)
            try:
                await self.outbox.post(job, "card", Place(alert.channel, alert.thread), card, given=given)
            except ChatRefusedError:
                await self.database.write(alerts.not_posted, job.key)
                raise

    async def _matched(self, view: SkillView, firing: Sequence[Firing]) -> list[AlertEntry]:
        entries = []
        for alert in firing:
            names = await runbooks_of(self.library, view, alert)
            anchor = await asyncio.to_thread(runbooks_anchor, alert.text) if names else ""
            entries += [AlertEntry(alert.name, scope_of(view, name), name, anchor=anchor) for name in names]
            entries += [AlertEntry(alert.name)] if alert.certain and not names else []
        return list(dict.fromkeys(entries))[:MOST_ALERTS]

    async def _runbooks(self, view: SkillView, firing: Sequence[Firing], entries: list[AlertEntry]) -> list[Runbook]:
        """What the card is to show. Alerts that share a section share its place there."""
        by_name = {alert.name: alert for alert in firing}
        found: dict[tuple[str, int | None], Runbook] = {}
        carded = [(it, it.skill) for it in entries if it.skill and it.outcome == Outcome.CARD]
        names = dict.fromkeys(name for _, name in carded)
        pages = {name: await open_page(self.library, view, name, self.secrets) for name in names}
        for entry, name in carded:
            if page := pages[name]:
                alert = by_name.get(entry.name) or Firing(entry.name, (entry.name,), (), "", certain=True)
                section = await alerts_section(self.library, view, alert, name, page.outline)
                place = name, section.number if section else None
                found[place] = Runbook(page, section, (*(found[place].fired if place in found else ()), entry))
        return list(found.values())


def _decide(connection: Connection, job: Job, entries: list[AlertEntry], quiet_s: float) -> list[AlertEntry]:
    inbox.check(connection, job.claim)
    entries = alerts.decide(connection, job.key, job.claim.channel, entries, quiet_s, same_alert)
    if read := {it.skill: it.scope for it in entries if it.skill and it.scope and it.outcome == Outcome.CARD}:
        heads = {name: revisions.head(connection, scope, name) for name, scope in read.items()}
        numbers = {name: head.number for name, head in heads.items() if head}
        used = usage.Usage(job.key, usage.CARD, 0, 0, read, False, None, numbers)
        usage.record(connection, job.key, job.claim.channel, used)
    return entries


def _notes(entries: Sequence[AlertEntry], archived: Sequence[Scope]) -> list[str]:
    carded = {each.skill for each in entries if each.outcome == Outcome.CARD}
    repeats = [each for each in entries if each.outcome == Outcome.REPEAT]
    earlier = [*dict.fromkeys(it.name if it.skill in carded else it.skill for it in repeats if it.skill)]
    lacking = [each.name for each in entries if each.outcome == Outcome.GAP]
    keys = {scope.key for scope in archived}
    old = [*dict.fromkeys(it.skill for it in entries if it.skill and it.outcome == Outcome.CARD and it.scope in keys)]
    lists = (
        ("From an archived channel, so perhaps out of date", old),
        ("On an earlier card", earlier),
        ("No runbook for", lacking),
    )
    return [f"{label}: {', '.join(names)}" for label, names in lists if names]
