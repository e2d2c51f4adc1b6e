"""A skill as lookup mode opens it and writes it into a reply."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from app.skills.library import Library, LoadedSkill
from app.skills.linked import messages_section
from app.skills.view import SkillView
from app.turn.lookup import selection
from app.turn.lookup.headings import section_said
from app.turn.lookup.selection import Selection
from app.turn.progress import Progress
from app.turn.runnable import Runnable, runnable
from skills_store.format.document import decode, digest, parse
from skills_store.guard.masking import masked
from skills_store.markdown.inline import as_markdown, plain
from skills_store.markdown.outline import Outline, Section
from skills_store.markdown.pictures import without_pictures
from skills_store.problems import UnusableError
from skills_store.search.alert_sections import IsCommon
from skills_store.search.alerts import pasted_alert
from skills_store.search.index.exact import is_common_heading
from skills_store.search.index.query import ends, query_of
from skills_store.search.linked import addresses_in

_ASKED_FOR_CHARS = 10_000  # of a skill that someone calls for by its name alone
_DESCRIPTION_CHARS = 200  # beside a text that fills the reply


@dataclass(frozen=True, slots=True, repr=False)
class Page:
    """A skill that has been opened, with credentials masked."""

    name: str
    description: str
    outline: Outline
    file: LoadedSkill
    links: dict[str, str]
    library: Library
    view: SkillView
    is_common: IsCommon

    async def for_message(self, text: str, *, named: bool = False) -> Selection:
        """What answers a message: the section of its alert or link, a short skill, or else the section that fits it."""
        outline, only_names_it = self.outline, self._only_names_it(text)
        section = await messages_section(self.library, self.view, text, self.name, outline)
        if section is not outline.opening and await asyncio.to_thread(_has_alert_or_link, text):
            return await self.at(section)
        if whole := await self.whole(asked_for=named and only_names_it):
            return whole
        # A heading that only has one of its words, as "Restart PgBouncer" has, must win by search.
        if only_names_it or (section and section.number and section.heading in text):
            return await self.at(section)
        as_listed = digest(self.file.raw) == self.view.skills[self.name].digest
        fits = await self.view.fits(text, self.name, outline, as_listed=as_listed)
        said = await asyncio.to_thread(section_said, text, self.name, outline, self.is_common)
        return await asyncio.to_thread(selection.best_sections, outline, fits, self.is_common, said)

    async def whole(self, *, asked_for: bool = False) -> Selection | None:
        """All of it, if it is short. One that was `asked_for` may be longer."""
        room = _ASKED_FOR_CHARS if asked_for else selection.ROOM
        return await asyncio.to_thread(selection.whole_page, self.outline, room)

    async def at(self, section: Section | None) -> Selection:
        """A section with the rest of its problem. If it is gone or unknown, no other may stand in for it."""
        if section is None:
            return await asyncio.to_thread(selection.contents, self.outline)
        return await asyncio.to_thread(selection.with_its_problem, self.outline, section, self.is_common)

    async def at_anchor(self, anchor: str) -> Selection:
        """The section with this anchor or, with none, the whole or its start."""
        if anchor:
            return await self.at(self.outline.find(anchor))
        return await self.whole(asked_for=True) or await self.at(self.outline.opening)

    async def give(self, progress: Progress, chosen: Selection) -> str:
        """Cites the skill, and gives the selection under its name."""
        self.cite(progress, chosen.section)
        await self.offer_run(progress, chosen.steps)
        description = " ".join(self.description.split())
        said = plain(chosen.text).casefold()
        # A description that was made of the title and the first sentence would only repeat them.
        repeats = description.removeprefix(self.outline.title).strip(" .:…").casefold() in said
        room = max(_DESCRIPTION_CHARS, selection.ROOM - len(chosen.text))
        is_useful = not (chosen.section or repeats) and len(description) <= room
        about = description if is_useful else as_markdown(self.outline.title)
        return f"**{self.name}**{about and ': '}{about}\n\n{chosen.text}".strip()

    def cite(self, progress: Progress, section: Section | None, *, in_part: bool = False) -> None:
        progress.cite(self.name, self.file, self.links, section)
        if section or in_part:
            progress.read_in_part.add(self.name)

    async def offer_run(self, progress: Progress, section: Section | None) -> None:
        found = await asyncio.to_thread(runnable, self.outline, section) if section else None
        progress.runnable[self.name] = Runnable(found.section) if found else None  # all of it was shown

    def _only_names_it(self, text: str) -> bool:
        return query_of(ends(text)).said.keys() <= query_of(f"{self.name} {self.outline.title}").said.keys()


def _has_alert_or_link(text: str) -> bool:
    return bool(pasted_alert(text) or addresses_in(ends(text)))


async def open_page(library: Library, view: SkillView, name: str, secrets: Sequence[str]) -> Page | None:
    with suppress(UnusableError):
        if file := await library.open(view, name):
            # All of it, since a piece can lack the label by which a credential is known.
            document = parse(await masked(decode(without_pictures(file.raw)), secrets))
            outline = await asyncio.to_thread(document.outline)
            links = await library.links(view, name, document.body)
            is_common = partial(is_common_heading, await view.indexes())
            return Page(name, document.description, outline, file, links, library, view, is_common)
    return None
