import pytest

from app.skills.edits import Write
from app.skills.writer import Source
from skills_store.format.document import digest, parse
from tests.support.git import runbook
from tests.support.installation import ALICE, OPS, skill_text
from tests.support.review import token

PICTURE = "[image1]: <data:image/png;base64," + "iVBORw0KGgo" * 9000 + ">\n"
FILES = {
    "plain.md": "# Title\n\nThe first paragraph.\n\nOld step.\n",
    "windows.md": "\ufeff# Title\r\n\r\nOld step, and more.  \r\n\r\nNo line end",
    "hugo.md": "---\n# A comment\ntitle: 'Title'\nweight:   20\n---\nOld step, and more.\n\n\n",
    "toml.md": '+++\ntitle = "Title"  # A comment\ndate = 2024-03-01\ndescription = "Mine."\n+++\n\nOld step.\n',
    "named.md": "---\nname: named\n---\n\nOld step, and more.\n",
    "picture.md": f"Old step, and more.\n\n![][image1]\n\n{PICTURE}",
    "Откат релиза.md": "Old step, and more.\n",
    "whole/SKILL.md": "---\nname: whole\ndescription: >\n  Folded\n---\nOld step.",
}


@pytest.mark.parametrize("as_a_whole", [False, True])
def test_an_edit_goes_back_with_no_other_byte_changed(empty, git, as_a_whole):
    git.commit(FILES)
    for name in empty.sync():
        text = empty.text(name)
        if as_a_whole:
            document = parse(text.replace("\ufeff", ""))
            write = Write(
                name, document.description, document.body.replace("Old step", "New step"), digest(text.encode()), True
            )
            empty.writer.apply(OPS, write, ALICE)
        else:
            at = text.rindex("Old step")
            empty.patch(name, text[at - 1 : at + 8], text[at - 1] + "New step")
    assert set(empty.sync().values()) == {"pushed"}
    assert {path: git.show(path) for path in FILES} == {path: it.replace("Old", "New") for path, it in FILES.items()}
    git.merge("squash")
    assert (empty.sync(), git.pull_request()) == ({}, [])


def test_header_keys_that_a_person_set_go_back(empty, git):
    git.commit({path: FILES[path] for path in ("plain.md", "hugo.md", "toml.md")})
    empty.sync()
    empty.patch("plain", 'description: "Title: The first paragraph."', "description: Typed.\nmetadata:\n  owner: ops")
    empty.patch("hugo", "weight:   20", "weight:   20\nmetadata:\n  finds: |\n    DiskFull")
    empty.patch("toml", "Mine.", "Typed.")
    git.edit("plain.md", "# Title", "# New title")
    empty.sync()
    typed = "---\ndescription: Typed.\nmetadata:\n  owner: ops\n---\n\n"
    assert git.show("plain.md") == typed + FILES["plain.md"].replace("# Title", "# New title")
    assert git.show("hugo.md") == FILES["hugo.md"].replace("20\n", "20\nmetadata:\n  finds: |\n    DiskFull\n")
    assert git.show("toml.md") == FILES["toml.md"].replace("Mine.", "Typed.")


def test_the_commit_names_who_asked_and_who_approved(bot, git):
    bot.patch("pods", "Step 1", "One", Source("UALICE", "It was\nunclear", "UBOB"))
    assert (bot.sync("--dry-run"), git.pull_request()) == ({"pods": "pushed"}, [])
    bot.sync()
    message = git.remote("log", "--format=%B", "main..skillbook")
    assert message.startswith("Update pods\n\n- Asked by UALICE, approved by UBOB: It was unclear\n")


def test_a_new_skill_a_rename_and_a_deletion_are_the_same_in_git(empty, git):
    folders = {f"docs/{name}/{file}": skill_text(name) for name in ("a", "b") for file in ("SKILL.md", "ref/more.md")}
    git.commit(folders | {"docs/c.md": runbook("c"), "docs/d.md": runbook("d"), "README.md": "Other."})
    empty.configure(path="docs")
    empty.sync()
    empty.save("made")
    empty.rename("a", "e")
    empty.rename("c", "under_score")
    empty.delete("b")
    empty.delete("d")
    assert set(empty.sync().values()) == {"pushed"}
    wanted = ["README.md", "docs/e/SKILL.md", "docs/e/ref/more.md", "docs/made/SKILL.md", "docs/under_score.md"]
    assert (git.paths(), git.show("docs/made/SKILL.md").encode()) == (wanted, skill_text("made"))
    assert git.show("docs/under_score.md") == runbook("c")
    git.merge("squash")
    assert (empty.sync(), empty.names(), git.pull_request()) == ({}, ["e", "made", "under_score"], [])


def test_a_new_skill_never_swallows_a_folder_of_runbooks(bot, git):
    bot.save("ops")
    assert (bot.sync(code=1), git.pull_request()) == ({"ops": "refused"}, [])


