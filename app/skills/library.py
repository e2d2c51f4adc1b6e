"""The skills on disk as a turn sees them, kept in memory and checked for change without being read again."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from weakref import WeakSet

import structlog
from cachetools import LRUCache

from app.access.resolver import Access, Loadout
from app.settings.git import GitSettings
from app.skills.cautions import Caution, cautions_for, cautions_in
from app.skills.citations import Citation, file_url
from app.skills.ledger import Ledger
from app.skills.missing import no_such_skill, was_moved
from app.skills.vector_store import VectorStore
from app.skills.view import CachedScope, SkillView
from skills_store.disk.cache import WORTH_SAVING
from skills_store.disk.folder import SkillFolder
from skills_store.disk.listing import Listing
from skills_store.disk.supporting import Files, SupportingFile, from_json
from skills_store.markdown.links import Pages, may_have_links
from skills_store.markdown.outline import Section
from skills_store.names import is_name
from skills_store.problems import UnusableError
from skills_store.scopes import Scope
from skills_store.search.index import Meaning
from skills_store.search.profiles import Profile
from state.db.database import Database
from state.errors import DatabaseError, StorageError
from state.records import revisions, tracking
from state.records.revisions import Head

log = structlog.get_logger()

BUNDLED = "bundled"  # stands for the scope of a skill that has none
SWEEP_S = 2.0
SKILLS_IN_MEMORY = 25_000  # across scopes; the scope that was used longest ago goes first
_EMPTY_SCOPE = 5  # what a scope costs with nothing in it, in skills


def scope_of(view: SkillView, name: str) -> str | None:
    """The key of the scope whose skill has that name here, if one has."""
    if (source := view.source_of(name)) is None:
        return None
    return source.scope.key if source.scope else BUNDLED


@dataclass(frozen=True, slots=True)
class LoadedSkill:
    scope: Scope | None
    raw: bytes
    head: Head | None
    cautions: tuple[Caution, ...] = ()
    also_in: tuple[Scope, ...] = ()  # the other scopes in view that have a skill of this name
    file_url: str = ""  # if it is in git
    ahead: bool = False  # it has a change that this file lacks
    writer: str | None = None  # who last changed its text

    @property
    def files(self) -> Files:
        return from_json(self.head.files if self.head else None)

    def citation(self, section: Section | None = None) -> Citation:
        """What to say of it under a post. `section` is from its masked text, and the opening stands for the whole."""
        scope, also_in = self.scope.key if self.scope else BUNDLED, tuple(each.key for each in self.also_in)
        revision, at = (self.head.number, self.head.at) if self.head else (None, None)
        heading, anchor = (section.heading, section.anchor) if section and section.number else ("", "")
        return Citation(scope, revision, at, also_in, heading, anchor, self.file_url, self.ahead)

    def warnings(self, name: str) -> tuple[str, ...]:
        return tuple(each.about(name) for each in self.cautions)


class Library:
    def __init__(
        self, database: Database, ledger: Ledger, bundled: SkillFolder, git: Mapping[str, GitSettings] | None = None
    ) -> None:
        self._git = git or {}
        self.remotes = list(self._git)  # the names of the git repositories in the settings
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
        """A view of these scopes. `bundled` holds the loadout for the bundled skills, if they are to be in it."""
        scopes = await self._fresh_scopes(reads, bundled)
        for cached, _ in scopes:
            await self._record_rest(cached)
        return SkillView(scopes, self._meaning)

    async def view_to_answer(self, access: Access, changes: int) -> SkillView:
        """A view as of `revisions.changes` or later, which does not wait for the revisions of many changed files."""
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
        for cached in [each for each in self._in_memory if each.is_half_indexed or each.unrecorded]:
            if cached.is_half_indexed:
                await cached.index()
            with suppress(StorageError):  # one scope's folder is away, which the others need not wait for
                await self._record_rest(cached)

    async def fresh(self, scope: Scope | None) -> CachedScope:
        """A scope as it is on disk now, or with no scope the bundled skills."""
        await self.view_of({scope: None} if scope else {}, bundled=() if scope else (None,))
        return self._cached(scope) if scope else self._bundled

    def take_lacking(self) -> set[Scope | None]:
        """The scopes in which a search has missed some vectors since this was last asked."""
        lacking, self._lacking = self._lacking, set()
        return lacking

    async def open(self, view: SkillView, name: str) -> LoadedSkill | None:
        """A skill's text as it is now, with its revision."""
        cached = view.source_of(name)
        if cached is None:
            return None
        loaded = await self._database.run(self._load, cached, name)
        hidden = (each.scope for each, skills in view.layers if each is not cached and name in skills)
        return loaded and replace(loaded, also_in=tuple(filter(None, hidden)))

    async def cautions(self, scope: Scope | None, name: str) -> list[str]:
        """A skill's cautions as sentences, for where it is named and its text is not needed."""
        with suppress(UnusableError):
            if opened := await self._database.run(self._load, self._cached(scope) if scope else self._bundled, name):
                return list(opened.warnings(name))
        return []

    async def all_cautions(self, view: SkillView) -> dict[str, list[Caution]]:
        """The cautions of each skill in view that has any."""
        profiles = await self.profiles(view)
        found: dict[str, list[Caution]] = {}
        for at, (cached, skills) in enumerate(view.layers):
            shown = {name: profiles[name] for name in skills if name in profiles and view.shows(at, name)}
            key = cached.scope.key if cached.scope else BUNDLED
            found |= await self._database.read(cautions_in, key, shown, self.remotes)
        return found

    async def moved(self, view: SkillView, name: str) -> tuple[str, str | None] | None:
        """Where the skill that had this name is now: its scope, and its name if that is in view."""
        for scope in view.reads if is_name(name) else ():
            if now := (await self._database.read(revisions.moved_from, scope.key)).get(name):
                there = view.source_of(now[1])
                if there and there.scope and there.scope.key == now[0]:
                    return now
                return None if now[0] == scope.key else (now[0], None)  # a loadout hides it, or it has left
        return None

    async def name_now(self, view: SkillView, name: str) -> str:
        """The name in view of the skill that had this name, or else this name."""
        moved = None if name in view.skills else await self.moved(view, name)
        return (moved and moved[1]) or name

    async def no_such_skill(self, view: SkillView, name: str) -> str:
        moved = await self.moved(view, name)
        return was_moved(name, moved[1]) if moved else no_such_skill(name, list(view.skills))

    async def profiles(self, view: SkillView) -> dict[str, Profile]:
        return await asyncio.to_thread(view.profiles)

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
            found = cautions_for(connection, scope.key if scope else BUNDLED, name, raw, self.remotes)
            file = tracking.source_file(connection, scope.key, name, self.remotes) if scope else None
            past = revisions.history(connection, scope.key, name) if scope else []
        writer = next((each.author for each in reversed(past) if not each.from_scope), None)  # a move changes no text
        loaded = LoadedSkill(scope, raw, head, tuple(found), writer=writer)
        return replace(loaded, file_url=file_url(file, self._git[file.remote]), ahead=file.ahead) if file else loaded

    async def _meaning(self, scopes: list[CachedScope]) -> Meaning | None:
        """Likeness by the stored vectors, or None if some are lacking. It never waits for them to be made."""
        if self.vectors is None:
            return None
        matrices = []
        for cached in scopes:
            async with self._loading:
                matrix = cached.matrix
                if matrix is None or matrix.skills is not cached.skills or matrix.unfinished:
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
            self._cache[scope] = CachedScope(scope, self._ledger.folder(scope))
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
