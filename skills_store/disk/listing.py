"""Lists a scope's skills, with one `stat` for each that has not changed."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from skills_store.disk.cache import WORTH_SAVING, Cache
from skills_store.disk.entries import dangling_links, is_settled, skill_file, stamp
from skills_store.format.document import FILE_NAME, MAX_FILE_BYTES, decode, digest, parse, read_file, unreadable
from skills_store.format.validation import validate
from skills_store.names import name_from_folder
from skills_store.problems import Problem, UnusableError

_KIND = "descriptions"


@dataclass(frozen=True, slots=True)
class StoredSkill:
    name: str
    description: str
    file: str  # a Path would take more memory than all the rest
    digest: str
    modified: float

    @property
    def path(self) -> Path:
        return Path(self.file)

    @property
    def problems(self) -> list[Problem]:
        """Its warnings. Each call reads and scans the file: the guard costs more than a load, and a turn never asks."""
        try:
            found = validate(read_file(self.path), self.name, max_chars=MAX_FILE_BYTES, imported=True, vouched=True)
        except UnusableError as error:
            found = [error.problem]
        return [replace(problem, level="warning") for problem in found + dangling_links(self.path.parent)]


@dataclass(frozen=True, slots=True)
class Broken:
    path: Path
    problem: Problem


@dataclass(frozen=True, slots=True)
class Listing:
    skills: Mapping[str, StoredSkill]
    broken: tuple[Broken, ...] = ()


@dataclass(slots=True)
class _Seen:
    """What an entry of the folder held when last looked at."""

    file: bytes  # relative to the scope's folder
    stamp: int | None = None  # none: look again
    found: StoredSkill | Broken | None = None


class Lister:
    """Lists one scope's folder again and again, and remembers what each entry held."""

    def __init__(self, root: Path, cache: Cache) -> None:
        self._root = root
        self._cache = cache
        # During the first sweep, what an earlier process found:
        self._digests: dict[int | None, str] = {}  # by stamp, so that the file need not be read
        self._descriptions: dict[str, str] = {}  # by digest, so that a file that was only touched need not be parsed
        self._stamp: int | None = None
        self._seen: dict[str, _Seen] = {}
        self._listing = Listing({})

    def sweep(self) -> Listing:
        listing = self._look() if self._seen else self._look_with_cache()
        if listing is not self._listing and listing != self._listing:
            self._listing = listing
        return self._listing

    def _look_with_cache(self) -> Listing:
        for its_stamp, its_digest, description in self._cache.load(_KIND):
            self._digests[its_stamp], self._descriptions[its_digest] = its_digest, description
        listing = self._look()
        found = [(it.stamp, it.found) for it in self._seen.values() if isinstance(it.found, StoredSkill)]
        if sum(its_stamp is None or its_stamp not in self._digests for its_stamp, _ in found) >= WORTH_SAVING:
            rows = ((its_stamp, skill.digest, skill.description) for its_stamp, skill in found)
            self._cache.save(_KIND, rows, (skill.file for _, skill in found))
        self._digests, self._descriptions = {}, {}
        return listing

    def _look(self) -> Listing:
        try:
            descriptor = os.open(self._root, os.O_RDONLY | os.O_DIRECTORY)
            try:
                changed = self._list(descriptor) | self._stat_files(descriptor)
            finally:
                os.close(descriptor)
        except OSError as error:
            self._stamp, self._seen = None, {}
            missing = isinstance(error, FileNotFoundError) and not os.path.islink(self._root)
            return Listing({}, () if missing else (Broken(self._root, unreadable(self._root, error).problem),))
        return self._gather() if changed else self._listing

    def _list(self, descriptor: int) -> bool:
        status = os.fstat(descriptor)
        if stamp(status) == self._stamp:
            return False
        self._stamp = stamp(status) if is_settled(status) else None
        entries = sorted(entry for entry in os.listdir(descriptor) if not entry.startswith("."))
        self._seen = {entry: self._seen.get(entry) or _Seen(os.fsencode(f"{entry}/{FILE_NAME}")) for entry in entries}
        return True

    def _stat_files(self, descriptor: int) -> bool:
        changed = False
        for entry, seen in self._seen.items():
            try:
                if stamp(os.stat(seen.file, dir_fd=descriptor)) == seen.stamp:
                    continue
            except OSError:
                pass  # gone, or spelt another way
            before = seen.found
            self._reload(self._root / entry, seen)
            changed |= seen.found != before
        return changed

    def _reload(self, folder: Path, seen: _Seen) -> None:
        if (path := skill_file(folder)) is None:
            seen.stamp, seen.found = None, _without_skill(folder)
            return
        try:
            status = path.stat()
            if stamp(status) != seen.stamp:
                seen.stamp = stamp(status) if is_settled(status) else None
                seen.found = self._load(path, status, seen.found)
        except OSError as error:
            seen.stamp, seen.found = None, Broken(path, unreadable(path, error).problem)
        except UnusableError as error:
            seen.found = Broken(path, error.problem)
            if error.problem.rule == "unreadable":  # the cause may pass
                seen.stamp = None

    def _load(self, path: Path, status: os.stat_result, before: StoredSkill | Broken | None) -> StoredSkill:
        known = self._digests.get(stamp(status))
        raw = b"" if known else read_file(path)
        now = known or digest(raw)
        if isinstance(before, StoredSkill) and (before.file, before.digest) == (str(path), now):
            return replace(before, modified=status.st_mtime)
        description = self._descriptions.get(now) or parse(decode(raw)).description
        return StoredSkill(name_from_folder(path.parent.name), description, str(path), now, status.st_mtime)

    def _gather(self) -> Listing:
        skills: dict[str, StoredSkill] = {}
        broken: list[Broken] = []
        winners: dict[str, str] = {}
        for entry, seen in self._seen.items():
            found = seen.found
            if isinstance(found, Broken):
                broken.append(found)
                if found.path.parent != self._root:
                    winners.setdefault(name_from_folder(entry), entry)
            elif found and (winner := winners.setdefault(found.name, entry)) != entry:
                message = f"The folder {winner!r} also gives the name {found.name}, and comes first. Rename one."
                broken.append(Broken(found.path, Problem("error", "duplicate", None, message)))
            elif found:
                skills[found.name] = found
        return Listing(dict(sorted(skills.items())), tuple(broken))


def _without_skill(path: Path) -> Broken | None:
    """What is wrong with an entry that has no skill file. None for a mere folder, which is what a deletion leaves."""
    try:
        os.listdir(path)
    except NotADirectoryError:
        if path.suffix.lower() == ".md" and path.stem.lower() != "readme":
            message = f"A skill is a folder with a {FILE_NAME} in it. Use `skillbook skills import` on this file."
            return Broken(path, Problem("error", "layout", None, message))
    except OSError as error:
        if os.path.lexists(path):
            return Broken(path, unreadable(path, error).problem)
    return None
