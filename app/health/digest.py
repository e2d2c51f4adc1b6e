"""A channel's weekly post of the few things most worth doing, and of its week's figures."""

import time
from dataclasses import dataclass, field
from typing import Literal

import structlog

from app.access.permissions import DeniedError
from app.access.resolver import AccessResolver
from app.chat.layout import Bold, Button, Card, Part, line
from app.chat.vocabulary import ChatRefusedError, Place
from app.health.figures import ChannelFigures
from app.health.pages import HealthPages, ShowHealth, worth_doing
from app.work.intake import Intake
from app.work.job import Job
from app.work.outbox import Outbox
from skills_store.phrases import counted

log = structlog.get_logger()

SHOWN = 5
LATE_S = 24 * 3600  # for a bot that was down at the time; well within the week for which the inbox keeps a key
_LANE = Place("digests", "")  # one for all, or many that are due at once would take the slots of alerts' cards


@dataclass(frozen=True, slots=True)
class Digest:
    channel: str
    due_at: float | None = None  # its week ends then, however late it is posted; none from an earlier release
    kind: Literal["digest"] = "digest"


@dataclass(repr=False)
class Digests:
    resolver: AccessResolver
    intake: Intake
    outbox: Outbox
    health: HealthPages
    figures: ChannelFigures
    _queued: dict[str, str] = field(default_factory=dict)
    _seen: object = None

    async def queue_due(self) -> None:
        """Stores the digests that are due. Every replica does this, and the inbox takes a key once."""
        now, setups = time.time(), self.resolver.permissions.setups
        if (seen := (now // 60, setups.stored)) == self._seen:  # one is due only on the minute
            return
        for channel, settings in setups.configured().items():
            if settings.digest and (due := next(settings.digest.after(now - LATE_S))).timestamp() <= now:
                key = f"digest:{channel}:{due.date()}"
                if self._queued.get(channel) != key:
                    await self.intake.add(key, _LANE, Digest(channel, due.timestamp()))
                    self._queued[channel] = key
        self._seen = seen

    async def perform(self, job: Job, digest: Digest) -> None:
        try:
            access = await self.resolver.resolve_unasked("digest", digest.channel, shared=False)
        except DeniedError as denial:
            log.warning("digest_not_posted", channel=digest.channel, cause=str(denial))
            return
        to_do = worth_doing(await self.health.findings(access))
        figures = await self.figures.until(access, digest.due_at or job.claim.stored_at)
        if not to_do and figures.is_quiet:
            return
        summary = f"This week's skills digest: {counted(len(to_do), 'thing') if to_do else 'nothing'} to do"
        rest = Button("See all", ShowHealth(access.channel.id)) if to_do[SHOWN:] else None
        parts: list[Part] = [line(Bold(summary), button=rest)]
        for finding in to_do[:SHOWN]:
            parts += await self.health.row(finding, access.channel.id)
        parts += figures.parts
        try:
            await self.outbox.post(job, "digest", Place(digest.channel), Card(summary, tuple(parts)))
        except ChatRefusedError as error:
            log.warning("digest_not_posted", channel=digest.channel, cause=str(error))
