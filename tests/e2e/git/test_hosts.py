"""What a channel and the log are told when a real host turns the running bot away."""

import base64
from contextlib import closing

import pytest

from adapters.sandbox import ONCALL
from state.db.tables import metadata
from tests.support.bot import SCOPE, ForkedBot
from tests.support.certificates import Authority
from tests.support.databases import open_database
from tests.support.git import Repository, runbook
from tests.support.git_host import GitHost, arguments_with
from tests.support.review import form, submit
from tests.support.ssh_host import SshHost, keygen

pytestmark = pytest.mark.slow

TOKEN = "marmalade-on-toast"  # in no credential's shape


@pytest.fixture
def git(tmp_path):
    made = Repository(tmp_path / "team")
    made.commit({"dns.md": runbook("dns")})
    return made


@pytest.fixture
async def running(tmp_path, slack, database_url):
    bot = ForkedBot(tmp_path, slack, None, database_url)
    bot.environment["GIT_CONFIG_NOSYSTEM"] = "1"
    yield bot
    await bot.stop()


async def told(slack, words):
    return (await slack.wait_for(lambda: [each for each in slack.messages(ONCALL) if words in each.text]))[0].text


def everything_stored(bot):
    with closing(open_database(bot.database_url, bot.data)) as database, database.transaction() as connection:
        rows = [connection.execute(table.select()).all() for table in metadata.sorted_tables]
    files = [path.read_bytes() for path in bot.data.rglob("*") if path.is_file()]
    return repr([[tuple(row) for row in table] for table in rows]) + repr(files)


async def test_a_protected_branch_is_explained_and_the_token_is_nowhere(running, slack, git, tmp_path):
    bot, arguments, login = running, [], f"deploy:{TOKEN}"
    git.protect("main")
    with GitHost(git.bare, login, Authority(tmp_path / "authority.pem").server()) as host:
        host.pause = lambda _: arguments.extend(arguments_with(host.place))
        (tmp_path / ".env").write_text(
            f"SKILLBOOK_GIT__TEAM__URL=https://{login}@{host.place}\nGIT_SSL_CAINFO=authority.pem\n"
            "GIT_CURL_VERBOSE=1\nGIT_TRACE_CURL=1\nGIT_TRACE_REDACT=0\n"
        )
        await bot.start({"git": {"team": {"scope": SCOPE, "push_to": "main", "every_s": 0.3}}})
        await told(slack, "Added")
        await form(slack, "edit dns")
        await submit(bot, {"Steps": runbook("dns", "Step 1", "From Slack")})
        note = await told(slack, "The host protects main")
        assert all(words in note for words in ("stay live", "is mended: dns.", "git.team.push_to"))
        assert "From Slack" in bot.read("dns")

        git.protect(None)
        await slack.wait_for(lambda: "From Slack" in git.show("dns.md", "main"))
        host.login = "deploy:a-new-one"  # it now quotes the bot's token in each refusal
        await slack.wait_for(lambda: "refuses the bot's token" in bot.log)
        commands = [await bot.cli(*words.split(), check=False) for words in ("sync", "sync --json", "doctor")]
        await bot.stop()

    printed = [each.stdout + each.stderr for each in commands]
    assert all("No access for" in each for each in (*printed, bot.log)) and "git-remote-http" in str(arguments)
    assert sum("protects" in each.text for each in slack.messages(ONCALL)) == 1
    in_slack = str([each.text for each in slack.messages(ONCALL)])
    assert "127.0.0.1" not in in_slack and "Changes must be made" not in in_slack and "Changes must be made" in bot.log
    for text in (*printed, bot.log, in_slack, str(arguments), everything_stored(bot)):
        assert "marmalade" not in text and base64.b64encode(login.encode()).decode() not in text


@pytest.mark.parametrize("database_url", [None])
async def test_the_channel_is_told_each_next_step_of_setting_up_ssh(running, slack, git, tmp_path):
    with SshHost(git.bare, tmp_path) as host:
        running.environment |= host.environment
        await running.start({"git": {"team": {"url": host.url, "scope": SCOPE, "every_s": 0.3}}})
        assert "accept the fingerprint" in await told(slack, "not in known_hosts")
        host.meet()
        assert "ssh-keygen -t ed25519" in await told(slack, "key is missing")
        keygen(host.key)
        assert "deploy key" in await told(slack, "refuses the bot's SSH key")
        host.add_deploy_key(writes=False)
        await told(slack, "Added")
        await running.stop()
    in_slack = str([each.text for each in slack.messages(ONCALL)])
    assert "127.0.0.1" not in in_slack and str(tmp_path) not in in_slack
    assert f"ssh -T -p {host.port}" in running.log and str(host.key) in running.log
