"""What the commands say of a cloud's model: that it works, which variable is wrong, or which extra is missing."""

import os
import shlex
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from adapters.cli.doctor.services import check_model
from adapters.cli.main import cli
from app.model import ModelSetupError
from app.model.model import Model
from app.settings import Settings
from tests.support.clouds import KEY, NAMES, running_cloud
from tests.support.environment import in_bare_environment
from tests.support.model import ModelServer, calls, fails
from tests.support.paths import ROOT
from tests.support.ports import free_port


async def finding(folder, **model):
    [found] = await check_model(Settings.model_validate({"base_dir": folder, "model": model}))
    return found


@pytest.mark.parametrize("provider", NAMES)
async def test_doctor_tries_each_cloud_and_shows_its_words_without_the_key(tmp_path, provider):
    async with running_cloud(tmp_path) as cloud:
        os.environ.update({"GOOGLE_API_KEY": KEY} if provider == "google-cloud" else {}, **cloud.credentials(provider))
        cloud.script(calls("skill_list"), fails(403, f"Not with {KEY}"))

        works, refused = [await finding(tmp_path, name=NAMES[provider]) for _ in range(2)]

    assert (works.level, refused.level) == ("ok", "error")
    assert "skill_patch" in cloud.requests[0].tools
    assert refused.message.endswith("and access to the model. Its server said: Not with [redacted]")


async def test_doctor_says_that_base_url_overrides_a_prefix(tmp_path):
    async with ModelServer(lambda _: fails(404)) as server:
        assert "remove model.base_url" in (await finding(tmp_path, name="azure:chat", base_url=server.base_url)).fix
        assert "remove" not in (await finding(tmp_path, name="qwen3:8b", base_url=server.base_url)).fix


@pytest.mark.parametrize(
    ("command", "provider", "extra", "library"),
    [
        ("run", "bedrock", "bedrock", "boto3"),
        ("dev", "google", "google", "google.genai"),
        ("doctor", "google-cloud", "google", "google.genai"),
        ("doctor", "azure", "azure", "azure.identity"),
    ],
)
def test_a_missing_extra_is_named_with_the_line_that_installs_it(
    tmp_path, monkeypatch, command, provider, extra, library
):
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.chdir(tmp_path)
    nowhere = f"http://127.0.0.1:{free_port()}"
    variables = {"SKILLBOOK_MODEL__NAME": NAMES[provider], "SKILLBOOK_HTTP__PORT": str(free_port())}
    variables |= {"SKILLBOOK_SLACK__API_URL": nowhere, "AZURE_OPENAI_ENDPOINT": nowhere, "AZURE_CLIENT_ID": "ours"}
    if command == "run":
        variables |= {"SLACK_BOT_TOKEN": "xoxb-1", "SLACK_APP_TOKEN": "xapp-1"}
    (tmp_path / "skillbook.toml").write_text("[search]")

    with in_bare_environment():
        done = CliRunner().invoke(cli, [command, *["--data-dir", str(tmp_path)] * (command == "dev")], env=variables)

    assert done.exit_code == (1 if command == "doctor" else 2)
    assert f"needs skillbook[{extra}], which is not installed" in done.output
    line = shlex.split(done.output.partition("Run: ")[2].splitlines()[0])
    assert sys.executable in line and line[-2:] == ["-e", f"{ROOT}[{extra}]"]


def test_the_install_line_fits_an_environment_without_pip_and_an_image(tmp_path, monkeypatch):
    def advice():
        with pytest.raises(ModelSetupError) as raised:
            Model(NAMES["bedrock"], base_url=None, timeout_s=1)
        return str(raised.value)

    for library in ("boto3", "pip"):
        monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "-m ensurepip && " in advice()

    (tmp_path / "uv").touch(0o755)
    assert "Run: uv pip install --python " in advice()

    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    (tmp_path / Path((ROOT / "Dockerfile").read_text().partition("RUN touch ")[2].split()[0]).name).touch()
    assert "docker build --build-arg EXTRAS=bedrock ." in advice()