@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_nothing_is_left_over_once_it_is_merged_and_a_later_edit_is_no_conflict(bot, git, how):
    bot.patch("pods", "Step 1 of pods.", "First try.")
    bot.patch("dns", "Step 1 of dns.", "Slack's.")
    bot.patch("disk", "Step 1 of disk.", "Reverted.")
    bot.sync()
    bot.patch("pods", "First try.", "Second try.")
    assert git.merge(how)
    git.edit("ops/dns.md", "Slack's.", "Slack's, polished.")
    git.commit({"ops/disk.md": runbook("disk")})
    assert bot.sync() == {"pods": "pushed", "dns": "updated", "disk": "updated"}
    assert git.pull_request() == ["M ops/pods.md"] and "Second try." in git.show("ops/pods.md")
    assert git.merge(how)
    assert (bot.sync(), git.remote("rev-parse", "skillbook")) == ({}, git.remote("rev-parse", "main"))


def test_an_undo_that_crosses_the_merge_is_kept(bot, git):
    bot.patch("pods", "Step 1 of pods.", "Regretted.")
    bot.delete("dns")
    bot.sync()
    bot.restore("pods", 1)
    bot.restore("dns", 1)
    git.merge("squash")
    assert bot.sync() == {"pods": "pushed", "dns": "pushed"}
    assert (git.show("ops/pods.md"), git.show("ops/dns.md")) == (runbook("pods"), runbook("dns"))


@pytest.mark.parametrize("how", ["merge", "squash"])
def test_a_reviewers_commit_is_never_overwritten(bot, git, how):
    bot.patch("pods", "Step 1 of pods.", "Slack's.")
    bot.sync()
    theirs = git.review("ops/pods.md", "Slack's.", "Slack's, reviewed.")
    git.edit("ops/disk.md", "Step 1", "One")
    bot.patch("dns", "Step 1", "Later")
    assert bot.sync() == {"dns": "pushed", "disk": "updated"}
    assert theirs in git.remote("rev-list", "skillbook") and "reviewed" in git.show("ops/pods.md")
    assert git.merge(how)
    assert (bot.sync(), bot.sync(), git.pull_request()) == ({"pods": "updated"}, {}, [])
    assert theirs in git.remote("rev-list", "skillbook")


def test_a_change_to_the_line_that_a_reviewer_changed_waits(bot, git):
    bot.patch("pods", "Step 1 of pods.", "Slack's.")
    bot.sync()
    theirs = git.review("ops/pods.md", "Slack's.", "Reviewed.")
    bot.patch("pods", "Slack's.", "Slack's again.")
    assert bot.sync(code=1) == {"pods": "refused"} and "Someone else's commit" in bot.rows[-1]["reason"]
    assert git.remote("rev-parse", "skillbook").strip() == theirs
    git.merge("squash")
    assert bot.sync(code=1) == {"pods": "conflict"}


def test_a_refused_push_is_tried_again_and_a_ban_on_forced_pushes_is_kept(bot, git):
    bot.patch("pods", "Step 1", "One")
    git.refuse_pushes()
    assert bot.sync(code=1) == {"pods": "refused"} and "pushes are frozen" in bot.last.stdout
    git.refuse_pushes(False)
    assert bot.sync() == {"pods": "pushed"}
    git.remote("config", "receive.denyNonFastForwards", "true")
    bot.patch("pods", "One", "Two")
    assert bot.sync() == {"pods": "pushed"} and "Two" in git.show("ops/pods.md")


def test_it_can_push_to_the_branch_itself_or_not_at_all(bot, git):
    bot.patch("pods", "Step 1", "One")
    bot.configure(push_to=None)
    assert (bot.sync(), git.remote("branch").split()) == ({}, ["*", "main"])
    bot.configure(push_to="main")
    assert (bot.sync(), bot.sync()) == ({"pods": "pushed"}, {})
    assert "One" in git.show("ops/pods.md", "main") and len(git.remote("rev-list", "main").split()) == 2


def test_an_edit_by_hand_goes_back_unless_it_holds_a_credential(bot, git):
    bot.by_hand("dns", bot.text("dns").replace("Step 1", "By hand").encode())
    bot.by_hand("pods", bot.text("pods").replace("Step 1", token()).encode())
    assert (bot.sync(code=1), git.pull_request()) == ({"dns": "pushed", "pods": "refused"}, ["M ops/dns.md"])


def test_a_purged_text_is_neither_pushed_nor_brought_back(bot, git):
    bot.patch("pods", "Step 1", "marmalade")
    bot.sync()
    bot.save("made", "More marmalade.")
    for name in ("pods", "made", "dns"):
        assert bot.run("skills", "purge", name, "--scope", OPS).exit_code == 0
    assert not any(b"marmalade" in path.read_bytes() for path in bot.data.glob("skillbook.db*"))
    git.rename("ops/dns.md", "ops/resolver.md")
    git.edit("ops/pods.md", "Step 2", "Now Step 2")
    assert (bot.sync(), bot.names(), git.pull_request()) == ({}, ["disk"], [])
    assert "marmalade" not in git.remote("log", "-p", "--all")
    git.edit("ops/resolver.md", "Use this when dns goes wrong.", "Mended.")
    assert (bot.sync(), bot.sync("--overwrite", "dns")) == ({}, {"resolver": "created"})
    git.commit({"ops/resolver.md": runbook("dns")})
    assert bot.sync(code=1) == {"resolver": "refused"}


