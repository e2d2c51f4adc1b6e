"""What a container gets from docker-compose.yml and the Dockerfile, read by the real settings. No engine runs."""

import os
import re
from pathlib import Path

import pytest
import yaml

from app.settings import SettingsError, load_settings
from tests.support.environment import in_bare_environment
from tests.support.paths import ROOT

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
OURS = {name: service for name, service in SERVICES.items() if "build" in service}
each_service = pytest.mark.parametrize("service", OURS.values(), ids=OURS)
BOTS = ("bot", "replica-1", "replica-2")
each_bot = pytest.mark.parametrize("service", [OURS[name] for name in BOTS], ids=BOTS)


def settings_in(service, file, dotenv=None):
    """Compose lays `env_file` over the image's variables, and `environment` over both."""
    image = dict(re.findall(r"(SKILLBOOK_\w+)=(\S+)", (ROOT / "Dockerfile").read_text()))
    dotenv = dotenv or {}
    passed = dotenv if ".env" in [each["path"] for each in service.get("env_file", ())] else {}
    given = {
        name: re.sub(r"\$\{(\w+):-(.*)\}", lambda found: dotenv.get(found[1]) or found[2], str(value))
        for name, value in service["environment"].items()
        if value is not None
    }
    with in_bare_environment():
        os.environ.update(image | passed | given)
        return load_settings(file)


@each_bot
def test_dotenv_reaches_the_bot_but_moves_neither_its_folder_nor_its_address(service, tmp_path):
    (file := tmp_path / "skillbook.toml").touch()
    dotenv = {
        "SKILLBOOK_SLACK__ALLOW__CHANNELS": "C012AB3CD",
        "SKILLBOOK_DATA_DIR": "/home/me/data",
        "SKILLBOOK_HTTP__HOST": "127.0.0.1",
        "SKILLBOOK_HTTP__PORT": "8080",
    }

    settings = settings_in(service, file, dotenv)

    assert settings.slack.allow.channels == ("C012AB3CD",)
    assert (settings.data_dir, settings.http.host, settings.http.port) == (Path("/data"), "0.0.0.0", 3000)


@each_bot
def test_the_bot_keeps_its_ssh_key_in_a_volume_that_its_user_owns(service):
    """A new volume takes its owner and mode from the image's folder."""
    assert "ssh:/home/skillbook/.ssh" in service["volumes"]
    assert "install -d -o skillbook -g skillbook -m 700 /home/skillbook/.ssh" in (ROOT / "Dockerfile").read_text()


@each_service
def test_the_bot_knows_the_port_that_is_published(service, tmp_path):
    (file := tmp_path / "skillbook.toml").touch()
    http = settings_in(service, file).http
    assert service["ports"] == [f"127.0.0.1:{http.published_port or http.port}:{http.port}"]


@each_service
@pytest.mark.parametrize(
    ("written", "used"),
    [
        ("127.0.0.1:11434", "host.docker.internal:11434"),
        ("localhost", "host.docker.internal"),
        ("me:pw@[::1]:8000", "me:pw@host.docker.internal:8000"),
        ("localhost.example.com:8000", "localhost.example.com:8000"),
    ],
)
def test_a_model_on_this_machine_is_looked_for_outside_the_container(service, tmp_path, written, used):
    (file := tmp_path / "skillbook.toml").write_text(f'[model]\nname = "qwen3"\nbase_url = "http://{written}/v1"')
    assert settings_in(service, file).model.base_url == f"http://{used}/v1"
    assert "host.docker.internal:host-gateway" in service["extra_hosts"]


@each_service
def test_docker_is_not_asked_to_make_a_missing_file_or_folder(service):
    for volume in service["volumes"]:
        assert not volume.startswith(".") if isinstance(volume, str) else volume["bind"] == {"create_host_path": False}


def test_a_folder_that_docker_made_in_place_of_the_settings_is_named_for_what_it_is(tmp_path):
    (tmp_path / "skillbook.toml").mkdir()
    with pytest.raises(SettingsError, match=r"is a folder.*Remove it"):
        load_settings(tmp_path / "skillbook.toml")
