"""Who may see and work a run: whoever may talk to the bot in its channel."""

from dataclasses import dataclass

from app.access.permissions import DeniedError
from app.access.resolver import Access, AccessResolver
from app.chat.vocabulary import Place, Role
from app.skills.library import BUNDLED
from state.db.database import Database
from state.records import runs
from state.records.run_types import Run

UNKNOWN = "I have no record of that run, so nothing was changed."
_SHARED = (
    "This channel is now shared with another organisation, and the runbook is from elsewhere, so the run cannot go on. "
    "A full member can still read All steps, add notes and finish it."
)
_NOT_READ = "This channel no longer reads that runbook, so the run cannot go on. You can still add notes and finish it."


@dataclass(repr=False)
class RunAccess:
    database: Database
    resolver: AccessResolver

    async def open(
        self, run_id: str, user: str, clicked_in: Place | None, *, ticks: bool = False, reads: bool = False
    ) -> tuple[Run, Access]:
        """The run, and this person's access to its channel. Raises `DeniedError` if they have none.

        A shared channel inherits no skill, so there no one `ticks` an inherited step, which would post the next.
        Once another channel no longer reads that skill, no one there `reads` its steps either.
        """
        if (run := await self.database.read(runs.get, run_id)) is None:
            raise DeniedError(UNKNOWN)
        is_here = clicked_in is not None and self.resolver.aliases.first(clicked_in.channel) == run.channel
        access = await self.resolver.resolve_named(user, run.channel, vouched=is_here)
        is_inherited = run.scope not in (BUNDLED, self.resolver.scope_of(run.events[0].by or "", run.channel).key)
        if access.channel.shared and is_inherited and (ticks or access.actor.role is not Role.MEMBER):
            raise DeniedError(_SHARED)
        is_lost = is_inherited and all(scope.key != run.scope for scope in access.reads)
        if is_lost and (ticks or reads) and not access.channel.shared:
            raise DeniedError(_NOT_READ)
        return run, access
