"""The image's git has no Perl. It still syncs both ways, over SSH and over HTTPS."""

import shutil

import pytest

from tests.support.bot import SCOPE
from tests.support.certificates import Authority
from tests.support.git import Repository, runbook
from tests.support.git_host import GitHost
from tests.support.ssh_host import SshHost

SSH_FOLDER = "/home/skillbook/.ssh"


@pytest.fixture
def repository(tmp_path):
    made = Repository(tmp_path / "team")
    made.commit({"deploy.md": runbook("deploy")})
    return made


async def syncs_both_ways(bot, repository, url):
    bot.environment |= {
        "SKILLBOOK_GIT__RUNBOOKS__URL": url,
        "SKILLBOOK_GIT__RUNBOOKS__SCOPE": SCOPE,
        "SKILLBOOK_GIT__RUNBOOKS__PUSH_TO": "skillbook",
    }
    await bot.run("sync")

    skill = bot.mounts["/data"][0] / "skills" / SCOPE / "deploy/SKILL.md"
    skill.write_text(skill.read_text().replace("Step 1", "Step one"))
    repository.edit("deploy.md", "Step 3", "Step three")
    await bot.run("sync")

    merged = runbook("deploy", "Step 1", "Step one", "Step 3", "Step three")
    assert repository.remote("show", "skillbook:deploy.md") == merged
    assert "Step three" in skill.read_text()


async def test_over_ssh_with_a_key_that_is_made_as_the_manual_says(configured, repository, tmp_path):
    bot = configured.service("bot")
    with SshHost(repository.bare, tmp_path) as host:
        await bot.run("-t", "ed25519", "-N", "", "-f", f"{SSH_FOLDER}/id_ed25519", entrypoint="ssh-keygen")
        shutil.copy(bot.mounts[SSH_FOLDER][0] / "id_ed25519.pub", host.client)
        host.add_deploy_key()
        yes = "-o", "StrictHostKeyChecking=accept-new"
        await bot.run(*yes, "-T", "-p", str(host.port), "root@127.0.0.1", entrypoint="ssh", check=False)

        await syncs_both_ways(bot, repository, host.url)


async def test_over_https_with_a_token_and_a_private_authority(configured, repository):
    authority = Authority(configured.folder / "agent/authority.pem")
    bot = configured.service("bot")
    bot.environment["GIT_SSL_CAINFO"] = "/etc/skillbook/agent/authority.pem"
    with GitHost(repository.bare, "deploy:a-token", authority.server()) as host:
        await syncs_both_ways(bot, repository, f"https://deploy:a-token@{host.place}")
