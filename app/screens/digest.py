"""A channel's weekly post of the few things most worth doing."""

import time
from dataclasses import dataclass, field

import structlog

from app.access.permissions import DeniedError
from app.access.resolver import AccessResolver
from app.chat.aliases import Aliases
from app.chat.layout import Action, Bold, Button, Card, Part, line
from app.chat.vocabulary import ChatRefusedError, Place
from app.screens.health import HealthPages, worth_doing
from app.settings import Settings
from app.skills.cautions import counted
from app.work.intake import Intake
from app.work.job import Job
from app.work.kinds import Digest
from app.work.outbox import Outbox

log = structlog.get_logger()

SHOWN = 5
LATE_S = 24 * 3600  # for a bot that was down at the time; well within the week for which the inbox keeps a key
_LANE = Place("digests", "")  # one for all, or many that are due at once would take the slots of alerts' cards


@dataclass(repr=False)
class Digests:
    _settings: Settings
    _aliases: Aliases
    _resolver: AccessResolver
    _intake: Intake
    _outbox: Outbox
    _health: HealthPages
    _queued: dict[str, str] = field(default_factory=dict)

    async def queue_due(self) -> None:
        """Every replica does this, and the inbox takes a key once."""
        for channel, settings in self._settings.channels.items():
            if settings.digest and time.time() - (due := settings.digest.last(time.time())).timestamp() < LATE_S:
                key = f"digest:{self._aliases.first(channel)}:{due.date()}"
                if self._queued.get(channel) != key:
                    await self._intake.add(key, _LANE, Digest(channel))
                    self._queued[channel] = key

    async def perform(self, job: Job, digest: Digest) -> None:
        try:
            access = await self._resolver.resolve_unasked("digest", digest.channel, shared=False)
        except DeniedError as denial:
            log.warning("digest_not_posted", channel=digest.channel, cause=str(denial))
            return
        if not (to_do := worth_doing(await self._health.findings(access))):
            return
        summary = f"This week's skills digest: {counted(len(to_do), 'thing')} to do"
        rest = Button("See all", Action.HEALTH, access.channel.id) if to_do[SHOWN:] else None
        parts: list[Part] = [line(Bold(summary), button=rest)]
        for finding in to_do[:SHOWN]:
            parts += await self._health.row(finding, access.channel.id)
        try:
            await self._outbox.post(job, "digest", Place(digest.channel), Card(summary, tuple(parts)))
        except ChatRefusedError as error:
            log.warning("digest_not_posted", channel=digest.channel, cause=str(error))
