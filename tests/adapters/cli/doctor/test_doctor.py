import asyncio
import json
import os

import pytest

from adapters.cli.doctor.examination import examine
from adapters.sandbox import ALL_SCOPES, APPROVER, GUEST, MEMBER, ONCALL, TEAM, Sandbox
from adapters.slack.manifest import BOT_SCOPES
from app.settings import Settings
from state.db.database import Database
from tests.support import forks
from tests.support.bot import SKILLBOOK
from tests.support.databases import outage
from tests.support.environment import bare_environment, in_bare_environment
from tests.support.model import ModelServer, calls, fails
from tests.support.paths import ROOT
from tests.support.search import model_folder

MCP_SERVER = ROOT / "tests/support/mcp_server.py"


@pytest.fixture
async def slack(request):
    async with Sandbox(scopes=getattr(request, "param", BOT_SCOPES)) as sandbox:
        with in_bare_environment():
            os.environ.update(SLACK_BOT_TOKEN=sandbox.bot_token, SLACK_APP_TOKEN=sandbox.app_token)
            yield sandbox


@pytest.fixture
def doctor(slack, tmp_path):
    """What is wrong, as `level check: message fix`, with sound settings but for these."""

    async def doctor(**tables):
        own = {"api_url": slack.api_url, "approvers": {"users": [APPROVER]}} | tables.pop("slack", {})
        settings = {"base_dir": tmp_path, "slack": own, "skills": {"enabled": True}} | tables
        findings = [each for each in await examine(Settings.model_validate(settings)) if each.level != "ok"]
        assert all(each.fix for each in findings)
        said = (f"{each.level} {each.check}: {each.message} {each.fix}" for each in findings)
        return [line for line in said if "No model is set" not in line]

    return doctor


def write_skill(folder, text="---\ndescription: Drain a node.\n---\nCordon it first.\n"):
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_bytes(text if isinstance(text, bytes) else text.encode())


async def command(folder, *words):
    done = await asyncio.to_thread(forks.run, [SKILLBOOK, *words], cwd=folder, env=bare_environment())
    return done.returncode, done.stdout + done.stderr


async def test_an_operator_goes_from_init_to_a_clean_bill(slack, tmp_path):
    model_folder()  # which `init` names
    await command(tmp_path, "init", "--approver", APPROVER)
    (tmp_path / ".env").write_text(f"SKILLBOOK_SLACK__API_URL={slack.api_url}\nSLACK_BOT_TOKEN={slack.bot_token}\n")
    code, output = await command(tmp_path, "doctor")
    assert code == 1
    assert "SLACK_APP_TOKEN is not set" in output
    assert slack.bot_token not in output

    async with ModelServer(lambda _: calls("skill_list")) as model:
        with (tmp_path / ".env").open("a") as dotenv:
            dotenv.write(f"SLACK_APP_TOKEN={slack.app_token}\n")
            dotenv.write(f"SKILLBOOK_MODEL__NAME=small\nSKILLBOOK_MODEL__BASE_URL={model.base_url}\n")
        code, output = await command(tmp_path, "doctor", "--json")
    assert (code, {json.loads(line)["level"] for line in output.splitlines()}, model.count) == (0, {"ok"}, 1)
    assert "By words and by meaning" in output
    assert not (tmp_path / "data").exists()
    assert not slack.posts


@pytest.mark.parametrize("variable", ["SLACK_BOT_TOKEN", "SLACK_APP_TOKEN"])
async def test_a_revoked_token_is_named(doctor, variable):
    os.environ[variable] += "0"
    [problem] = await doctor()
    assert problem.startswith(f"error tokens: Slack refused {variable} (invalid_auth).")


async def test_http_mode_needs_the_signing_secret_and_an_address(doctor):
    secret, address = await doctor(slack={"mode": "http"})
    assert "SLACK_SIGNING_SECRET is not set" in secret
    assert "http.public_url" in address


@pytest.mark.parametrize("slack", [[each for each in ALL_SCOPES if each != "files:read"]], indirect=True)
async def test_a_missing_scope_is_named_with_what_it_is_for(doctor):
    [problem] = await doctor()
    assert "lacks files:read (to read attached files)." in problem
    assert "reinstall" in problem


@pytest.mark.parametrize("fault", [500, "disconnect", "service_unavailable", 429])
async def test_trouble_at_slack_is_not_blamed_on_the_token(doctor, slack, fault):
    slack.faults.fail("auth.test", fault, rate=1)
    [problem] = await doctor()
    assert problem.startswith("error slack: Slack's API at 127.0.0.1 did not answer")


