"""Sync and `doctor` with a real sshd, and with git's own backend behind TLS: set up as in the manual, then broken."""

import json
import os
import re
import shutil
import socket
import subprocess
import threading
from contextlib import closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.certificates import Authority
from tests.support.environment import in_bare_environment
from tests.support.git import runbook
from tests.support.git_host import GitHost
from tests.support.ssh_host import SshHost, keygen

pytestmark = pytest.mark.slow

TOKEN = "marmalade-on-toast"  # in no credential's shape


@pytest.fixture(autouse=True)
def own_machine(tmp_path):
    """With none of the developer's settings for git, and with programs that would ask a person in a window."""
    (window := tmp_path / "window").write_text(f'#!/bin/sh\necho "$1" >>{tmp_path}/prompts\nexit 1\n')
    window.chmod(0o755)
    with in_bare_environment():
        for name in [each for each in os.environ if re.match("GIT_|SSH_|XDG_CONFIG", each)]:
            del os.environ[name]
        os.environ.update(HOME=str(tmp_path), GIT_CONFIG_NOSYSTEM="1")
        os.environ.update(DISPLAY=":99", SSH_ASKPASS=str(window), GIT_ASKPASS=str(window))
        yield
    assert not (tmp_path / "prompts").exists(), (tmp_path / "prompts").read_text()


def dotenv(bot, **variables):
    for name in ("GIT_SSL_CAINFO", "GIT_SSH_COMMAND"):  # which the last command, in this process, took from the file
        os.environ.pop(name, None)
    bot.config.with_name(".env").write_text("".join(f"{name}='{value}'\n" for name, value in variables.items()))


@pytest.fixture
def ssh(bot, git, tmp_path):
    with SshHost(git.bare, tmp_path) as host:
        host.set_up()
        host.configure = partial(bot.configure, url=host.short_url)
        host.configure()
        dotenv(bot, **host.environment)
        yield host


@pytest.fixture
def https(bot, git, tmp_path):
    authority = Authority(tmp_path / "authority.pem")
    with GitHost(git.bare, f"deploy:{TOKEN}", authority.server()) as host:

        def sign_in(login=f"deploy:{TOKEN}@", trusting="authority.pem", place=host.place):
            trust = {"GIT_SSL_CAINFO": trusting} if trusting else {}
            dotenv(bot, SKILLBOOK_GIT__TEAM__URL=f"https://{login}{place}", **trust)

        host.authority, host.sign_in, host.configure = authority, sign_in, partial(bot.configure, url=None)
        host.configure()
        sign_in()
        yield host


@pytest.fixture(params=["ssh", "https"])
def host(request):
    return request.getfixturevalue(request.param)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def doctor(bot):
    """What it finds wrong with git. It changes neither the repository nor the bot's clone."""
    before = files_in(bot.repository.bare), files_in(bot.data / "git")
    done = bot.run("doctor", "--json")
    assert (files_in(bot.repository.bare), files_in(bot.data / "git")) == before and "marmalade" not in done.output
    found = [row for row in map(json.loads, done.stdout.splitlines()) if row["check"] == "git"]
    assert found
    return [row for row in found if row["level"] != "ok" and "has been failing" not in row["message"]]


def advice(bot, problem, fix):
    """Both commands name the problem, and give the same fix. Gives all that `doctor` says of it."""
    [found] = doctor(bot)
    assert found["level"] == "error" and problem in found["message"].splitlines()[0] and fix in found["fix"], found
    assert "refused" in bot.sync(code=1).values()
    assert problem in bot.last.stderr and f"fix: {found['fix']}" in bot.last.stderr
    assert "marmalade" not in bot.last.output
    return f"{found['message']} {found['fix']}"


def test_changes_go_both_ways(bot, git, host):
    host.configure(path="ops")
    shutil.rmtree(bot.data / "git")
    assert doctor(bot) == []
    git.edit("ops/dns.md", "Step 1", "From git")
    bot.patch("pods", "Step 1", "From Slack")
    assert bot.sync() == {"dns": "updated", "pods": "pushed"}
    assert "From git" in bot.text("dns") and "From Slack" in git.show("ops/pods.md")
    assert git.merge("squash") and (bot.sync(), git.pull_request(), doctor(bot)) == ({}, [], [])


