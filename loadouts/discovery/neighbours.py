"""The skills that a CLI finds beside those of one folder, for whoever is about to put skills there."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from loadouts.backends import BACKENDS, Backend
from loadouts.discovery import claude, codex, files, pi
from loadouts.skill import Skill

_FIND = {"claude": claude.find_at_start, "codex": codex.find, "pi": pi.find}


def neighbours(root: Path, where: Path, without: Callable[[Path], Iterable[str]]) -> Iterator[Skill]:
    """What each CLI that reads `root` would load in `where`, but for the skills that `without` names in a folder."""
    for name, find in _FIND.items():
        folders = _folders(BACKENDS[name], where)
        if os.path.realpath(root) in map(os.path.realpath, folders):
            passed_over: files.Visited = set()
            for skill_folder in (folder / each for folder in folders for each in without(folder)):
                files.first_visit(skill_folder, passed_over)
                files.first_visit(skill_folder / files.SKILL_FILE, passed_over)
            yield from (skill for skill in find(where, passed_over) if not skill.problem)


def _folders(backend: Backend, where: Path) -> list[Path]:
    above = [parent / folder for parent in files.up_to_git_root(where) for folder in backend.project]
    return [*backend.user_folders, *(where / folder for folder in backend.project_here), *above]
