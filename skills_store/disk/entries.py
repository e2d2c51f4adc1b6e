"""Which folder and file hold a skill, and whether they have changed."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path

from skills_store.format.document import FILE_NAME
from skills_store.names import is_name, name_from_folder
from skills_store.problems import Problem

SPELLINGS = (FILE_NAME, "skill.md", "Skill.md", "SKILL.MD")

_SECOND_NS = 10**9
_TICK_NS = 20_000_000
BATCH_LISTING_S = 1.0


class Batch:
    """Many changes in a row. They share a folder's listing for a moment, or each would list it six times.

    Our own changes add no folder with another spelling. One that a hand adds counts as if it had come a moment later.
    """

    def __init__(self) -> None:
        self._listed: dict[Path, tuple[float, list[str]]] = {}

    @contextmanager
    def step(self) -> Iterator[None]:
        token = _batch.set(self)
        try:
            yield
        finally:
            _batch.reset(token)

    def odd_entries(self, root: Path) -> list[str]:
        if root not in self._listed or self._listed[root][0] < time.monotonic():
            entries = _list_odd(root)
            self._listed[root] = time.monotonic() + BATCH_LISTING_S, entries
        return self._listed[root][1]


_batch: ContextVar[Batch | None] = ContextVar("batch", default=None)


def stamp(status: os.stat_result) -> int:
    """A number that differs after any change to a file, even one that puts its size and modification time back."""
    return hash((status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


def is_settled(status: os.stat_result) -> bool:
    """Whether the file's last change is old enough to trust its stamp. A second change in one tick would not show."""
    tick = _TICK_NS if status.st_ctime_ns % _SECOND_NS else 2 * _SECOND_NS
    return abs(time.time_ns() - status.st_ctime_ns) > tick


def nearest_existing(path: Path) -> Path:
    """The path itself, or the folder above it that is there."""
    return path if os.path.lexists(path) or path == path.parent else nearest_existing(path.parent)


def skill_file(folder: Path) -> Path | None:
    return next((folder / name for name in SPELLINGS if os.path.lexists(f"{folder}/{name}")), None)


def dangling_links(folder: Path) -> list[Problem]:
    """Warnings for the links beside a skill's file that lead nowhere."""
    names: list[str] = []
    with suppress(OSError), os.scandir(folder) as entries:
        names = sorted(entry.name for entry in entries if entry.is_symlink() and not os.path.exists(entry))
    return [Problem("warning", "link", None, f"The link {name!r} beside it points to nothing.") for name in names]


def folders_named(root: Path, name: str) -> list[str]:
    """The folders that would give this name, in the order in which they win."""
    try:
        status = root.stat()
        is_kept = is_settled(status) and not _batch.get()
        respelt = _respelt(root, stamp(status)) if is_kept else _list_respelt(root)
    except OSError:
        respelt = {}
    return sorted([name, *respelt.get(name, ())])


def odd_entries(root: Path) -> list[str]:
    """The few entries that are not spelt as a skill's name."""
    return batch.odd_entries(root) if (batch := _batch.get()) else _list_odd(root)


def _list_odd(root: Path) -> list[str]:
    return [entry for entry in os.listdir(root) if not is_name(entry)]


@lru_cache(maxsize=1024)
def _respelt(root: Path, _stamp: int) -> dict[str, list[str]]:
    return _list_respelt(root)


def _list_respelt(root: Path) -> dict[str, list[str]]:
    """The few folders whose skill has another name than their own."""
    respelt: dict[str, list[str]] = {}
    for folder in odd_entries(root):
        if not folder.startswith("."):
            respelt.setdefault(name_from_folder(folder), []).append(folder)
    return respelt
