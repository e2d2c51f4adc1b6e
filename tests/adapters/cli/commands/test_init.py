import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from adapters.cli.main import cli
from app.settings import People, load_settings
from tests.support.environment import in_bare_environment


@pytest.fixture
def skillbook(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with in_bare_environment():
        yield lambda *words: CliRunner().invoke(cli, words, catch_exceptions=False)


def test_init_turns_skills_on_for_the_approvers_named(skillbook):
    assert skillbook("init", "--approver", "u01a", "--approver", "S01B,U02C").exit_code == 0
    settings = load_settings(None)
    assert settings.skills.enabled
    assert settings.slack.approvers == People(users=("U01A", "U02C"), groups=("S01B",))
    assert Path(".env").stat().st_mode & 0o077 == 0
    assert json.loads(skillbook("manifest").stdout)["display_information"]["name"] == "Skillbook"


def test_init_with_no_approver_says_that_nobody_can_write(skillbook):
    assert "slack.approvers" in skillbook("--config", "etc/bot.toml", "init").stdout
    assert not load_settings("etc/bot.toml").slack.approvers


@pytest.mark.parametrize(("name", "code"), [("skillbook.toml", 1), (".env", 0)])
def test_init_never_overwrites(skillbook, name, code):
    Path(name).write_text("mine")
    assert skillbook("init").exit_code == code
    assert Path(name).read_text() == "mine"


@pytest.mark.parametrize("approver", ["@ann", "ann", 'U1"]}'])
def test_init_refuses_a_name_for_an_id_and_writes_nothing(skillbook, approver):
    result = skillbook("init", "--approver", approver)
    assert (result.exit_code, list(Path().iterdir())) == (2, [])
    assert "Copy member ID" in result.stderr


def test_bad_settings_end_a_command_with_exit_2_and_the_key(skillbook):
    Path("skillbook.toml").write_text("[slack]\nmod = 'http'")
    result = skillbook("manifest")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "slack.mod: unknown key. Did you mean mode?" in result.stderr
