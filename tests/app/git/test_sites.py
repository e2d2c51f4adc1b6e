"""A site's pages come in by sync and by import, and what came in before their formats were read stays as it is."""

import shutil
from contextlib import contextmanager
from dataclasses import replace

import pytest

from app.skills.cautions import cautions_for
from skills_store.format.document import parse
from tests.support.git import runbook
from tests.support.installation import OPS

PAGE = """---
title: Disk full
owner_slack: #storage
last_reviewed_on: 2020-01-31
review_in: 6 months
---

# <%= current_page.data.title %>

Use this when a disk is full.

<% File.write("ran", "") %>

1. Vacuum the journal.
"""
RST = "Queue\n=====\n\nUse this when the queue is stuck.\n"
EARLIER = {
    "manual/deploy.html.md": runbook("the manual"),
    "manual/deploy.md": runbook("the plain one"),
    "manual/index.html.md": runbook("the index"),
    "web/deploy.html.md": runbook("the web"),
    "_snippet.mdx": runbook("a snippet"),
    "queue.md": runbook("queue"),
}
NAMES = ["deploy", "deploy-html", "index-html", "queue", "snippet", "web-deploy-html"]
NEWLY_READ = {"a/queue.rst": RST, "b/cache.html.md.erb": PAGE}


@contextmanager
def before_sites():
    def described_otherwise(text):
        return replace(parse(text), description=f"Once: {parse(text).description}")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("skills_store.imports.runbooks.stem_of", lambda path: path.stem)
        patch.setattr("skills_store.imports.runbooks.parse", described_otherwise)
        patch.setattr("skills_store.imports.discovery.ENDINGS", (".md", ".html.md", ".mdx"))
        patch.setattr("skills_store.imports.discovery._is_partial", lambda *_: False)
        yield


def imported(bot, tree, *options):
    rows = bot.json("skills", "import", tree, "--scope", OPS, *options)
    return {each["name"]: each["status"] for each in rows if each["name"]}


def is_overdue(bot, name="disk"):
    return [each.doubt for each in bot.call(cautions_for, OPS.key, name, bot.path(name).read_bytes(), ())] == [
        "overdue"
    ]


@pytest.mark.parametrize("ending", [".html.md", ".md.erb", ".HTML.MD.ERB", ".mdx"])
def test_an_edit_and_a_rename_go_back_to_the_page_with_nothing_else_changed(empty, git, ending):
    git.commit({f"source/disk{ending}": PAGE})
    assert empty.sync() == {"disk": "created"}
    assert empty.text("disk").endswith(PAGE.partition("\n---\n")[2]) and "title: Disk full" in empty.text("disk")

    empty.patch("disk", "Vacuum", "Rotate")
    assert empty.sync() == {"disk": "pushed"}
    assert git.show(f"source/disk{ending}") == PAGE.replace("Vacuum", "Rotate")
    empty.rename("disk", "full")
    empty.sync()
    assert git.paths() == [f"source/full{ending}"]


@pytest.mark.parametrize(
    ("ending", "old", "new"),
    [
        (".html.md.erb", "Vacuum", "<%= `id` %>"),
        (".html.md.erb", "data.title", "url"),
        (".html.md.erb", "journal.", "log <% id"),
        (".mdx", "Vacuum", "{process.exit()}"),
    ],
)
def test_code_from_slack_never_reaches_a_sites_build(empty, git, ending, old, new):
    git.commit({f"disk{ending}": PAGE})
    empty.sync()
    empty.patch("disk", old, new)
    assert empty.sync(code=1) == {"disk": "refused"} and git.pull_request() == []
    empty.restore("disk", 1)
    assert empty.sync() == {}


def test_a_restructured_text_is_never_written_back(empty, git):
    git.commit({"queue.rst": RST})
    assert empty.sync() == {"queue": "created"}
    empty.patch("queue", "# Queue", "# Jobs")
    assert empty.sync(code=1) == {"queue": "refused"} and git.pull_request() == []


