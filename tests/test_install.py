"""What someone gets who installs Skillbook, in each way, beside their own `adapters`, `app` and `state`."""

import json
import shutil
import subprocess
import time
from contextlib import closing, suppress
from http.client import HTTPConnection

import pytest
from mcp import Client, StdioServerParameters

from tests.support.coding_machine import write
from tests.support.installs import ROOT, Environment, copy_checkout
from tests.support.laptop import TOKEN, ScriptedServer, skill
from tests.support.pictures import plain
from tests.support.ports import free_port

pytestmark = pytest.mark.slow

PRIVATE, PUBLIC = ("adapters", "app", "state"), ("loadouts", "skills_store")
IGNORED = ("app/__pycache__/old.pyc", "state/.mypy_cache/cache.json", "adapters/old.egg-info/PKG-INFO", "app/uv.lock")
SHAPES = {"package": "{}/__init__.py", "namespace": "{}/mine.py", "module": "{}.py"}
THEIR_PROJECT = """
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[project]
name = "theirs"
version = "1"
[tool.hatch.build]
include = ["*.py"]
dev-mode-dirs = ["."]
"""


def their_project(folder, shape="package"):
    """Returns code that imports it, and leaves in `whose` what it found."""
    write(folder / "pyproject.toml", THEIR_PROJECT)
    files = [write(folder / SHAPES[shape].format(name), "OWNER = 'theirs'") for name in PRIVATE]
    modules = [".".join(file.relative_to(folder).with_suffix("").parts).removesuffix(".__init__") for file in files]
    return f"import {', '.join(modules)}\nwhose = {{{', '.join(f'{module}.OWNER' for module in modules)}}}\n"


def install(kind, folder):
    source = copy_checkout(folder / "source")
    for path in IGNORED:
        write(source / path, "stray")
    environment = Environment(folder / "environment")
    environment.install_as(kind, source)
    if kind != "editable":
        shutil.rmtree(source)
    return environment


@pytest.fixture(scope="module", params=["wheel", "sdist", "git", "editable"])
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def installed(kind, tmp_path_factory):
    return install(kind, tmp_path_factory.mktemp(kind))


@pytest.fixture
def beside(installed, tmp_path):
    """Variables that put the user's project ahead of all that is installed."""
    their_project(tmp_path)
    return {"PYTHONPATH": str(tmp_path)}


def files_in(root, packages):
    found = (path for package in packages for path in (root / package).rglob("*"))
    return {path.relative_to(root) for path in found if path.is_file() and "__pycache__" not in path.parts}


