import os
import shutil
import socket
import time
from contextlib import closing

import pytest

from app.git import conflicts
from state.records import revisions
from tests.support.git import runbook
from tests.support.installation import OPS, skill_text
from tests.support.review import token


def test_additions_edits_renames_and_deletions_come_in_with_their_commit(bot, git):
    edit = git.edit("ops/pods.md", "Step 2 of pods.", "Do NOT delete the pod.", date="2024-03-01T10:00:00Z")
    git.rename("ops/disk.md", "ops/DiskFull.md")
    git.commit({"ops/dns.md": None, "web/tls.md": "Renew the certificate.\n"})
    news = {"pods": "updated", "disk-full": "moved", "dns": "deleted", "tls": "created"}
    before = bot.files()
    assert (bot.sync("--dry-run"), bot.files()) == (news, before)
    assert (bot.sync(), bot.names()) == (news, ["disk-full", "pods", "tls"])
    assert "Do NOT delete the pod." in bot.text("pods")
    last = bot.json("skills", "history", "pods", "--scope", OPS)[-1]
    assert (last["author"], last["reason"]) == ("git", f"Commit {edit} by Git Author: Change the runbooks")
    assert time.gmtime(bot.call(revisions.head, OPS.key, "pods").at)[:3] == (2024, 3, 1)
    assert [action for action, _, _ in bot.history("disk-full")] == ["create", "move"]
    assert (bot.sync(), len(bot.rows), git.pull_request()) == ({}, 3, [])


def test_a_file_that_is_back_in_git_brings_its_history_back(bot, git):
    git.commit({"ops/dns.md": None})
    bot.sync()
    git.commit({"ops/dns.md": runbook("dns")})
    assert bot.sync() == {"dns": "created"}
    assert [action for action, _, _ in bot.history("dns")] == ["create", "delete", "restore"]


def test_a_rename_is_followed_through_a_rewrite_a_swap_and_a_new_file_in_its_place(bot, git):
    git.rename("ops/disk.md", "ops/volume.md")
    git.commit({"ops/volume.md": "All new.\n", "ops/disk.md": "Another subject.\n"})
    assert bot.sync() == {"volume": "moved", "disk": "created"}
    assert b"Step 1 of disk" in bot.history("volume")[0][2] and "All new." in bot.text("volume")
    for old, new in (("dns", "x"), ("pods", "dns"), ("x", "pods")):
        git.rename(f"ops/{old}.md", f"ops/{new}.md")
    assert bot.sync() == {"dns": "moved", "pods": "moved"}
    assert (b"of pods" in bot.history("dns")[0][2], bot.sync(), git.pull_request()) == (True, {}, [])


def test_a_skill_whose_folder_is_renamed_keeps_gits_bytes(empty, git):
    git.commit({"old/SKILL.md": skill_text("old"), "old/notes.md": "Notes."})
    empty.sync()
    git.rename("old", "new")
    assert empty.sync() == {"new": "moved"}
    assert (empty.text("new").encode(), empty.sync(), git.pull_request()) == (skill_text("old"), {}, [])
    assert not empty.path("old").parent.exists() and (empty.path("new").parent / "notes.md").exists()


def test_changes_to_different_parts_are_merged(bot, git):
    bot.patch("pods", "Step 1 of pods.", "Ask the owner.")
    git.edit("ops/pods.md", "Step 3 of pods.", "Do NOT delete the pod.")
    assert bot.sync() == {"pods": "merged"}
    both = runbook("pods", "Step 1 of pods.", "Ask the owner.", "Step 3 of pods.", "Do NOT delete the pod.")
    assert bot.text("pods").endswith(both) and git.show("ops/pods.md") == both


@pytest.mark.parametrize("take_gits", [True, False])
def test_a_choice_that_is_made_during_a_round_holds(bot, git, monkeypatch, take_gits):
    bot.patch("pods", "Step 2 of pods.", "Slack's way.")
    git.edit("ops/pods.md", "Step 2 of pods.", "Git's way.")
    bot.sync(code=1)
    [card], ask = bot.conflicts(), conflicts.ask
    with monkeypatch.context() as during:
        during.setattr(conflicts, "ask", lambda *what: (bot.decide(card, take_gits), ask(*what))[1])
        bot.sync(code=1)

    bot.sync()

    assert bot.conflicts() == []
    assert ("Git's way." if take_gits else "Slack's way.") in bot.text("pods")
    assert git.pull_request() == ([] if take_gits else ["M ops/pods.md"])


