"""A skill as a CLI sees it, and the check of a loadout against what is installed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from loadouts.backends import Backend
from loadouts.errors import SkillListError, UnknownSkillError
from skills_store.names import nearest

Source = Literal["user", "project", "plugin", "builtin", "extra"]


@dataclass(frozen=True, slots=True)
class Skill:
    """A skill, under the name that the CLI calls it. One that is compiled into the CLI has no `path`."""

    name: str
    description: str
    source: Source
    path: Path | None = None
    aliases: tuple[str, ...] = field(default=(), repr=False)  # other names that the CLI answers to
    dormant: bool = field(default=False, repr=False)  # off as the CLI comes, though a loadout may name it
    problem: str = field(default="", repr=False)  # why the CLI cannot load it


def skill_names(names: Iterable[str]) -> tuple[str, ...]:
    if isinstance(names, str):
        raise SkillListError(f"skills takes a tuple of names, not a bare string. Write ({names!r},).")
    given = tuple(names) if isinstance(names, Iterable) else (names,)
    if not all(isinstance(name, str) for name in given):
        raise SkillListError(f"skills takes a tuple of names, each a string, not {names!r}.")
    return tuple(dict.fromkeys(given))


def require(backend: Backend, wanted: Iterable[str], found: Sequence[Skill]) -> None:
    usable = {skill.name for skill in found if not skill.problem}
    causes = [_why_missing(backend, name, found, usable) for name in wanted if name not in usable]
    if causes:
        raise UnknownSkillError(" ".join(causes))


def _why_missing(backend: Backend, name: str, found: Sequence[Skill], usable: set[str]) -> str:
    for skill in found:
        if skill.name == name:
            return f"{backend.title} cannot load the skill {name!r} ({skill.path or skill.source}): {skill.problem}."
    near = [skill.name for skill in found if name in skill.aliases] + nearest(name, sorted(usable))
    hint = f" Nearest: {', '.join(dict.fromkeys(near))}." if near else ""
    return f"The skill {name!r} is not installed for {backend.title}.{hint}"
