from contextlib import closing

import pytest

from skills_store.disk import supporting
from state.records import revisions
from tests.support.installation import OPS, WEB, Installation, skill_text
from tests.support.review import token

FOLDER = {"drain/SKILL.md": skill_text("drain"), "drain/ref/a.md": b"marmalade", "drain/run.sh": b"echo"}


def beside(bot, name="drain", scope=OPS):
    prefix = f"{scope}/{name}/"
    return {path.removeprefix(prefix): raw for path, raw in bot.files().items() if path.startswith(prefix)}


def served(bot):
    return sorted(supporting.from_json(bot.call(revisions.head, OPS.key, "drain").files))


def imports(bot, *options):
    return bot.json("skills", "import", bot.repository.work, "--scope", OPS, *options)[0]


def test_sync_follows_a_folder_and_keeps_the_old_version_of_what_the_guard_refuses(empty, git):
    git.commit(FOLDER)
    empty.sync()
    git.commit({"drain/ref/a.md": f"One\n{token()}", "drain/run.sh": None, "drain/ref/b.md": "New."})
    for _ in range(2):
        empty.sync(code=1)
        [refused] = [row for row in empty.rows if row["status"] == "refused"]
        assert refused["path"] == "drain/ref/a.md" and "line 2" in refused["reason"]
    assert beside(empty) == {"SKILL.md": skill_text("drain"), "ref/a.md": b"marmalade", "ref/b.md": b"New."}
    assert len(empty.history("drain")) == 2 and not any(token().encode() in raw for raw in empty.files().values())


def test_import_needs_replace_for_changed_files_and_a_lone_skill_file_keeps_them(empty, git):
    git.commit(FOLDER)
    empty.run("skills", "import", git.work / "drain/SKILL.md", "--scope", OPS)
    assert (served(empty), imports(empty)["status"], imports(empty)["status"]) == ([], "updated", "unchanged")
    git.commit({"drain/ref/a.md": "Newer.", "drain/key.txt": token()})
    assert (imports(empty)["status"], beside(empty)["ref/a.md"]) == ("skipped", b"marmalade")
    result = imports(empty, "--replace")
    assert (result["status"], result["left_behind"], beside(empty)["ref/a.md"]) == ("updated", ["key.txt"], b"Newer.")
    git.commit({"drain/SKILL.md": skill_text("drain", "Newer.")})
    empty.run("skills", "import", git.work / "drain/SKILL.md", "--scope", OPS, "--replace")
    assert ("Newer." in empty.text("drain"), served(empty)) == (True, ["ref/a.md", "run.sh"])


def test_move_export_backup_and_purge_carry_what_was_brought_and_nothing_else(empty, git, tmp_path):
    git.commit(FOLDER | {"other/SKILL.md": skill_text("other"), "other/run.sh": b"echo"})
    empty.by_hand("drain", skill_text("drain"))
    (empty.path("drain").parent / "run.sh").write_bytes(b"mine")
    imports(empty)
    whole = {path.removeprefix("drain/"): raw for path, raw in FOLDER.items()}
    assert empty.run("skills", "move", "drain", "--scope", OPS, "--to-scope", WEB).exit_code == 0
    assert (beside(empty), beside(empty, scope=WEB)) == ({"run.sh": b"mine"}, whole)

    (empty.path("drain", WEB).parent / "notes.md").write_text("Mine.")
    empty.run("skills", "export", tmp_path / "out", "--scope", WEB)
    assert {str(it.relative_to(tmp_path / "out")): it.read_bytes() for it in tmp_path.glob("out/**/*.*")} == FOLDER

    empty.run("backup", tmp_path / "backup.tar.gz")
    (tmp_path / "new").mkdir()
    with closing(Installation(tmp_path / "new", None)) as new:
        assert new.run("restore", tmp_path / "backup.tar.gz").exit_code == 0
        assert new.files() == empty.files()

    empty.run("skills", "purge", "drain", "--scope", WEB)
    assert beside(empty, scope=WEB) == {"notes.md": b"Mine."} and b"marmalade" not in empty.files().values()
    assert list(empty.files().values()).count(b"echo") == 2  # the other skill's, and its copy


def test_a_new_skill_under_a_deleted_ones_name_gets_none_of_its_files(empty, git):
    git.commit(FOLDER)
    imports(empty)
    empty.delete("drain")
    empty.save("drain", "Another.")
    assert (served(empty), list(beside(empty))) == ([], ["SKILL.md"])


@pytest.mark.parametrize(
    ("limit", "value", "words"),
    [("MAX_FILES", 1, "has 2 other files"), ("MAX_FOLDER_MIB", 0, "0 MiB in all")],
)
def test_a_folder_past_a_limit_comes_without_its_files(empty, git, monkeypatch, limit, value, words):
    monkeypatch.setattr(supporting, limit, value)
    git.commit(FOLDER)
    [warning] = imports(empty)["warnings"]
    assert words in warning and served(empty) == []


def test_a_file_past_the_limit_is_not_read_and_a_credential_is_found_at_any_depth(empty, git):
    across = b"word\n" * 52_427 + token().encode() + b"\n"
    git.commit(FOLDER | {"drain/deep.log": across, "drain/wide.txt": "Words".encode("utf-16")})
    with (git.work / "drain/large.bin").open("wb") as file:
        file.truncate(26 * 2**20)
    deep, large, wide = imports(empty)["warnings"]
    assert "line 52428" in deep and "the limit is 26,214,400" in large and "UTF-16" in wide