@pytest.mark.parametrize(
    ("user", "kind", "said"),
    [
        ("U0AWAY", {"outsider": True}, "from another organisation"),
        ("U0APP", {"bot": True}, "a bot"),
        ("USLACKBOT", {}, "a bot"),
    ],
)
async def test_an_approver_whom_the_bot_would_refuse_is_named(doctor, slack, user, kind, said):
    slack.add_user(user, **kind)
    [problem] = await doctor(slack={"approvers": {"users": [APPROVER, user]}})
    assert f"is {said}, and so can never approve" in problem


async def test_ids_that_would_never_work_are_found(doctor, slack):
    slack.add_group("S0SRE", [MEMBER])
    slack.add_group("S0EMPTY", [])
    slack.add_channel("C0AWAY", with_bot=False)
    approvers = {"users": [APPROVER, GUEST, "U0TYPO"], "groups": ["S0SRE", "S0EMPTY", "S0TYPO"]}
    problems = await doctor(slack={"approvers": approvers}, channels={ONCALL: {}, "C0AWAY": {}, "C0TYPO": {}})
    expected = ["is a guest", "U0TYPO (user_not", "S0EMPTY is empty", "S0TYPO (no_such", "not in #away", "C0TYPO (chan"]
    assert [words in problem for words, problem in zip(expected, problems, strict=True)] == [True] * 6


async def test_a_short_rate_limit_is_waited_out_and_a_long_one_is_said(doctor, slack):
    slack.faults.fail("users.info", 429, retry_after=0)
    assert not await doctor()
    slack.faults.fail("users.info", 429, retry_after=60)
    [problem] = await doctor()
    assert problem.startswith("warning people: 1 member went unchecked")


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ({"skills": {}}, "skills.enabled"),
        ({"slack": {"approvers": {}}}, "slack.approvers"),
        ({"scope": "agent"}, "skills.write_policy"),
        ({"model": {"name": "anthropic:any"}}, "ANTHROPIC_API_KEY is not set"),
        ({"model": {"name": "any"}}, "model.base_url"),
        ({"agent": {"dir": "prompts"}}, "correct agent.dir"),
        ({"skills": {"enabled": True, "also_read": ["channel/T1/C1"]}}, "channel/T1/C1, which has no skills"),
    ],
)
async def test_settings_that_are_valid_but_will_not_do_what_was_meant(doctor, tables, words):
    [problem] = await doctor(**tables)
    assert words in problem


async def test_a_key_that_the_provider_refuses(doctor):
    async with ModelServer(lambda _: fails(401)) as model:
        [problem] = await doctor(model={"name": "small", "base_url": model.base_url})
    assert "refused the API key" in problem


async def test_a_data_folder_that_cannot_be_made(doctor, tmp_path):
    (tmp_path / "data").write_text("a file")
    [problem] = await doctor()
    assert problem.startswith(f"error folders: Cannot write in {tmp_path / 'data'}")


async def test_instructions_that_would_stop_the_bot_from_starting(doctor, tmp_path):
    (tmp_path / "agent").mkdir()
    (tmp_path / "agent/instructions.md").write_bytes("Be brief, café.".encode("latin-1"))
    [problem] = await doctor()
    assert "instructions.md is not UTF-8" in problem


async def test_a_damaged_sqlite_file(doctor, tmp_path):
    Database.open(None, tmp_path / "data").close()
    assert not await doctor()
    (tmp_path / "data" / "skillbook.db").write_text("not a database" * 100)
    [problem] = await doctor()
    assert problem.startswith("error database:")


async def test_postgresql_up_and_down(doctor, postgres_url):
    assert not await doctor(database_url=postgres_url)
    with outage(postgres_url):
        [problem] = await doctor(database_url=postgres_url)
    assert "Check database_url" in problem


async def test_a_broken_skill_file_and_a_misspelt_loadout(doctor, tmp_path):
    channels = tmp_path / "data/skills/channel" / TEAM
    write_skill(channels / ONCALL / "drain-node")
    write_skill(channels / ONCALL / "garbled", b"\xff\xfe\x00")
    write_skill(channels / "C0OTHER" / "elsewhere")
    write_skill(tmp_path / "agent/skills/bundled")
    broken, misspelt, unreachable = await doctor(channels={ONCALL: {"skills": ["bundled", "drain-nod", "elsewhere"]}})
    assert broken.startswith(f"error skills: {channels / ONCALL}/garbled/SKILL.md")
    assert "Did you mean drain-node?" in misspelt
    assert "lists elsewhere" in unreachable


async def test_tools_are_tried_and_one_that_no_channel_has_is_pointed_out(doctor):
    tools = {
        "commands": {"gone": {"description": "Gone", "argv": ["./no-such-program"]}},
        "mcp": {"echo": {"command": forks.command(MCP_SERVER)}},
    }
    missing, unused = await doctor(tools=tools, channels={ONCALL: {"tools": ["gone"]}})
    assert missing.startswith("error tools: gone:")
    assert unused.startswith("warning tools: No channel has echo.")
