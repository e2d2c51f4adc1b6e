"""The pins in requirements/ cover what the project declares, and what it imports."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from app.model.extras import LIBRARIES

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PACKAGES = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["only-include"]

# Only these import an extra, and only for a model that needs it.
OF_EXTRAS = {"azure": {"azure.py"}, "botocore": {"bedrock.py", "boto_transport.py"}, "google": {"vertex.py"}}


def pins(name):
    lines = (line.strip() for line in (ROOT / "requirements" / name).read_text().splitlines())
    pinned = (Requirement(line) for line in lines if not line.startswith("#"))
    return {canonicalize_name(each.name): next(iter(each.specifier)).version for each in pinned}


@pytest.mark.parametrize("extra", [None, "dev", "bench", *LIBRARIES])
def test_the_pins_fit_the_project(extra):
    pinned = pins("dev.txt" if extra in LIBRARIES else f"{extra or 'run'}.txt")
    wanted = PROJECT["project"]["dependencies"] + PROJECT["project"]["optional-dependencies"].get(extra, [])
    for each in map(Requirement, wanted):
        assert canonicalize_name(each.name) in pinned, "run `make pins`"
        assert pinned[canonicalize_name(each.name)] in each.specifier, "run `make pins`"
    assert pins("run.txt").items() <= pinned.items()


def test_the_providers_extras_are_pinned_for_the_tests_and_not_for_a_plain_run():
    sdks = {"azure-identity", "boto3", "google-genai"}
    assert sdks <= pins("dev.txt").keys() and not sdks & pins("run.txt").keys()


def test_the_product_imports_nothing_that_only_the_tests_install():
    imported = set()
    for path in (path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        names = set()
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                names |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                names.add(node.module.partition(".")[0])
        imported |= {name for name in names if path.name not in OF_EXTRAS.get(name, ())}
    providers, pinned = packages_distributions(), pins("run.txt")
    outside = imported - sys.stdlib_module_names - set(PACKAGES)
    assert not [name for name in outside if not pinned.keys() & map(canonicalize_name, providers.get(name, []))]
