"""A purged skill's file stays out of sync and import until the operator names it."""

import shutil

import pytest

from app.skills.edits import Applied
from state.records import purges
from state.records.purges import Purge
from tests.support.git import runbook
from tests.support.installation import ALICE, OPS, WEB, skill_text

LEAKY = runbook("db", "Step 2 of db.", "Log in with marmalade.")
TYPO_FIXED = LEAKY.replace("goes wrong", "breaks")
MENDED = runbook("db", "Step 2 of db.", "Ask the vault.")


def purge(bot, name, scope=OPS):
    assert bot.run("skills", "purge", name, "--scope", scope).exit_code == 0


def imported(bot, folder, *options, scope=OPS):
    rows = bot.json("skills", "import", folder, "--scope", scope, *options)
    return {row["name"]: row["status"] for row in rows if row["status"] != "unchanged"}


def is_live(bot):
    return any(b"marmalade" in raw for raw in bot.files().values())


def test_no_commit_brings_it_back_but_overwrite_does(bot, git):
    git.commit({"ops/db.md": LEAKY})
    bot.sync()
    purge(bot, "db")
    for change in ({"ops/db.md": TYPO_FIXED}, {"ops/db.md": None}, {"ops/db.md": "marmalade\n"}, {"ops/db.md": MENDED}):
        git.commit(change)
        assert (bot.sync(), is_live(bot)) == ({}, False)
    assert "--overwrite db" in bot.run("sync").stdout
    assert bot.sync("--overwrite", "bd") == {} and "brought nothing back" in bot.last.stderr
    assert (bot.sync("--overwrite", "db", "--dry-run"), bot.sync()) == ({"db": "created"}, {})
    assert bot.sync("--overwrite", "db") == {"db": "created"}
    git.edit("ops/db.md", "Step 1", "One")
    assert bot.sync() == {"db": "updated"}
    git.commit({"ops/db.md": LEAKY})
    assert (bot.sync(code=1), is_live(bot)) == ({"db": "refused"}, False)
    assert (bot.sync("--overwrite", "db"), bot.sync()) == ({"db": "updated"}, {})


@pytest.mark.parametrize("name", ["db", "database", "postgres"])
def test_it_stays_out_when_it_is_renamed_on_either_side_or_copied(bot, git, name):
    git.commit({"ops/db.md": LEAKY})
    bot.sync()
    bot.rename("db", "database")
    purge(bot, "database")
    git.commit({"ops/db.md": None, "stores/postgres.md": TYPO_FIXED})
    git.commit({"copy.md": LEAKY.replace("\n", "\r\n")})
    assert (bot.sync(), is_live(bot)) == ({}, False)
    git.commit({"stores/postgres.md": MENDED, "copy.md": None, "tls.md": runbook("tls")})
    assert (bot.sync(), bot.sync("--overwrite", name)) == ({"tls": "created"}, {"postgres": "created"})


def test_the_same_import_skips_it_until_overwrite(empty, git):
    git.commit({"db.md": LEAKY, "dns.md": runbook("dns")})
    imported(empty, git.work)
    purge(empty, "db")
    assert not any(b"marmalade" in path.read_bytes() for path in empty.data.glob("skillbook.db*"))
    for text in (LEAKY, TYPO_FIXED, MENDED):
        git.commit({"db.md": text})
        for options in ([], ["--replace"], ["--overwrite", "dns"], ["--dry-run"]):
            assert imported(empty, git.work, *options) == {"db": "skipped"}
    assert imported(empty, git.work, "--overwrite", "db") == {"db": "created"}
    git.edit("db.md", "Step 1", "One")
    assert imported(empty, git.work, "--replace") == {"db": "updated"}
    git.commit({"db.md": LEAKY})
    assert imported(empty, git.work, "--replace") == {"db": "skipped"}


def test_import_knows_it_in_another_clone_under_another_name(empty, git, tmp_path):
    git.commit({"db.md": LEAKY, "dns.md": runbook("dns")})
    imported(empty, git.work)
    purge(empty, "db")
    clone = shutil.copytree(git.work, tmp_path / "clone")
    (clone / "db.md").unlink()
    (clone / "postgres.md").write_text(TYPO_FIXED)
    (clone / "tls.md").write_text(runbook("tls"))
    assert (imported(empty, clone, "--replace"), is_live(empty)) == ({"db": "skipped", "tls": "created"}, False)


def test_an_unrelated_namesake_and_another_scope_are_not_held_up(empty, git, tmp_path):
    git.commit({"db.md": LEAKY})
    imported(empty, git.work)
    purge(empty, "db")
    (tmp_path / "other").mkdir()
    (tmp_path / "other/db.md").write_text("Something else.\n")
    assert imported(empty, tmp_path / "other") == imported(empty, git.work, scope=WEB) == {"db": "created"}


