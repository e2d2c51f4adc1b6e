"""The client against a server that fails or misbehaves. Its work with the real bot is in the end-to-end tests."""

import os
import stat
import sys
from unittest import mock

import pytest
from typer.testing import CliRunner

from adapters.cli.main import cli
from adapters.client import connections, transport
from adapters.client.channel_skills import in_folders
from adapters.client.channels import Channels
from adapters.client.connection import ClientError, checked_url
from tests.support.laptop import TOKEN, Laptop, ScriptedServer, files_in, skill


@pytest.fixture
def laptop(tmp_path):
    laptop = Laptop(tmp_path / "home")
    with mock.patch.dict(os.environ, laptop.env, clear=True):
        yield laptop


@pytest.fixture
def server(laptop):
    with ScriptedServer() as server:
        server.skills = {"drain": skill("drain")}
        yield server


def skillbook(*arguments, stdin=None):
    result = CliRunner().invoke(cli, list(map(str, arguments)), input=stdin, catch_exceptions=False)
    assert TOKEN not in result.output
    return result


def connected():
    return Channels.fetched(connections.current(), ()).sources


def connect(server, token=TOKEN):
    return skillbook("connect", server.url, stdin=token + "\n")


def test_the_token_is_kept_where_only_i_can_read_it(laptop, server):
    assert "Connected to #oncall, which has 1 skill." in connect(server).stdout

    holders = [path for path in laptop.home.rglob("*") if path.is_file() and TOKEN in path.read_text()]
    assert [stat.S_IMODE(path.stat().st_mode) for path in holders] == [0o600]


@pytest.mark.parametrize("pasted", [f"  {TOKEN}\r", f"`{TOKEN}`", f"\ufeff{TOKEN}", f'"{TOKEN}"'])
def test_a_token_works_as_it_comes_from_the_clipboard(server, pasted):
    assert connect(server, pasted).exit_code == 0
    assert server.requests[0]["Authorization"] == f"Bearer {TOKEN}"


@pytest.mark.parametrize("pasted", ["", "xoxb-" + "1" * 20, f"{TOKEN} and more", "skb_é"])
def test_what_is_not_a_token_is_not_sent(server, pasted):
    assert "not a token" in connect(server, pasted).stderr
    assert server.requests == []


def test_a_token_that_does_not_work_does_not_replace_one_that_does(server, tmp_path):
    connect(server)
    server.answer = (401, {}, b"")
    assert connect(server, "skb_wrong").exit_code == 1

    server.answer = None
    skillbook("pull", tmp_path / "out")
    assert server.requests[-1]["Authorization"] == f"Bearer {TOKEN}"


@pytest.mark.parametrize(
    "url", ["https://bot.example/base", "http://localhost:1", "http://127.0.0.2", "http://[::1]:1"]
)
def test_an_address_is_https_or_this_machine(url):
    assert checked_url(f" {url}/ ") == url


@pytest.mark.parametrize(
    "url",
    [
        *("http://bot.example", "http://192.0.2.1", "http://localhost.example", "http://127.0.0.1.example"),
        *("http://127.0.0.1@bot.example", "https://me:word@bot.example", "https://bot.example?a=b"),
        *("bot.example", "file:///skills", "https://", "http://[::1", "http://localhost:99999", "", TOKEN),
    ],
)
def test_any_other_address_is_refused_before_a_request_is_made(url):
    with pytest.raises(ClientError, match="https://") as refusal:
        checked_url(url)
    assert TOKEN not in str(refusal.value)


def test_the_token_does_not_follow_a_redirect(server):
    with ScriptedServer() as elsewhere:
        server.answer = (307, {"Location": f"{elsewhere.url}/api/skills"}, b"")

        assert "redirects" in connect(server).stderr
        assert elsewhere.requests == []


def test_plain_http_does_not_go_through_a_proxy(server):
    with ScriptedServer() as proxy:
        os.environ |= {"http_proxy": proxy.url, "ALL_PROXY": proxy.url}

        assert connect(server).exit_code == 0
        assert proxy.requests == []


def test_the_saved_token_never_goes_to_an_address_from_the_environment(server, tmp_path):
    connect(server)
    with ScriptedServer() as elsewhere:
        os.environ["SKILLBOOK_URL"] = elsewhere.url

        assert skillbook("pull", tmp_path / "out").exit_code == 2
        assert elsewhere.requests == []


