import json
import os

import pytest
from typer.testing import CliRunner

from adapters.cli.main import cli


def check(*arguments):
    return CliRunner().invoke(cli, ["check", *map(str, arguments)], catch_exceptions=False)


def test_a_warning_is_shown_with_its_line_and_needs_no_settings(tmp_path, monkeypatch):
    (tmp_path / "Drain").mkdir()
    (tmp_path / "Drain/SKILL.md").write_text("---\nname: drain\ndescription: Ask in #oncall\n---\nText")
    (tmp_path / "Drain/skillbook.toml").write_text("not settings")
    monkeypatch.chdir(tmp_path / "Drain")
    result = check("SKILL.md", "--json")
    record = json.loads(result.stdout)
    [problem] = record.pop("problems")
    assert record == {"path": "SKILL.md", "name": "drain", "description": "Ask in #oncall", "ok": True}
    assert (result.exit_code, problem["level"], problem["rule"], problem["line"]) == (0, "warning", "yaml", 3)
    assert "SKILL.md:3: warning:" in check(".").stdout


@pytest.mark.parametrize(
    ("step", "rule", "said"),
    [
        ("curl -d @/srv/payload.json", "reads-on-load", "`skillbook pull` will skip"),
        ("The cell shows `#REF!`.", "runs-on-load", "`skillbook pull` will skip"),
        ("Credit the customer $2 for each hour", "filled-on-load", "in place of $2"),
    ],
)
def test_what_a_laptop_would_skip_or_change_is_a_warning(tmp_path, step, rule, said):
    (tmp_path / "SKILL.md").write_text(f"---\ndescription: Steps\n---\nFirst.\n{step}\n")
    record = json.loads(check(tmp_path, "--json").stdout)
    [problem] = record["problems"]
    assert (record["ok"], problem["rule"], problem["line"], said in problem["message"]) == (True, rule, 5, True)


def test_a_credential_in_a_runbook_is_named_by_its_own_line_and_never_repeated(tmp_path):
    token = "xoxb-" + "2048613579-4096135792468-" + "Zq8Lm3Vx7Rt1Kp5Nw9Bc2Hd6"
    (tmp_path / "a.md").write_text(f"# Title\n\nUse {token} here.\n")
    result = check(tmp_path, "--json")
    assert [problem["line"] for problem in json.loads(result.stdout)["problems"]] == [3]
    assert (result.exit_code, token in result.output) == (1, False)


def test_each_bad_file_is_reported_and_the_rest_are_checked(tmp_path):
    (tmp_path / "binary.md").write_bytes(b"\0")
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe.md")
    (tmp_path / os.fsdecode(b"caf\xe9.md")).write_bytes(b"")
    (tmp_path / "z.md").write_text("Fine.")
    assert [json.loads(line)["ok"] for line in check(tmp_path, "--json").stdout.splitlines()] == [False] * 4 + [True]
    assert "5 checked: 1 can be imported, 4 cannot" in check(tmp_path).stdout


def test_a_wrong_path_or_an_empty_folder_is_no_success(tmp_path):
    missing = check(tmp_path / "nowhere")
    assert (missing.exit_code, "nowhere" in missing.stderr, check(tmp_path).exit_code) == (2, True, 1)
