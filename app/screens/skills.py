"""Pages that show the skills within a person's reach, and their history."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from app.access.permissions import DeniedError
from app.access.resolver import Access
from app.chat.layout import Action, Bold, Button, Buttons, Card, Code, Part, Prose, Span, buttons, line, note
from app.chat.vocabulary import Directory
from app.review import cards
from app.screens.paging import PAGE_CHARS, page_of
from app.skills.cautions import Doubt, counted
from app.skills.library import BUNDLED, Library, LoadedSkill
from app.skills.policy import ChangePolicy
from app.skills.view import SkillView
from app.skills.writer import was_moved
from skills_store.disk.supporting import listed
from skills_store.format.document import decode, parse
from skills_store.format.metadata import OWNER, review_days, value_in
from skills_store.guard.masking import masked, start_of
from skills_store.markdown.cuts import split_text
from skills_store.markdown.links import with_skill_names
from skills_store.markdown.pictures import without_pictures
from skills_store.problems import UnusableError
from skills_store.scopes import Scope
from state.db.database import Database
from state.records import flags, revisions
from state.records.revisions import Revision

ROWS = 15
_FLAGS_SHOWN = 10


@dataclass(repr=False)
class SkillPages:
    _database: Database
    _directory: Directory
    _library: Library
    _policy: ChangePolicy
    _secrets: Sequence[str]

    async def listing(self, access: Access, page: int) -> Card:
        view = await self._library.view(access)
        names, footer = page_of(list(view.skills), ROWS, page, Action.LIST, access.channel.id)
        count = f"{len(view.skills)} skill{'s' * (len(view.skills) != 1)}" if view.skills else "No skills"
        broken = [note(f"⚠️ {each.path.parent.name} cannot be used: {each.problem.message}") for each in view.broken[:5]]
        new = Button("New skill", Action.NEW, access.channel.id) if access.reads else None
        head = line(Bold(f"{count} here"), "" if access.reads else ". Skills are off (skills.enabled).", button=new)
        return Card("Skills", (head, *await self._rows(access, view, names), *broken, *footer))

    async def search(self, access: Access, text: str) -> Card:
        view = await self._library.view(access)
        names = [hit.name for hit in await view.search(text, 10)]
        head = line(Bold("Best matches" if names else "No skill matches that."))
        return Card("Search", (head, *await self._rows(access, view, names)))

    async def show(self, access: Access, asked: str, page: int) -> Card:
        name, opened, _ = await self.open(access, asked)
        text, value = await masked(decode(without_pictures(opened.raw)), self._secrets), f"{access.channel.id} {name}"
        links = await self._library.links(await self._library.view(access), name, text)
        parts: list[Part] = [line(Bold(name), *_origin(access, opened))]
        parts += [note(was_moved(asked, name))] if asked != name else []
        document = parse(text)
        facts = [f"Revision {opened.head.number}, {cards.age(time.time() - opened.head.at)}"] if opened.head else []
        if owner := value_in(document.fields, OWNER):
            facts.append(f"Owner: {await self._directory.with_names(owner[:200])}")
        if every := review_days(document.fields):
            facts.append(f"Reviewed every {counted(every, 'day')}")
        parts += [note(" · ".join(facts))] if facts else []
        parts += cards.warning_lines(opened.warnings(name))
        parts += await self._flags(access, name, opened)
        if len(text) <= PAGE_CHARS:
            parts += [line(document.description), Prose(with_skill_names(document.body, links)[0])]
        else:  # as plain text, since a page can start inside a table or a code block
            pieces, footer = page_of(split_text(text, PAGE_CHARS), 1, page, Action.SHOW, value)
            parts += [*map(Code, pieces), *footer]
        parts += cards.link_buttons(list(dict.fromkeys(links.values())), access.channel.id)
        parts += [note(f"Files: {listed(list(opened.files))}")] if opened.files else []
        actions = [Button("Edit", Action.EDIT, value), Button("Find and replace", Action.REPLACE, value)]
        actions += [Button(cards.STILL_CORRECT, Action.CONFIRM, value)] if every else []
        if opened.scope == access.own:
            parts.append(buttons(*actions, Button("History", Action.HISTORY, value)))
        elif opened.scope in access.changes:
            parts.append(Buttons(tuple(actions)))
        return Card(name, tuple(parts))

    async def history(self, access: Access, asked: str, page: int, earlier: int = 0) -> Card:
        """`earlier` counts back through the skills that had the name before one was moved onto it."""
        view = await self._library.view(access)  # which records any edit by hand
        name, past = asked, await self._past(access, asked)
        if not past and (moved := await self._library.moved(view, asked)) and moved[0] == access.own.key and moved[1]:
            name, past = moved[1], await self._past(access, moved[1])
        if not past and name in view.skills:
            raise DeniedError(f"{name} is bundled or inherited, so its history is not kept here.")
        if not past:
            raise DeniedError(await self._no_such_skill(view, name))
        series = [list(each) for _, each in groupby(past[::-1], lambda revision: revision.series)]
        at = min(earlier, len(series) - 1)
        value = f"{access.channel.id} {name}"
        shown, footer = page_of(series[at], ROWS, page, Action.HISTORY, value, f"{at}" if at else "")
        parts: list[Part] = [line(Bold(f"History of {'a deleted skill that was called ' * bool(at)}{name}"))]
        parts += [note(was_moved(asked, name))] if asked != name else []
        parts += [] if at else cards.warning_lines(tuple(await self._library.cautions(access.own, name)))
        for revision in shown:
            parts += _summary(revision, Button("View", Action.REVISION, f"{access.channel.id} {revision.id}"))
        if series[at + 1 :]:
            older = Button("Earlier skill", Action.HISTORY, f"{value} 1 {at + 1}")
            footer.append(line("Another skill had this name before, and was deleted.", button=older))
        return Card("History", (*parts, *footer))

    async def revision(self, access: Access, revision_id: int, page: int) -> Card:
        revision = await self._database.read(revisions.by_id, revision_id)
        if revision is None or revision.scope != access.own.key or not _carries(access, revision.name):
            raise DeniedError("That revision is not here: its skill was moved or purged.")
        before = await self._database.read(revisions.content_before, revision)
        after = await self._database.read(revisions.content, revision)
        text = (await asyncio.to_thread(cards.shown_diff, before, after, self._secrets)).text
        text = text or ("The text did not change." if before == after else "Only a credential changed.")
        value = f"{access.channel.id} {revision.id}"
        pieces, footer = page_of(split_text(text, PAGE_CHARS), 1, page, Action.REVISION, value)
        back = Button("History", Action.HISTORY, f"{access.channel.id} {revision.name}")
        actions = buttons(back) if after is None else buttons(Button("Restore", Action.RESTORE, value, "primary"), back)
        parts = (line(Bold(revision.name)), *_summary(revision, None), *map(Code, pieces), *footer, actions)
        return Card(f"Revision {revision.number}", parts)

    async def open(self, access: Access, name: str) -> tuple[str, LoadedSkill, str]:
        """Gives the skill's name first, since an old one leads to it too."""
        view = await self._library.view(access)
        moved = None if name in view.skills else await self._library.moved(view, name)
        name = (moved and moved[1]) or name
        try:
            if opened := await self._library.open(view, name):
                return name, opened, decode(opened.raw)
        except UnusableError as error:
            raise DeniedError(f"{name} cannot be read. {error}") from error
        raise DeniedError(await self._no_such_skill(view, name))

    async def _past(self, access: Access, name: str) -> list[Revision]:
        return await self._database.read(revisions.under_name, access.own.key, name) if _carries(access, name) else []

    async def _no_such_skill(self, view: SkillView, name: str) -> str:
        moved = await self._library.moved(view, name)
        if moved and not moved[1] and (channel := Scope.parse(moved[0]).id):
            where = await self._directory.with_names(f"#{channel}")  # which names no private channel
            if where != f"#{channel}":
                return f"{name} was moved to {where}."
        return await self._library.no_such_skill(view, name)

    async def _flags(self, access: Access, name: str, opened: LoadedSkill) -> list[Part]:
        """Their reasons are for those who decide them."""
        is_flagged = any(each.doubt is Doubt.FLAGGED for each in opened.cautions)
        if not (is_flagged and await self._policy.decides(access, opened.scope or access.own)):
            return []
        raised = await self._database.read(flags.waiting, opened.scope.key if opened.scope else BUNDLED, name)
        return [
            line(
                cards.who(each.author),
                f": {cards.shortened(each.reason or 'No reason was given.')}",
                button=Button("Dismiss", Action.DISMISS, each.id),
            )
            for each in raised[:_FLAGS_SHOWN]
        ]

    async def _rows(self, access: Access, view: SkillView, names: Sequence[str]) -> list[Part]:
        rows: list[Part] = []
        for name in names:
            description = " ".join((await masked(start_of(view.skills[name].description, 1000), self._secrets)).split())
            rows.append(line(Bold(name), button=Button("Show", Action.SHOW, f"{access.channel.id} {name}")))
            rows.append(note(description if len(description) <= 200 else f"{description[:200]}…"))
            if (source := view.source_of(name)) and (doubts := await self._library.cautions(source.scope, name)):
                rows.append(note(f"⚠️ {' '.join(doubts)}"))
        return rows


def _carries(access: Access, name: str) -> bool:
    return bool(access.reads) and (access.loadout is None or name in access.loadout)


def _origin(access: Access, opened: LoadedSkill) -> tuple[Span, ...]:
    if opened.scope is None:
        return (" · bundled",)
    return () if opened.scope == access.own else (" · from ", cards.where(opened.scope.key))


def _summary(revision: Revision, button: Button | None) -> list[Part]:
    approved: tuple[Span, ...] = (" · approved by ", cards.who(revision.approver)) if revision.approver else ()
    by = (f" · {revision.action} by ", cards.who(revision.author), *approved)
    head = line(Bold(f"Revision {revision.number}"), *by, button=button)
    return [head, note(" · ".join(filter(None, [cards.when(revision.at), revision.reason])))]
