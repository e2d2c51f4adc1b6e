"""The rules that hold Claude Code to a loadout. No one of them is enough.

- The allowlist covers the main agent, even against a skill installed during the turn, but not sub-agents or `/name`.
- Overrides cover those two, for the skills that we can name, but not a plugin's.
- So a plugin is swapped for a copy without the left-out skills. If it runs code it stays, and they are denied.
- `admits` answers a hook on the Skill tool, which covers a sub-agent's call to a skill that nobody named.
"""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from loadouts.backends import CLAUDE
from loadouts.discovery import files
from loadouts.discovery.claude import Survey, read
from loadouts.discovery.claude_plugins import MANIFEST, Plugin
from loadouts.drivers.claude_permission import permission_settings
from loadouts.drivers.turn import CliTurn, as_plain_text
from loadouts.skill import Skill, require

# A plugin's data folder and options are keyed by its marketplace, so a copy of one that runs code would lose them.
_CODE_FILES = ("hooks", "bin", "monitors", ".mcp.json", ".lsp.json", "settings.json")
_CODE_KEYS = ("hooks", "mcpServers", "lspServers", "monitors", "userConfig", "channels", "dependencies")
_COPIED_KEYS = ("version", "description", "skills", "commands", "agents", "outputStyles")


class Loadout:
    def __init__(self, turn: CliTurn, wanted: tuple[str, ...], survey: Survey, extras: list[Skill]) -> None:
        self.wanted = wanted
        self.known = survey.skills + extras
        self.arguments: list[str] = []
        self._turn = turn
        self._nested = survey.nested
        self._unread = survey.unread
        self._plugins_off: dict[str, bool] = {}
        # These get an allow rule, without which a skill that declares allowed-tools waits for a person's leave.
        self._usable = [name for name in wanted if not self._widens_read_only(name)]
        for rivals in survey.rivals:
            if 0 < len(rivals.intersection(wanted)) < len(rivals):
                turn.warn(
                    f"Claude Code names the sub-folder skills {', '.join(sorted(rivals))} by where it happens to work, "
                    "so it may take one for another. Give them different names."
                )
        stuck = [skill for plugin, own in survey.plugins.items() for skill in self._trim(plugin, own)]
        self._denied = [f"Skill({skill.name})" for skill in stuck]
        if stuck:
            self._denied += (f"Agent({name})" for name in self._agents_that_preload(stuck, survey))

    @property
    def settings(self) -> dict[str, Any]:
        settings = permission_settings(self._turn)
        denied = [*settings.get("permissions", {}).get("deny", ()), *self._denied]
        return settings | {
            "skillOverrides": self._overrides(),
            "enabledPlugins": self._plugins_off,
            "permissions": {"allow": [f"Skill({name})" for name in self._usable], "deny": denied},
        }

    def learn(self, commands: list[dict[str, Any]]) -> bool:
        """Take in the skills that Claude reports and discovery did not find. True if that changed the settings."""
        names = {name for skill in self.known for name in (skill.name, *skill.aliases)}
        undiscovered = [
            Skill(command["name"], "", "builtin" if command.get("builtin") else "user")
            for command in commands
            # Of the built-in commands, only skills have a line for the menu.
            if command["name"] not in names and (not command.get("builtin") or "menuDescription" in command)
        ]
        reported = {command["name"] for command in commands}.union(CLAUDE.model_only_builtins)
        self.known = undiscovered + [
            replace(skill, problem="this release does not have it, or the settings switch built-in skills off")
            if skill.source == "builtin" and skill.name not in reported
            else skill
            for skill in self.known
        ]
        left_out = {skill.name for skill in undiscovered}.difference(self.wanted)
        if of_plugins := sorted(c["name"] for c in commands if c["name"] in left_out and c.get("source") == "plugin"):
            self._turn.warn(
                f"Claude Code has plugin skills that were not found on disk: {', '.join(of_plugins)}. "
                "They are refused, but a sub-agent still sees them listed, and could preload one."
            )
        return bool(left_out)

    def require(self) -> None:
        """Raises if a wanted skill is not there, with the name to use if it was asked for by an alias."""
        all_found = {skill.name for skill in self.known}.issuperset(self.wanted)
        require(CLAUDE, self.wanted, self.known if all_found else self._with_aliases)

    def report_missing(self, commands: list[dict[str, Any]]) -> None:
        """Warns of each wanted skill that Claude passed over without a word, such as one named like its `/clear`."""
        loaded = {name for c in commands if not c.get("builtin") for name in (c["name"], *c.get("aliases", ()))}
        missing = set(self.wanted) - loaded - self._nested
        for skill in self.known:
            if skill.name in missing and _is_command(skill):
                self._turn.warn(
                    f"Claude Code did not load the skill {skill.name!r}, so the agent goes without it. "
                    "It keeps some names for its own commands; try another name."
                )

    def admits(self, called: str) -> bool:
        name = called.strip().removeprefix("/")
        if name in self.wanted or any(skill.name == name for skill in self.known):
            return name in self._usable
        meant = {skill.name for skill in self._with_aliases if name in (*skill.aliases, skill.name.rpartition(":")[2])}
        return bool(meant) and meant.issubset(self._usable)

    def prompt(self, text: str) -> str:
        commands = re.match(r"\s*((?:/\S*\s*)*)", text)
        called = commands[1].split() if commands else []
        return text if all(map(self.admits, called)) else as_plain_text(text)

    @cached_property
    def _with_aliases(self) -> list[Skill]:
        """The known skills, with every file read. Only a name that is no skill's own needs that."""
        return [read(it.path, it.source) if it.path and it.name in self._unread else it for it in self.known]

    def _overrides(self) -> dict[str, str]:
        overrides: dict[str, str] = {}
        for skill in self.known:
            if skill.name not in self.wanted:
                # A sub-folder's skill may turn up under its long name.
                overrides |= dict.fromkeys([skill.name, *(name for name in skill.aliases if ":" in name)], "off")
        # `sub:name` follows `name` unless it has an entry of its own.
        dormant = {skill.name for skill in self.known if skill.dormant}
        return overrides | {name: "on" for name in self.wanted if name in dormant or name in overrides or ":" in name}

    def _widens_read_only(self, name: str) -> bool:
        path = next((skill.path for skill in self.known if skill.name == name), None)
        if self._turn.config.permission != "read" or not path:
            return False
        if widens := bool(re.search("Bash|mcp__", files.header_of(path).text_of("allowed-tools"))):
            self._turn.warn(f"The skill {name} grants itself commands, so an agent that may only read is refused it.")
        return widens

    def _trim(self, plugin: Plugin, own: list[Skill]) -> list[Skill]:
        """Takes the left-out skills out of a plugin, and returns those that have to stay."""
        left_out = [skill for skill in own if skill.name not in self.wanted]
        if not left_out:
            return []
        if any(os.path.exists(plugin.root / name) for name in _CODE_FILES) or plugin.manifest.keys() & _CODE_KEYS:
            seen_by_all = [skill.name for skill in left_out if skill.name.rpartition(":")[2] in self.wanted]
            also = f", and the agent itself sees {', '.join(seen_by_all)}" if seen_by_all else ""
            self._turn.warn(
                f"The Claude Code plugin {plugin.name} has hooks or servers, so it stays on. Its left-out skills are "
                f"refused, but a sub-agent still sees them listed{also}."
            )
            return left_out
        self._plugins_off[plugin.key] = False
        if len(left_out) < len(own) or any(
            map(os.path.exists, [*plugin.places("agents"), plugin.root / "output-styles"])
        ):
            self._add_copy(plugin, own, left_out)
        return []

    def _add_copy(self, plugin: Plugin, own: list[Skill], left_out: list[Skill]) -> None:
        # Plugins can share a folder, so it may hold skills that are not this one's.
        kept = {skill.path for skill in own}.difference(skill.path for skill in left_out)
        beside = {folder / files.SKILL_FILE for folder in files.sub_folders(plugin.root / "skills")}
        without = (beside | {skill.path for skill in left_out} | {plugin.root / ".claude-plugin"}) - kept
        copy = self._turn.copy(plugin.root, self._turn.scratch / f"plugin-{len(self._plugins_off)}", without=without)
        manifest = {key: plugin.manifest[key] for key in _COPIED_KEYS if key in plugin.manifest}
        (copy / MANIFEST).parent.mkdir()
        (copy / MANIFEST).write_text(json.dumps(manifest | {"name": plugin.name}))
        self.arguments += ["--plugin-dir", str(copy)]

    def _agents_that_preload(self, stuck: list[Skill], survey: Survey) -> Iterator[str]:
        """The sub-agents to refuse, because their `skills:` would get a left-out plugin skill past every rule."""
        bare = {skill.name.rpartition(":")[2] for skill in stuck}
        names = {skill.name for skill in stuck} | bare.difference(skill.name for skill in self.known)
        places = [(home / "agents", "", names) for home in survey.homes]
        for plugin in survey.plugins:
            own = {skill.name.removeprefix(f"{plugin.name}:") for skill in stuck}
            places += [(place, f"{plugin.name}:", names | own) for place in plugin.places("agents")]
        for place, prefix, refused in places:
            for path in [place] if os.path.isfile(place) else files.markdown_under(place):
                header = files.header_of(path)
                if loaded := refused.intersection(re.split(r"[,\s]+", header.text_of("skills"))):
                    name = prefix + (header.text_of("name") or path.stem)
                    self._turn.warn(f"The sub-agent {name} is refused: it preloads {', '.join(sorted(loaded))}.")
                    yield name


def _is_command(skill: Skill) -> bool:
    """Whether Claude counts a skill among its commands from the start."""
    if not skill.path or re.search(r"\s", skill.name + "".join(skill.aliases)):
        return False
    header = files.header_of(skill.path)
    return "paths" not in header.fields and header.text_of("user-invocable").lower() in ("", "true")
