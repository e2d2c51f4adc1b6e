"""One name for each skill of several channels, beside the coding CLIs' own."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import TypeVar

from adapters.client.channel_skills import ChannelSkills
from adapters.client.record import PulledSkill
from loadouts.backends import BACKENDS
from skills_store.format.portable import portable
from skills_store.names import conforming, name_from_folder

T = TypeVar("T")

# The names that any CLI holds, each in place of a scope. With every CLI's, a skill has one name in all folders.
BUILT_IN = {name: "built in" for backend in BACKENDS.values() for name in backend.own_names}


def has_older_name(name: str, written: PulledSkill) -> bool:
    """Whether a copy has a name that a new one would not get. It keeps that, since loadouts and habits use it."""
    return name in BUILT_IN or (written.name is not None and name != conforming(name))


def with_local_names(sources: Sequence[ChannelSkills], held: Mapping[str, str] | None = None) -> list[ChannelSkills]:
    """The sources, with a prefix on each name that is taken: by an earlier one, even while it fails, or in `held`."""
    owners = dict(held or {})
    for source in sources:
        for name in source.names:
            owners.setdefault(name, source.scope)
    named = []
    for source in sources:
        local: dict[str, str] = {}
        for name in (name for name in source.names if owners[name] != source.scope):
            free = (it for it in _prefixed(source, name, owners) if it not in source.names and it not in local.values())
            local[name] = next(each for each in free if owners.get(each, source.scope) == source.scope)
            owners[local[name]] = source.scope
        named.append(_renamed(source, local) if local else source)
    return named


def _prefixed(source: ChannelSkills, name: str, owners: Mapping[str, str]) -> Iterator[str]:
    """Names to try, best first. A copy that was pulled under a spelling that does not conform keeps it."""
    prefix = name_from_folder(source.channel.lstrip("#@"))
    for number in count(1):
        spelt = name_from_folder(f"{prefix}-{number}-{name}" if number > 1 else f"{prefix}-{name}")
        yield spelt if owners.get(spelt) == source.scope else conforming(spelt)


def _renamed(source: ChannelSkills, local: Mapping[str, str]) -> ChannelSkills:
    def keyed(by_name: Mapping[str, T]) -> dict[str, T]:
        return {local.get(name, name): value for name, value in by_name.items()}

    def pointed(to_names: Mapping[str, str]) -> dict[str, str]:
        return {key: local.get(name, name) for key, name in to_names.items()}

    anew = {
        name: replace(portable(local[name], skill.text.encode()), warning=skill.warning)
        for name, skill in source.skills.items()
        if name in local
    }
    return replace(
        source,
        skills=keyed(source.skills | anew),
        skipped=keyed(source.skipped),
        supporting=keyed(source.supporting),
        fetched=keyed(source.fetched),
        links=keyed({name: pointed(links) for name, links in source.links.items()}),
        renamed=pointed(source.renamed),
        originals={new: name for name, new in local.items()},
    )
