"""A scope's skills as they are kept in memory, and the several scopes that one actor sees and searches as one."""

import asyncio
from collections.abc import Awaitable, Callable, Container, Hashable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from app.access.resolver import Loadout
from skills_store.disk.folder import SkillFolder
from skills_store.disk.listing import Broken, Listing, StoredSkill
from skills_store.markdown.links import Pages
from skills_store.markdown.outline import Outline
from skills_store.names import name_from_folder
from skills_store.scopes import Scope
from skills_store.search.index import Hit, Index, Match, Meaning, fits_in, hits_and_names, match
from skills_store.search.linked import NO_LINKS, Linked
from skills_store.search.passages import Passage
from skills_store.search.profiles import Profile, profiles_of
from state.background import give_way

if TYPE_CHECKING:
    from app.search.vectors import Matrix


class CachedScope:
    """One scope's folder, or with no scope the bundled one."""

    def __init__(self, scope: Scope | None, folder: SkillFolder) -> None:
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
        self._index = Index(folder.cache)
        self._indexing = asyncio.Lock()
        self._indexed: Listing | None = None
        self._lacks_bodies = False  # its index was made in a hurry

    @property
    def skills(self) -> Mapping[str, StoredSkill]:
        return self.listing.skills if self.listing else {}

    @property
    def is_half_indexed(self) -> bool:
        return self._lacks_bodies or self._indexing.locked()

    def has_indexed(self, skills: Mapping[str, StoredSkill]) -> bool:
        """Whether its index holds just these skills, and will until the event loop runs again."""
        return self._indexed is self.listing and self.skills is skills and not self._indexing.locked()

    async def index(self, *, hurry: bool = False) -> Index:
        def will_do() -> bool:
            return self._indexed is self.listing and (hurry or not self._lacks_bodies)

        async def sync() -> None:
            async with self._indexing:
                if not will_do():
                    listing = self.listing
                    whole = await asyncio.to_thread(self._index.sync, self.skills, hurry=hurry)
                    self._indexed, self._lacks_bodies = listing, not whole

        if not will_do():
            await asyncio.shield(sync())  # a turn that is stopped must not free the lock while the thread goes on
        return self._index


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
        self.skills: Mapping[str, StoredSkill] = self.layers[0][1] if self.layers else {}
        if len(self.layers) > 1:
            merged: dict[str, StoredSkill] = {}
            for _, skills in self.layers + self.layers[::-1]:  # first for the order, then so that the nearer wins
                merged.update(skills)
            self.skills = merged

    @property
    def scopes(self) -> list[Scope]:
        """The scopes that have a skill in view."""
        return [cached.scope for cached, _ in self.layers if cached.scope]

    @property
    def state(self) -> Hashable:
        """A value that differs once a search may find something else."""
        return tuple((it.scope, it.version, it.is_half_indexed, len(skills)) for it, skills in self.layers)

    def why_unusable(self, name: str) -> str | None:
        own = (each for each in self.broken if name_from_folder(each.path.parent.name) == name)
        return next((each.problem.message for each in own), None)

    def source_of(self, name: str) -> CachedScope | None:
        return next((cached for cached, skills in self.layers if name in skills), None)

    def profiles(self) -> dict[str, Profile]:
        """Each skill's profile. Blocks, but takes no lock, or a save could wait for the background."""
        profiles: dict[str, Profile] = {}
        for cached, skills in reversed(self.layers):
            known = cached.profiles = profiles_of(cached.skills, cached.profiles, cached.folder.cache, give_way)
            profiles |= {name: profile for name, profile in known.items() if name in skills}
        return profiles

    async def meaning(self) -> Meaning | None:
        """Likeness to these skills by meaning, or None while words alone must do."""
        return await self._meaning([cached for cached, _ in self.layers]) if self.layers else None

    async def search(self, text: str, limit: int, *, hurry: bool = False, among: Container[str] = ()) -> list[Hit]:
        return (await self.hits_and_names(text, limit, 0, hurry=hurry, among=among))[0]

    async def hits_and_names(
        self, text: str, limit: int, more: int, *, hurry: bool, among: Container[str] = ()
    ) -> tuple[list[Hit], list[str]]:
        keep = (lambda position, name: name in among and self.shows(position, name)) if among else self.shows
        find = partial(hits_and_names, await self.indexes(hurry), text, limit, more)
        if meaning := await self.meaning():
            return await asyncio.to_thread(find, keep, meaning)
        shows_all = not among and len(self.layers) == 1 and self.layers[0][0].has_indexed(self.skills)
        return find(None if shows_all else keep, None)

    async def match(self, text: str, linked: Linked = NO_LINKS) -> Match:
        indexes, meaning = await self.indexes(), await self.meaning()
        return await asyncio.to_thread(match, indexes, text, keep=self.shows, meaning=meaning, linked=linked)

    async def fits(self, text: str, name: str, outline: Outline, *, as_listed: bool) -> list[tuple[Passage, float]]:
        """How well each passage of a skill's text fits. Its vectors count only if that text is `as_listed`."""
        position = next(at for at in range(len(self.layers)) if self.shows(at, name))
        indexes, meaning = await self.indexes(), await self.meaning() if as_listed else None
        return await asyncio.to_thread(fits_in, indexes, text, position, name, outline, meaning)

    async def indexes(self, hurry: bool = False) -> list[Index]:
        return [await cached.index(hurry=hurry) for cached, _ in self.layers]

    def shows(self, position: int, name: str) -> bool:
        return name in self.skills and self.skills[name] is self.layers[position][1].get(name)


def _broken_within(cached: CachedScope, loadout: Loadout) -> tuple[Broken, ...]:
    broken = cached.listing.broken if cached.listing else ()
    if loadout is None:
        return broken
    return tuple(each for each in broken if any(name_from_folder(part) in loadout for part in each.path.parts[-2:]))


def _within(skills: Mapping[str, StoredSkill], loadout: Loadout) -> Mapping[str, StoredSkill]:
    return skills if loadout is None else {name: skills[name] for name in sorted(loadout) if name in skills}
