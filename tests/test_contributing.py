"""CONTRIBUTING's map and paths are those of the source."""

import re
import tomllib

from tests.support.paths import ROOT

TEXT = (ROOT / "CONTRIBUTING.md").read_text()


def mapped():
    """Each package's levels, as the map numbers them."""
    found = {}
    for line in re.search(r"## The map\n\n```\n(.*?)```", TEXT, re.S)[1].splitlines():
        number, name = re.match(r" *(\d*) *(\w+)", line).groups()
        if not line.startswith(" "):
            levels = found[name] = []
        elif number:
            levels.append({name})
        else:
            levels[-1].add(name)
    return found


def test_the_map_has_the_levels_that_the_linter_holds():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    held = {each["containers"][0]: each["layers"] for each in contracts if "containers" in each}

    assert set(held) == {"adapters", "app", "skills_store", "state"}
    for package, layers in held.items():
        shown = set().union(*mapped()[package])
        wanted = [
            {it for it in layer.split(" | ") if it in shown or (ROOT / package / it).is_dir()} for layer in layers
        ]
        assert mapped()[package] == [level for level in wanted if level], package


def test_every_file_and_folder_that_it_names_is_there():
    packages = ("adapters", "app", "benchmarks", "docs", "loadouts", "skills_store", "state", "tests")
    paths = [f"/{it.relative_to(ROOT)}" for each in packages for it in (ROOT / each, *(ROOT / each).rglob("*"))]
    named = re.findall(r"`([a-z][\w/]*(?:\.py|\.md|/))`", TEXT)

    assert len(named) > 30
    assert [name for name in named if not any(it.endswith(f"/{name.rstrip('/')}") for it in paths)] == []