def test_what_was_purged_before_the_first_round_stays_out(empty, git):
    git.commit({"dns.md": runbook("dns")})
    empty.run("skills", "import", git.work, "--scope", OPS)
    empty.run("skills", "purge", "dns", "--scope", OPS)
    assert (empty.sync(), empty.sync(), empty.names()) == ({}, {}, [])


def test_a_purged_skill_is_known_under_an_earlier_or_a_longer_name(empty, git):
    git.commit({"db/deploy.md": runbook("db"), "web/deploy.md": runbook("web"), "dns.md": runbook("dns")})
    empty.run("skills", "import", git.work, "--scope", OPS)
    empty.rename("dns", "resolver")
    for name in ("web-deploy", "resolver"):
        empty.run("skills", "purge", name, "--scope", OPS)
    assert (empty.sync(), empty.names()) == ({}, ["deploy"])


def test_a_purged_edit_that_was_merged_among_others_stays_out(bot, git):
    bot.patch("pods", "Step 1 of", "marmalade")
    bot.sync()
    git.edit("ops/pods.md", "Step 3", "Now Step 3")
    git.merge("squash")
    bot.run("skills", "purge", "pods", "--scope", OPS)
    assert (bot.sync(), bot.names()) == ({}, ["disk", "dns"])


def test_a_commit_that_a_forced_push_dropped_leaves_the_pull_request(bot, git):
    dropped = git.commit({"ops/leak.md": runbook("leak")})
    bot.patch("pods", "Step 1", "One")
    bot.sync()
    git.git("reset", "--hard", "HEAD~1")
    git.git("push", "--force", "origin", "main")
    assert bot.sync() == {"leak": "deleted"}
    assert git.pull_request() == ["M ops/pods.md"] and dropped not in git.remote("rev-list", "--all")


def test_a_deletion_that_someone_reverts_in_git_is_not_made_again(bot, git):
    bot.configure(push_to="main")
    bot.delete("dns")
    bot.sync()
    git.git("pull", "origin", "main")
    git.git("revert", "--no-commit", "HEAD")
    git.commit()
    assert bot.sync() == {"dns": "created"}


@pytest.mark.parametrize("take_gits", [True, False])
def test_a_deletion_conflicts_with_a_change_to_a_supporting_file(bot, git, take_gits):
    git.commit({"drain/SKILL.md": skill_text("drain"), "drain/ref.md": "Old."})
    bot.sync()
    git.commit({"drain/ref.md": "New."})
    bot.delete("drain")
    assert bot.sync(code=1) == {"drain": "conflict"}
    bot.decide(bot.conflicts()[0], take_gits)
    assert (bot.sync(), bot.sync()) == ({"drain": "updated" if take_gits else "pushed"}, {})
    assert (b"New." in bot.files().values(), len(git.pull_request())) == ((True, 0) if take_gits else (False, 2))


def test_undoing_a_merged_deletion_puts_the_same_bytes_back(bot, git):
    git.commit({"picture.md": FILES["picture.md"], "drain/SKILL.md": skill_text("drain"), "drain/.env.example": "A="})
    bot.configure(push_to="main")
    bot.sync()
    before = git.remote("rev-parse", "main^{tree}")
    for step in (bot.delete, lambda name: bot.restore(name, 1)):
        for name in ("picture", "drain"):
            step(name)
        assert (set(bot.sync().values()), bot.sync()) == ({"pushed"}, {})
    assert git.remote("rev-parse", "main^{tree}") == before


def test_an_empty_description_is_not_filled_in_for_its_author(empty, git):
    git.commit({"a.md": '---\ndescription: ""\n---\nThe old words.\n'})
    empty.sync()
    empty.patch("a", "---\nThe old", "---\nThe new")
    empty.sync()
    git.merge()
    empty.sync()
    assert (empty.sync(), git.show("a.md")) == ({}, '---\ndescription: ""\n---\nThe new words.\n')


def test_a_reviewers_line_that_was_squashed_and_changed_again_blocks_nothing(bot, git):
    bot.patch("pods", "Step 1", "Slack's")
    bot.sync()
    git.review("ops/pods.md", "Step 3", "Reviewed")
    git.merge("squash")
    git.edit("ops/pods.md", "Reviewed", "Changed again")
    assert (bot.sync(), git.pull_request()) == ({"pods": "updated"}, [])


def test_a_skill_that_is_the_whole_repository_is_renamed_only_there(empty, git):
    git.commit({"SKILL.md": skill_text("team"), "ref.md": "More."})
    empty.sync()
    empty.rename("team", "cordon")
    assert (empty.sync(code=1), git.pull_request()) == ({"cordon": "refused"}, [])


def test_a_dry_run_shows_a_second_edit_to_a_skill_that_was_pushed(bot, git):
    bot.patch("pods", "Step 1", "One")
    bot.sync()
    bot.patch("pods", "Step 3", "Three")
    assert (bot.sync("--dry-run"), "Three" in git.show("ops/pods.md")) == ({"pods": "pushed"}, False)
