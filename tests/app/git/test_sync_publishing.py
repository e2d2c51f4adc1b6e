"""What reaches a repository, and what is never taken off it."""

import shutil
from contextlib import closing

import pytest

from app.git import outgoing
from app.skills.edits import Applied
from app.skills.writer import Source
from state.records import channels, tracking
from tests.support.git import Repository, Synced, runbook
from tests.support.installation import ALICE, OPS, WEB, skill_text


def test_skills_from_before_the_connection_wait_for_the_operators_word(empty, git):
    git.commit({"dns.md": runbook("dns")})
    empty.save("payroll")
    empty.by_hand("layoffs", skill_text("layoffs"))
    for options in (["--dry-run"], []):
        assert empty.sync(*options) == {"dns": "created"}
        assert "layoffs, payroll" in empty.last.stderr and "--push-existing" in empty.last.stderr
    empty.patch("payroll", "Check", "Look at")
    empty.rename("layoffs", "plans")
    empty.save("made")
    assert (empty.sync(), git.pull_request()) == ({"made": "pushed"}, ["A made/SKILL.md"])
    both = {"payroll": "pushed", "plans": "pushed"}
    assert (empty.sync("--push-existing", "--dry-run"), empty.sync()) == (both, {})
    assert (empty.sync("--push-existing"), empty.sync(), empty.last.stderr) == (both, {}, "")
    assert len(git.pull_request()) == 3
    git.merge("squash")
    empty.patch("payroll", "Look at", "Count")
    assert empty.sync() == {"payroll": "pushed"}


def test_what_was_imported_from_elsewhere_is_from_before_the_connection_too(empty, git, tmp_path):
    git.commit({"dns.md": runbook("dns"), "drafts/tls.md": runbook("tls")})
    empty.configure(exclude=["drafts"])
    (tmp_path / "payroll.md").write_text(runbook("payroll"))
    empty.run("skills", "import", git.work, tmp_path / "payroll.md", "--scope", OPS)
    assert empty.sync() == {} and "not pushed: payroll." in empty.last.stderr
    assert (empty.sync("--push-existing"), git.pull_request()) == ({"payroll": "pushed"}, ["A payroll/SKILL.md"])
    assert git.merge() and (empty.sync(), git.pull_request(), len(empty.names())) == ({}, [], 3)


def test_a_skill_that_is_written_while_the_first_rounds_fail_is_new(empty, git):
    empty.save("payroll")
    empty.sync(code=1)
    empty.save("made")
    git.commit({"dns.md": runbook("dns")})
    assert empty.sync() == {"dns": "created", "made": "pushed"}


def test_keeping_slacks_side_against_a_namesake_does_not_publish_it(empty, git):
    git.commit({"payroll.md": runbook("payroll")})
    empty.save("payroll")
    assert empty.sync(code=1) == {"payroll": "conflict"}
    empty.decide(empty.conflicts()[0], take_gits=False)
    assert (empty.sync(), git.pull_request()) == ({}, []) and "--push-existing" in empty.last.stderr
    assert (empty.sync("--push-existing"), empty.sync()) == ({"payroll": "pushed"}, {})
    assert git.pull_request() == ["M payroll.md"]


def test_turning_pushes_on_is_a_connection(empty, git):
    git.commit({"dns.md": runbook("dns")})
    empty.configure(push_to=None)
    empty.sync()
    empty.save("payroll")
    empty.configure()
    assert (empty.sync(), git.pull_request()) == ({}, [])


def test_another_address_is_another_connection(bot, git, tmp_path):
    bot.save("payroll")
    assert bot.sync() == {"payroll": "pushed"}
    public = Repository(tmp_path / "public")
    public.git("pull", git.bare, "main")
    public.commit()
    bot.configure(url=str(public.bare))
    assert (bot.sync("--dry-run"), bot.sync(), bot.sync(), public.pull_request()) == ({}, {}, {}, [])
    assert bot.sync("--push-existing") == {"payroll": "pushed"}


def test_another_scope_is_another_connection_and_so_is_the_way_back(bot, git):
    bot.save("payroll", scope=WEB)
    bot.configure(scope=WEB.key)
    assert set(bot.sync().values()) == {"created"}
    bot.save("layoffs")
    bot.configure()
    assert (bot.sync(), git.pull_request()) == ({}, [])


def test_a_table_that_is_put_back_is_another_connection(bot, git):
    bot.call(tracking.disconnect_all, [])  # as a bot does that starts without it
    bot.save("payroll")
    assert (bot.sync(), git.pull_request()) == ({}, [])


def test_a_skill_that_is_moved_in_is_pushed_without_what_was_said_elsewhere(empty, git):
    git.commit({"dns.md": runbook("dns")})
    empty.save("drain", scope=WEB, source=Source("UBOB", "For the merger with Initech"))
    empty.save("payroll")
    empty.sync()
    assert isinstance(empty.writer.move(WEB, "drain", OPS, "drain", ALICE), Applied)
    assert empty.sync() == {"drain": "pushed"}
    assert "Initech" not in git.remote("log", "skillbook")


