"""Claude Code's enabled plugins: where each one is, and what it declares."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from loadouts.backends import CLAUDE
from loadouts.discovery import files

MANIFEST = ".claude-plugin/plugin.json"


@dataclass(frozen=True)
class Plugin:
    key: str  # in `enabledPlugins`
    root: Path
    manifest: Mapping[str, Any] = field(compare=False)

    @property
    def name(self) -> str:
        return str(self.manifest.get("name") or self.key.partition("@")[0])

    def places(self, part: str) -> list[Path]:
        """Where its skills, commands or agents are. Declared skills add to the usual folder; the others replace it."""
        declared = [Path(os.path.normpath(self.root / path)) for path in files.strings(self.manifest.get(part))]
        # Plugins that share a marketplace's root folder have only the skills that their entries name.
        adds = part == "skills" and os.path.exists(self.root / MANIFEST)
        return declared if declared and not adds else [self.root / part, *declared]


def installed_plugins(where: Path, enabled: Mapping[str, object]) -> list[Plugin]:
    folder = CLAUDE.home / "plugins"
    installs = files.table(files.read_json(folder / "installed_plugins.json").get("plugins"))
    markets = files.read_json(folder / "known_marketplaces.json")
    plugins = []
    for key in (key for key, is_on in enabled.items() if is_on):
        name, _, market_name = key.rpartition("@")
        market = files.table(markets.get(market_name))
        market_root = Path(str(market.get("installLocation")))
        catalog = files.tables(files.read_json(market_root / ".claude-plugin/marketplace.json").get("plugins"))
        entry = next((entry for entry in catalog if entry.get("name") == name), {})
        copies = files.tables(installs.get(key))
        copies.sort(key=lambda copy: not where.is_relative_to(str(copy.get("projectPath"))))
        if files.table(market.get("source")).get("source") == "directory" and isinstance(entry.get("source"), str):
            root = market_root / entry["source"]  # read in place, not from the cache
        elif copies:
            root = Path(str(copies[0].get("installPath")))
        else:
            continue
        plugins.append(Plugin(key, root, entry | files.read_json(root / MANIFEST)))
    return plugins


def plugin_in_skills_folder(folder: Path, enabled: Mapping[str, object]) -> list[Plugin]:
    if not os.path.isfile(os.path.join(folder, MANIFEST)):  # asked of every skill, and `/` costs more than the call
        return []
    manifest = {"name": folder.name} | files.read_json(folder / MANIFEST)
    key = f"{manifest['name']}@skills-dir"
    return [Plugin(key, folder, manifest)] if enabled.get(key, True) else []
