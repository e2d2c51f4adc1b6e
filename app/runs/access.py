"""Who may see and work a run: whoever may talk to the bot in its channel."""

from dataclasses import dataclass

from app.access.permissions import DeniedError
from app.access.resolver import Access, AccessResolver
from app.chat.vocabulary import Place
from state.db.database import Database
from state.records import runs
from state.records.run_types import Run

UNKNOWN = "I have no record of that run, so nothing was changed."


@dataclass(repr=False)
class RunAccess:
    database: Database
    resolver: AccessResolver

    async def open(self, run_id: str, user: str, clicked_in: Place | None) -> tuple[Run, Access]:
        """The run, and this person's access to its channel. Raises `DeniedError` if they have none."""
        if (run := await self.database.read(runs.get, run_id)) is None:
            raise DeniedError(UNKNOWN)
        is_here = clicked_in is not None and self.resolver.aliases.first(clicked_in.channel) == run.channel
        return run, await self.resolver.resolve_named(user, run.channel, vouched=is_here)
