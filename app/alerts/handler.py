"""Finds a firing alert's runbooks, and posts one card unless it is a repeat or a storm."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import structlog
from prometheus_client import Counter
from sqlalchemy import Connection

from app.access.permissions import DeniedError, Permissions
from app.access.resolver import AccessResolver
from app.alerts.card import Runbook, alert_card
from app.chat.vocabulary import ChatRefusedError, Place
from app.skills.library import BUNDLED, Library
from app.skills.view import SkillView
from app.work.job import Job
from app.work.kinds import Alert
from app.work.outbox import Outbox
from skills_store.format.document import decode, parse
from skills_store.guard.masking import masked
from skills_store.problems import UnusableError
from skills_store.scopes import Scope
from skills_store.search.index.firing import MOST_ALERTS, firing_in
from state.db.database import Database
from state.errors import StoppedError
from state.records import alerts, inbox, revisions, usage
from state.records.alerts import AlertEntry, Outcome

log = structlog.get_logger()


@dataclass(repr=False)
class Alerts:
    _database: Database
    _permissions: Permissions
    _resolver: AccessResolver
    _library: Library
    _outbox: Outbox
    _counter: Counter
    _secrets: Sequence[str]
    _has_model: bool

    async def perform(self, job: Job, alert: Alert) -> None:
        settings = self._permissions.channel_settings(job.claim.channel).alerts
        if settings is None:  # since it was stored
            return
        try:
            access = await self._resolver.resolve_unasked(alert.author, alert.channel, shared=alert.shared)
        except DeniedError as denial:
            log.warning("alert_not_answered", channel=job.claim.channel, cause=str(denial))
            return
        view = await self._library.view_to_answer(access, job.changes)
        entries = await self._database.read(alerts.of_post, job.key) if job.resumed else []
        if not entries and (entries := await _matched(view, alert.text)):
            try:
                entries = await self._database.write(_decide, job, entries, settings.quiet_s)
            except StoppedError:  # the alert has been deleted
                return
            for outcome in {each.outcome for each in entries}:
                self._counter.labels(outcome).inc()
        names = dict.fromkeys(each.skill for each in entries if each.skill and each.outcome == Outcome.CARD)
        if runbooks := [found for name in names if (found := await self._open(view, name))]:
            draw = (runbooks, _notes(entries, access.archived), access.channel.id, job.key)
            card = await asyncio.to_thread(alert_card, *draw, has_model=self._has_model)
            try:
                await self._outbox.post(job, "card", Place(alert.channel, alert.thread), card)
            except ChatRefusedError:
                await self._database.write(alerts.not_posted, job.key)
                raise

    async def _open(self, view: SkillView, name: str) -> Runbook | None:
        with suppress(UnusableError):
            if opened := await self._library.open(view, name):
                document = parse(decode(opened.raw))
                description, body = [await masked(it, self._secrets) for it in (document.description, document.body)]
                links = await self._library.links(view, name, body)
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
