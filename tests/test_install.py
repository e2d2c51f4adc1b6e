"""What someone gets who installs the wheel, and has no checkout."""

import ast
import json
import subprocess
import sys
import sysconfig
import time
import tomllib
import zipfile
from contextlib import closing, suppress
from http.client import HTTPConnection
from importlib.metadata import Distribution, packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.environment import bare_environment
from tests.support.ports import free_port

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PACKAGES = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder)
    return folder


@pytest.fixture
def skillbook(installed, tmp_path):
    [script] = Distribution.at(next(installed.glob("*.dist-info"))).entry_points
    libraries = [str(installed), sysconfig.get_path("purelib"), sysconfig.get_path("platlib")]
    program = f"import sys; sys.path += {libraries}; from {script.module} import {script.attr} as main; main()"

    def start(*words, **variables):
        # -S leaves out the link to the checkout that an editable install makes.
        argv = [sys.executable, "-I", "-S", "-c", program, *words]
        return subprocess.Popen(argv, cwd=tmp_path, env=bare_environment(**variables), stdout=subprocess.PIPE)

    return start


def files_in(root):
    found = (path for package in PACKAGES for path in (root / package).rglob("*"))
    return {path.relative_to(root) for path in found if path.is_file() and "__pycache__" not in path.parts}


def pins(name):
    lines = (line.strip() for line in (ROOT / "requirements" / name).read_text().splitlines())
    pinned = (Requirement(line) for line in lines if not line.startswith("#"))
    return {canonicalize_name(each.name): next(iter(each.specifier)).version for each in pinned}


def get(port, path):
    with suppress(OSError), closing(HTTPConnection("127.0.0.1", port, timeout=10)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.read() if response.status == 200 else None


def test_the_wheel_holds_every_file_of_the_packages(installed):
    assert not files_in(ROOT) - files_in(installed)
    assert {"SKILL.md", "py.typed", "0001_first.py", "index.html"} <= {path.name for path in files_in(installed)}


def test_setting_up_works_outside_the_checkout(skillbook):
    skillbook("init", "--approver", "U01").communicate()
    assert json.loads(skillbook("manifest").communicate()[0])["settings"]["socket_mode_enabled"]


def test_dev_serves_its_page_and_example_skills_outside_the_checkout(skillbook, tmp_path):
    port = free_port()
    with skillbook("dev", SKILLBOOK_HTTP__PORT=str(port)) as dev:
        try:
            deadline = time.monotonic() + 90
            while get(port, "/readyz") is None:
                assert dev.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.1)
            assert b"<html" in get(port, "/")
        finally:
            dev.terminate()
    assert list((tmp_path / ".skillbook-dev").rglob("SKILL.md"))


@pytest.mark.parametrize("extra", [None, "dev", "bench"])
def test_the_pins_fit_the_project(extra):
    pinned = pins(f"{extra or 'run'}.txt")
    wanted = PROJECT["project"]["dependencies"] + PROJECT["project"]["optional-dependencies"].get(extra, [])
    for each in map(Requirement, wanted):
        assert canonicalize_name(each.name) in pinned, "run `make pins`"
        assert pinned[canonicalize_name(each.name)] in each.specifier, "run `make pins`"
    assert pins("run.txt").items() <= pinned.items()


def test_the_product_imports_nothing_that_only_the_tests_install():
    imported = set()
    for path in (path for path in files_in(ROOT) if path.suffix == ".py"):
        for node in ast.walk(ast.parse((ROOT / path).read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    providers, pinned = packages_distributions(), pins("run.txt")
    outside = imported - sys.stdlib_module_names - set(PACKAGES)
    assert not [name for name in outside if not pinned.keys() & map(canonicalize_name, providers.get(name, []))]
