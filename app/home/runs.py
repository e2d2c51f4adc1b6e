"""A person's open runs and open to-dos, as their Home tab lists them."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from app.access.permissions import DeniedError
from app.access.resolver import AccessResolver
from app.chat.layout import ChannelLink, Heading, Link, Part, note
from app.review import cards
from app.runs import lines
from app.runs.buttons import OnEvent
from app.work.outbox import Outbox
from skills_store.phrases import counted
from state.db.database import Database
from state.records import runs
from state.records.posts import Post
from state.records.run_types import Run

RUNS, TO_DOS = 20, 15


class TickOffAtHome(OnEvent, key="home_to_do"): ...


@dataclass(repr=False)
class HomeRuns:
    database: Database
    resolver: AccessResolver
    outbox: Outbox

    async def parts(self, user: str, ids: Collection[str]) -> list[Part]:
        """Those of these runs whose channels this person is still in, and may use."""
        found = await self.database.read(runs.with_ids, ids) if ids else []
        seen = set()
        for channel in {run.channel for run in found}:
            with suppress(DeniedError):
                seen.add((await self.resolver.resolve_named(user, channel, vouched=False, quick=True)).channel_key)
        found = [run for run in found if run.channel in seen]
        owned = [run for run in found if run.is_open and run.owner == user]
        to_dos = [(run, each) for run in found for each in reversed(run.to_dos) if user in (run.owner, each.by)]

        parts: list[Part] = [Heading("Your open runs")] if owned else []
        parts += lines.stacked(
            [(*self._where(run), f" · {lines.tally(run)} · since {cards.when(run.at)}") for run in owned[:RUNS]]
        )
        parts += [note(f"And {counted(len(owned) - RUNS, 'older run')}.")] if owned[RUNS:] else []
        parts += [Heading("Your to-dos")] if to_dos else []
        for run, each in to_dos[:TO_DOS]:
            parts.append(lines.to_do_line(each, TickOffAtHome(run.id, each.id)))
            parts.append(note(*self._where(run), " · ", lines.who(each), f" · {cards.when(each.at)}"))
        parts += [note(f"And {counted(len(to_dos) - TO_DOS, 'older to-do')}.")] if to_dos[TO_DOS:] else []
        return parts

    def _where(self, run: Run) -> lines.Row:
        label, ts = lines.label(run), run.card or run.thread
        name = Link(self.outbox.link(Post(run.channel, run.thread, ts)), label) if ts else label
        return name, " in ", ChannelLink(self.resolver.aliases.current(run.channel))
