"""What Claude Code finds: skills, legacy commands, plugins and built-ins. A skill's name is its folder's."""

import os
from collections import deque
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from loadouts.backends import CLAUDE
from loadouts.discovery import files
from loadouts.discovery.claude_plugins import Plugin, installed_plugins, plugin_in_skills_folder
from loadouts.discovery.files import SKILL_FILE, Visited
from loadouts.skill import Skill, Source

_MAX_SUB_FOLDERS = 20_000  # so that starting in a home folder does not walk the disk
_NOT_SOURCE_CODE = {"pyvenv.cfg", "CACHEDIR.TAG"}


@dataclass(frozen=True)
class Survey:
    skills: list[Skill]
    plugins: dict[Plugin, list[Skill]]
    homes: list[Path]  # the user's folder, then each .claude from the working folder up
    rivals: list[set[str]]  # sub-folders' skills that take turns at one plain name
    nested: set[str]  # sub-folders' skills, which Claude does not have at the start
    unread: set[str]  # skills that lack their description and aliases, since their files were not opened


def find(where: Path) -> list[Skill]:
    return survey(where).skills


def find_at_start(where: Path, passed_over: Iterable[tuple[int, int]]) -> list[Skill]:
    return survey(where, passed_over, sub_folders=False).skills


def read(path: Path, source: Source, name: str = "", prefix: str = "") -> Skill:
    header = files.header_of(path)
    problem = "" if name else _problem(path.parent.name)
    name, alias = name or path.parent.name, header.text_of("name")
    description = header.text_of("description") or header.body.strip().partition("\n")[0].lstrip("# ")
    aliases = (prefix + alias,) if alias and alias != name else ()
    return Skill(prefix + name, description, source, path, aliases, problem=problem)


def survey(
    where: Path,
    passed_over: Iterable[tuple[int, int]] = (),
    *,
    sub_folders: bool = True,
    only_read: Container[str] | None = None,
) -> Survey:
    """With `only_read`, the other skills of the user and the project are just named, which is far quicker."""
    parents = [folder for folder in files.up_to_git_root(where) if folder != Path.home()]
    roots: list[tuple[Path, Source]] = [(folder, "user") for folder in CLAUDE.user_folders]
    roots += [(parent / folder, "project") for parent in parents for folder in CLAUDE.project]
    settings = _settings(where)
    plugins = installed_plugins(where, settings["enabledPlugins"])
    found: dict[str, Skill] = {}
    seen, unread = set(passed_over), set()
    for root, source in roots:
        for folder in files.sub_folders(root):
            plugins += plugin_in_skills_folder(folder, settings["enabledPlugins"])
            name, path = folder.name, folder / SKILL_FILE
            if name in found or not _is_new_skill(path, seen):
                continue
            if only_read is None or name in only_read:
                found[name] = read(path, source)
            else:
                found[name] = Skill(name, "", source, path, problem=_problem(name))
                unread.add(name)
    for root, source in roots:
        for path, name in _commands(root.parent / "commands"):
            found.setdefault(name, read(path, source, name))
    at_the_top = set(found)
    namesakes: dict[str, set[str]] = {}
    for prefix, folder in _nested(where) if sub_folders else ():
        if _is_new_skill(path := folder / SKILL_FILE, seen):
            skill = read(path, "project", prefix=prefix if folder.name in found else "")
            found[skill.name] = replace(skill, aliases=(*skill.aliases, prefix + folder.name))
            namesakes.setdefault(folder.name, set()).add(skill.name)
    nested = found.keys() - at_the_top
    for name in (*CLAUDE.builtins, *CLAUDE.unlisted_builtins):
        if name not in found:
            dormant = name not in CLAUDE.builtins or settings["disableBundledSkills"]
            found[name] = Skill(name, CLAUDE.builtins.get(name, ""), "builtin", dormant=dormant)
    off = {name for name, state in settings["skillOverrides"].items() if state == "off"}
    skills = [replace(skill, dormant=True) if skill.name in off else skill for skill in found.values()]
    of_plugins = {plugin: _plugin_skills(plugin) for plugin in plugins}
    skills += [skill for own in of_plugins.values() for skill in own]
    rivals = [names for name, names in namesakes.items() if len(names) > 1 and name not in at_the_top]
    return Survey(skills, of_plugins, [root.parent for root, _ in roots], rivals, nested, unread)


def allow_rules(where: Path) -> list[str]:
    """What the user's and the project's settings let Claude do unasked."""
    return [
        rule for layer in _layers(where) for rule in files.strings(files.table(layer.get("permissions")).get("allow"))
    ]


def _layers(where: Path) -> Iterator[dict[str, Any]]:
    paths = [CLAUDE.home / "settings.json", where / ".claude/settings.json"]
    paths += [folder / ".claude/settings.local.json" for folder in (files.git_root(where) or where, where)]
    return map(files.read_json, paths)


def _settings(where: Path) -> dict[str, Any]:
    merged: dict[str, Any] = {"enabledPlugins": {}, "skillOverrides": {}, "disableBundledSkills": False}
    for layer in _layers(where):
        merged["enabledPlugins"] |= files.table(layer.get("enabledPlugins"))
        merged["skillOverrides"] |= files.table(layer.get("skillOverrides"))
        merged["disableBundledSkills"] = layer.get("disableBundledSkills", merged["disableBundledSkills"]) is True
    return merged


def _problem(folder_name: str) -> str:
    is_reserved = folder_name.lower() in CLAUDE.reserved_folders
    return "it keeps that folder name for itself; rename the skill" if is_reserved else ""


def _is_new_skill(path: Path, seen: Visited) -> bool:
    return os.path.isfile(path) and files.first_visit(path, seen)


def _commands(folder: Path) -> Iterator[tuple[Path, str]]:
    for path in files.markdown_under(folder):
        named = path.parent if path.name == SKILL_FILE else path.with_suffix("")
        if name := ":".join(named.relative_to(folder).parts):
            yield path, name


def _nested(where: Path) -> Iterator[tuple[str, Path]]:
    """Skill folders of sub-projects, which Claude lists once it works there, each with its prefix for a clash."""
    queue = deque([where])
    for _ in range(_MAX_SUB_FOLDERS):
        if not queue:
            return
        folder = queue.popleft()
        inside = files.entries(folder)
        if any(entry.name in _NOT_SOURCE_CODE for entry in inside):
            continue
        for entry in inside:
            if entry.name == ".claude" and folder != where:
                prefix = f"{folder.relative_to(where).as_posix()}:"
                yield from ((prefix, skill) for skill in files.sub_folders(folder / ".claude/skills"))
            elif entry.is_dir(follow_symlinks=False) and entry.name[0] != "." and entry.name != "node_modules":
                queue.append(folder / entry.name)


def _plugin_skills(plugin: Plugin) -> list[Skill]:
    paths = [(path, path.parent.name) for root in plugin.places("skills") for path in files.skill_files(root)]
    for root in plugin.places("commands"):
        paths += [(root, root.stem)] if os.path.isfile(root) else _commands(root)
    by_name = {name: path for path, name in reversed(paths)}
    return [read(path, "plugin", name, f"{plugin.name}:") for name, path in sorted(by_name.items())]