@pytest.mark.parametrize("command", ["pull", "mcp"])
def test_with_no_connection_i_am_told_how_to_make_one(laptop, command):
    result = skillbook(command)

    assert (result.exit_code, result.stdout) == (2, "")
    assert "/skillbook connect" in result.stderr


def test_with_no_folder_given_the_skills_go_where_the_clis_look(laptop, server):
    connect(server)
    skillbook("pull")
    os.environ["CLAUDE_CONFIG_DIR"] = str(laptop.home / "moved")
    skillbook("pull")

    folders = {str(path.relative_to(laptop.home).parent) for path in laptop.home.rglob("SKILL.md")}
    assert folders == {".claude/skills/drain", ".agents/skills/drain", "moved/skills/drain"}


def test_a_skipped_skill_is_a_warning_with_its_line(server, tmp_path):
    server.skills["status"] = skill("status", "Now: !`touch ran`")
    connect(server)

    result = skillbook("pull", tmp_path / "out")

    assert result.exit_code == 0
    assert "Skipped status: A coding CLI would run a command" in result.stderr
    assert "line 5" in result.stderr
    assert list(files_in(tmp_path / "out")) == ["drain/SKILL.md"]


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (None, "Cannot reach"),
        ((503, {}, b""), "HTTP 503"),
        ((429, {"Retry-After": "7"}, b""), "in 7 s"),
        ((404, {}, b""), "no Skillbook at"),
        ((200, {}, b"<html>Sign in to the hotel's network</html>"), "not Skillbook's"),
        ((200, {}, b'{"scope": "#oncall", "channel": "#oncall", "skills": ['), "cut short"),
        ((200, {"Content-Length": 99}, b"{"), "Cannot reach"),
    ],
)
def test_offline_the_last_copy_stays(server, tmp_path, answer, said):
    connect(server)
    skillbook("pull", tmp_path / "out")
    server.answer = answer
    if answer is None:
        server.hang_up()

    result = skillbook("pull", tmp_path / "out")

    assert result.exit_code == 1
    assert said in result.stderr
    assert files_in(tmp_path / "out") == {"drain/SKILL.md": skill("drain")}
    assert list(connected()[0].skills) == ["drain"]


def test_a_folder_in_the_home_of_nobody_is_refused(server):
    connect(server)

    result = skillbook("pull", "~no-such-user/skills")

    assert (result.exit_code, "no home folder for ~no-such-user" in result.stderr) == (2, True)


def test_an_answer_past_the_limit_is_refused(server, monkeypatch):
    monkeypatch.setattr(transport, "MOST_MIB", 1)
    server.answer = (200, {}, b" " * (2**20 + 1))

    assert "over 1 MiB" in connect(server).stderr


def test_a_loadout_gets_filtered_folders_that_last_for_the_run(server):
    server.skills = {"drain": skill("drain", header="allowed-tools: Bash\n"), "status": skill("status", "!`id`")}
    connect(server)

    with in_folders(connected()) as [only]:
        assert (only.name, only.description, only.channel) == ("drain", "About drain", "#oncall")
        assert files_in(only.path) == {"SKILL.md": skill("drain")}
    assert not only.path.exists()


def test_with_no_connection_a_loadout_has_no_channel_skills(laptop):
    assert connected() == []


@pytest.mark.parametrize("status", [401, 403])
def test_once_the_token_is_refused_going_offline_does_not_bring_the_skills_back(laptop, server, status):
    connect(server)

    for server.answer in ((status, {}, b""), (503, {}, b"")):
        [source] = connected()
        assert (source.skills, "are left out" in source.caveat) == ({}, True)
    assert not [path for path in laptop.home.rglob("*") if path.is_file() and "Do the thing" in path.read_text()]


@pytest.mark.parametrize("arguments", [["--help"], ["pull", "out"]])
def test_the_client_does_not_import_the_bot(laptop, server, arguments):
    command = [sys.executable, "-X", "importtime", "-c", "from adapters.cli.main import main; main()"]

    result = laptop.run(*arguments, command=command, SKILLBOOK_URL=server.url, SKILLBOOK_TOKEN=TOKEN)

    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in result.stderr.splitlines()}
    assert result.returncode == 0
    assert "typer" in imported
    assert imported.isdisjoint({"app", "state", "slack_bolt", "slack_sdk", "sqlalchemy", "aiohttp", "pydantic_ai"})
