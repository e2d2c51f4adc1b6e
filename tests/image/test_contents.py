"""What the Dockerfile leaves out of the image is not missed."""

import ast
import re
import sys

from tests.support.paths import ROOT

PACKAGES = "adapters", "app", "loadouts", "skills_store", "state"
EXTRAS = {"azure": "azure.identity", "bedrock": "pydantic_ai.models.bedrock", "google": "pydantic_ai.models.google"}
OF_AN_EXTRA = re.compile("azure|bedrock|boto|google")

IMPORT = """
import importlib, sys, _skillbook
sys.path.insert(0, _skillbook.__path__[0])
for name in sys.argv[1:]:
    importlib.import_module(name)
"""


def imported():
    """Every module that the source imports, even inside a function, but for the extras' and Python's own."""
    names = set()
    for file in (file for package in PACKAGES for file in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                names.update(each.name for each in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                names.add(node.module)
    others = (name for name in names if name.partition(".")[0] not in {*sys.stdlib_module_names, "_typeshed"})
    return sorted(name for name in others if not OF_AN_EXTRA.search(name))


def extras_of(service):
    return re.findall(r"\w+", service.config["build"]["args"]["EXTRAS"])


async def test_every_import_works_and_none_has_to_be_compiled(project):
    dev = project.service("dev")
    extras = [EXTRAS[name] for name in extras_of(dev)]

    done = await dev.run("-v", "-c", IMPORT, *imported(), *extras, entrypoint="python")

    read = re.findall(r"^# code object from '?([^'\n]+)", done.stderr, re.M)
    assert len(read) > 1000
    assert [file for file in read if not file.endswith(".pyc")] == []


async def test_doctor_finds_an_extra_only_if_the_image_was_built_with_it(configured):
    bot = configured.service("bot")
    bot.environment["SKILLBOOK_MODEL__NAME"] = "google:gemini"

    said = " ".join((await bot.run("doctor", check=False)).stdout.split())

    assert "By words and by meaning" in said
    assert ("docker build --build-arg EXTRAS=google" in said) == ("google" not in extras_of(bot))


async def test_apt_can_still_add_to_the_image(project):
    """It refuses to install anything while a package lacks a dependency."""
    dev = project.service("dev")
    await dev.run("check", "-o", "Debug::NoLocking=1", entrypoint="apt-get")
    assert "install ok installed" in (await dev.run("--status", "git", entrypoint="dpkg")).stdout
