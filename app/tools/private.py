"""The bot's own files, which no value in a tool's call may name: they hold its secrets, and every channel's skills."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from app.settings import DEFAULT_FILE, Settings

SEPARATOR = re.compile(r"""[\s=,:;@'"`<>|&()]+""")  # between the paths in one argument

# What may stand before a path: an option, a field's name, curl's @, or a file's address.
_LEAD = re.compile(r"(?:[\w.-]*=|-\w)?@?(?:(?i:file|sqlite):(?://[^/]*)?)?")
_SQLITE_SIDE_FILES = ("", "-wal", "-shm", "-journal")
_MOST_STARTS = 20


def private_paths(settings: Settings) -> tuple[Path, ...]:
    return settings.data_dir, settings.base_dir / ".env", settings.settings_file or settings.base_dir / DEFAULT_FILE


def reaches(private: Collection[Path], values: Collection[str], where: Path, argv: Iterable[str]) -> bool:
    """Whether a value leads to a private path, into it, or to a folder that holds it. It blocks.

    A path may start from `where`, in which the tool runs, or from a folder that the call names, as in `git -C`.
    """
    places = [_real(each) for each in _with_links(private)]
    own = set(map(_identity, places))
    above = {_identity(folder) for each in (*private, *places) for folder in each.parents}

    def is_inside(path: Path) -> bool:
        # Each step counts, since a link may lead out again, or elsewhere for the tool than for us.
        steps = map(_real, (path, *filter(os.path.lexists, path.parents)))
        return any(_identity(each) in own for step in steps for each in (step, *step.parents))

    named = (where / each for word in (*argv, *values) for each in _spellings(word, *SEPARATOR.split(word)))
    starts = list(dict.fromkeys([where, *filter(os.path.isdir, named)]))[:_MOST_STARTS]

    def existing(paths: set[str]) -> list[Path]:
        return [start / each for start in starts for each in paths if os.path.lexists(start / each)]

    whole = _spellings(*values)
    # A tool may create its file. But where it runs in the data folder, not every word is a file there.
    new = [where / each for each in whole if os.path.isabs(each) or not is_inside(where)]
    # Within a list or a sentence, a plain word is only a word.
    parts = _spellings(*(part for value in values for part in SEPARATOR.split(value) if "/" in part or "." in part))
    found = existing(whole)
    return any(_identity(each) in above for each in found) or any(map(is_inside, {*found, *new, *existing(parts)}))


def _spellings(*values: str) -> set[str]:
    """The paths that a program may take these values for."""
    bare = [_LEAD.sub("", each.strip(), count=1) for each in values]
    found = {*values, *bare, *(unquote(each.partition("?")[0]) for each in bare)}
    paths = {path for each in found if each and "\0" not in each for path in (each, os.path.expanduser(each))}
    return paths | set(map(os.path.normpath, paths))  # some take out `..` before they look at the disk


def _with_links(private: Collection[Path]) -> Iterator[Path]:
    """The private paths, where their links lead (as to a database on another disk), and this process in /proc."""
    yield Path("/proc", str(os.getpid()))
    for path in private:
        yield path
        with suppress(OSError):
            for link in filter(Path.is_symlink, path.iterdir()):
                yield from (Path(f"{_real(link)}{ending}") for ending in _SQLITE_SIDE_FILES)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `resolve` raises on a loop of links


def _identity(path: Path) -> Path | tuple[int, int]:
    """A key for the file that is the same for a hard link, a second mount, or another letter case."""
    try:
        status = path.stat()
    except OSError:
        return path
    return status.st_dev, status.st_ino
