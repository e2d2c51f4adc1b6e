"""Reading a CLI's folders and files, so that whatever is broken hides nothing but itself."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

from skills_store.format.header import Header, read_header
from skills_store.format.sameness import same_text
from skills_store.problems import UnusableError

Visited: TypeAlias = set[tuple[int, int]]

SKILL_FILE = "SKILL.md"
_HEAD_CHARS = 40_000  # past the longest header that can be read


def entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as found:
            return sorted(found, key=lambda entry: entry.name)
    except OSError:
        return []


def sub_folders(folder: Path) -> list[Path]:
    return [folder / entry.name for entry in entries(folder) if os.path.isdir(entry)]


def skill_files(folder: Path) -> list[Path]:
    """The folder's own SKILL.md or, if it has none, that of each folder in it."""
    folders = [folder] if os.path.isfile(folder / SKILL_FILE) else sub_folders(folder)
    return [path for each in folders if os.path.isfile(path := each / SKILL_FILE)]


def first_visit(path: Path, seen: Visited) -> bool:
    """Notes the file in `seen`, and says whether it is new there. This also ends a loop of links."""
    try:
        status = path.stat()
    except OSError:
        return False
    key = (status.st_dev, status.st_ino)
    is_new = key not in seen
    seen.add(key)
    return is_new


def markdown_under(folder: Path, seen: Visited | None = None) -> Iterator[Path]:
    seen = set() if seen is None else seen
    if not first_visit(folder, seen):
        return
    for entry in entries(folder):
        if os.path.isdir(entry):
            yield from markdown_under(folder / entry.name, seen)
        elif entry.name.endswith(".md") and os.path.isfile(entry):
            yield folder / entry.name


def git_root(where: Path) -> Path | None:
    return next((folder for folder in (where, *where.parents) if os.path.exists(folder / ".git")), None)


def up_to_git_root(where: Path) -> list[Path]:
    """The folder and its parents up to the repository's root, nearest first. Outside a repository, every parent."""
    folders = [where, *where.parents]
    root = git_root(where)
    return folders[: folders.index(root) + 1] if root else folders


def read_head(path: Path) -> str:
    """The start of a file. A byte-order mark is kept, because two of the CLIs trip over it."""
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            return file.read(_HEAD_CHARS)
    except OSError:
        return ""


def header_of(path: Path) -> Header:
    try:
        return read_header(read_head(path).removeprefix("\ufeff"))
    except UnusableError:
        return Header("")


def is_same_text(one: Path, other: Path) -> bool:
    try:
        return same_text(one.read_bytes(), other.read_bytes())
    except OSError:
        return False


def is_utf8(path: Path) -> bool:
    try:
        with path.open(encoding="utf-8", newline="") as file:
            while file.read(1 << 20):
                pass
    except (OSError, UnicodeDecodeError):
        return False
    return True


def read_json(path: Path) -> dict[str, Any]:
    try:
        return table(json.loads(path.read_bytes()))
    except (OSError, ValueError):
        return {}


def table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def tables(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def strings(value: object) -> list[str]:
    """The texts in a value that may be one text or a list, as in settings and manifests."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]
