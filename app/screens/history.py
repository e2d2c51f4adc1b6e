"""Pages that show a skill's revisions."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from app.access.permissions import DeniedError
from app.access.resolver import Access
from app.chat.actions import InChannel, Number
from app.chat.layout import Bold, Button, Card, Code, Part, Span, buttons, line, note
from app.review import cards
from app.review.requests import Restore
from app.screens.finder import SkillFinder
from app.screens.paging import PAGE_CHARS, page_of
from app.skills.library import Library
from app.skills.missing import was_moved
from app.skills.past import carries, past_of
from skills_store.markdown.cuts import split_text
from state.db.database import Database
from state.records import revisions
from state.records.revisions import Revision

_ROWS = 15


class ShowHistory(InChannel, key="history"):
    name: str
    page: Number = 1
    earlier: Number = 0  # counts back through the skills that had the name before one was moved onto it


class ShowRevision(InChannel, key="revision"):
    revision: Number
    page: Number = 1


@dataclass(repr=False)
class HistoryPages:
    database: Database
    library: Library
    finder: SkillFinder
    secrets: Sequence[str]

    async def history(self, access: Access, asked: str, page: int, earlier: int = 0) -> Card:
        view = await self.library.view(access)  # which records any edit by hand
        if not (past := await self.database.read(past_of, access, access.own, view, asked)):
            raise DeniedError(await self.finder.no_such_skill(view, asked))
        name = past[-1].name
        series = [list(each) for _, each in groupby(past[::-1], lambda revision: revision.series)]
        at = min(earlier, len(series) - 1)
        channel = access.channel.id
        shown, footer = page_of(series[at], _ROWS, page, lambda to: ShowHistory(channel, name, to, at))
        parts: list[Part] = [line(Bold(f"History of {'a deleted skill that was called ' * bool(at)}{name}"))]
        parts += [note(was_moved(asked, name))] if asked != name else []
        parts += [] if at else cards.warning_lines(tuple(await self.library.cautions(access.own, name)))
        for revision in shown:
            parts += _summary(revision, Button("View", ShowRevision(channel, revision.id)))
        if series[at + 1 :]:
            older = Button("Earlier skill", ShowHistory(channel, name, earlier=at + 1))
            footer.append(line("Another skill had this name before, and was deleted.", button=older))
        return Card("History", (*parts, *footer))

    async def revision(self, access: Access, revision_id: int, page: int) -> Card:
        revision = await self.database.read(revisions.by_id, revision_id)
        if revision is None or revision.scope != access.own.key or not carries(access, access.own, revision.name):
            raise DeniedError("That revision is not here: its skill was moved or purged.")
        before = await self.database.read(revisions.content_before, revision)
        after = await self.database.read(revisions.content, revision)
        text = (await asyncio.to_thread(cards.shown_diff, before, after, self.secrets)).text
        text = text or ("The text did not change." if before == after else "Only a credential changed.")
        channel = access.channel.id
        pieces, footer = page_of(split_text(text, PAGE_CHARS), 1, page, partial(ShowRevision, channel, revision.id))
        back = Button("History", ShowHistory(channel, revision.name))
        restore = Button("Restore", Restore(channel, revision.id), "primary")
        actions = buttons(back) if after is None else buttons(restore, back)
        parts = (line(Bold(revision.name)), *_summary(revision, None), *map(Code, pieces), *footer, actions)
        return Card(f"Revision {revision.number}", parts)


def _summary(revision: Revision, button: Button | None) -> list[Part]:
    approved: tuple[Span, ...] = (" · approved by ", cards.who(revision.approver)) if revision.approver else ()
    by = (f" · {revision.action} by ", cards.who(revision.author), *approved)
    head = line(Bold(f"Revision {revision.number}"), *by, button=button)
    return [head, note(" · ".join(filter(None, [cards.when(revision.at), revision.reason])))]
