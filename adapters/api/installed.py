"""Pulled skills among the others that the coding CLIs find on this machine."""

import os
from collections.abc import Iterable
from pathlib import Path

from adapters.api.client import Filtered
from adapters.api.pull import pulled_names
from loadouts.backends import BACKENDS
from loadouts.discovery import everything
from loadouts.discovery.neighbours import neighbours


def pulled_folders(source: Filtered, backends: Iterable[str]) -> list[Path]:
    """Where those CLIs, started here, find skills that were pulled from this channel."""
    found = (skill for name in set(backends) for skill in everything(BACKENDS[name], None, ()))
    roots = {skill.path.parents[1] for skill in found if skill.path and skill.source in ("user", "project")}
    return sorted(root for root in roots if pulled_names(root, source.scope))


def own_namesakes(source: Filtered, root: Path) -> dict[str, Path]:
    """The user's and this project's own skills and commands that a skill pulled into `root` would vie with."""
    try:
        where = Path.cwd()
    except FileNotFoundError:  # it has been deleted
        where = Path.home()

    def not_own(folder: Path) -> Iterable[str]:
        # Of a skill in its very place, `pull` speaks for itself.
        return source.skills if os.path.realpath(folder) == os.path.realpath(root) else pulled_names(folder)

    return {
        skill.name: skill.path
        for skill in neighbours(root, where, not_own)
        if skill.name in source.skills and skill.path and skill.source in ("user", "project")
    }
