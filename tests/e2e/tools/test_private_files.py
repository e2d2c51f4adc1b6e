"""No tool is given the bot's own files, and what `.env` holds is masked wherever it turns up."""

import os

import pytest

from adapters.sandbox import ONCALL, SUPPORT, TEAM
from tests.app.tools.test_servers import SERVER
from tests.support.environment import in_bare_environment
from tests.support.model import calls
from tests.support.review import press, said, trail
from tests.support.talk import ask

PATH = {"file": {"pattern": r"[\w./~=:@,% -]+"}}
ARGV = {
    "tail": ["tail", "--", "{file}"],
    "log": ["tail", "--", "logs/{file}"],
    "flag": ["grep", "-c", "--file={file}", "logs/app.log"],
    "short": ["grep", "-cf{file}", "logs/app.log"],
    "script": ["sh", "-c", "tail -n 5 {file}"],
    "there": ["env", "-C", "logs", "tail", "--", "{file}"],
    "pods": ["echo", "-n", "data", "{file}"],
}
COMMANDS = {
    name: {"description": name, "argv": argv, "parameters": PATH, "approve": False} for name, argv in ARGV.items()
}
COMMANDS["asks"] = COMMANDS["tail"] | {"approve": True}
COMMANDS["disk"] = COMMANDS["tail"] | {"argv": ["df", "--", "{file}"], "parameters": {"file": {"choices": ["/"]}}}
TOOLS = {
    "tools": {"commands": COMMANDS, "mcp": {"files": {"command": SERVER, "auto_approve": ["echo"]}}},
    "channels": {ONCALL: {"tools": [*COMMANDS, "files"]}},
}
SKILL = f"data/skills/channel/{TEAM}/{SUPPORT}/refund/SKILL.md"
SECRETS = {
    "GRAFANA_PASSWORD": "correcthorsebattery",
    "PAGERDUTY_KEY": "u+" + "Zq81LmXc04TbVe77aQ",
    "ACME": "c91e07d4b3a85f62" + "10fe94ab7c3d5e68",
}
REFUSED = "a value leads to the bot's own"


@pytest.fixture(autouse=True)
def machine(bot, tmp_path):
    (tmp_path / ".env").write_text("".join(f"{name}={value}\n" for name, value in SECRETS.items()))
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/app.log").write_text("worker: FAIL\n")
    bot.put("refund", "Ask finance first.", scope=f"channel/{TEAM}/{SUPPORT}")
    with in_bare_environment():
        yield


async def result(bot, tool, value):
    arguments = {"text" if tool == "files_echo" else "file": str(value)}
    return (await ask(bot, "show me", calls(tool, **arguments))).results[-1]


async def test_a_member_gets_neither_env_nor_another_channels_skill_however_it_is_spelled(bot, tmp_path):
    (tmp_path / "logs/latest").symlink_to("../.env")
    (tmp_path / "logs/all").symlink_to("../data/skills")
    os.link(tmp_path / ".env", tmp_path / "logs/hard")
    (tmp_path / "disk2").mkdir()
    (tmp_path / "data/skillbook.db").symlink_to("../disk2/bot.db")
    await bot.start(TOOLS)

    direct = [".env", SKILL, "skillbook.toml", tmp_path / ".env", "logs/../.env", "data/new", "disk2/bot.db-wal"]
    indirect = ["logs/latest", "logs/hard", "logs/all/channel", "/proc/self/cwd/.env", f"/proc/{os.getpid()}/environ"]
    holders = [".", "..", "/", "data"]
    worded = [f"file://{tmp_path}/%2Eenv", "if=.env", "@.env", "logs/app.log,.env"]
    others = [("log", "../.env"), ("flag", ".env"), ("short", "data"), ("script", "."), ("there", "../.env")]
    others += [("files_echo", each) for each in (SKILL, "--root=.", "cat .env")]
    for tool, value in [*(("tail", each) for each in (*direct, *indirect, *holders, *worded)), *others]:
        assert REFUSED in await result(bot, tool, value), (tool, value)


async def test_other_files_and_words_and_the_operators_own_choices_are_not_held_up(bot):
    await bot.start(TOOLS)

    for tool, value in [("tail", "logs/app.log"), ("log", "app.log"), ("there", "app.log"), ("script", "logs/app.log")]:
        assert "worker: FAIL" in await result(bot, tool, value)
    for tool, value in [("disk", "/"), ("pods", "web-1"), ("files_echo", "the data is gone / lost.")]:
        assert (await result(bot, tool, value)).startswith("Output of")


async def test_the_settings_file_is_refused_under_any_name(bot, tmp_path):
    bot.config = tmp_path / "prod.conf"
    assert REFUSED in await result(await bot.start(TOOLS), "tail", "prod.conf")


async def test_a_tool_that_runs_in_the_data_folder_still_takes_plain_words(bot):
    await bot.start(TOOLS | {"data_dir": "."})

    assert "web-1" in await result(bot, "pods", "web-1")
    assert REFUSED in await result(bot, "tail", "logs/app.log")


async def test_no_card_is_posted_for_such_a_call_and_an_approved_one_is_checked_again(bot, slack, tmp_path):
    await bot.start(TOOLS)
    turn = await ask(bot, "show me", calls("asks", file=".env"))
    assert f"asks did not run: {REFUSED}" in turn.text and "Approve" not in turn.buttons
    assert [event for event, *_ in trail(bot) if event.startswith("call")] == ["call_refused"]
    turn = await ask(bot, "show me", calls("asks", file="logs/latest"))
    (tmp_path / "logs/latest").symlink_to(tmp_path / SKILL)

    await press(bot, await slack.answer(turn.asked, button="Approve"), "Approve")

    assert f"it did not run: {REFUSED}" in said(slack, turn.asked) and "finance" not in said(slack, turn.asked)


async def test_every_secret_of_env_is_masked_in_what_a_tool_prints(bot, tmp_path):
    (tmp_path / "logs/app.log").write_text("".join(f"tried {value} on db1\n" for value in SECRETS.values()))
    await bot.start(TOOLS)

    assert (await result(bot, "log", "app.log")).count("tried [redacted] on db1") == len(SECRETS)
