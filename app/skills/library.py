"""The skills on disk as a turn sees them, kept in memory and checked for change without being read again."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakSet

import structlog
from cachetools import LRUCache

from app.access.resolver import Access, Loadout
from app.skills.catalog import RANKED, Catalog, complete_catalog, ranked_catalog
from app.skills.ledger import Ledger
from app.skills.vector_store import VectorStore
from app.skills.writer import no_such_skill, was_moved
from skills_store.cache import WORTH_SAVING, Cache
from skills_store.folder import Broken, Listing, Skill, SkillFolder
from skills_store.index import Hit, Index, Match, Meaning, match, search
from skills_store.index.exact import runbooks_of
from skills_store.index.firing import Firing
from skills_store.links import Pages, may_have_links
from skills_store.names import is_name, name_from_folder
from skills_store.profiles import Profile, profiles_of
from skills_store.scopes import Scope
from skills_store.supporting import Files, SupportingFile, from_json
from state import flags, revisions
from state.database import Database
from state.errors import DatabaseError, StorageError
from state.revisions import Head

if TYPE_CHECKING:
    from app.search.vectors import Matrix

log = structlog.get_logger()

BUNDLED = "bundled"  # stands for the scope of a skill that has none
SWEEP_S = 2.0
SKILLS_IN_MEMORY = 25_000  # across scopes; the scope that was used longest ago goes first
_EMPTY_SCOPE = 5  # what a scope costs with nothing in it, in skills


class CachedScope:
    """One scope's folder, or with no scope the bundled one."""

    def __init__(self, scope: Scope | None, folder: SkillFolder, cache: Cache | None = None) -> None:
        self.scope = scope
        self.folder = folder
        self.listing: Listing | None = None
        self.version = -1
        self.changes = -1  # in all scopes: while there are no more, its version is the latest
        self.swept_at = 0.0
        self.busy = asyncio.Lock()
        self.unrecorded: list[Sequence[str]] = []  # batches of names, too many for a turn to wait for
        self.recording = asyncio.Lock()
        self.matrix: Matrix | None = None  # of these skills or earlier ones
        self.pages: tuple[int, Pages] | None = None  # with the version that they are of
        self.profiles: dict[str, Profile] = {}
        self.profiling = asyncio.Lock()
        self._index = Index(cache)
        self._indexing = asyncio.Lock()
        self._indexed: Listing | None = None
        self.lacks_bodies = False  # its index was made in a hurry

    @property
    def skills(self) -> Mapping[str, Skill]:
        return self.listing.skills if self.listing else {}

    async def index(self, *, hurry: bool = False) -> Index:
        def will_do() -> bool:
            return self._indexed is self.listing and (hurry or not self.lacks_bodies)

        async def sync() -> None:
            async with self._indexing:
                if not will_do():
                    listing = self.listing
                    whole = await asyncio.to_thread(self._index.sync, self.skills, hurry=hurry)
                    self._indexed, self.lacks_bodies = listing, not whole

        if not will_do():
            await asyncio.shield(sync())  # a turn that is stopped must not free the lock while the thread goes on
        return self._index


@dataclass(frozen=True, slots=True)
class LoadedSkill:
    scope: Scope | None
    raw: bytes
    head: Head | None
    flags: int = 0  # that wait

    @property
    def files(self) -> Files:
        return from_json(self.head.files if self.head else None)


