"""What a check of the whole library needs to know of each skill, so that a file is read only when it has changed."""

import os
import posixpath
import re
from array import array
from collections.abc import Callable, Container, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from skills_store.disk.cache import WORTH_SAVING, Cache
from skills_store.disk.listing import StoredSkill
from skills_store.format import metadata
from skills_store.format.document import decode, digest, parse_again, read_file
from skills_store.markdown.conflict_markers import conflict_in
from skills_store.markdown.links import PageLink, Pages, links_in
from skills_store.problems import UnusableError
from skills_store.search.duplicates import Sketch, sketch_of
from skills_store.search.finds import written_in

SOURCE = "Source: "  # starts the line that links a skill to the thread that it came from

_KIND = "profiles"
SOURCE_LINK = re.compile(rf"{SOURCE}(http\S{{1,300}})")


@dataclass(frozen=True, slots=True)
class Profile:
    digest: str
    sketch: Sketch
    owner: str
    review_days: float
    reviewed_at: float | None
    finds: tuple[str, ...]
    links: tuple[PageLink, ...]
    sources: tuple[str, ...]
    markers_at: int | None  # the line of git's conflict markers


def profiles_of(
    skills: Mapping[str, StoredSkill],
    known: Mapping[str, Profile],
    cache: Cache,
    pause: Callable[[], None] = lambda: None,
) -> dict[str, Profile]:
    """Each skill's profile, from `known` or the cache if it is unchanged. Blocks, and calls `pause` before each."""
    known = known or {name: _from_row(*row) for name, *row in cache.load(_KIND)}
    profiles = {}
    for name, skill in skills.items():
        pause()
        with suppress(UnusableError):  # changed since the sweep, and the next one reports it
            profiles[name] = known[name] if name in known and known[name].digest == skill.digest else _read(skill)
    if sum(profile is not known.get(name) for name, profile in profiles.items()) >= WORTH_SAVING:
        cache.save(_KIND, ([name, *_as_row(it)] for name, it in profiles.items()), (it.file for it in skills.values()))
    return profiles


def broken_links(skill: StoredSkill, profile: Profile, pages: Pages, skills: Container[str]) -> list[str]:
    """The targets that are neither a skill nor a file among the scope's."""
    broken = []
    folder = os.path.dirname(skill.file)
    for link in profile.links:
        if (not link.is_page and link.path.startswith(("/", ".."))) or pages.resolve(link, skill.name, skills):
            continue  # a site's own file is none of ours
        within = not posixpath.normpath(posixpath.join("folder", link.path)).startswith(("/", ".."))
        if not (within and os.path.exists(f"{folder}/{link.path}")):
            broken.append(link.target)
    return broken


def _as_row(profile: Profile) -> list[object]:
    sketch, links = profile.sketch, [(it.target, it.kind) for it in profile.links]
    sketched = (sketch.pairs.tobytes().hex(), sketch.title, sketch.alerts, sketch.said)
    plain = profile.owner, profile.review_days, profile.reviewed_at, profile.markers_at
    return [profile.digest, sketched, profile.finds, links, profile.sources, plain]


def _from_row(of: str, sketch: Any, finds: Any, links: Any, sources: Any, plain: Any) -> Profile:
    owner, days, reviewed_at, markers_at = plain
    sketched = Sketch(array("I", bytes.fromhex(sketch[0])), *sketch[1:])
    linked = tuple(PageLink(target, "", kind, 0, 0) for target, kind in links)
    return Profile(of, sketched, owner, days, reviewed_at, tuple(finds), linked, tuple(sources), markers_at)


def _read(skill: StoredSkill) -> Profile:
    raw = read_file(skill.path)
    document, markers = parse_again(text := decode(raw), skill.description), conflict_in(text)
    return Profile(
        digest(raw),
        sketch_of(skill.name, document),
        metadata.value_in(document.fields, metadata.OWNER),
        metadata.review_days(document.fields),
        metadata.reviewed_at(document.fields),
        tuple(written_in(document.fields)),
        tuple({link.target: link for link in links_in(document.body)}.values()),
        tuple(SOURCE_LINK.findall(document.body)),
        markers.line if markers else None,
    )