@pytest.mark.parametrize("take_gits", [True, False])
def test_a_conflict_leaves_the_live_text_and_asks_once(bot, git, take_gits):
    bot.patch("pods", "Step 1 of pods.", "Slack's other edit.")
    bot.patch("pods", "Step 2 of pods.", "Slack's way.")
    git.commit(
        {"ops/pods.md": runbook("pods", "Step 2 of pods.", "Git's way.", "Step 3 of pods.", "Git's other edit.")}
    )
    live = bot.text("pods")
    assert bot.sync(code=1) == bot.sync(code=1) == {"pods": "conflict"}
    [conflict] = bot.conflicts()
    assert (bot.text("pods"), git.pull_request()) == (live, [])
    bot.decide(conflict, take_gits)
    bot.sync()
    chosen = "Git's way." if take_gits else "Slack's way."
    steps = (
        "Step 1 of pods.",
        "Slack's other edit.",
        "Step 2 of pods.",
        chosen,
        "Step 3 of pods.",
        "Git's other edit.",
    )
    assert bot.text("pods").endswith(runbook("pods", *steps)) and git.show("ops/pods.md") == runbook("pods", *steps)


def test_a_conflict_that_git_mends_needs_no_choice(bot, git):
    bot.patch("pods", "Step 2 of pods.", "Slack's way.")
    git.edit("ops/pods.md", "Step 2 of pods.", "Git's way.")
    bot.sync(code=1)
    git.edit("ops/pods.md", "Git's way.", "Slack's way.")
    assert (bot.sync(), bot.conflicts(), git.pull_request()) == ({}, [], [])


def test_the_first_round_adopts_what_import_brought(empty, git):
    names = ("same", "in-git", "in-slack", "both", "renamed", "deleted")
    git.commit({f"{name}.md": runbook(name) for name in names}, date="2024-03-01T10:00:00Z")
    empty.run("skills", "import", git.work, "--scope", OPS)
    for name in ("in-slack", "both"):
        empty.patch(name, "Step 1", "Slack's step 1")
    empty.rename("renamed", "new-name")
    empty.delete("deleted")
    git.commit({f"{name}.md": runbook(name, "Step 3", "Git's step 3") for name in ("in-git", "both")})
    news = empty.sync()
    pushed = dict.fromkeys(["in-slack", "new-name", "deleted"], "pushed")
    assert news == {"in-git": "updated", "both": "merged"} | pushed
    assert (len(empty.history("same")), time.gmtime(empty.call(revisions.head, OPS.key, "same").at)[0]) == (1, 2024)
    assert git.pull_request() == ["M both.md", "D deleted.md", "M in-slack.md", "A new-name.md", "D renamed.md"]


def test_a_namesake_from_slack_is_a_conflict_and_one_from_another_tree_is_not(empty, git, tmp_path):
    (tmp_path / "db").mkdir()
    (tmp_path / "db/deploy.md").write_text("Deploy the database.\n")
    empty.run("skills", "import", tmp_path / "db", "--scope", OPS)
    empty.save("disk", "Ours.\n")
    git.commit({"web/deploy.md": "Deploy the site.\n", "disk.md": "Theirs.\n"})
    assert empty.sync(code=1) == {"web-deploy": "created", "disk": "conflict"}
    assert ("Ours." in empty.text("disk"), git.pull_request()) == (True, [])


def test_a_file_that_the_guard_refuses_keeps_its_old_text_and_holds_nothing_up(bot, git):
    git.edit("ops/dns.md", "Step 1 of dns.", f"Use {token()}")
    git.commit(
        {
            "ops/new.md": f"Use this.\n\n{token()}\n",
            "ops/binary.md": b"\0\1",
            "ops/disk.md": runbook("disk", "Step 1", "One"),
        }
    )
    for news in ({"disk": "updated"}, {}):
        assert bot.sync(code=1) == dict.fromkeys(["dns", "new", "binary"], "refused") | news
        assert token() not in bot.last.output and "line 7" in next(r["reason"] for r in bot.rows if r["name"] == "dns")
    assert "Step 1 of dns." in bot.text("dns")
    git.commit({"ops/dns.md": runbook("dns", "Step 1", "Mended"), "ops/new.md": None, "ops/binary.md": None})
    assert bot.sync() == {"dns": "updated"}


def test_a_round_that_would_delete_over_half_stops(bot, git):
    git.commit({"ops/dns.md": None, "ops/disk.md": None, "ops/pods.md": runbook("pods", "Step 1", "One")})
    before = bot.files()
    assert (set(bot.sync(code=1).values()), bot.files()) == ({"refused"}, before)
    assert "--allow-deletes" in bot.last.stderr
    assert bot.sync("--allow-deletes") == {"dns": "deleted", "disk": "deleted", "pods": "updated"}


def test_skills_that_vanish_from_the_disk_are_not_deleted_in_git_unasked(bot, git):
    for name in ("dns", "disk"):
        shutil.rmtree(bot.path(name).parent)
    assert (set(bot.sync(code=1).values()), git.pull_request()) == ({"refused"}, [])


