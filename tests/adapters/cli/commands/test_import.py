import json
import shutil
import time

import pytest
from typer.testing import CliRunner

from adapters.cli.main import cli
from tests.support import forks
from tests.support.bot import SKILLBOOK


class Operator:
    def __init__(self, root):
        self.tree, self.scope, self.config = root / "tree", root / "data/skills/agent", root / "skillbook.toml"
        self.config.write_text("")

    def write(self, path, text):
        (self.tree / path).parent.mkdir(parents=True, exist_ok=True)
        (self.tree / path).write_bytes(text.encode())

    def arguments(self, *more):
        return ["--config", str(self.config), "skills", *map(str, more), "--scope", "agent"]

    def run(self, *more):
        return CliRunner().invoke(cli, self.arguments(*more), catch_exceptions=False)

    def statuses(self, *options, tree=None):
        lines = self.run("import", tree or self.tree, "--json", *options).stdout.splitlines()
        return {record["name"]: record["status"] for record in map(json.loads, lines)}

    def text(self, name):
        return (self.scope / name / "SKILL.md").read_bytes().decode()


@pytest.fixture
def operator(tmp_path):
    return Operator(tmp_path)


def test_skills_and_runbooks_come_in_once_and_what_stays_behind_is_named(operator):
    skill = "\ufeff---\r\nname: drain\r\ndescription: Use: now\r\n---\r\nText"
    operator.write(".claude/skills/drain/skill.md", skill)
    operator.write(".claude/skills/drain/references/more.md", "Not a runbook.")
    operator.write(".claude/skills/drain/.env", "Hidden.")
    operator.write("alerts/KubeAPIDown.md", "# Down\n\nThe API is down.\n")
    operator.write("failover/README.md", "Promote the replica.")
    operator.write("drafts/wip.md", "Later.")
    operator.write("logo.png", "x")
    operator.write(".git/notes.md", "x")
    result = operator.run("import", operator.tree, "--exclude", "drafts/")
    assert (result.exit_code, operator.text("drain")) == (0, skill)
    for words in ("left behind: .env", "drafts: excluded", "logo.png: not Markdown", "3 created"):
        assert words in result.stdout
    again = operator.statuses("--exclude", "drafts")
    assert again == {"drain": "unchanged", "kube-api-down": "unchanged", "failover": "unchanged", None: "skipped"}
    assert len(operator.run("history", "drain", "--json").stdout.splitlines()) == 1


@pytest.mark.parametrize("file", ["deploy.md", "deploy/SKILL.md"])
def test_clashing_names_get_their_folder_in_front_and_keep_it(operator, file):
    operator.write(f"db/{file}", "Deploy the database.")
    operator.write(f"web/{file}", "Deploy the site.")
    assert operator.statuses() == {"deploy": "created", "web-deploy": "created"}
    operator.write(f"api/{file}", "Deploy the API.")
    assert operator.statuses("--replace") == {"deploy": "unchanged", "web-deploy": "unchanged", "api-deploy": "created"}
    clone = shutil.move(operator.tree, operator.tree.with_name("clone"))
    assert set(operator.statuses(tree=clone).values()) == {"unchanged"}
    for team in ("api", "db", "web"):
        (clone / team / file).write_text(f"New for {team}.")
    assert set(operator.statuses("--replace", tree=clone).values()) == {"updated"}
    assert ("for db" in operator.text("deploy"), "for api" in operator.text("api-deploy")) == (True, True)


def test_a_skill_that_was_not_imported_is_never_overwritten(operator):
    (operator.scope / "deploy").mkdir(parents=True)
    (operator.scope / "deploy/SKILL.md").write_text("Ours.")
    operator.write("deploy.md", "Theirs.")
    assert operator.statuses("--replace") == {"deploy": "skipped"}
    assert (operator.statuses(), operator.text("deploy")) == ({"tree-deploy": "created"}, "Ours.")


def test_replace_updates_all_but_what_was_changed_or_deleted_since(operator):
    for name in "abc":
        operator.write(f"{name}.md", "One.")
    operator.statuses()
    for name in "abc":
        operator.write(f"{name}.md", "Two.")
    assert set(operator.statuses().values()) == {"skipped"}
    (operator.scope / "b/SKILL.md").write_text("Mended at night.")
    shutil.rmtree(operator.scope / "c")
    assert operator.statuses("--replace") == {"a": "updated", "b": "skipped", "c": "skipped"}
    assert operator.text("b") == "Mended at night."
    assert operator.statuses("--overwrite", "b") == {"a": "unchanged", "b": "updated", "c": "skipped"}


