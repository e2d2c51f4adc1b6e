"""The skills that a whole conversation is about, and the catalog that offers them.

Each message is searched by itself, since the one that names the error is lost in a text made of them all.
"""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cachetools import LRUCache

from app.skills import catalog
from app.skills.catalog import MATCHES, Catalog
from app.skills.view import SkillView
from skills_store.disk.listing import StoredSkill
from skills_store.search.index import Hit
from skills_store.search.index.query import ends
from skills_store.search.index.ranking import has_long_page

LAST_PLACES = 3  # kept for the last message's matches, however well the others fit
EARLIER_WEIGHT = 0.9  # of an earlier message's match, beside one of the last
_EARLIER_HITS = 5
_EARLIER_CHARS = 2000
_NAME_CHARS = 30  # about, for how many names to ask for
_REMEMBERED = 2000  # messages
_LISTINGS = 16


@dataclass(frozen=True, slots=True)
class Conversation:
    last: str
    earlier: Sequence[str] = ()
    skills: Sequence[str] = ()  # those that it has been given or has linked to, the latest first


class Catalogs:
    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._earlier: LRUCache[tuple[int, object], list[Hit]] = LRUCache(_REMEMBERED)
        self._fixed: LRUCache[int, tuple[object, str | None, str | None]] = LRUCache(_LISTINGS)

    async def of(self, view: SkillView, conversation: Conversation) -> Catalog:
        skills, budget = view.skills, self._budget
        described, named = self._fixed_parts(skills)
        if described is not None:
            if not any(map(has_long_page, await view.indexes(hurry=True))):
                return Catalog(described)
            hits, _ = await self._ranked(view, conversation)
            return Catalog(described, catalog.best_sections(hits, budget - len(described)))
        if named:
            hits, _ = await self._ranked(view, conversation)
            return Catalog(named, catalog.best_matches(skills, hits, budget - len(named)))
        hits, next_best = await self._ranked(view, conversation, budget // _NAME_CHARS)
        return Catalog("", catalog.matches_and_names(skills, hits, next_best, budget))

    def _fixed_parts(self, skills: Mapping[str, StoredSkill]) -> tuple[str | None, str | None]:
        """The catalog with descriptions, or else with names, if it fits. A listing never changes."""
        if id(skills) not in self._fixed:
            described = catalog.with_descriptions(skills, self._budget)
            named = catalog.only_names(skills, self._budget) if described is None else None
            self._fixed[id(skills)] = skills, described, named
        return self._fixed[id(skills)][1:]

    async def _ranked(self, view: SkillView, said: Conversation, more: int = 0) -> tuple[list[Hit], list[str]]:
        """The conversation's own skills and its matches, best first, and the names of about `more` of the next best."""
        # In a hurry, since the model judges, and can search for more.
        last, next_best = await view.hits_and_names(said.last, MATCHES, more, hurry=True) if said.last else ([], [])
        if not (said.earlier or said.skills):
            return last, next_best
        weighed = [(bool(hit.exact), hit.score, hit) for hit in last]
        for text in dict.fromkeys(said.earlier):
            weighed += [(bool(it.exact), it.score * EARLIER_WEIGHT, it) for it in await self._of_earlier(view, text)]
        others = [hit for *_, hit in sorted(weighed, key=lambda each: each[:2], reverse=True)] if said.earlier else last
        own = await _own(view, said)
        best: dict[str, Hit] = {}
        for hit in (*own, *last[:LAST_PLACES], *others):
            best.setdefault(hit.name, hit)
        described = max(MATCHES, len(own) + LAST_PLACES)
        return list(best.values())[:described], [*list(best)[described:], *next_best]

    async def _of_earlier(self, view: SkillView, text: str) -> list[Hit]:
        """A message's matches, which are remembered, because each later turn of its thread asks for them again."""
        key = hash(text), (view.state, await view.meaning() is None)
        if (hits := self._earlier.get(key)) is None:
            hits = self._earlier[key] = await view.search(ends(text, _EARLIER_CHARS), _EARLIER_HITS, hurry=True)
            await asyncio.sleep(0)  # a search by words alone runs on the event loop
        return [hit for hit in hits if view.shows(hit.position, hit.name)]


async def _own(view: SkillView, said: Conversation) -> list[Hit]:
    """The conversation's skills, each with the headings that fit its last message, if any do."""
    names = [name for name in dict.fromkeys(said.skills) if name in view.skills][:MATCHES]
    found = await view.search(said.last, len(names), hurry=True, among=names) if names and said.last else []
    hits = {hit.name: hit for hit in found}
    return [hits.get(name, Hit(name, 0, 0.0, 0, 0.0, 0)) for name in names]
