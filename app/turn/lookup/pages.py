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
from app.turn.lookup.selection import Selection
from app.turn.progress import Progress
from skills_store.format.document import decode, digest, parse
from skills_store.guard.masking import masked
from skills_store.markdown.inline import as_markdown, plain
from skills_store.markdown.outline import Outline, Section
from skills_store.markdown.pictures import without_pictures
from skills_store.problems import UnusableError
from skills_store.search.index.exact import is_common_heading
from skills_store.search.index.query import ends, query_of

ASKED_FOR_CHARS = 10_000  # of a skill that someone calls for by its name alone
_DESCRIPTION_CHARS = 400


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

    async def for_message(self, text: str, *, named: bool = False) -> Selection:
        """What answers a message: the section that it names, a short skill, or else the section that fits it."""
        outline = self.outline
        section = await messages_section(self.library, self.view, text, self.name, outline)
        if section is None:
            return await asyncio.to_thread(selection.contents, outline)
        if section.number:
            return await self.at(section)
        if (only_names_it := self._only_names_it(text)) and named:
            return await self.at(None)
        if whole := await self.whole():
            return whole
        as_listed = digest(self.file.raw) == self.view.skills[self.name].digest
        fits = [] if only_names_it else await self.view.fits(text, self.name, outline, as_listed=as_listed)
        return await asyncio.to_thread(selection.best_sections, outline, fits, await self._is_common())

    async def whole(self) -> Selection | None:
        """All of it, if it is short."""
        return await asyncio.to_thread(selection.whole_page, self.outline)

    async def at(self, section: Section | None) -> Selection:
        """A section with the rest of its problem or, with none, the whole as far as it fits."""
        if section is None:
            return await asyncio.to_thread(selection.page_start, self.outline, ASKED_FOR_CHARS)
        return await asyncio.to_thread(selection.with_its_problem, self.outline, section, await self._is_common())

    async def at_anchor(self, anchor: str) -> Selection:
        """As `at`. If the section is gone, no other may stand in for it."""
        if anchor and (section := self.outline.find(anchor)):
            return await self.at(section)
        return await (asyncio.to_thread(selection.contents, self.outline) if anchor else self.at(None))

    def give(self, progress: Progress, chosen: Selection) -> str:
        """Cites the skill, and gives the selection under its name."""
        self.cite(progress, chosen.section)
        description = " ".join(self.description.split())
        said = plain(chosen.text).casefold()
        # A description that was made of the title and the first sentence would only repeat them.
        repeats = description.removeprefix(self.outline.title).strip(" .:…").casefold() in said
        is_useful = not (chosen.section or repeats) and len(description) <= _DESCRIPTION_CHARS
        about = description if is_useful else as_markdown(self.outline.title)
        return f"**{self.name}**{about and ': '}{about}\n\n{chosen.text}".strip()

    def cite(self, progress: Progress, section: Section | None) -> None:
        progress.cite(self.name, self.file, self.links, section)
        if section:
            progress.read_in_part.add(self.name)

    async def _is_common(self) -> selection.IsCommon:
        return partial(is_common_heading, await self.view.indexes())

    def _only_names_it(self, text: str) -> bool:
        return query_of(ends(text)).said.keys() <= query_of(f"{self.name} {self.outline.title}").said.keys()


async def open_page(library: Library, view: SkillView, name: str, secrets: Sequence[str]) -> Page | None:
    with suppress(UnusableError):
        if file := await library.open(view, name):
            # All of it, since a piece can lack the label by which a credential is known.
            document = parse(await masked(decode(without_pictures(file.raw)), secrets))
            outline = await asyncio.to_thread(document.outline)
            links = await library.links(view, name, document.body)
            return Page(name, document.description, outline, file, links, library, view)
    return None