class SkillView:
    """Scopes, nearest first, each within its loadout. The nearer name wins."""

    def __init__(
        self,
        scopes: list[tuple[CachedScope, Loadout]],
        meaning: Callable[[list[CachedScope]], Awaitable[Meaning | None]],
    ) -> None:
        self._meaning = meaning
        self.reads = [cached.scope for cached, _ in scopes if cached.scope]  # even those with no skill
        self.broken = _broken_within(*scopes[0]) if scopes else ()
        narrowed = [(cached, _within(cached.skills, loadout)) for cached, loadout in scopes]
        self.layers = [(cached, skills) for cached, skills in narrowed if skills]
        self.skills: Mapping[str, Skill] = self.layers[0][1] if self.layers else {}
        if len(self.layers) > 1:
            merged: dict[str, Skill] = {}
            for _, skills in self.layers:
                merged.update(skills)  # fixes the order
            for _, skills in reversed(self.layers):
                merged.update(skills)
            self.skills = merged

    @property
    def scopes(self) -> list[Scope]:
        """The scopes that have a skill in view."""
        return [cached.scope for cached, _ in self.layers if cached.scope]

    def why_unusable(self, name: str) -> str | None:
        own = (each for each in self.broken if name_from_folder(each.path.parent.name) == name)
        return next((each.problem.message for each in own), None)

    def source_of(self, name: str) -> CachedScope | None:
        return next((cached for cached, skills in self.layers if name in skills), None)

    def narrowed(self, names: Container[str]) -> "SkillView":
        """Unlike a loadout, it has an index of its own, which is quick to build."""
        scopes: list[tuple[CachedScope, Loadout]] = []
        for cached, skills in self.layers:
            scopes.append((few := CachedScope(cached.scope, cached.folder), None))
            few.listing = Listing({name: skill for name, skill in skills.items() if name in names})
        return SkillView(scopes, self._meaning)

    async def meaning(self) -> Meaning | None:
        """None while words alone must do."""
        return await self._meaning([cached for cached, _ in self.layers]) if self.layers else None

    async def search(self, text: str, limit: int, *, hurry: bool = False) -> list[Hit]:
        indexes = await self._indexes(hurry)
        if meaning := await self.meaning():
            return await asyncio.to_thread(search, indexes, text, limit=limit, keep=self._shows, meaning=meaning)
        return search(indexes, text, limit=limit, keep=self._shows)

    async def match(self, text: str) -> Match:
        indexes = await self._indexes()
        return await asyncio.to_thread(match, indexes, text, keep=self._shows, meaning=await self.meaning())

    async def runbooks_of(self, firing: Firing) -> list[str]:
        indexes = await self._indexes()
        return await asyncio.to_thread(runbooks_of, indexes, firing, self._shows)

    async def catalog(self, conversation: str, budget: int) -> Catalog:
        if whole := complete_catalog(self.skills, budget):
            return whole
        hits = await self.search(conversation, RANKED, hurry=True)  # the model judges, and can search for more
        return ranked_catalog(
            self.skills, [hit.name for hit in hits], budget, by_meaning=any(hit.likeness for hit in hits)
        )

    async def _indexes(self, hurry: bool = False) -> list[Index]:
        return [await cached.index(hurry=hurry) for cached, _ in self.layers]

    def _shows(self, position: int, name: str) -> bool:
        return name in self.skills and self.skills[name] is self.layers[position][1].get(name)