@pytest.mark.parametrize("mend", ["pull request", "leave to push"])
def test_an_edit_that_a_protected_branch_refuses_goes_through_once_that_is_mended(bot, git, host, mend):
    git.protect("main")
    host.configure(push_to="main")
    bot.patch("pods", "Step 1", "From Slack")
    git.edit("ops/dns.md", "Step 1", "From git")
    assert bot.sync(code=1) == {"dns": "updated", "pods": "refused"}
    assert all(words in bot.last.stderr for words in ("protects main", "through a pull request", "git.team.push_to"))
    [found] = doctor(bot)
    assert "Changes from Slack wait" in found["message"] and "protects main" in found["message"]
    assert "a branch for pull requests" in found["fix"]
    assert "From Slack" in bot.text("pods") and "From Slack" not in git.show("ops/pods.md", "main")

    if mend == "pull request":
        host.configure()
        assert (doctor(bot), bot.sync(), git.merge()) == ([], {"pods": "pushed"}, True)
    else:
        git.protect(None)
        assert (bot.sync(), doctor(bot)) == ({"pods": "pushed"}, [])
    assert "From Slack" in git.show("ops/pods.md", "main") and bot.sync() == {}


def test_a_rule_for_the_bots_own_branch_is_said_once_for_all_that_it_holds_up(bot, git, https):
    git.protect("skillbook")
    bot.patch("pods", "Step 1", "One"), bot.patch("dns", "Step 1", "One")
    said = bot.run("sync").output
    assert (said.count("The push to skillbook failed."), said.count("git.team.committer")) == (3, 1)
    assert "protects skillbook" in doctor(bot)[0]["message"]


def test_a_key_or_token_that_only_reads_matters_only_with_push_to(bot, git, host):
    def allow(writes):
        host.add_deploy_key(writes=writes) if isinstance(host, SshHost) else setattr(host, "read_only", not writes)

    allow(False)
    bot.patch("pods", "Step 1", "From Slack")
    advice(bot, "may only read", "write access")
    host.configure(push_to=None)
    assert doctor(bot) == []
    host.configure()
    allow(True)
    assert (bot.sync(), doctor(bot)) == ({"pods": "pushed"}, [])


def test_a_host_key_that_is_unknown_or_changed_is_not_taken_on_trust(bot, ssh):
    ssh.configure(url=ssh.url)
    ssh.known_hosts.unlink()
    assert f"`ssh -T -p {ssh.port} " in advice(bot, "not in known_hosts", "accept the fingerprint")
    assert not ssh.known_hosts.exists()
    ssh.meet()
    ssh.change_key()
    said = advice(bot, "not the one in known_hosts", "replace the old key")
    forget = re.search(r"Run: `(.*?);", said)[1]
    subprocess.run(f"{forget} -f {ssh.known_hosts}", shell=True, check=True, capture_output=True)
    ssh.meet()
    assert (doctor(bot), bot.sync()) == ([], {})


def test_each_fault_of_the_bots_key_is_told_apart(bot, ssh):
    ssh.key.chmod(0o644)
    assert str(ssh.key) in advice(bot, "wrong owner or permissions", "chmod 600")
    ssh.key.unlink()
    assert f"looked for {ssh.key}" in advice(bot, "key is missing", "ssh-keygen -t ed25519")
    keygen(ssh.key)
    assert f"offered {ssh.key}" in advice(bot, "refuses the bot's SSH key", "deploy key")
    keygen(ssh.key, "a passphrase")
    ssh.add_deploy_key()
    advice(bot, "has a passphrase", "ssh-keygen -p")
    dotenv(bot, GIT_SSH_COMMAND=f"{ssh.environment['GIT_SSH_COMMAND']} -i mistyped")
    assert "mistyped" in advice(bot, "key is missing", "Put it back")


def test_a_host_that_wants_a_password_gets_no_prompt(bot, ssh):
    ssh.accept_only("password")
    advice(bot, "refuses the bot's SSH key", "deploy key")


def test_each_fault_of_the_certificate_is_told_apart(bot, https, tmp_path):
    for trusting in (None, Authority(tmp_path / "other.pem").file):
        https.sign_in(trusting=trusting)
        advice(bot, "certificate is not trusted", "GIT_SSL_CAINFO")
    https.sign_in(trusting="mistyped.pem")
    advice(bot, "authorities cannot be read", "GIT_SSL_CAINFO")
    https.sign_in()
    https.tls = https.authority.server("127.0.0.2")
    advice(bot, "for another name", "git.team.url")
    https.tls = https.authority.server(days=-1)
    assert re.search("expired|out of date", advice(bot, "host's certificate", ""))  # as the TLS library tells it
    assert https.asked == []  # so no token was sent


