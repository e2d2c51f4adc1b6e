"""Pages that show the skills within a person's reach."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from urllib.parse import unquote

from app.access.resolver import Access
from app.chat.actions import InChannel, Number
from app.chat.layout import Bold, Button, Buttons, Card, Part, RichText, Span, buttons, line, note
from app.chat.vocabulary import Directory
from app.review import cards
from app.review.decisions import Dismiss
from app.review.requests import still_correct_button
from app.screens.editor import EditSkill, New, Replace
from app.screens.finder import SkillFinder
from app.screens.history import ShowHistory
from app.screens.paging import page_of
from app.screens.sections import no_such_section
from app.screens.skill_text import shown_text
from app.skills.cautions import Doubt
from app.skills.library import BUNDLED, Library, LoadedSkill
from app.skills.missing import was_moved
from app.skills.policy import ChangePolicy
from app.skills.view import SkillView
from skills_store.format.description import is_made_up
from skills_store.format.document import decode, parse
from skills_store.format.header import read_header
from skills_store.format.metadata import OWNER, review_days, value_in
from skills_store.guard.masking import masked, start_of
from skills_store.markdown.links import links_in, with_skill_names
from skills_store.markdown.outline import PATH_MARK
from skills_store.markdown.pictures import without_pictures
from skills_store.phrases import counted, listed
from skills_store.printable import flattened
from skills_store.search.index import Hit
from state.db.database import Database
from state.records import flags

ROWS = 15
_FLAGS_SHOWN = 10
_LINKS_SHOWN = 10
_ANCHOR_CHARS = 300


class ShowList(InChannel, key="list"):
    page: Number = 1


class Show(InChannel, key="show"):
    name: str
    page: Number = 1  # counted from the section
    section: str = ""  # an anchor, at which it opens


def section_link_buttons(text: str, links: Mapping[str, str], channel: str) -> list[Part]:
    """A button for each skill, or section of one, that a text links to. `links` has the skill for each target."""
    found = (
        (links[each.target], unquote(each.target.partition("#")[2])) for each in links_in(text) if each.target in links
    )
    each: dict[Show, str] = {}
    for name, anchor in found:
        opens = Show(channel, name, section="-".join(flattened(anchor[:_ANCHOR_CHARS]).split()))
        is_first = all(it.name != name for it in each)
        each.setdefault(opens, f"Open {name}" if is_first else f"Open {name}{PATH_MARK}{opens.section or 'top'}")
    return [buttons(*(Button(label, opens) for opens, label in list(each.items())[:_LINKS_SHOWN]))] if each else []


@dataclass(repr=False)
class SkillPages:
    database: Database
    directory: Directory
    library: Library
    policy: ChangePolicy
    finder: SkillFinder
    secrets: Sequence[str]

    async def listing(self, access: Access, page: int) -> Card:
        view = await self.library.view(access)
        names, footer = page_of(list(view.skills), ROWS, page, partial(ShowList, access.channel.id))
        count = counted(len(view.skills), "skill") if view.skills else "No skills"
        broken = [note(f"⚠️ {each.path.parent.name} cannot be used: {each.problem.message}") for each in view.broken[:5]]
        new = Button("New skill", New(access.channel.id)) if access.reads else None
        head = line(Bold(f"{count} here"), "" if access.reads else ". Skills are off (skills.enabled).", button=new)
        return Card("Skills", (head, *await self._rows(access, view, names), *broken, *footer))

    async def search(self, access: Access, text: str) -> Card:
        view = await self.library.view(access)
        hits = {hit.name: hit for hit in await view.search(text, 10)}
        head = line(Bold("Best matches" if hits else "No skill matches that."))
        return Card("Search", (head, *await self._rows(access, view, list(hits), hits)))

    async def show(self, access: Access, asked: str, section: str = "", page: int = 1) -> Card:
        name, opened, _ = await self.finder.open(access, asked)
        text, channel = await masked(decode(without_pictures(opened.raw)), self.secrets), access.channel.id
        document = await asyncio.to_thread(parse, text)
        is_written = await asyncio.to_thread(_has_own_description, text)
        shown = await asyncio.to_thread(shown_text, document, section, page, partial(Show, channel, name))
        text = f"{shown.preface}\n\n{shown.markdown}"
        links = await self.library.links(await self.library.view(access), name, text)
        parts: list[Part] = [line(Bold(name), *_origin(access, opened))]
        parts += [note(was_moved(asked, name))] if asked != name else []
        facts = [f"Revision {opened.head.number}, {cards.age(time.time() - opened.head.at)}"] if opened.head else []
        if owner := value_in(document.fields, OWNER):
            facts.append(f"Owner: {await self.directory.with_names(owner[:200])}")
        if every := review_days(document.fields):
            facts.append(f"Reviewed every {counted(every, 'day')}")
        cited = opened.citation(shown.section if shown.key else None)
        source: tuple[Span, ...] = (" · ", cards.source_link(cited)) if cited.url else ()
        parts += [note(" · ".join(facts), *source)] if facts else []
        parts += cards.warning_lines(opened.warnings(name))
        parts += await self._flags(access, name, opened)
        if section and shown.section is None:
            parts.append(line(await masked(no_such_section(name, section), self.secrets), " This is its top."))
        parts += [line(document.description)] if shown.is_top and is_written else []
        parts += shown.menu
        parts += [RichText(with_skill_names(shown.preface, links))] if shown.preface else []
        parts += [note(shown.path)] if shown.path else []
        parts += [RichText(with_skill_names(shown.markdown, links)), *shown.turns]
        parts += [*shown.jumps, *section_link_buttons(text, links, channel)]
        parts += [note(f"Files: {listed(sorted(opened.files), 100)}")] if opened.files else []
        edit = EditSkill(channel, name, section=shown.key)
        actions = [Button("Edit", edit), Button("Find and replace", Replace(channel, name))]
        actions += [still_correct_button(channel, name)] if every else []
        if opened.scope == access.own:
            parts.append(buttons(*actions, Button("History", ShowHistory(channel, name))))
        elif opened.scope in access.changes:
            parts.append(Buttons(tuple(actions)))
        return Card(name, tuple(parts))

    async def _flags(self, access: Access, name: str, opened: LoadedSkill) -> list[Part]:
        """The skill's flags with their reasons, for someone who decides them."""
        is_flagged = any(each.doubt is Doubt.FLAGGED for each in opened.cautions)
        if not (is_flagged and await self.policy.decides(access, opened.scope or access.own)):
            return []
        raised = await self.database.read(flags.waiting, opened.scope.key if opened.scope else BUNDLED, name)
        return [
            line(
                cards.who(each.author),
                f": {cards.shortened(each.reason or 'No reason was given.')}",
                button=Button("Dismiss", Dismiss(each.id)),
            )
            for each in raised[:_FLAGS_SHOWN]
        ]

    async def _rows(
        self, access: Access, view: SkillView, names: Sequence[str], hits: Mapping[str, Hit] | None = None
    ) -> list[Part]:
        rows: list[Part] = []
        for name in names:
            description = " ".join((await masked(start_of(view.skills[name].description, 1000), self.secrets)).split())
            hit = hits.get(name) if hits else None
            path, anchor = (PATH_MARK.join(hit.path), hit.anchor) if hit and hit.path else ("", "")
            safe = await masked(path, self.secrets)
            # An anchor has its heading's words, in a form that the guard would not know.
            show = Show(access.channel.id, name, section=anchor if safe == path else "")
            rows.append(line(Bold(name), button=Button("Show", show)))
            rows += [note(f"Section: {cards.shortened(safe, 200)}")] if safe else []
            rows.append(note(cards.shortened(description, 200)))
            if (source := view.source_of(name)) and (doubts := await self.library.cautions(source.scope, name)):
                rows.append(note(f"⚠️ {' '.join(doubts)}"))
        return rows


def _has_own_description(text: str) -> bool:
    """Whether someone wrote it. One that we made up would only repeat the words below it."""
    header = read_header(text)
    return bool(header.text_of("description")) and not is_made_up(header)


def _origin(access: Access, opened: LoadedSkill) -> tuple[Span, ...]:
    if opened.scope is None:
        return (" · bundled",)
    return () if opened.scope == access.own else (" · from ", cards.where(opened.scope.key))