class Library:
    def __init__(self, database: Database, ledger: Ledger, bundled: SkillFolder) -> None:
        self._database = database
        self._ledger = ledger
        self._bundled = CachedScope(None, bundled)
        self.vectors: VectorStore | None = None  # once the indexer has loaded a search model
        self._lacking: set[Scope | None] = set()
        self._loading = asyncio.Lock()
        self._in_memory: WeakSet[CachedScope] = WeakSet([self._bundled])  # to look into the cache counts as a use
        self._cache: LRUCache[Scope, CachedScope] = LRUCache(
            SKILLS_IN_MEMORY, getsizeof=lambda cached: min(len(cached.skills) + _EMPTY_SCOPE, SKILLS_IN_MEMORY // 2)
        )

    async def view(self, access: Access) -> SkillView:
        return await self.view_of(access.reads, bundled=(access.loadout,))

    async def view_of(self, reads: Mapping[Scope, Loadout], *, bundled: tuple[Loadout, ...] = ()) -> SkillView:
        """`bundled` holds the loadout for the bundled skills, if they are to be in view."""
        scopes = await self._fresh_scopes(reads, bundled)
        for cached, _ in scopes:
            await self._record_rest(cached)
        return SkillView(scopes, self._meaning)

    async def view_to_answer(self, access: Access, changes: int) -> SkillView:
        """As of `revisions.changes`, or later. It does not wait for the revisions of many new or changed files."""
        return SkillView(await self._fresh_scopes(access.reads, (access.loadout,), changes), self._meaning)

    async def warm(self, *, hurry: bool) -> None:
        """Gets the large scopes ready to be searched, as far as they fit in memory."""
        room = SKILLS_IN_MEMORY
        for scope, size in await asyncio.to_thread(self._ledger.sizes):
            if WORTH_SAVING <= size <= room:
                room -= size
                with suppress(DatabaseError):  # its first turn will say so
                    view = SkillView(await self._fresh_scopes({scope: None}, ()), self._meaning)
                    await view.search("runbook", 1, hurry=hurry)

    async def catch_up(self) -> None:
        """Does what turns did not wait for: the rest of an index, and the revisions of many files."""
        for cached in [each for each in self._in_memory if each.lacks_bodies or each.unrecorded]:
            if cached.lacks_bodies:
                await cached.index()
            with suppress(StorageError):  # one scope's folder is away, which the others need not wait for
                await self._record_rest(cached)

    async def fresh(self, scope: Scope | None) -> CachedScope:
        """With no scope, the bundled skills."""
        await self.view_of({scope: None} if scope else {}, bundled=() if scope else (None,))
        return self._cached(scope) if scope else self._bundled

    def take_lacking(self) -> set[Scope | None]:
        """The scopes in which a search has missed some vectors since this was last asked."""
        lacking, self._lacking = self._lacking, set()
        return lacking

    async def is_bundled(self, name: str) -> bool:
        await self._freshen(self._bundled, 0)
        return name in self._bundled.skills

    async def open(self, view: SkillView, name: str) -> LoadedSkill | None:
        """A skill's text as it is now, with its revision."""
        cached = view.source_of(name)
        if cached is None:
            return None
        return await self._database.run(self._load, cached, name)

    async def moved(self, view: SkillView, name: str) -> tuple[str, str | None] | None:
        """Where the skill that had this name is now: its scope, and its name if that is in view."""
        for scope in view.reads if is_name(name) else ():
            if now := (await self._database.read(revisions.moved_from, scope.key)).get(name):
                there = view.source_of(now[1])
                if there and there.scope and there.scope.key == now[0]:
                    return now
                return None if now[0] == scope.key else (now[0], None)  # a loadout hides it, or it has left
        return None

    async def no_such_skill(self, view: SkillView, name: str) -> str:
        moved = await self.moved(view, name)
        return was_moved(name, moved[1]) if moved else no_such_skill(name, list(view.skills))

    async def profiles(self, view: SkillView) -> dict[str, Profile]:
        profiles: dict[str, Profile] = {}
        for cached, skills in reversed(view.layers):
            async with cached.profiling:
                cached.profiles = await asyncio.to_thread(
                    profiles_of, cached.skills, cached.profiles, cached.folder.cache
                )
            profiles |= {name: profile for name, profile in cached.profiles.items() if name in skills}
        return profiles

    async def links(self, view: SkillView, name: str, text: str) -> dict[str, str]:
        """The skill that each link in a skill's text leads to, by the link's target."""
        cached = view.source_of(name)
        if cached is None or not may_have_links(text):
            return {}
        return await asyncio.to_thread((await self.pages(cached)).resolve_all, text, name, view.skills)

    async def pages(self, cached: CachedScope) -> Pages:
        if cached.pages is None or cached.pages[0] != cached.version:
            version = cached.version
            key = cached.scope.key if cached.scope else BUNDLED
            origins = await self._database.read(revisions.origins, key)
            moved = await self._database.read(revisions.moved_from, key)
            renamed = {old: name for old, (scope, name) in moved.items() if scope == key}
            cached.pages = version, await asyncio.to_thread(Pages, origins, renamed)
        return cached.pages[1]

    def stored(self, file: SupportingFile) -> Path:
        return self._ledger.files.path(file.digest)

    def _load(self, cached: CachedScope, name: str) -> LoadedSkill | None:
        scope = cached.scope
        raw, head = self._ledger.read(scope, name, cached.folder) if scope else (cached.folder.read(name), None)
        if raw is None:
            return None
        with self._database.transaction(writes=False) as connection:
            return LoadedSkill(scope, raw, head, flags.count(connection, scope.key if scope else BUNDLED, name))

    async def _meaning(self, scopes: list[CachedScope]) -> Meaning | None:
        """Loads what is stored, and never waits for vectors to be made."""
        if self.vectors is None:
            return None
        matrices = []
        for cached in scopes:
            async with self._loading:
                matrix = cached.matrix
                if matrix is None or matrix.skills is not cached.skills:
                    matrix = await asyncio.to_thread(self.vectors.matrix, cached.skills, cached.matrix)
                    cached.matrix = matrix or cached.matrix
            if matrix is None:
                self._lacking.add(cached.scope)
                return None
            matrices.append(matrix)
        return self.vectors.meaning(matrices)

    async def _fresh_scopes(
        self, reads: Mapping[Scope, Loadout], bundled: tuple[Loadout, ...], changes: int | None = None
    ) -> list[tuple[CachedScope, Loadout]]:
        scopes = [(self._cached(scope), loadout) for scope, loadout in reads.items()]
        keys = [each.scope.key for each, _ in scopes if each.scope and (changes is None or each.changes != changes)]
        versions = await self._database.read(revisions.versions, keys) if keys else {}
        scopes += [(self._bundled, loadout) for loadout in bundled]
        for cached, _ in scopes:
            await self._freshen(cached, versions.get(cached.scope.key, 0) if cached.scope else 0)
            cached.changes = cached.changes if changes is None else changes
        return scopes

    def _cached(self, scope: Scope) -> CachedScope:
        if scope not in self._cache:
            self._cache[scope] = CachedScope(scope, folder := self._ledger.folder(scope), folder.cache)
            self._in_memory.add(self._cache[scope])
        return self._cache[scope]

    async def _freshen(self, cached: CachedScope, version: int) -> None:
        asked_at = time.monotonic()
        if cached.version >= version and asked_at - cached.swept_at <= SWEEP_S:
            return
        async with cached.busy:
            if cached.version >= version and asked_at - cached.swept_at <= SWEEP_S:
                return
            started = time.monotonic()
            listing = await asyncio.to_thread(cached.folder.sweep)
            if listing is not cached.listing:
                await self._record(cached, listing)
                if not listing.skills and (listing := await asyncio.to_thread(cached.folder.sweep)).skills:
                    await self._record(cached, listing)  # the folder was away for just that moment
            cached.version, cached.swept_at = max(version, cached.version), started

    async def _record(self, cached: CachedScope, listing: Listing) -> None:
        for broken in set(listing.broken) - set(cached.listing.broken if cached.listing else ()):
            log.warning("skill_file_unusable", path=str(broken.path), rule=broken.problem.rule)
        if cached.scope:
            cached.unrecorded = await self._database.run(self._ledger.unrecorded, cached.scope, listing)
            if sum(map(len, cached.unrecorded)) < WORTH_SAVING:
                await self._record_rest(cached)
        cached.listing = listing
        if cached.scope:
            self._cache[cached.scope] = cached  # weighs it again

    async def _record_rest(self, cached: CachedScope) -> None:
        async with cached.recording:
            while cached.scope and (batches := cached.unrecorded):
                await self._database.run(self._ledger.record, cached.scope, batches[0], cached.folder)
                del batches[0]


def _broken_within(cached: CachedScope, loadout: Loadout) -> tuple[Broken, ...]:
    broken = cached.listing.broken if cached.listing else ()
    if loadout is None:
        return broken
    return tuple(each for each in broken if any(name_from_folder(part) in loadout for part in each.path.parts[-2:]))


def _within(skills: Mapping[str, Skill], loadout: Loadout) -> Mapping[str, Skill]:
    return skills if loadout is None else {name: skills[name] for name in sorted(loadout) if name in skills}
