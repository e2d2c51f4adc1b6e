"""Pulled skills among the others that the coding CLIs find on this machine."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from adapters.client.record import pulled_into
from loadouts.backends import BACKENDS
from loadouts.discovery import everything
from loadouts.discovery.neighbours import neighbours


def pulled_roots(backends: Iterable[str]) -> list[Path]:
    """The folders in which those CLIs, started here, find skills that were pulled."""
    rows = (BACKENDS[name] for name in set(backends) if BACKENDS[name].offers_choice)
    found = (skill for row in rows for skill in everything(row, None, ()))
    roots = {skill.path.parents[1] for skill in found if skill.path and skill.source in ("user", "project")}
    return sorted(root for root in roots if pulled_into(root))


def own_namesakes(names: Collection[str], root: Path) -> dict[str, Path]:
    """The user's and this project's own skills and commands that a skill pulled into `root` would clash with."""
    try:
        where = Path.cwd()
    except FileNotFoundError:  # it has been deleted
        where = Path.home()

    def not_own(folder: Path) -> Iterable[str]:
        # `pull` itself reports a skill that is in the very same place.
        return names if os.path.realpath(folder) == os.path.realpath(root) else pulled_into(folder)

    return {
        skill.name: skill.path
        for skill in neighbours(root, where, not_own)
        if skill.name in names and skill.path and skill.source in ("user", "project")
    }
