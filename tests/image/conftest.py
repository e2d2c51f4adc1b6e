"""The built image, and a folder that is set up as the manual says. `make test-image` runs these."""

import os
import shutil
import socket

import pytest
import tomlkit

from tests.e2e.conftest import model, slack  # noqa: F401
from tests.image.compose import Image, Project, output_of
from tests.support.bot import SKILLBOOK
from tests.support.environment import bare_environment
from tests.support.paths import ROOT


def pytest_itemcollected(item):
    item.add_marker("slow")


@pytest.fixture(scope="session")
def image():
    if not (container := os.environ.get("TEST_CONTAINER")):
        pytest.skip("needs the image: run `make test-image`")
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "The hub must be out of reach."
    return Image(container)


@pytest.fixture
def project(image, tmp_path):
    """As a fresh clone: no settings, and no .env."""
    made = Project(image, tmp_path)
    yield made
    made.down()


@pytest.fixture
def configured(project, slack):  # noqa: F811
    """After `skillbook init`, with the sandbox for Slack, and the example runbooks in agent/runbooks."""
    output_of(SKILLBOOK, "init", cwd=project.folder, env=bare_environment())
    shutil.copytree(ROOT / "adapters/cli/dev/skills/oncall", project.folder / "agent/runbooks")
    settings = tomlkit.parse((file := project.folder / "skillbook.toml").read_text())
    settings["slack"]["api_url"] = slack.api_url
    file.write_text(tomlkit.dumps(settings))
    with (project.folder / ".env").open("a") as dotenv:
        dotenv.write(f"SLACK_BOT_TOKEN={slack.bot_token}\nSLACK_APP_TOKEN={slack.app_token}\n")
        dotenv.write("POSTGRES_PASSWORD=not-the-default\n")
    return project
