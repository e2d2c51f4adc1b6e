"""Finds a firing alert's runbooks, and posts one card unless it is a repeat or a storm."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal
from weakref import WeakValueDictionary

import structlog
from prometheus_client import Counter
from sqlalchemy import Connection

from app.access.permissions import DeniedError, Permissions
from app.access.resolver import AccessResolver
from app.alerts.card import Runbook, alert_card
from app.chat.aliases import Aliases
from app.chat.vocabulary import ChatRefusedError, Message, Place
from app.skills.library import BUNDLED, Library
from app.skills.view import SkillView
from app.work.intake import Intake
from app.work.job import Job, message_key
from app.work.outbox import Outbox
from skills_store.format.document import decode, parse
from skills_store.guard.masking import masked
from skills_store.problems import UnusableError
from skills_store.scopes import Scope
from skills_store.search.alerts import MOST_ALERTS, firing_in, is_firing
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
            access = await self.resolver.resolve_unasked(alert.author, alert.channel, shared=alert.shared)
        except DeniedError as denial:
            log.warning("alert_not_answered", channel=job.claim.channel, cause=str(denial))
            return
        view = await self.library.view_to_answer(access, job.changes)
        entries = await self.database.read(alerts.of_post, job.key) if job.resumed else []
        if not entries and (entries := await _matched(view, alert.text)):
            try:
                entries = await self.database.write(_decide, job, entries, settings.quiet_s)
            except StoppedError:  # the alert has been deleted
                return
            for outcome in {each.outcome for each in entries}:
                self.counter.labels(outcome).inc()
        names = dict.fromkeys(each.skill for each in entries if each.skill and each.outcome == Outcome.CARD)
        if runbooks := [found for name in names if (found := await self._open(view, name))]:
            draw = (runbooks, _notes(entries, access.archived), access.channel.id, job.key)
            card = await asyncio.to_thread(alert_card, *draw, has_model=self.has_model)
            given = GivenSkills(tuple(each.name for each in runbooks), is_card=True)
            try:
                await self.outbox.post(job, "card", Place(alert.channel, alert.thread), card, given=given)
            except ChatRefusedError:
                await self.database.write(alerts.not_posted, job.key)
                raise

    async def _open(self, view: SkillView, name: str) -> Runbook | None:
        with suppress(UnusableError):
            if opened := await self.library.open(view, name):
                document = parse(decode(opened.raw))
                description, body = [await masked(it, self.secrets) for it in (document.description, document.body)]
                links = await self.library.links(view, name, body)
                return Runbook(name, description, body, opened.head, opened.warnings(name), links)
        return None


async def _matched(view: SkillView, text: str) -> list[AlertEntry]:
    entries = []
    for firing in await asyncio.to_thread(firing_in, text):
        names = await view.runbooks_of(firing)
        for name in names:
            source = view.source_of(name)
            entries.append(AlertEntry(firing.name, source.scope.key if source and source.scope else BUNDLED, name))
        entries += [AlertEntry(firing.name)] if firing.certain and not names else []
    return list(dict.fromkeys(entries))[:MOST_ALERTS]


def _decide(connection: Connection, job: Job, entries: list[AlertEntry], quiet_s: float) -> list[AlertEntry]:
    inbox.check(connection, job.claim)
    entries = alerts.decide(connection, job.key, job.claim.channel, entries, quiet_s)
    if read := {it.skill: it.scope for it in entries if it.skill and it.scope and it.outcome == Outcome.CARD}:
        heads = {name: revisions.head(connection, scope, name) for name, scope in read.items()}
        numbers = {name: head.number for name, head in heads.items() if head}
        used = usage.Usage(job.key, usage.CARD, 0, 0, read, False, None, numbers)
        usage.record(connection, job.key, job.claim.channel, used)
    return entries


def _notes(entries: Sequence[AlertEntry], archived: Sequence[Scope]) -> list[str]:
    earlier = [*dict.fromkeys(each.skill for each in entries if each.skill and each.outcome == Outcome.REPEAT)]
    lacking = [each.name for each in entries if each.outcome == Outcome.GAP]
    keys = {scope.key for scope in archived}
    old = [*dict.fromkeys(it.skill for it in entries if it.skill and it.outcome == Outcome.CARD and it.scope in keys)]
    lists = (
        ("From an archived channel, so perhaps out of date", old),
        ("On an earlier card", earlier),
        ("No runbook for", lacking),
    )
    return [f"{label}: {', '.join(names)}" for label, names in lists if names]
