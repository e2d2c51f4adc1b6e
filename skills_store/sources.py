"""Finds the skill files and runbooks in a tree, and gives each a name of its own."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from skills_store.document import FILE_NAME, read_file, unreadable
from skills_store.entries import dangling_links
from skills_store.names import name_from_folder, name_from_title
from skills_store.problems import Problem, UnusableError
from skills_store.runbooks import SUFFIXES, as_skill, from_upload, runbook_name
from skills_store.validation import DEFAULT_MAX_CHARS, validate

__all__ = ["Candidate", "Discovery", "discover", "from_upload"]

_IGNORED_FOLDERS = {".git", ".hg", ".svn", ".venv", "node_modules", "__pycache__", "__MACOSX"}
_PAPERWORK = {"changelog", "code_of_conduct", "contributing", "license", "licence", "pull_request_template"}


@dataclass(frozen=True, slots=True)
class Candidate:
    path: Path
    name: str
    is_runbook: bool = False
    left_behind: list[str] = field(default_factory=list)  # the other files in a skill's folder
    problem: Problem | None = None  # why it cannot be read at all

    @property
    def origin(self) -> str:
        """The same text however the path was spelt."""
        path = os.path.join(os.path.realpath(self.path.parent), self.path.name)
        return os.fsencode(path).decode(errors="backslashreplace")

    def read(self, name: str | None = None) -> bytes:
        """The skill file that it would be under that name."""
        if self.problem:
            raise UnusableError(self.problem.rule, self.problem.message, self.problem.line)
        raw = read_file(self.path)
        return as_skill(raw, name or self.name) if self.is_runbook else raw

    def examine(
        self, name: str | None = None, *, max_chars: int = DEFAULT_MAX_CHARS, secrets: Sequence[str] = ()
    ) -> list[Problem]:
        """What an import would find, errors first, by the lines of the file as its owner has it."""
        name = name or self.name
        try:
            problems = validate(self.read(name), name, max_chars=max_chars, secrets=secrets, imported=True)
            if not self.is_runbook:
                return problems + dangling_links(self.path.parent)
            own = validate(read_file(self.path), name, max_chars=max_chars, secrets=secrets, imported=True)
        except UnusableError as error:
            return [error.problem]
        refused_for = {problem.rule for problem in own if problem.level == "error"}
        others = [problem for problem in problems if problem.level == "error" and problem.rule not in refused_for]
        return others + [problem for problem in own if problem.rule != "no-description"]

    def longer_names(self) -> Iterator[str]:
        """What to call it when its name is taken: with its folder in front, then the one above, and so on."""
        folders = Path(self.origin).parent.parts[1:]
        if folders and self.name in (name_from_folder(folders[-1]), name_from_title(folders[-1])):
            folders = folders[:-1]
        name = self.name
        for folder in reversed(folders):
            name = f"{name_from_title(folder)}-{name}"
            yield name_from_folder(name)
        yield name_from_folder(f"{self.name}-{hashlib.sha256(os.fsencode(self.origin)).hexdigest()[:6]}")


@dataclass(slots=True)
class Discovery:
    candidates: list[Candidate] = field(default_factory=list)
    passed_over: list[tuple[Path, str]] = field(default_factory=list)  # with the reason


def discover(paths: Iterable[Path], exclude: Sequence[str] = ()) -> Discovery:
    """In sort order, each file once. Links inside a tree are not followed: they may lead anywhere."""
    found = Discovery()
    for path in paths:
        if os.path.isdir(path):
            _walk(path, exclude, found)
        elif _is_excluded(Path(path.name), path, exclude):
            found.passed_over.append((path, "excluded"))
        else:
            found.candidates.append(candidate := _candidate(path))
            if _is_skill_file(path):
                with suppress(OSError):
                    candidate.left_behind.extend(sorted(set(os.listdir(path.parent)) - {path.name} - _IGNORED_FOLDERS))
    once: dict[str, Candidate] = {}
    for candidate in found.candidates:
        once.setdefault(candidate.origin, candidate)
    return Discovery(list(once.values()), found.passed_over)


def _walk(root: Path, exclude: Sequence[str], found: Discovery) -> None:
    # Each folder, with the skill whose supporting files it holds, if any.
    stack: list[tuple[Path, Candidate | None]] = [(root, None)]
    while stack:
        folder, skill = stack.pop()
        try:
            paths = sorted(path for path in folder.iterdir() if path.name not in _IGNORED_FOLDERS)
        except OSError as error:
            found.candidates.append(_unusable(folder, unreadable(folder, error)))
            continue
        own = next((path for path in paths if _is_skill_file(path)), None)
        if own and _is_excluded(own.relative_to(root), own, exclude):
            found.passed_over.append((own, "excluded"))
            skill = Candidate(own, "")
        elif own:
            skill = _linked(own) if own.is_symlink() else _candidate(own)
            found.candidates.append(skill)
        below = []
        for path in (path for path in paths if path != own and not path.name.startswith("._")):
            is_link, is_folder = os.path.islink(path), os.path.isdir(path)
            if _is_excluded(path.relative_to(root), path, exclude):
                found.passed_over.append((path, "excluded"))
            elif is_folder and not is_link:
                below.append((path, skill))
            elif skill:
                skill.left_behind.append(path.relative_to(skill.path.parent).as_posix())
            elif is_link and (is_folder or not os.path.exists(path) or path.suffix.lower() in SUFFIXES):
                found.candidates.append(_linked(path))
            elif path.name.startswith("."):
                continue
            elif any(part.startswith(".") for part in folder.relative_to(root).parts):
                found.passed_over.append((path, "in a hidden folder; name the folder itself to take it"))
            elif path.suffix.lower() not in SUFFIXES or path.suffix.lower() == ".txt":
                found.passed_over.append((path, "not Markdown"))
            elif path.stem.lower() in _PAPERWORK or "ISSUE_TEMPLATE" in path.parts:
                found.passed_over.append((path, "a repository's paperwork; name the file itself to take it"))
            else:
                found.candidates.append(_candidate(path))
        stack += reversed(below)


def _candidate(path: Path) -> Candidate:
    if _is_skill_file(path):
        return Candidate(path, name_from_folder(Path(os.path.abspath(path)).parent.name))
    try:
        raw = read_file(path)
        if path.suffix.lower() not in (*SUFFIXES, ""):
            raise UnusableError("kind", "Only a Markdown or text file (.md, .txt) can become a skill.")
        return Candidate(path, runbook_name(Path(os.path.abspath(path)), raw), is_runbook=True)
    except UnusableError as error:
        return _unusable(path, error)


def _linked(path: Path) -> Candidate:
    if not os.path.exists(path):
        return _unusable(path, unreadable(path, OSError()))
    return _unusable(
        path, UnusableError("link", "Links inside a folder are not followed. Name this one itself to take it.")
    )


def _unusable(path: Path, error: UnusableError) -> Candidate:
    name = name_from_folder(path.absolute().parent.name) if _is_skill_file(path) else name_from_title(path.stem)
    return Candidate(path, name, problem=error.problem)


def _is_skill_file(path: Path) -> bool:
    return path.name.lower() == FILE_NAME.lower()


def _is_excluded(relative: Path, path: Path, patterns: Sequence[str]) -> bool:
    """A pattern is tried on the path as typed, and on each ending of the path below the folder that was named."""
    if not patterns:
        return False
    spellings = [path.as_posix(), *("/".join(relative.parts[at:]) for at in range(len(relative.parts)))]
    wanted = [pattern.removeprefix("./").removeprefix("**/").rstrip("/") for pattern in patterns]
    return any(fnmatchcase(spelling, pattern) for spelling in spellings for pattern in wanted)