def test_a_missing_or_wrong_token_is_named_and_not_shown(bot, https):
    https.sign_in("")
    advice(bot, "asks for a login", "SKILLBOOK_GIT__TEAM__URL")
    for login in ("deploy:marmalade-gone-off@", "marmalade-as-the-user@"):
        https.sign_in(login)
        advice(bot, "refuses the bot's token", "SKILLBOOK_GIT__TEAM__URL")
    https.sign_in()
    https.status = 403
    advice(bot, "refuses the bot's token", "the right to read")


def test_a_credential_helper_signs_in_too(bot, git, https, tmp_path):
    (tmp_path / ".gitconfig").write_text("[credential]\nhelper = store\n")
    (tmp_path / ".git-credentials").write_text(f"https://deploy:{TOKEN}@127.0.0.1:{https.server_port}\n")
    https.sign_in("")
    bot.patch("pods", "Step 1", "From Slack")
    assert (doctor(bot), bot.sync()) == ([], {"pods": "pushed"})


def test_doctor_sends_nothing_to_the_host(bot, https):
    bot.patch("pods", "Step 1", "From Slack")
    assert doctor(bot) == []
    assert {each.split()[0] for each in https.asked if "git-receive-pack" in each} == {"GET"}


def test_a_repository_or_branch_that_is_not_there(bot, git, host):
    host.configure(branch="trunk")
    assert "It has main." in advice(bot, "no branch trunk", "git.team.branch")
    git.bare.rename(git.bare.with_name("renamed.git"))
    advice(bot, "no such repository", "git.team.url")


def test_a_folder_that_is_not_there_is_an_error_unless_a_push_would_make_it(empty, git):
    git.commit({"ops/dns.md": runbook("dns")})
    git.remote("config", "uploadpack.allowFilter", "true")
    empty.configure(path="op", push_to=None)
    advice(empty, "no folder op", "git.team.path")
    empty.configure(path="op")
    assert [each["level"] for each in doctor(empty)] == ["warning"]
    empty.configure(path="ops")
    assert doctor(empty) == []


def test_a_folder_is_found_on_a_plain_web_server(bot, git, tmp_path):
    git.remote("update-server-info")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        bot.configure(url=f"http://127.0.0.1:{server.server_port}/remote.git", path="ops", push_to=None)
        found = doctor(bot)
        server.shutdown()
    assert found == []


@pytest.mark.parametrize("scheme", ["ssh", "https"])
def test_a_host_that_is_down_or_stalled(bot, scheme, monkeypatch):
    dotenv(bot, GIT_SSH_COMMAND="ssh -F /dev/null")
    with closing(socket.socket()) as port:
        port.bind(("127.0.0.1", 0))
        bot.configure(url=f"{scheme}://deploy:{TOKEN}@127.0.0.1:{port.getsockname()[1]}/runbooks.git")
        advice(bot, "is down", "the host is up")
        port.listen()
        for module in ("app.git.program", "adapters.cli.doctor.remotes"):
            monkeypatch.setattr(f"{module}.SILENCE_S", 1.5)
        advice(bot, "does not answer in time", "the host is up")


def test_an_error_of_the_hosts_is_not_blamed_on_the_token(bot, https):
    https.status = 503
    advice(bot, "is down", "the host is up")


def test_doctor_does_not_wait_out_a_slow_host(bot, https, monkeypatch):
    monkeypatch.setattr("adapters.cli.doctor.remotes.LONGEST_S", 0.5)
    ended = threading.Event()
    https.pause = lambda _: ended.wait()
    [found] = doctor(bot)
    ended.set()
    assert found["level"] == "warning" and "--dry-run" in found["fix"]


def test_a_program_that_is_missing_or_too_old(bot, tmp_path):
    (programs := tmp_path / "bin").mkdir()
    real, os.environ["PATH"] = shutil.which("git"), str(programs)
    bot.configure(url="ssh://deploy@127.0.0.1/runbooks.git")
    assert [each["message"] for each in doctor(bot)] == ["The program git cannot be run."]
    assert bot.sync(code=1) and "Install git 2.38" in bot.last.stderr
    (programs / "git").symlink_to(real)
    advice(bot, "ssh is not installed", "Install OpenSSH")
    (programs / "git").unlink()
    (programs / "git").write_text("#!/bin/sh\necho git version 2.34.1\n")
    (programs / "git").chmod(0o755)
    assert [each["message"] for each in doctor(bot)] == ["Git 2.34 is too old."]
