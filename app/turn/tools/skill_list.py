"""What `skill_list` gives: the few skills that match a query, with their matching lines, or a page of all of them."""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from app.skills.catalog import shortened
from app.skills.cautions import Caution
from app.skills.library import Library
from app.skills.view import SkillView
from app.turn.progress import Turn
from app.turn.tools.skill_arguments import ListSkills
from skills_store.format.document import decode, parse
from skills_store.format.excerpts import section_note
from skills_store.guard import mask
from skills_store.guard.masking import masked
from skills_store.markdown.outline import joined
from skills_store.problems import UnusableError
from skills_store.search.index import Hit, unknown_words
from skills_store.search.words import stems_in

RESULTS = 5  # of a query, on a page
PAGE = 50
_DESCRIPTION_CHARS = 200
_LINES, _LINE_CHARS = 2, 200
_BROKEN_SHOWN = 5


@dataclass(repr=False)
class SkillList:
    library: Library
    secrets: Sequence[str]

    async def run(self, turn: Turn, view: SkillView, asked: ListSkills) -> str:
        query, page = (asked.query or "").strip(), asked.page or 1
        size = RESULTS if query else PAGE
        start = min((page - 1) * size, len(view.skills))
        lead, entries = await (self._found(view, query, start) if query else self._all(view, start))
        held = turn.progress.held_changes
        for name in entries:
            if (cached := view.source_of(name)) and cached.scope:
                turn.progress.add_copy(cached.scope.key, name)
        lines = [entry for name, entry in list(entries.items())[:size] if name not in held]
        if len(entries) > size:
            lines.append(f"There are more: ask for page {page + 1}.")
        if page == 1:
            proposed = {name: parse(decode(each.after)).description for name, each in held.items() if each.after}
            lines += [_entry(name, f"(proposed) {about}") for name, about in proposed.items()]
        if not lines:
            lines.append("Nothing matches. Try other words, or no query." if query else "There are none on this page.")
        for each in view.broken[:_BROKEN_SHOWN] if page == 1 else ():
            lines.append(f"Unusable file {each.path.parent.name}/{each.path.name}: {each.problem.message}")
        return await masked("\n".join([f"Skills here: {len(view.skills)}. {lead}".strip(), *lines]), self.secrets)

    async def _all(self, view: SkillView, start: int) -> tuple[str, dict[str, str]]:
        cautions = await self.library.all_cautions(view)
        names = sorted(view.skills, key=lambda name: (name not in cautions, name))[start : start + PAGE + 1]
        doubted = f"the first {len(cautions)}" if cautions else "none"
        lead = f"Flagged, in conflict, or overdue by their review_days: {doubted}."
        return lead, {name: _entry(name, view.skills[name].description, cautions.get(name, ())) for name in names}

    async def _found(self, view: SkillView, query: str, start: int) -> tuple[str, dict[str, str]]:
        hits = (await view.search(query, start + RESULTS + 1))[start:]
        unknown = await asyncio.to_thread(unknown_words, await view.indexes(), mask(query, self.secrets), view.shows)
        lead = f"No skill has the words: {', '.join(unknown)}." if unknown else ""
        return lead, {hit.name: await self._result(view, hit, query) for hit in hits}

    async def _result(self, view: SkillView, hit: Hit, query: str) -> str:
        entry = _entry(hit.name, view.skills[hit.name].description)
        with suppress(UnusableError):  # a read will say why
            if opened := await self.library.open(view, hit.name):
                lines = await asyncio.to_thread(self._matching_lines, opened.raw, hit.anchor, query)
                entry = _entry(hit.name, view.skills[hit.name].description, opened.cautions)
                entry += section_note(hit.path, hit.anchor, self.secrets)
                entry += "".join(f"\n  > {shortened(line, _LINE_CHARS)}" for line in lines)
        return entry

    def _matching_lines(self, raw: bytes, anchor: str, query: str) -> list[str]:
        """The lines of a section that have most of the query's words, in their order."""
        outline, wanted = parse(decode(raw)).outline(), set(stems_in(query))
        section = (outline.find(anchor) if anchor else None) or outline.opening
        lines = [each for line in mask(joined(section.content), self.secrets).splitlines() for each in _pieces(line)]
        shared = {line: len(wanted.intersection(stems_in(line))) for line in lines}
        best = sorted(filter(shared.get, shared), key=lambda line: -shared[line])[:_LINES]
        return [line for line in shared if line in best]


def _pieces(line: str) -> list[str]:
    """A line or, if it is a whole paragraph, its sentences."""
    return [line.strip()] if len(line) <= _LINE_CHARS else line.strip().split(". ")


def _entry(name: str, description: str, cautions: Iterable[Caution] = ()) -> str:
    doubts = "".join(f"\n  {each.about(name)}" for each in cautions)
    return f"- {name}: {shortened(description, _DESCRIPTION_CHARS)}{doubts}"
