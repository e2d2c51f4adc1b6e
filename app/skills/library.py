"""The skills on disk as a turn sees them, kept in memory and checked for change without being read again."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass

import structlog
from cachetools import LRUCache

from app.access.resolver import Loadout, Room
from app.skills.catalog import RANKED, Catalog, complete_catalog, ranked_catalog
from app.skills.ledger import Ledger
from skills_store.folder import Broken, Listing, Skill, SkillFolder
from skills_store.index import Hit, Index, search
from skills_store.names import name_from_folder
from skills_store.scopes import Scope
from state import revisions
from state.database import Database
from state.revisions import Head

log = structlog.get_logger()

SWEEP_S = 2.0
SKILLS_IN_MEMORY = 25_000  # across scopes; the scope that was used longest ago goes first
_EMPTY_SHELF = 5  # what a shelf costs with nothing on it, in skills


class Shelf:
    """One scope's folder, or with no scope the bundled one."""

    def __init__(self, scope: Scope | None, folder: SkillFolder) -> None:
        self.scope = scope
        self.folder = folder
        self.listing: Listing | None = None
        self.version = -1
        self.swept_at = 0.0
        self.busy = asyncio.Lock()
        self._index: Index | None = None
        self._indexed: Listing | None = None

    @property
    def skills(self) -> Mapping[str, Skill]:
        return self.listing.skills if self.listing else {}

    async def index(self) -> Index:
        self._index = self._index or Index()
        if self._indexed is not self.listing:
            async with self.busy:
                await asyncio.to_thread(self._index.sync, self.skills)
                self._indexed = self.listing
        return self._index


@dataclass(frozen=True, slots=True)
class Opened:
    scope: Scope | None
    raw: bytes
    head: Head | None


class View:
    """Shelves, nearest first, each within its loadout. The nearer name wins."""

    def __init__(self, shelves: list[tuple[Shelf, Loadout]]) -> None:
        self.broken = _broken_within(*shelves[0]) if shelves else ()
        narrowed = [(shelf, _within(shelf.skills, loadout)) for shelf, loadout in shelves]
        self._layers = [(shelf, skills) for shelf, skills in narrowed if skills]
        self.skills: Mapping[str, Skill] = self._layers[0][1] if self._layers else {}
        if len(self._layers) > 1:
            merged: dict[str, Skill] = {}
            for _, skills in self._layers:
                merged.update(skills)  # fixes the order
            for _, skills in reversed(self._layers):
                merged.update(skills)
            self.skills = merged

    @property
    def scopes(self) -> list[Scope]:
        """The scopes that have a skill in view."""
        return [shelf.scope for shelf, _ in self._layers if shelf.scope]

    def why_unusable(self, name: str) -> str | None:
        own = (each for each in self.broken if name_from_folder(each.path.parent.name) == name)
        return next((each.problem.message for each in own), None)

    def shelf_of(self, name: str) -> Shelf | None:
        return next((shelf for shelf, skills in self._layers if name in skills), None)

    async def search(self, text: str, limit: int) -> list[Hit]:
        indexes = [await shelf.index() for shelf, _ in self._layers]
        if not indexes:
            return []
        return search(indexes, text, limit=limit, keep=lambda at, name: self.shelf_of(name) is self._layers[at][0])

    async def catalog(self, conversation: str, budget: int) -> Catalog:
        if whole := complete_catalog(self.skills, budget):
            return whole
        return ranked_catalog(self.skills, [hit.name for hit in await self.search(conversation, RANKED)], budget)


class Library:
    def __init__(self, database: Database, ledger: Ledger, bundled: SkillFolder) -> None:
        self._database = database
        self._ledger = ledger
        self._bundled = Shelf(None, bundled)
        self._shelves: LRUCache[Scope, Shelf] = LRUCache(
            SKILLS_IN_MEMORY, getsizeof=lambda shelf: min(len(shelf.skills) + _EMPTY_SHELF, SKILLS_IN_MEMORY // 2)
        )

    async def view(self, room: Room) -> View:
        return await self.view_of(room.reads, bundled=(room.loadout,))

    async def view_of(self, reads: Mapping[Scope, Loadout], *, bundled: tuple[Loadout, ...] = ()) -> View:
        """`bundled` holds the loadout for the bundled skills, if they are to be in view."""
        versions = await self._database.read(revisions.versions, [scope.key for scope in reads]) if reads else {}
        shelves = [(self._shelf(scope), loadout) for scope, loadout in reads.items()]
        shelves += [(self._bundled, loadout) for loadout in bundled]
        for shelf, _ in shelves:
            await self._freshen(shelf, versions.get(shelf.scope.key, 0) if shelf.scope else 0)
        return View(shelves)

    async def is_bundled(self, name: str) -> bool:
        await self._freshen(self._bundled, 0)
        return name in self._bundled.skills

    async def open(self, view: View, name: str) -> Opened | None:
        """A skill's text as it is now, with its revision."""
        shelf = view.shelf_of(name)
        if shelf is None:
            return None
        if shelf.scope is None:
            raw, head = await asyncio.to_thread(shelf.folder.read, name), None
        else:
            raw, head = await self._database.run(self._ledger.read, shelf.scope, name, shelf.folder)
        return None if raw is None else Opened(shelf.scope, raw, head)

    def _shelf(self, scope: Scope) -> Shelf:
        if scope not in self._shelves:
            self._shelves[scope] = Shelf(scope, self._ledger.folder(scope))
        return self._shelves[scope]

    async def _freshen(self, shelf: Shelf, version: int) -> None:
        asked_at = time.monotonic()
        if shelf.version >= version and asked_at - shelf.swept_at <= SWEEP_S:
            return
        async with shelf.busy:
            if shelf.version >= version and asked_at - shelf.swept_at <= SWEEP_S:
                return
            started = time.monotonic()
            listing = await asyncio.to_thread(shelf.folder.sweep)
            if listing is not shelf.listing:
                await self._take_in(shelf, listing)
                if not listing.skills and (listing := await asyncio.to_thread(shelf.folder.sweep)).skills:
                    await self._take_in(shelf, listing)  # the folder was away for just that moment
            shelf.version, shelf.swept_at = max(version, shelf.version), started

    async def _take_in(self, shelf: Shelf, listing: Listing) -> None:
        for broken in set(listing.broken) - set(shelf.listing.broken if shelf.listing else ()):
            log.warning("skill_file_unusable", path=str(broken.path), rule=broken.problem.rule)
        if shelf.scope:
            # In batches, so that a large new folder does not keep messages from being stored.
            for names in await self._database.run(self._ledger.unrecorded, shelf.scope, listing):
                await self._database.run(self._ledger.record, shelf.scope, names, shelf.folder)
        shelf.listing = listing
        if shelf.scope:
            self._shelves[shelf.scope] = shelf  # weighs it again


def _broken_within(shelf: Shelf, loadout: Loadout) -> tuple[Broken, ...]:
    broken = shelf.listing.broken if shelf.listing else ()
    if loadout is None:
        return broken
    return tuple(each for each in broken if any(name_from_folder(part) in loadout for part in each.path.parts[-2:]))


def _within(skills: Mapping[str, Skill], loadout: Loadout) -> Mapping[str, Skill]:
    return skills if loadout is None else {name: skills[name] for name in sorted(loadout) if name in skills}