def get(port, path):
    with suppress(OSError), closing(HTTPConnection("127.0.0.1", port, timeout=10)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.read() if response.status == 200 else None


@pytest.mark.parametrize("way", ["wheel", "sdist", "git"])
def test_the_wheel_holds_every_file_of_the_packages_and_nothing_that_git_ignores(way, tmp_path):
    packages = install(way, tmp_path).packages
    held = files_in(packages, PUBLIC) | files_in(packages / "_skillbook", PRIVATE)
    assert held == files_in(ROOT, PUBLIC + PRIVATE)
    assert {"SKILL.md", "py.typed", "0001_first.py", "index.html"} <= {path.name for path in held}
    assert not list(packages.rglob("old.pyc"))


def test_no_name_but_our_own_can_be_imported(installed):
    names = [*PUBLIC, *PRIVATE, "benchmarks", "docs", "entry", "tests"]
    found = installed.run(installed.python, "-c", f"import importlib.util as u; print(*filter(u.find_spec, {names}))")
    assert found.split() == list(PUBLIC)


def test_a_type_checker_finds_loadouts_without_running_anything(installed):
    folders = installed.run(installed.python, "-c", "import sys; print(*sys.path, sep='\\n')").splitlines()
    assert any((installed.folder / folder / "loadouts/py.typed").is_file() for folder in folders)


@pytest.mark.parametrize(
    ("shape", "place"),
    [("package", "installed"), ("namespace", "editable"), ("module", "PYTHONPATH"), ("namespace", "working folder")],
)
def test_the_users_program_and_flow_get_the_users_packages(installed, tmp_path, request, shape, place):
    imports = their_project(tmp_path, shape)
    where = {"cwd": tmp_path if place == "working folder" else installed.folder}
    if place == "PYTHONPATH":
        where["PYTHONPATH"] = str(tmp_path)
    elif place != "working folder":
        installed.install(*["-e"] * (place == "editable"), tmp_path)
        request.addfinalizer(lambda: installed.pip("uninstall", "theirs"))

    program = f"import loadouts\n{imports}print(*whose, loadouts.skills('pi'))"
    assert installed.run(installed.python, "-c", program, **where) == "theirs []\n"

    flow = write(where["cwd"] / "flow.py", f"{imports}def run(task, solo):\n    return whose.pop(), whose")
    assert installed.run(installed.skillbook, "exec", "-f", flow, "-a", "pi", "Go.", **where) == "('theirs', set())\n"


def test_setting_up_works_outside_the_checkout(installed, beside, tmp_path):
    installed.run(installed.skillbook, "init", "--approver", "U01", cwd=tmp_path, **beside)
    manifest = installed.run(installed.skillbook, "manifest", cwd=tmp_path, **beside)
    assert json.loads(manifest)["settings"]["socket_mode_enabled"]


def test_the_program_that_shrinks_pictures_runs_beside_the_users_packages(installed, beside, tmp_path):
    (tmp_path / "graph.png").write_bytes(plain())
    code = """
import asyncio, contextlib, io, sys, _skillbook
sys.argv.append("--help")
with contextlib.suppress(SystemExit), contextlib.redirect_stdout(io.StringIO()):
    _skillbook.main()
from app.turn.pictures import shrunk
print(asyncio.run(shrunk(open("graph.png", "rb").read(), "It")).pictures[0].media_type)
"""

    assert installed.run(installed.python, "-c", code, cwd=tmp_path, **beside) == "image/png\n"


def test_dev_serves_its_page_and_example_skills_outside_the_checkout(installed, beside, tmp_path):
    port = free_port()
    env = installed.variables | beside | {"SKILLBOOK_HTTP__PORT": str(port), "SKILLBOOK_SEARCH": "{}"}
    with subprocess.Popen([installed.skillbook, "dev"], cwd=tmp_path, env=env, stdout=subprocess.PIPE) as dev:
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


async def test_a_channels_skills_reach_an_mcp_client_and_a_flow_whose_cli_has_the_users_path(
    installed, beside, tmp_path
):
    pi = write(tmp_path / "bin/pi", '#!/bin/sh\necho "$PYTHONPATH" >path\nexit 1\n')
    pi.chmod(0o755)
    flow = write(
        tmp_path / "flow.py",
        "import contextlib, loadouts\n"
        "def run(task, solo):\n"
        "    with contextlib.suppress(loadouts.LoadoutError):\n"
        "        solo(task)\n"
        "    return solo.config.extra_skills[0]",
    )
    with ScriptedServer() as bot:
        bot.skills = {"drain": skill("drain")}
        env = installed.variables | beside | {"SKILLBOOK_URL": bot.url, "SKILLBOOK_TOKEN": TOKEN}
        async with Client(StdioServerParameters(command=str(installed.skillbook), args=["mcp"], env=env)) as client:
            assert (await client.call_tool("skill_read", {"name": "drain"})).content[0].text == skill("drain")
        env["PATH"] = str(pi.parent)
        given = installed.run(installed.skillbook, "exec", "-f", flow, "-a", "pi", "Go.", cwd=tmp_path, **env)
    assert given.endswith("/drain\n")
    assert (tmp_path / "path").read_text() == beside["PYTHONPATH"] + "\n"


def test_installing_and_uninstalling_leave_the_users_files_alone(kind, tmp_path):
    environment = Environment(tmp_path / "environment")
    program = their_project(tmp_path / "theirs") + "print(*whose)"
    environment.install(tmp_path / "theirs")
    before = set(environment.packages.iterdir())

    environment.install_as(kind, copy_checkout(tmp_path / "source"))
    assert environment.run(environment.python, "-c", program) == "theirs\n"
    assert "Usage" in environment.run(environment.skillbook, "--help")

    environment.pip("uninstall", "skillbook")
    assert environment.run(environment.python, "-c", program) == "theirs\n"
    assert set(environment.packages.iterdir()) == before


def test_an_edit_to_the_checkout_takes_effect_at_once(tmp_path):
    environment = install("editable", tmp_path)
    for package in PUBLIC + PRIVATE:
        with (tmp_path / "source" / package / "__init__.py").open("a") as file:
            file.write(f"print('edited {package}')\n")

    def edited(output):
        return sorted(line.split()[1] for line in output.splitlines() if line.startswith("edited "))

    assert edited(environment.run(environment.python, "-c", "import loadouts")) == list(PUBLIC)
    environment.run(environment.skillbook, "init", "--approver", "U01")
    listed = environment.run(environment.skillbook, "skills", "list", "--scope", "channel/T1/C1")
    assert {*PRIVATE, "skills_store"} <= set(edited(listed))