def test_pages_go_by_their_names_and_a_sites_other_files_stay_out(empty, git):
    pages = ["a/index.html.md.erb", "b/_index.mdx", "_posts/c.md", "layouts/d.md", "_e.md", "site/f.md.erb"]
    others = ["_g.md.erb", "_h.mdx", "partials/i.html.md", "layouts/j.html.erb", "_includes/k.md", "_templates/l.rst"]
    menus = {
        "m/index.rst": "Runbooks\n========\n\n.. toctree::\n\n   queue\n",
        "n/index.html.md.erb": "---\ntitle: Home\n---\n# <%= current_page.data.title %>\n\n<%= partial 'g' %>\n",
    }
    git.commit(menus | {path: runbook(f"page {at}") for at, path in enumerate([*pages, *others])})
    assert sorted(empty.sync()) == ["a", "b", "c", "d", "e", "f"]


@pytest.mark.parametrize("command", ["sync", "import"])
def test_documents_that_cannot_be_read_are_counted_and_named(empty, git, command):
    many = {f"docs/{at:02}{ending}": "x" for at in range(30) for ending in (".adoc", ".png")}
    git.commit(many | {"Plan.DOCX": "x", "drain/SKILL.md": runbook("drain"), "drain/manual.pdf": "x"})
    words = ["sync"] if command == "sync" else ["skills", "import", git.work, "--scope", OPS]

    for _ in range(2):
        said = empty.run(*words).stdout
        assert "skipped 30 files (" in said and "09.adoc and 20 more): .adoc files cannot be read" in said
        assert "Plan.DOCX" in said and "manual.pdf" not in said and len(said.splitlines()) <= 6
    assert sum("cannot be read" in (each["reason"] or "") for each in empty.json(*words)) == 31


def test_the_pages_date_is_the_review_until_someone_here_checks_or_edits_it(empty, git):
    git.commit({"disk.html.md.erb": PAGE})
    empty.sync()
    git.edit("disk.html.md.erb", "a disk", "any disk")
    empty.sync()
    empty.rename("disk", "full")
    empty.rename("full", "disk")
    assert is_overdue(empty)

    empty.patch("disk", "Vacuum", "Rotate")
    assert not is_overdue(empty)
    empty.restore("disk", 2)
    assert is_overdue(empty)

    empty.writer.confirm(OPS, "disk", "UALICE")
    git.edit("disk.html.md.erb", "any disk", "some disk")
    assert empty.sync() == {"disk": "updated"} and not is_overdue(empty)


def test_after_an_upgrade_a_sync_renames_nothing_and_pushes_nothing(empty, git):
    git.commit(EARLIER | NEWLY_READ)
    with before_sites():
        assert sorted(empty.sync()) == NAMES
        empty.save("cache")
        empty.patch("deploy-html", "Step 3", "Step three")
        git.edit("manual/deploy.html.md", "Use this when", "Take this when")
        assert empty.sync() == {"cache": "pushed", "deploy-html": "merged"}
    offered = git.remote("rev-parse", "skillbook")

    assert empty.sync() == {"a-queue": "created", "b-cache": "created"}
    assert git.remote("rev-parse", "skillbook") == offered

    git.commit({path: (git.work / path).read_text().replace("Step 1", "Step one") for path in EARLIER})
    assert empty.sync() == dict.fromkeys(NAMES, "updated") | {"deploy-html": "merged"}
    assert git.show("manual/deploy.html.md") == git.show("manual/deploy.html.md", "main").replace(
        "Step 3", "Step three"
    )


def test_a_newly_read_file_is_not_in_conflict_with_a_namesake_from_slack(empty, git):
    empty.configure(push_to=None)
    git.commit(NEWLY_READ | {"dns.md": runbook("dns")})
    empty.save("queue")
    with before_sites():
        empty.sync()
    git.edit("a/queue.rst", "stuck", "long")
    assert empty.sync() == {"a-queue": "created", "cache": "created"}


def test_after_an_upgrade_an_import_and_a_first_sync_keep_the_names(empty, git, tmp_path):
    git.commit(EARLIER | NEWLY_READ)
    tree = shutil.copytree(git.work, tmp_path / "tree")
    with before_sites():
        assert sorted(imported(empty, tree)) == NAMES
    pages = dict.fromkeys(set(NAMES) - {"snippet"}, "unchanged")

    moved = shutil.move(tree, tmp_path / "moved")
    assert imported(empty, moved) == pages | {"a-queue": "created", "cache": "created"}
    assert empty.sync() == {} and git.pull_request() == []
    assert imported(empty, moved, "--replace")["deploy-html"] == "updated" and "Once:" not in empty.text("deploy-html")
    assert empty.sync() == {} and empty.names() == sorted([*NAMES, "a-queue", "cache"])
