"""The skills that a CLI would find, worked out from its folders without starting it."""

import os
import warnings
from collections.abc import Callable, Container, Iterable
from pathlib import Path
from typing import TypeAlias

from loadouts.backends import Backend, backend_with_choice
from loadouts.discovery import claude, codex, files, pi
from loadouts.errors import ConfigError, LoadoutWarning, SkillListError
from loadouts.skill import Skill, Source, require, skill_names

Folder: TypeAlias = str | os.PathLike[str]

_FIND: dict[str, Callable[[Path], list[Skill]]] = {"claude": claude.find, "codex": codex.find, "pi": pi.find}
_READ: dict[str, Callable[[Path, Source], Skill]] = {"claude": claude.read, "codex": codex.read, "pi": pi.read}


def skills(backend: str, where: Folder | None = None, *, extra_skills: Iterable[Folder] = ()) -> list[Skill]:
    """What the CLI would load if it were started in `where` (by default, here), by name."""
    return _loaded(everything(backend_with_choice(backend), where, extra_skills))


def leaving(backend: str, wanted: Iterable[str] | None, where: Folder | None = None) -> list[str]:
    """The names to switch off so that only `wanted` is left."""
    row = backend_with_choice(backend)
    if wanted is None:
        return []
    wanted = skill_names(wanted)
    found = everything(row, where, ())
    require(row, wanted, found)
    return sorted({skill.name for skill in _loaded(found)}.difference(wanted))


def folder_paths(folders: Iterable[Folder]) -> tuple[Path, ...]:
    if isinstance(folders, str | os.PathLike):
        raise SkillListError(f"extra_skills takes a tuple of folders. Write ({os.fspath(folders)!r},).")
    return tuple(Path(os.path.abspath(os.path.expanduser(folder))) for folder in folders)


def extras(
    backend: Backend, folders: Iterable[Folder], installed: Iterable[Skill], wanted: Container[str] | None = None
) -> list[Skill]:
    """The skills in those folders. One may replace a built-in, but never a skill that the user installed."""
    taken = {skill.name: skill for skill in installed if skill.source != "builtin" and not skill.problem}
    found = []
    for path in (path for folder in folder_paths(folders) for path in _skill_files(folder)):
        skill = _READ[backend.name](path, "extra")
        holder = taken.setdefault(skill.name, skill)
        if holder is skill:
            found.append(skill)
        elif holder.path and (wanted is None or skill.name in wanted) and not files.is_same_text(holder.path, path):
            message = (
                f"The extra skill {skill.name!r} is passed over for {holder.path}, which has the same name and "
                "other text. Move that file away to use the extra one."
            )
            warnings.warn(message, LoadoutWarning, stacklevel=2)
    return found


def _skill_files(folder: Path) -> list[Path]:
    if not os.path.isdir(folder):
        raise ConfigError(f"extra_skills: {folder} is not a folder. Name a skill's folder, or a folder of those.")
    return files.skill_files(folder)


def everything(backend: Backend, where: Folder | None, extra_skills: Iterable[Folder]) -> list[Skill]:
    """Every skill that the CLI finds, with those that are switched off and those that it cannot load."""
    place = Path(os.path.realpath(os.path.expanduser(where or ".")))
    if not os.path.isdir(place):
        raise ConfigError(f"{place} is not a folder, so no CLI can be started there.")
    installed = _FIND[backend.name](place)
    added = extras(backend, extra_skills, installed)
    replaced = {skill.name for skill in added}
    return [skill for skill in installed if skill.name not in replaced] + added


def _loaded(found: list[Skill]) -> list[Skill]:
    return sorted((skill for skill in found if not skill.dormant and not skill.problem), key=lambda skill: skill.name)
