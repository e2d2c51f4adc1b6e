"""What a check of the whole library needs to know of each skill, so that a file is read only when it has changed."""

import os
import posixpath
import re
from collections.abc import Container, Mapping
from contextlib import suppress
from dataclasses import dataclass

from skills_store import metadata
from skills_store.copies import Sketch, sketch_of
from skills_store.document import decode, parse, read_file
from skills_store.folder import Skill
from skills_store.index.finds import written_in
from skills_store.links import Link, Pages, links_in
from skills_store.problems import UnusableError

SOURCE = "Source: "  # starts the line that links a skill to the thread that it came from

_SOURCE = re.compile(rf"{SOURCE}(http\S{{1,300}})")


@dataclass(frozen=True, slots=True)
class Profile:
    digest: str
    sketch: Sketch
    owner: str
    review_days: float
    finds: tuple[str, ...]
    links: tuple[Link, ...]
    sources: tuple[str, ...]


def profiles_of(skills: Mapping[str, Skill], known: Mapping[str, Profile]) -> dict[str, Profile]:
    """Blocks."""
    profiles = {}
    for name, skill in skills.items():
        with suppress(UnusableError):  # changed since the sweep, and the next one reports it
            profiles[name] = known[name] if name in known and known[name].digest == skill.digest else _read(skill)
    return profiles


def broken_links(skill: Skill, profile: Profile, pages: Pages, skills: Container[str]) -> list[str]:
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


def _read(skill: Skill) -> Profile:
    document = parse(decode(read_file(skill.path)))
    return Profile(
        skill.digest,
        sketch_of(skill.name, document),
        metadata.value_in(document.fields, metadata.OWNER),
        metadata.review_days(document.fields),
        tuple(written_in(document.fields)),
        tuple({link.target: link for link in links_in(document.body)}.values()),
        tuple(_SOURCE.findall(document.body)),
    )