@pytest.mark.parametrize("path", ["ops/db.md", "stores/postgres.md"])
def test_what_was_imported_and_purged_stays_out_of_a_later_connection(empty, git, path):
    git.commit({"ops/db.md": LEAKY, "ops/dns.md": runbook("dns")})
    imported(empty, git.work / "ops")
    purge(empty, "db")
    empty.save("db", "Written anew.\n")
    git.commit({"ops/db.md": None} | {path: TYPO_FIXED})
    assert (empty.sync(), empty.sync(), empty.conflicts(), is_live(empty)) == ({}, {}, [], False)


def test_what_was_synced_and_purged_stays_out_of_an_import_and_of_a_renamed_table(bot, git):
    git.commit({"ops/db.md": LEAKY})
    bot.sync()
    purge(bot, "db")
    git.commit({"ops/db.md": "All new, but for marmalade.\n"})
    assert imported(bot, git.work) == {"db": "skipped"}
    bot.config.write_text(bot.config.read_text().replace("git.team", "git.runbooks"))
    assert (bot.sync(), is_live(bot)) == ({}, False)


def test_a_skill_that_was_moved_before_its_purge_stays_out_of_its_first_scope(empty, git):
    git.commit({"db.md": LEAKY})
    imported(empty, git.work)
    assert isinstance(empty.writer.move(OPS, "db", WEB, "database", ALICE), Applied)
    purge(empty, "database", WEB)
    assert (imported(empty, git.work), empty.sync(), is_live(empty)) == ({"database": "skipped"}, {}, False)


def test_a_purge_of_which_only_the_name_is_known_holds_too(empty, git):
    git.commit({"web/db.md": runbook("web")})
    imported(empty, git.work)
    empty.rename("db", "web-db")
    empty.call(purges.add, OPS.key, Purge(["db"], None, []))
    git.commit({"ops/db.md": LEAKY})
    assert imported(empty, git.work) == {"db": "skipped"}
    assert ("created" in empty.sync().values(), is_live(empty)) == (False, False)


def test_a_skill_that_is_written_anew_may_have_the_purged_ones_path(bot, git):
    bot.configure(push_to="main")
    bot.save("db", LEAKY)
    bot.sync(), bot.sync()
    purge(bot, "db")
    git.git("pull", "origin", "main")
    git.commit({"db/SKILL.md": None})
    bot.save("db", MENDED)
    assert (bot.sync(), bot.sync()) == ({"db": "pushed"}, {})
    git.git("pull", "origin", "main")
    git.edit("db/SKILL.md", "Step 1", "One")
    assert bot.sync() == {"db": "updated"}


def test_its_path_stays_out_after_the_file_has_moved_away(bot, git):
    git.commit({"ops/db.md": LEAKY})
    bot.sync()
    purge(bot, "db")
    git.rename("ops/db.md", "old/db.md")
    bot.sync()
    git.commit({"ops/db.md": TYPO_FIXED, "web/db.md": "Something else.\n"})
    assert (bot.sync(), is_live(bot)) == ({"db": "created"}, False)


@pytest.mark.parametrize("is_imported", [False, True])
def test_overwrite_joins_the_file_to_the_skill_that_has_taken_its_place(bot, git, is_imported):
    git.commit({"db/SKILL.md": skill_text("db", LEAKY)})
    bot.sync()
    purge(bot, "db")
    git.commit({"db/SKILL.md": skill_text("db", MENDED)})
    if is_imported:
        imported(bot, git.work / "db", "--overwrite", "db")
    else:
        bot.save("db", MENDED)
    bot.sync(code=None)
    assert (bot.sync("--overwrite", "db"), bot.names()) == ({}, ["db", "disk", "dns", "pods"])
    git.edit("db/SKILL.md", "Step 1", "One")
    assert bot.sync() == {"db": "updated"}


@pytest.mark.parametrize("way", ["sync", "import"])
def test_it_does_not_come_back_as_a_supporting_file(bot, git, way):
    def take():
        return bot.run(*(["sync"] if way == "sync" else ["skills", "import", git.work / "ops", "--scope", OPS]))

    git.commit({"ops/db/notes.md": LEAKY})
    take()
    purge(bot, "notes")
    git.commit({"ops/db/SKILL.md": skill_text("db"), "ops/db/hosts.md": "db-1\n"})

    said = take()

    assert "which was purged" in said.stdout + said.stderr
    assert bot.path("db").with_name("hosts.md").exists() and not is_live(bot)
