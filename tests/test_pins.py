"""The pins in requirements/ cover what the project declares, and it declares what it imports."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.paths import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PACKAGES = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["only-include"]
EXTRAS = sorted(PROJECT["project"]["optional-dependencies"].keys() - {"dev", "bench"})

# Only these import an extra, and only for a model that needs it.
OF_EXTRAS = {
    "app/model/providers/azure.py": ["azure"],
    "app/model/providers/bedrock.py": ["bedrock"],
    "app/model/providers/bedrock_sdk.py": ["bedrock"],
    "app/model/providers/bedrock_transport.py": ["bedrock"],
    "app/model/providers/vertex.py": ["google"],
}


def pins(name):
    lines = (line.strip() for line in (ROOT / "requirements" / name).read_text().splitlines())
    pinned = (Requirement(line) for line in lines if not line.startswith("#"))
    return {canonicalize_name(each.name): next(iter(each.specifier)).version for each in pinned}


@pytest.mark.parametrize("extra", [None, "dev", "bench", *EXTRAS])
def test_the_pins_fit_the_project(extra):
    pinned = pins("dev.txt" if extra in EXTRAS else f"{extra or 'run'}.txt")
    wanted = PROJECT["project"]["dependencies"] + PROJECT["project"]["optional-dependencies"].get(extra, [])
    for each in map(Requirement, wanted):
        assert canonicalize_name(each.name) in pinned, "run `make pins`"
        assert pinned[canonicalize_name(each.name)] in each.specifier, "run `make pins`"
    assert pins("run.txt").items() <= pinned.items()


def test_the_providers_extras_are_pinned_for_the_tests_and_not_for_a_plain_run():
    sdks = {"azure-identity", "boto3", "google-genai"}
    assert sdks <= pins("dev.txt").keys() and not sdks & pins("run.txt").keys()


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


@pytest.fixture(scope="module")
def providers():
    return packages_distributions()


@pytest.mark.parametrize("folder", [*PACKAGES, "tests", "benchmarks"])
def test_every_package_that_is_imported_is_declared(folder, providers):
    undeclared = set()
    extras = PROJECT["project"]["optional-dependencies"]
    for path in (ROOT / folder).rglob("*.py"):
        usable = OF_EXTRAS.get(path.relative_to(ROOT).as_posix(), ()) if folder in PACKAGES else extras
        wanted = PROJECT["project"]["dependencies"] + [each for extra in usable for each in extras[extra]]
        declared = {canonicalize_name(Requirement(each).name) for each in wanted}
        for name in set(imports_of(path)) - sys.stdlib_module_names - {folder, *PACKAGES}:
            is_beside = path.with_name(f"{name}.py").exists()  # as a script imports
            is_ours = folder not in PACKAGES and (is_beside or name in ("tests", "benchmarks", "_skillbook"))
            if not is_ours and declared.isdisjoint(map(canonicalize_name, providers.get(name, [name]))):
                undeclared.add(f"{name} in {path.relative_to(ROOT)}")
    assert not undeclared
