"""Who may see and work a run: whoever may talk to the bot in its channel."""

from contextlib import suppress
from dataclasses import dataclass, replace

from app.access.permissions import DeniedError
from app.access.resolver import Access, AccessResolver
from app.chat.vocabulary import Place, Role
from app.skills.library import BUNDLED
from state.db.database import Database
from state.records import runs
from state.records.run_types import Run, Step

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
        self,
        run_id: str,
        user: str,
        clicked_in: Place | None,
        *,
        ticks: bool = False,
        reads: bool = False,
        quick: bool = False,
    ) -> tuple[Run, Access]:
        """The run as it may be shown, and this person's access to its channel. Raises `DeniedError` if they have none.

        Once the channel no longer reads its skill, no one `ticks` a step, which would post the next, or `reads` one.
        """
        if (run := await self.database.read(runs.get, run_id)) is None:
            raise DeniedError(UNKNOWN)
        is_here = clicked_in is not None and self.resolver.aliases.first(clicked_in.channel) == run.channel
        access = await self.resolver.resolve_named(user, run.channel, vouched=is_here, quick=quick)
        if self._is_read(run, access):
            return run, access
        is_the_operators = any(scope.key == run.scope for scope in access.unshared)
        if access.channel.shared and (access.actor.role is not Role.MEMBER or (ticks and is_the_operators)):
            raise DeniedError(_SHARED)
        if ticks or (reads and not is_the_operators):
            raise DeniedError(_NOT_READ)
        return run if reads else _withheld(run), access

    async def to_post(self, run: Run) -> Run:
        """The run as its channel may be shown it now."""
        if self._is_own(run):
            return run
        with suppress(DeniedError):
            if (await self.resolver.channel(run.channel)).kind != "channel":  # a DM reads what its person reads
                return run
            if self._is_read(run, await self.resolver.resolve_unasked("run", run.channel, shared=False)):
                return run
        return _withheld(run)

    def _is_own(self, run: Run) -> bool:
        return run.scope in (BUNDLED, self.resolver.scope_of(run.events[0].by or "", run.channel).key)

    def _is_read(self, run: Run, access: Access) -> bool:
        return self._is_own(run) or any(scope.key == run.scope for scope in access.reads)


def _withheld(run: Run) -> Run:
    """The run without the steps that no one has taken."""
    steps = (it if at in run.ticks else Step("(not shown)", _NOT_READ, "") for at, it in enumerate(run.steps, 1))
    return replace(run, preface="", steps=tuple(steps))
