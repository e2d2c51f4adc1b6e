"""What Codex finds. A skill's name is its header's, and two skills of one name are both loaded."""

import os
import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from loadouts.backends import CODEX
from loadouts.discovery import files, strict
from loadouts.discovery.files import SKILL_FILE, Visited
from loadouts.discovery.strict import RejectedError
from loadouts.skill import Skill, Source

_MAX_DEPTH = 6
_MAX_NAME = 64
_MANIFESTS = (".codex-plugin", ".claude-plugin")
_HEADER = re.compile(r"[ \t]*---[ \t]*\n(.*?)^[ \t]*---[ \t]*$", re.DOTALL | re.MULTILINE)
_ONE_LINE_VALUE = re.compile(r"""^([^:\n]++:[ \t]++)([^\s|>'"#].*)""", re.MULTILINE)


def find(where: Path, passed_over: Iterable[tuple[int, int]] = ()) -> list[Skill]:
    config = _config()
    parents = files.up_to_git_root(where) if files.git_root(where) else [where]
    roots: list[tuple[Path, Source]] = [(folder, "user") for folder in CODEX.user_folders]
    roots += [(parent / folder, "project") for parent in parents for folder in CODEX.project]
    seen = set(passed_over)
    found = [skill for root, source in roots for skill in _walk(root, source, "", seen)]
    for root, prefix in _plugin_roots(config):
        found += _walk(root, "plugin", prefix, seen)
    settings = files.table(config.get("skills"))
    if files.table(settings.get("bundled")).get("enabled", True):
        # They are unpacked on the first run.
        known = dict.fromkeys(CODEX.unlisted_builtins, "") | dict(CODEX.builtins)
        builtins = unpacked(CODEX.home / "skills/.system") or [Skill(*each, "builtin") for each in known.items()]
        found += (replace(skill, dormant=skill.name in CODEX.unlisted_builtins) for skill in builtins)
    rules = files.tables(settings.get("config"))
    return [replace(skill, dormant=True) if _is_off(skill, rules) else skill for skill in found]


def unpacked(folder: Path) -> list[Skill]:
    """The built-ins, in the folder where Codex put them."""
    return list(_walk(folder, "builtin", "", set()))


def read(path: Path, source: Source, prefix: str = "") -> Skill:
    try:
        header = strict.source_in(path, _HEADER)
        try:
            name, description = _fields(header)
        except RejectedError:
            name, description = _fields(_ONE_LINE_VALUE.sub(_mended, header))
        name = name or path.parent.name
        if len(name) > _MAX_NAME:
            raise RejectedError(f"its name is longer than {_MAX_NAME} characters")
        if not files.is_utf8(path):
            raise RejectedError("it is not UTF-8 text; save it as that")
    except RejectedError as error:
        name = files.header_of(path).text_of("name") or path.parent.name  # as a user would ask for it
        return Skill(prefix + name, "", source, path, problem=str(error))
    return Skill(prefix + name, description, source, path)


def _fields(header: str) -> tuple[str, str]:
    """The name and the description."""
    fields = strict.fields_of(strict.parsed(header), once=("name", "description", "metadata"))
    if "metadata" in fields and not isinstance(fields["metadata"], yaml.MappingNode):
        raise RejectedError("its `metadata` is not a table of keys and values")
    name, description = strict.text_of(fields, "name", numbers=True), strict.description_of(fields, numbers=True)
    return " ".join(name.split()), " ".join(description.split())


def _mended(line: re.Match[str]) -> str:
    """The line with its value in quotes, if that looks like prose. Codex does this to a header that it rejects."""
    value = line[2].partition(" #")[0].strip()
    is_prose = ": " in value
    if value.startswith(("[", "{", "@", "`")):
        try:
            strict.parsed(value)
        except RejectedError:
            is_prose = True
    return line[1] + "'" + value.replace("'", "''") + "'" if is_prose else line[0]


def _walk(folder: Path, source: Source, prefix: str, seen: Visited, depth: int = 0) -> Iterator[Skill]:
    if depth > _MAX_DEPTH or not files.first_visit(folder, seen):
        return
    inside = files.entries(folder)
    if any(entry.name in _MANIFESTS for entry in inside) and (manifest := _manifest(folder)):
        source, prefix = "plugin", f"{manifest.get('name') or folder.name}:"
    for entry in inside:
        if entry.name == SKILL_FILE and entry.is_file(follow_symlinks=False):
            yield read(folder / SKILL_FILE, source, prefix)
        elif entry.name[0] != "." and os.path.isdir(entry):
            yield from _walk(folder / entry.name, source, prefix, seen, depth + 1)


def _manifest(folder: Path) -> dict[str, Any]:
    return next(filter(None, (files.read_json(folder / place / "plugin.json") for place in _MANIFESTS)), {})


def _plugin_roots(config: dict[str, Any]) -> Iterator[tuple[Path, str]]:
    if files.table(config.get("features")).get("plugins") is False:
        return
    for key, settings in files.table(config.get("plugins")).items():
        name, _, market = key.rpartition("@")
        versions = files.sub_folders(CODEX.home / "plugins/cache" / market / name)
        if versions and files.table(settings).get("enabled", True):
            root = max(versions, key=lambda path: (path.name == "local", [*map(int, re.findall(r"\d+", path.name))]))
            manifest = _manifest(root)
            places = files.strings(manifest.get("skills")) or ["skills"]
            for place in (*places, ".codex-plugin/migrated-command-skills"):
                yield root / place, f"{manifest.get('name') or name}:"


def _config() -> dict[str, Any]:
    try:
        return tomllib.loads((CODEX.home / "config.toml").read_text(encoding="utf-8-sig"))
    except (OSError, ValueError):
        return {}


def _is_off(skill: Skill, rules: list[dict[str, Any]]) -> bool:
    for rule in reversed(rules):
        if "name" in rule and "path" in rule:
            continue
        is_its_file = "path" in rule and os.path.realpath(str(rule["path"])) == os.path.realpath(str(skill.path))
        if is_its_file or rule.get("name") == skill.name:
            return rule.get("enabled") is False
    return False
