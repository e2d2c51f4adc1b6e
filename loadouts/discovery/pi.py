"""What pi finds. A skill's name is its header's; the project's beats the user's, and both beat a package's.

pi's ignore files are not read.
"""

import fnmatch
import glob
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from loadouts.backends import PI
from loadouts.discovery import files, strict
from loadouts.discovery.files import SKILL_FILE, Visited
from loadouts.skill import Skill, Source

_HEADER = re.compile(r"---.(.*?)^---", re.DOTALL | re.MULTILINE)
_RULE_MARKS = ("!", "+", "-")


def find(where: Path, passed_over: Iterable[tuple[int, int]] = ()) -> list[Skill]:
    project = [where / folder for folder in PI.project_here]
    project += [parent / folder for parent in files.up_to_git_root(where) for folder in PI.project]
    levels: list[tuple[Source, Path, list[Path]]] = [
        ("project", where / ".pi", [root for root in project if root not in PI.user_folders]),
        ("user", PI.home, PI.user_folders),
    ]
    seen = set(passed_over)
    found: list[Skill] = []
    packaged: list[Skill] = []
    for source, base, roots in levels:
        settings = files.read_json(base / "settings.json")
        listed = files.strings(settings.get("skills"))
        for root in [*_places(base, listed), *roots]:
            found += (_ruled(read(path, source), base, listed) for path in _walk(root, seen))
        for package, rules in _packages(base, settings):
            manifest = files.table(files.read_json(package / "package.json").get("pi"))
            declared = files.strings(manifest.get("skills")) if manifest else ["skills"]
            for root in _places(package, declared):
                packaged += (_ruled(read(path, "plugin"), package, declared + rules) for path in _walk(root, seen))
    by_name: dict[str, Skill] = {}
    for skill in sorted(found + packaged, key=lambda skill: (bool(skill.problem), skill.dormant)):
        by_name.setdefault(skill.name, skill)
    return list(by_name.values())


def read(path: Path, source: Source) -> Skill:
    try:
        header = strict.parsed(strict.source_in(path, _HEADER))
        for mapping in strict.mappings_in(header):
            strict.fields_of(mapping)  # a key that repeats, at any depth
        fields = strict.fields_of(header)
        name = strict.text_of(fields, "name", numbers=False) or path.parent.name
        return Skill(name, strict.description_of(fields, numbers=False), source, path)
    except strict.RejectedError as error:
        name = files.header_of(path).text_of("name") or path.parent.name  # as a user would ask for it
        return Skill(name, "", source, path, problem=str(error))


def _walk(root: Path, seen: Visited, *, is_top: bool = True) -> Iterator[Path]:
    path = root if is_top and root.suffix == ".md" and os.path.isfile(root) else root / SKILL_FILE
    if os.path.isfile(path):
        if files.first_visit(path, seen):
            yield path
    elif files.first_visit(root, seen):
        for entry in files.entries(root):
            if entry.name[0] == "." or entry.name == "node_modules":
                continue
            if os.path.isdir(entry):
                yield from _walk(root / entry.name, seen, is_top=False)
            elif is_top and root.parent.name != ".agents":  # a loose .md file counts, except in the shared folders
                yield from _walk(root / entry.name, seen)


def _places(base: Path, listed: list[str]) -> list[Path]:
    paths = [os.path.expanduser(path) for path in listed if not path.startswith(_RULE_MARKS)]
    return [base / match for path in paths for match in sorted(glob.glob(path, root_dir=base, recursive=True))]


def _ruled(skill: Skill, base: Path, rules: list[str]) -> Skill:
    """The skill under the rules: `!pattern` switches it off, `+path` brings it back, and `-path` has the last word."""
    if not rules or not skill.path:
        return skill
    paths = (skill.path, skill.path.parent)
    spellings = [text for path in paths for text in (str(path), os.path.relpath(path, base), path.name)]
    marks = {rule[:1] for rule in rules if fnmatch.filter(spellings, rule[1:].removeprefix("./"))}
    return replace(skill, dormant="-" in marks or ("!" in marks and "+" not in marks))


def _packages(base: Path, settings: dict[str, Any]) -> Iterator[tuple[Path, list[str]]]:
    """Each installed package's folder, and the rules that the user put on its skills."""
    listed = settings.get("packages")
    for package in [{"source": source} for source in files.strings(listed)] + files.tables(listed):
        rules = files.strings(package.get("skills"))
        only = [f"+{rule}" for rule in rules if not rule.startswith(_RULE_MARKS)]
        if only or package.get("skills") == []:
            rules = ["!*", *only, *(rule for rule in rules if rule.startswith(_RULE_MARKS))]
        yield _package_folder(base, str(package.get("source"))), rules


def _package_folder(base: Path, source: str) -> Path:
    if npm := re.match(r"npm:(@?[^@]+)", source):
        # The user's packages are npm's global ones, which are where pi itself is.
        beside_pi = [
            path for path in Path(shutil.which(PI.name) or "").resolve().parents if path.name == "node_modules"
        ]
        return (beside_pi[0] if beside_pi and base == PI.home else base / "npm/node_modules") / npm[1]
    if git := re.fullmatch(r"(?:git:(?:\w+://)?|\w+://)(?:[^@/]+@)?([^/:]+)[/:]([^@#]+?)(?:\.git)?(?:[@#].*)?", source):
        return base / "git" / git[1] / git[2]
    return base / os.path.expanduser(source)