@pytest.mark.parametrize("is_merged", [False, True])
def test_exclude_holds_a_skill_back_and_leaves_it_live(bot, git, is_merged):
    for name in ("payroll", "made"):
        bot.save(name)
    bot.sync()
    if is_merged:
        git.merge()
        bot.sync()
    bot.configure(exclude=["payroll", "later"])
    assert bot.sync() == {}
    assert git.pull_request() == ([] if is_merged else ["A made/SKILL.md"])
    bot.patch("payroll", "Check", "marmalade")
    bot.save("later", "marmalade")
    assert bot.sync("--push-existing") == {} and "marmalade" not in git.remote("log", "-p", "--all")
    assert {"payroll", "later"} <= set(bot.names())
    bot.configure()
    assert bot.sync() == {"payroll": "pushed", "later": "pushed"}


def test_an_excluded_file_takes_its_skill_along_unless_slack_has_changed_that(bot, git):
    bot.patch("pods", "Step 1", "One")
    bot.sync()
    bot.configure(exclude=["dns.md", "pods.md"])
    assert (bot.sync(), bot.names(), git.pull_request()) == ({"dns": "deleted"}, ["disk", "pods"], [])


@pytest.mark.parametrize("had_pushed", [False, True])
def test_what_was_pushed_after_a_backup_survives_its_restore(tmp_path, had_pushed):
    with closing(Synced(tmp_path / "first")) as bot:
        git = bot.repository
        git.commit({"dns.md": runbook("dns")})
        bot.sync()
        if had_pushed:
            bot.patch("dns", "Step 1", "One")
            bot.sync()
        assert bot.run("backup", tmp_path / "backup.tar.gz").exit_code == 0
        bot.save("first")
        bot.sync()
    shutil.rmtree(bot.data)
    assert bot.run("restore", tmp_path / "backup.tar.gz").exit_code == 0
    for name in ("second", "third"):
        bot.by_hand(name, skill_text(name))
        assert bot.sync() == {name: "pushed"}
    assert git.paths() == ["dns.md", "first/SKILL.md", "second/SKILL.md", "third/SKILL.md"]
    git.merge("squash")
    assert (bot.sync(), git.pull_request()) == ({"first": "created"}, [])


def test_an_edit_that_a_restore_has_lost_stays_in_git_and_holds_up_no_other(tmp_path):
    with closing(Synced(tmp_path / "first")) as bot:
        git = bot.repository
        git.commit({"dns.md": runbook("dns")})
        bot.sync()
        bot.save("first", "Old.\n")
        bot.sync()
        assert bot.run("backup", tmp_path / "backup.tar.gz").exit_code == 0
        bot.patch("first", "Old", "New")
        bot.sync()
    shutil.rmtree(bot.data)
    assert bot.run("restore", tmp_path / "backup.tar.gz").exit_code == 0
    for name in ("second", "third"):
        bot.by_hand(name, skill_text(name))
        assert bot.sync() == {name: "pushed"}
    assert (len(git.pull_request()), git.show("first/SKILL.md")) == (3, skill_text("first", "New.\n").decode())
    assert git.merge("squash") and (bot.sync(), git.pull_request()) == ({"first": "updated"}, [])


def test_a_push_that_arrived_unrecorded_is_still_the_bots_own(bot, git, monkeypatch):
    def killed(*arguments, push=outgoing.push):
        push(*arguments)
        raise KeyboardInterrupt

    bot.patch("pods", "Step 1", "One")
    with monkeypatch.context() as during:
        during.setattr(outgoing, "push", killed)
        bot.run("sync")
    bot.patch("pods", "One", "Uno")
    assert bot.sync() == {"pods": "pushed"}
    assert len(git.remote("rev-list", "main..skillbook").split()) == 1


def test_nothing_that_drives_a_terminal_reaches_a_commit(bot, git):
    bot.patch("pods", "Step 1", "One", Source("UALICE", "Fix \x1b[2Jthe \u202eredro\x9b of\nsteps 👩‍💻"))
    bot.sync()
    line = git.remote("log", "--format=%b", "main..skillbook").splitlines()[0]
    assert line == r"- Asked by UALICE: Fix \x1b[2Jthe \u202eredro\x9b of steps 👩‍💻"


def test_a_channels_id_is_enough_for_its_scope(empty, git):
    git.commit({"dns.md": runbook("dns")})
    empty.configure(scope=OPS.id)
    assert empty.sync(code=2) == {} and "SLACK_BOT_TOKEN" in empty.last.stderr
    empty.call(channels.set_name, WEB.id, "web", "T1")
    assert (empty.sync(), empty.names()) == ({"dns": "created"}, ["dns"])
