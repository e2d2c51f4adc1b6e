"""Repositories as hosts have them: behind a login, slow, empty, or with other defaults than ours."""

import random
import threading
import time
from pathlib import Path

import pytest

from tests.support.git import runbook
from tests.support.git_host import PIECE, GitHost, arguments_with


@pytest.mark.skipif(not Path("/proc/self").exists(), reason="needs /proc")
@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("deploy:marmalade-1", "deploy:marmalade-1"),
        ("me%40example.com:marmalade%2F$(id)%25s'", "me@example.com:marmalade/$(id)%s'"),
        ("deploy:marmalade@/2", "deploy:marmalade@/2"),
        ("marmalade-as-a-token", "marmalade-as-a-token:"),
    ],
)
def test_a_login_in_the_address_is_in_no_argument_and_no_file(bot, git, typed, meant):
    seen = []
    with GitHost(git.bare, meant) as host:
        host.pause = lambda _: seen.extend(arguments_with(host.place))
        bot.configure(url=f"http://{typed}@{host.place}")
        git.edit("ops/dns.md", "Step 1", "One")
        bot.patch("pods", "Step 1", "One")
        assert bot.sync() == {"dns": "updated", "pods": "pushed"}
        host.login = "someone:else"
        assert bot.sync(code=1) == {None: "refused"}
    assert any("git-remote-http" in each for each in seen) and not any("marmalade" in each for each in seen)
    assert "Authentication failed" in bot.last.stderr and "marmalade" not in bot.last.output
    assert not any(b"marmalade" in path.read_bytes() for path in bot.data.rglob("*") if path.is_file())


def test_ssh_is_given_the_user_and_not_a_password(empty, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_SSH_COMMAND", f"echo >>{tmp_path}/asked")
    empty.configure(url="ssh://deploy:marmalade@127.0.0.1/runbooks.git")
    empty.sync(code=1)
    assert "deploy@127.0.0.1" in (asked := (tmp_path / "asked").read_text()) and "marmalade" not in asked


@pytest.mark.slow
def test_only_silence_ends_a_fetch_and_no_pack_is_left(empty, git, monkeypatch):
    monkeypatch.setattr("app.git.program.SILENCE_S", 4)
    git.commit({"dns.md": runbook("dns"), "dump.bin": random.Random(1).randbytes(20 * PIECE)})
    ended = threading.Event()
    with GitHost(git.bare) as host:
        empty.configure(url=f"http://{host.place}")
        host.pause = lambda sent: sent > 5 * PIECE and ended.wait()
        assert empty.sync(code=1) == {None: "refused"} and "was silent" in empty.last.stderr
        ended.set()
        assert list((empty.data / "git").rglob("tmp_*")) == []
        host.pause = lambda sent: time.sleep(0.3)
        assert empty.sync() == {"dns": "created"}


def test_with_no_branch_set_it_is_main_or_else_the_default(empty, git):
    git.commit({"dns.md": runbook("dns")}, to="refs/heads/master")
    git.commit({"tls.md": runbook("tls")}, to="refs/heads/maintenance")
    assert empty.sync(code=1) == {None: "refused"} and "It has maintenance, master." in empty.last.stderr
    git.remote("symbolic-ref", "HEAD", "refs/heads/master")
    assert empty.sync() == {"dns": "created"}
    git.commit({"pods.md": runbook("pods")})
    assert empty.sync() == {"tls": "created", "pods": "created"}


def test_an_empty_repository_is_said_to_need_a_commit(empty, git):
    assert empty.sync(code=1) == {None: "refused"}
    assert "empty" in empty.last.stderr and "first commit" in empty.last.stderr
    git.commit({"dns.md": runbook("dns")})
    assert empty.sync() == {"dns": "created"}


def test_a_repository_with_sha_256_ids_works_both_ways(bot, git, tmp_path):
    other = type(git)(tmp_path / "other", "sha256")
    other.commit({f"ops/{name}.md": runbook(name) for name in ("disk", "dns", "pods")})
    bot.configure(url=str(other.bare))
    bot.patch("pods", "Step 1", "One")
    assert bot.sync() == {"pods": "pushed"}
    other.merge("squash")
    other.edit("ops/pods.md", "One", "Uno")
    assert (bot.sync(), bot.sync(), other.pull_request()) == ({"pods": "updated"}, {}, [])
    assert len(other.remote("rev-parse", "skillbook").strip()) == 64


def test_a_setting_names_the_committer(bot, git):
    bot.patch("pods", "Step 1", "One")
    bot.sync()
    bot.configure(committer="Runbook Bot <bot@example.com>")
    bot.patch("pods", "Step 2", "Two")
    bot.sync()
    git.review("ops/dns.md", "Step 1", "Reviewed")
    bot.patch("pods", "Step 3", "Three")
    bot.sync()
    people = git.remote("log", "--format=%an <%ae>%n%cn <%ce>", "main..skillbook").splitlines()
    assert set(people) == {"Runbook Bot <bot@example.com>", "Git Author <author@example.com>"}


def test_a_refused_push_names_its_cause_and_not_its_progress(bot, git):
    bot.patch("pods", "Step 1", "One")
    git.refuse_pushes()
    bot.sync(code=1)
    assert "Git said: remote: pushes are frozen" in bot.last.stdout