def test_a_dry_run_foretells_the_import_and_bad_files_do_not_stop_it(operator):
    operator.config.write_text("[skills]\nmax_skills = 2\nmax_chars = 50")
    operator.write("a-binary.md", "\0")
    operator.write("a-bomb/SKILL.md", "---\na: &a [x]\nb: [*a, *a]\n---\nText")
    operator.write("a-long.md", "word " * 20)
    (operator.tree / "a-loop").symlink_to(operator.tree)
    (operator.tree / "a-link").mkdir()
    (operator.tree / "a-link/SKILL.md").symlink_to("../x.md")
    for name in "xyz":
        operator.write(f"{name}.md", "Fine.")
    foretold = operator.statuses("--dry-run")
    assert not operator.scope.exists()
    assert foretold == operator.statuses()
    refused = ("a-binary", "a-bomb", "a-long", "a-loop", "a-link", "z")
    assert foretold == {"x": "created", "y": "created"} | dict.fromkeys(refused, "refused")
    assert operator.run("import", operator.tree).exit_code == 1


def test_an_import_that_is_killed_can_be_run_again(operator):
    for number in range(60):
        operator.write(f"team{number}/deploy.md", f"Deploy service {number}.")
    process = forks.Process([SKILLBOOK, *operator.arguments("import", operator.tree)])
    while process.poll() is None and len(list(operator.scope.glob("*/SKILL.md"))) < 5:
        time.sleep(0.002)
    process.kill()
    statuses = operator.statuses()
    assert (len(statuses), len(list(operator.scope.iterdir()))) == (60, 60)
    assert set(statuses.values()) <= {"created", "unchanged"}


def test_a_skill_named_by_its_file_also_says_what_stays_behind(operator):
    operator.write("drain/SKILL.md", "Cordon it first.")
    operator.write("drain/drain.sh", "true")
    assert "left behind: drain.sh" in operator.run("import", operator.tree / "drain/SKILL.md").stdout


@pytest.mark.parametrize("file", ["deploy.md", "deploy/SKILL.md"])
def test_replace_never_takes_another_teams_file_for_a_new_text(operator, file):
    operator.write(f"db/{file}", "# Deploy\n\nAsk first.\n\nMigrate.")
    operator.write(f"web/{file}", "# Deploy\n\nAsk first.\n\nFlush the CDN.")
    operator.statuses(tree=operator.tree / "db")
    asked = operator.run("import", operator.tree / "web", "--replace").stdout
    assert "--overwrite deploy" in asked
    clone = shutil.move(operator.tree, operator.tree.with_name("clone"))
    assert operator.statuses("--replace", tree=clone / "web") == {"deploy": "skipped"}
    assert operator.statuses(tree=clone / "web") == {"web-deploy": "created"}
    assert operator.statuses("--replace", tree=clone) == {"deploy": "unchanged", "web-deploy": "unchanged"}
    assert "Migrate" in operator.text("deploy")


def test_overwrite_settles_which_skill_a_file_elsewhere_is(operator):
    operator.write("v1/deploy.md", "Old text.")
    operator.write("v2/deploy.md", "New text.")
    operator.statuses(tree=operator.tree / "v1")
    assert operator.statuses("--overwrite", "deploy", tree=operator.tree / "v2") == {"deploy": "updated"}


def test_a_second_checkout_updates_the_skills_of_the_first(operator):
    operator.write("backup.md", "Dump it.")
    operator.write("restore.md", "Load it.")
    operator.statuses()
    clone = shutil.copytree(operator.tree, operator.tree.with_name("clone"))
    (clone / "backup.md").write_text("Snapshot it.")
    assert operator.statuses(tree=clone) == {"backup": "skipped", "restore": "unchanged"}
    assert operator.statuses("--replace", tree=clone) == {"backup": "updated", "restore": "unchanged"}


def test_a_renamed_folder_keeps_its_skills(operator):
    operator.write("db/deploy.md", "Migrate it.")
    operator.write("web/deploy.md", "Build it.\n\nShip it.")
    operator.statuses()
    (operator.tree / "web").rename(operator.tree / "frontend")
    assert operator.statuses() == {"deploy": "unchanged", "web-deploy": "unchanged"}
    operator.write("frontend/deploy.md", "Build it.\n\nShip it.\n\nFlush it.")
    assert operator.statuses("--replace") == {"deploy": "unchanged", "web-deploy": "updated"}


def test_an_emptied_folder_is_filled_again(operator):
    operator.write("a.md", "One.")
    operator.statuses()
    shutil.rmtree(operator.scope / "a")
    assert operator.statuses() == {"a": "created"}


def test_notes_in_hidden_folders_are_taken_only_when_named(operator):
    operator.write(".trash/old.md", "Do not use.")
    operator.write("new.md", "Use this.")
    assert "old.md: in a hidden folder" in operator.run("import", operator.tree).stdout
    assert operator.statuses(tree=operator.tree / ".trash") == {"old": "created"}