def test_an_unreachable_remote_is_named_without_its_password(bot, git):
    with closing(socket.socket()) as unused:
        unused.bind(("127.0.0.1", 0))
        bot.configure(url=f"http://deploy:s3cr3t-Pa55word@127.0.0.1:{unused.getsockname()[1]}/runbooks.git")
        assert bot.sync(code=1) == {None: "refused"}
    assert "cannot be fetched" in bot.last.stderr and "s3cr3t" not in bot.last.output
    assert not any(b"s3cr3t" in path.read_bytes() for path in bot.data.rglob("*") if path.is_file())
    bot.configure(branch="master")
    assert bot.sync(code=1) == {None: "refused"} and "no branch master" in bot.last.stderr
    bot.configure()
    assert (bot.sync(), len(bot.rows)) == ({}, 3)


def test_a_rewritten_history_is_followed_but_does_not_drop_slacks_edit(bot, git):
    first = git.git("rev-parse", "HEAD").strip()
    bot.patch("pods", "Step 1 of pods.", "Slack's edit.")
    bot.sync()
    git.merge()
    git.edit("ops/dns.md", "Step 1", "A mistake")
    bot.sync()
    git.git("reset", "--hard", first)
    git.git("push", "--force", "origin", "main")
    assert bot.sync(code=1) == {"dns": "updated", "pods": "conflict"} and "rewritten" in bot.last.stderr
    assert bot.sync(code=1) == {"pods": "conflict"} and "Slack's edit." in bot.text("pods")


@pytest.mark.parametrize("damage", ["gone", "objects", "lock"])
def test_the_clone_is_only_a_cache(bot, git, damage):
    clone = bot.data / "git/team.git"
    if damage == "lock":
        (clone / "refs/remotes/origin/main.lock").touch()
    elif damage == "gone":
        shutil.rmtree(clone)
    else:
        for path in clone.glob("objects/*/*"):
            path.unlink()
            path.touch()
    bot.patch("pods", "Step 1", "Slack's")
    git.edit("ops/pods.md", "Step 3", "Git's")
    bot.sync(code=None)
    bot.sync()
    assert "Slack's" in bot.text("pods") and "Git's" in bot.text("pods")


def test_links_submodules_and_hooks_are_left_alone(empty, git, tmp_path, monkeypatch):
    (tmp_path / "private.md").write_text("Private words.")
    (git.work / "docs/drain").mkdir(parents=True)
    os.symlink(tmp_path / "private.md", git.work / "docs/linked.md")
    os.symlink("../../outside.md", git.work / "docs/drain/notes.md")
    first = git.commit(
        {"docs/drain/SKILL.md": skill_text("drain"), "outside.md": "Private words.", "docs/drafts/a.md": "A"}
    )
    git.git("update-index", "--add", "--cacheinfo", f"160000,{first},docs/module")
    git.git("commit", "-m", "Add a submodule")
    git.git("push", "origin", "main")
    hook = tmp_path / "hooks/reference-transaction"
    hook.parent.mkdir()
    hook.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    hook.chmod(0o755)
    (tmp_path / "gitconfig").write_text(f"[core]\nhooksPath = {hook.parent}\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    empty.configure(path="./docs/", exclude=["drafts"])
    result = empty.run("sync")
    assert (result.exit_code, list(empty.files())) == (0, [f"{OPS}/drain/SKILL.md"])
    assert "docs/linked.md: a link or a submodule" in result.stdout and not (tmp_path / "ran").exists()


def test_a_round_with_no_change_reads_no_skill(bot, git, monkeypatch):
    bot.patch("pods", "Step 1", "Waits for a review")
    bot.sync()
    bot.sync()
    for reader in ("app.git.program.Git.open", "skills_store.disk.folder.read_file", "state.records.revisions.content"):
        monkeypatch.setattr(reader, lambda *_: pytest.fail("a text was read"))
    assert (bot.sync(), len(bot.rows)) == ({}, 3)


def test_a_conflict_with_what_was_pushed_stays_one_after_its_pull_request_is_emptied(bot, git):
    bot.patch("pods", "Step 2 of pods.", "Slack's way.")
    bot.sync()
    git.edit("ops/pods.md", "Step 2 of pods.", "Git's way.")
    assert bot.sync(code=1) == bot.sync(code=1) == {"pods": "conflict"}
    assert ("Slack's way." in bot.text("pods"), git.pull_request()) == (True, [])


def test_the_first_round_deletes_what_git_has_deleted_since_the_import(empty, git):
    git.commit({f"ops/{name}.md": runbook(name) for name in ("disk", "dns", "pods", "tls")})
    empty.run("skills", "import", git.work, "--scope", OPS)
    empty.patch("tls", "Step 1", "Slack's")
    git.commit({"ops/dns.md": None, "ops/tls.md": None})
    assert empty.sync(code=1) == {"dns": "deleted", "tls": "conflict"}


def test_an_import_from_a_windows_checkout_is_adopted_without_a_conflict(empty, git):
    git.commit({"dns.md": runbook("dns").replace("\n", "\r\n")})
    empty.run("skills", "import", git.work, "--scope", OPS)
    git.commit({"dns.md": runbook("dns")})
    empty.patch("dns", "Step 1", "Slack's")
    assert (empty.sync(), git.show("dns.md")) == ({"dns": "pushed"}, runbook("dns", "Step 1", "Slack's"))
