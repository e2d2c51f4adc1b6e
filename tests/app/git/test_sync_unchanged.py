"""What is no change: a file that stays as it was, new line endings, and a move. And what is no file: a pointer."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from app.git.program import Git
from state.records import revisions
from tests.support.git import POINTER, runbook
from tests.support.installation import OPS, skill_text
from tests.support.review import token

SAVED_AS = {"crlf": lambda text: text.replace("\n", "\r\n"), "bom": "\ufeff{}".format, "lf": str}


def ago(days):
    return (datetime.now(UTC) - timedelta(days)).isoformat(timespec="seconds")


def age(bot, name):
    return round((time.time() - bot.call(revisions.head, OPS.key, name).checked) / 86_400)


def limit(bot, **limits):
    bot.configure()
    bot.config.write_text(bot.config.read_text() + "[skills]\n" + "".join(f"{k} = {v}\n" for k, v in limits.items()))


def test_no_unchanged_file_is_read_again_and_each_is_still_reported(bot, git, monkeypatch):
    bot.save("from-slack")
    git.commit({"gone.md": runbook("gone"), "drain/SKILL.md": skill_text("drain"), "drain/ref.md": token()})
    bot.sync(code=1)
    bot.run("skills", "purge", "gone", "--scope", OPS)
    bot.patch("pods", "Step 2", "Slack's")
    git.edit("ops/pods.md", "Step 2", "Git's")
    git.edit("ops/dns.md", "Step 2", token())
    git.commit({"page.html": f"<p>Use {token()}</p>", "ops/_index.md": "---\ntitle: Ops\n---\n", "a.md": b"\0"})
    news, rows = bot.sync(code=1), bot.rows
    assert news == dict.fromkeys(["drain", "dns", "page", "a"], "refused") | {"pods": "conflict"}
    read, opened = [], Git.open
    monkeypatch.setattr(Git, "open", lambda self, blob: read.append(blob) or opened(self, blob))
    for _ in range(2):
        bot.sync(code=1)
        assert (sorted(map(str, bot.rows)), read) == (sorted(map(str, rows)), [])
    git.edit("ops/disk.md", "Step 1", "One")
    assert bot.sync(code=1) == news | {"disk": "updated"}
    assert set(read) == set(git.git("rev-parse", "HEAD:ops/disk.md", "HEAD^:ops/disk.md").split())


def test_a_refused_file_comes_in_once_what_refused_it_has_changed(bot, git, monkeypatch):
    git.commit({"long.md": "Long. " * 100, "own.md": "Say marmalade-on-toast.\n", "short.md": "Short.\n"})
    monkeypatch.setenv("PGPASSWORD", "marmalade-on-toast")
    limit(bot, max_chars=400, max_skills=3)
    assert bot.sync(code=1) == dict.fromkeys(["long", "own", "short"], "refused")
    with monkeypatch.context() as during:
        during.setattr("app.git.program.Git.open", lambda *_: pytest.fail("a file was read"))
        assert bot.sync(code=1) == dict.fromkeys(["long", "own", "short"], "refused")
    limit(bot, max_chars=400)
    assert bot.sync(code=1)["short"] == "created"
    limit(bot)
    assert bot.sync(code=1)["long"] == "created"
    monkeypatch.delenv("PGPASSWORD")
    assert bot.sync() == {"own": "created"}


def test_a_new_release_reads_a_refused_file_again(bot, git, monkeypatch):
    git.commit({"new.md": f"Use {token()}\n"})
    bot.sync(code=1)
    monkeypatch.setattr("app.git.readings.code_digest", lambda: b"another guard")
    for module in ("skills_store.imports.candidates", "app.skills.checks"):
        monkeypatch.setattr(f"{module}.validate", lambda *_, **__: [])
    assert bot.sync() == {"new": "created"}


@pytest.mark.parametrize("path", ["dns.md", "dns/SKILL.md"])
@pytest.mark.parametrize(("first", "then"), [("crlf", "lf"), ("lf", "crlf"), ("lf", "bom")])
def test_new_line_endings_conflict_with_nothing_and_stay_in_git(empty, git, path, first, then):
    def file(form, *changes):
        text = runbook("dns", *changes)
        return SAVED_AS[form](skill_text("dns", text).decode() if "SKILL" in path else text)

    git.commit({path: file(first)})
    empty.sync()
    empty.patch("dns", "Step 1", "Slack's")
    empty.sync()
    git.commit({path: file(then)})
    empty.sync()
    assert (len(empty.history("dns")), git.show(path)) == (2, file(then, "Step 1", "Slack's"))
    git.commit({path: file(first, "Step 3", "Git's")})
    assert empty.sync() == {"dns": "merged"}
    assert "Slack's" in empty.text("dns") and "Git's" in empty.text("dns")
    assert git.show(path) == file(first, "Step 1", "Slack's", "Step 3", "Git's")
    git.commit({path: file(then, "Step 1", "Slack's", "Step 3", "Git's")})
    assert (empty.sync(), git.pull_request()) == ({}, [])


def test_new_line_endings_do_not_stand_against_a_deletion_or_replace_a_card(bot, git):
    bot.delete("dns")
    bot.patch("pods", "Step 2", "Slack's")
    git.edit("ops/pods.md", "Step 2", "Git's")
    bot.sync(code=1)
    [card] = bot.conflicts()
    git.commit({f"ops/{path.name}": SAVED_AS["crlf"](path.read_text()) for path in (git.work / "ops").iterdir()})
    assert bot.sync(code=1) == {"pods": "conflict"}
    assert ([each.id for each in bot.conflicts()], git.pull_request()) == ([card.id], ["D ops/dns.md"])
    assert len(bot.history("disk")) == 1


@pytest.mark.parametrize("form", ["crlf", "bom"])
def test_import_takes_new_line_endings_for_no_change(empty, git, form):
    files = {"dns.md": runbook("dns"), "drain/SKILL.md": skill_text("drain").decode()}
    git.commit(files)
    empty.run("skills", "import", git.work, "--scope", OPS)
    git.commit({path: SAVED_AS[form](text) for path, text in files.items()})
    assert [row["status"] for row in empty.json("skills", "import", git.work, "--scope", OPS)] == ["unchanged"] * 2
    empty.by_hand("dns", SAVED_AS[form](empty.text("dns")).encode())
    git.edit("dns.md", "Step 1", "One")
    assert empty.json("skills", "import", git.work, "--scope", OPS, "--replace")[0]["status"] == "updated"


@pytest.mark.parametrize("was_imported", [False, True])
def test_a_runbook_is_as_old_as_its_text(empty, git, was_imported):
    names = ("moved", "outside", "back", "converted", "edited")
    git.commit({f"{'old' if name == 'outside' else 'docs'}/{name}.md": runbook(name) for name in names}, date=ago(400))
    git.rename("docs/moved.md", "docs/db/moved.md")
    git.rename("old/outside.md", "docs/outside.md")
    git.rename("docs/back.md", "docs/away.md")
    git.rename("docs/away.md", "docs/back.md")
    git.commit({"docs/converted.md": SAVED_AS["crlf"](runbook("converted"))})
    git.commit({"docs/edited.md": None, "docs/db/edited.md": runbook("edited", "Step 1", "One")}, date=ago(5))
    if was_imported:
        empty.run("skills", "import", git.work / "docs", "--scope", OPS)
    empty.configure(path="docs")
    empty.sync()
    assert [age(empty, name) for name in names] == [400, 400, 400, 400, 5]


def test_a_file_that_is_moved_in_later_keeps_its_age(empty, git):
    git.commit({"docs/dns.md": runbook("dns"), "old/tls.md": runbook("tls")}, date=ago(400))
    empty.configure(path="docs")
    empty.sync()
    git.rename("old/tls.md", "docs/tls.md")
    git.rename("docs/dns.md", "docs/resolver.md")
    assert empty.sync() == {"tls": "created", "resolver": "moved"}
    assert (age(empty, "tls"), age(empty, "resolver")) == (400, 400)


@pytest.mark.parametrize("command", ["sync", "import"])
def test_a_pointer_is_not_its_file(empty, git, command):
    words = ["sync"] if command == "sync" else ["skills", "import", git.work, "--scope", OPS, "--replace"]
    git.commit({"Failover.md": runbook("failover"), "restore/SKILL.md": skill_text("restore")})
    empty.run(*words)
    before = empty.files()
    git.commit({"Failover.md": POINTER, "restore/shards.csv": SAVED_AS["crlf"](POINTER), "page.html": POINTER})
    done = empty.run(*words)
    assert (done.exit_code, empty.files()) == (1, before)
    named = [line for line in done.stdout.splitlines() if "Git LFS pointer" in line]
    assert all(any(name in line for line in named) for name in ("Failover.md", "shards.csv", "page.html"))


@pytest.mark.parametrize("command", ["sync", "import", "check"])
def test_a_files_name_cannot_start_a_line_of_the_output(empty, git, command):
    git.commit({"a\ndeleted all\x1b[2J\u202e.md": "See [this](nowhere.md).\n", "b\ndeleted too.png": "x"})
    words = {"sync": ["sync"], "import": ["skills", "import", git.work, "--scope", OPS], "check": ["check", git.work]}
    output = empty.run(*words[command]).stdout
    assert r"a\ndeleted all\x1b[2J\u202e.md" in output and "\ndeleted" not in output


def test_a_move_is_no_edit_though_the_headers_name_follows_it(empty, git):
    git.commit({"dns/SKILL.md": skill_text("dns", runbook("dns"))}, date=ago(400))
    git.commit({"dns/SKILL.md": None, "resolver/SKILL.md": skill_text("resolver", runbook("dns"))}, date=ago(5))
    empty.sync()
    assert age(empty, "resolver") == 400


def test_new_line_endings_do_not_conflict_with_a_reviewers_commit(empty, git):
    git.commit({f"{name}.md": SAVED_AS["crlf"](runbook(name)) for name in ("dns", "tls")})
    empty.sync()
    empty.patch("dns", "Step 1", "Slack's")
    empty.sync()
    git.review("dns.md", "Step 2", "Reviewed")
    git.review("tls.md", "Step 2", "Reviewed")
    git.commit({f"{name}.md": runbook(name) for name in ("dns", "tls")})
    empty.sync()
    assert git.show("dns.md") == runbook("dns", "Step 1", "Slack's", "Step 2", "Reviewed")
    assert git.show("tls.md") == runbook("tls", "Step 2", "Reviewed")
    assert git.merge() and (empty.sync(), git.pull_request()) == ({"dns": "updated", "tls": "updated"}, [])
