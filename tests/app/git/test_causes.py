"""What other hosts, and other builds of git, print. `test_remotes.py` has the real programs."""

import pytest

from app.git.causes import Cause, cause_of
from app.git.ssh import SshLogin
from app.git.trouble import trouble_of
from app.settings.git import GitSettings
from skills_store.guard import mask
from tests.support.git import runbook

ENDED = "\nfatal: Could not read from remote repository."
UNABLE = "fatal: unable to access 'https://git.example.com/team/runbooks.git/': "
REJECTED = " ! [remote rejected] main -> main "


@pytest.mark.parametrize(
    ("printed", "pushing", "cause"),
    [
        ("ERROR: Repository not found." + ENDED, False, "no_repository"),
        ("remote: This deploy key does not have write access to this project." + ENDED, True, "read_only"),
        ("ssh: connect to host example.com port 22: Connection refused" + ENDED, True, "down"),
        ("ssh: connect to host example.com port 22: Connection timed out" + ENDED, False, "stalled"),
        ("kex_exchange_identification: read: Connection reset by peer" + ENDED, False, "down"),
        ("ssh: Could not resolve hostname example.com: Name or service not known" + ENDED, False, "unknown_host"),
        ('Load key "old": bad permissions\nERROR: Repository not found.' + ENDED, False, "no_repository"),
        ('Load key "k": Permission denied\ngit@host: Permission denied (publickey).' + ENDED, False, "key_permissions"),
        (UNABLE + "Could not resolve host: git.example.com", False, "unknown_host"),
        (UNABLE + "CONNECT tunnel failed, response 403", False, "down"),
        (UNABLE + "SSL certificate problem: unable to get local issuer certificate", False, "untrusted_certificate"),
        (UNABLE + "SSL certificate problem: certificate has expired", False, "wrong_certificate"),
        (UNABLE + "error setting certificate file: mistyped.pem", False, "no_authority_file"),
        ("error: RPC failed; HTTP 403 curl 22 The requested URL returned error: 403", True, "read_only"),
        (REJECTED + "(protected branch hook declined)", True, "branch_rule"),
        (REJECTED + "(push declined due to repository rule violations)", True, "branch_rule"),
        (REJECTED + "(unpacker error)", True, "not_stored"),
        (" ! [rejected] main -> main (fetch first)", True, "overtaken"),
        ("remote: Host key verification failed.\nfatal: early EOF", False, "other"),
    ],
)
def test_the_cause(printed, pushing, cause):
    assert cause_of(printed, pushing=pushing) == cause


@pytest.mark.parametrize(
    ("url", "connect", "forget"),
    [
        ("git@example.com:team/runbooks.git", "git@example.com", "example.com"),
        ("example.com:runbooks.git", "example.com", "example.com"),
        ("ssh://git:marmalade@example.com:22/runbooks.git", "-p 22 git@example.com", "example.com"),
        ("ssh://git@[::1]:2222/runbooks.git", "-p 2222 git@::1", "'[::1]:2222'"),
    ],
)
def test_the_commands_for_a_hosts_key(url, connect, forget):
    login = SshLogin.parse(url)
    assert (login.connect, login.forget) == (f"ssh -T {connect}", f"ssh-keygen -R {forget}")


@pytest.mark.parametrize("url", ["https://example.com/a.git", "./a:b", "ext::run it", "ssh://-oA=b/a", "a;b:c"])
def test_other_addresses_give_no_command(url):
    assert SshLogin.parse(url) is None


@pytest.mark.parametrize("cause", Cause)
def test_each_cause_has_advice_that_a_channel_may_read(cause):
    settings = GitSettings(url="deploy@private.example.com:a.git", scope="C045EF6GH", push_to="skillbook")
    trouble = trouble_of(cause, "team", settings, branch="main")
    said = f"{trouble.problem} {trouble.fix}"
    assert trouble.fix and "private" not in said and mask(said) == said and trouble.fix.count("`") % 2 == 0


def test_a_reviewers_change_to_the_same_line_is_named_with_its_fix(bot, git):
    bot.patch("pods", "Step 1", "One")
    bot.sync()
    git.review("ops/pods.md", "One", "Reviewed")
    bot.patch("pods", "One", "Uno")
    assert bot.sync(code=1) == {"pods": "refused"} and bot.text("pods").endswith(runbook("pods", "Step 1", "Uno"))
    assert "ops/pods.md" in bot.last.stderr and "fix: Merge that branch, or delete it." in bot.last.stderr
