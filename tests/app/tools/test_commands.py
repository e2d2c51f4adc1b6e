import asyncio
import secrets
import subprocess
import sys
import time

import pytest

from app.tools.calls import CallResult, Invalid
from app.tools.output import OUTPUT_CHARS, Output
from tests.support.paths import ROOT

ANY = {"pattern": "(?s).*"}
SHELLS = ["sh -ec", "bash -Eeuc", "bash -c -e", "bash -euco pipefail", "bash -c --", "sudo /bin/mksh -c", "ksh93"]
WITH_CHILD = "trap '' TERM; sleep 300 & echo $! >child.tmp; mv child.tmp child; echo begun; "


@pytest.fixture
def command(channel):
    def make(*argv, secrets=(), **more):
        return channel(secrets, commands={"do": {"description": "Do it", "argv": argv, **more}})

    return make


async def test_a_command_needs_approval_unless_the_operator_says_otherwise(command):
    assert (await command("true").prepare("do")).needs_approval
    assert not (await command("true", approve=False).prepare("do")).needs_approval


async def test_a_failure_gives_its_exit_code_and_both_outputs(command):
    outcome = await command("sh", "-c", r"cat; printf '\033[31mred\033[0m\377\n'; echo bad >&2; exit 3").run("do")
    assert outcome == CallResult(False, "[exit 3]\nred\ufffd\nbad", "exit 3")


async def test_a_channel_has_only_the_tools_listed_for_it(command):
    box = command("true").box
    assert (await box.offer([])).specs == ()
    assert "no tool 'do'" in (await box.prepare([], "do", "{}")).message
    assert "skill tool: do." in (await box.prepare(["do"], "other", "{}")).message


@pytest.mark.parametrize("value", ["a; touch x", "$(touch x) 'b'", "{b}", "\\1", "it's\u202e \\ \u3164", ""])
async def test_a_value_is_one_argument_and_the_card_shows_exactly_what_runs(command, value, tmp_path):
    tool = command("printf", "[%s]", "{a}", "{b}", parameters={"a": ANY, "b": {"type": "integer", "default": 7}})
    call = await tool.prepare("do", a=value)
    assert (await tool.box.run(call)).text == f"[exit 0]\n[{value}][7]"
    assert call.shown.isascii()
    read_back = subprocess.run(["bash", "-c", call.shown], capture_output=True, cwd=tmp_path, env={"LC_ALL": "C.UTF-8"})
    assert read_back.stdout.decode() == f"[{value}][7]"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("parameter", "value"),
    [
        *(({"pattern": "[a-z-]+"}, value) for value in ("web;ls", "web\n", "--force", None, True, ["web"])),
        *((ANY, value) for value in ("a\0b", "a\nb", "-x")),
        *(({"type": "integer", "maximum": 9}, value) for value in (10, -1, 1.5, "x", "٣")),
        ({"choices": ["a"]}, "b"),
        ({"pattern": "([a-z]+-?)+"}, "a" * 200 + "!"),
        ({"pattern": "(?!prod)[a-z]+"}, "prod"),
    ],
)
async def test_a_value_that_is_not_allowed_comes_back_with_what_to_do(command, parameter, value):
    refusal = await command("echo", "{a}", parameters={"a": parameter}).prepare("do", a=value)
    assert "`a`" in refusal.message and "Call again" in refusal.message


@pytest.mark.parametrize(
    ("parameter", "default"),
    [
        *(({"type": "integer", "maximum": 9}, default) for default in (10, "5")),
        ({"choices": ["a"]}, "b"),
        ({"pattern": "([a-z]+-?)+"}, "a" * 200 + "!"),
    ],
)
async def test_a_default_must_be_a_value_that_is_allowed(command, parameter, default):
    with pytest.raises(ValueError, match="`default` is not one of the values"):
        command("echo", "{a}", parameters={"a": parameter | {"default": default}})


@pytest.mark.parametrize(
    "argv",
    [
        *((*shell.split(), "echo {a}") for shell in SHELLS),
        ("ssh", "host", "status", "{a}"),
        ("env", "-S", "bash -c", "echo {a}"),
        ("su", "deploy", "--command=echo {a}"),
        ("flock", "lock", "-c", "echo {a}"),
        ("sh", "-c", 'eval echo "$1"', "sh", "{a}"),
        ("bash", "deploy.sh", "--to", "{a}"),
    ],
    ids=" ".join,
)
async def test_a_value_that_a_shell_will_read_must_be_one_plain_word(command, argv):
    tool = command(*argv, parameters={"a": ANY})
    for value in ("a; ls", "a -f", "$(ls)", "-f"):
        assert isinstance(await tool.prepare("do", a=value), Invalid)
    assert (await tool.prepare("do", a="web-1.example")).argv[-1].endswith("web-1.example")


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("script", ["{a}", " {a} --now", "cd /srv && {a}"])
def test_a_value_cannot_choose_what_a_shell_runs_unless_the_operator_lists_the_choices(command, shell, script):
    with pytest.raises(ValueError, match="needs `choices`"):
        command(*shell.split(), script, parameters={"a": ANY})
    command(*shell.split(), script, parameters={"a": {"choices": ["uptime"]}})


@pytest.mark.parametrize("arguments", ["{", "[]", '{"a": NaN}', '{"a": "\\ud83d"}', "[" * 9000, '{"a": "x", "z": 1}'])
async def test_malformed_arguments_come_back_with_what_to_do(command, arguments):
    box = command("echo", "{a}", parameters={"a": ANY}).box
    assert "Call again" in (await box.prepare(["do"], "do", arguments)).message


async def test_a_call_too_long_for_a_card_is_refused(command):
    tool = command("echo", "{a}", parameters={"a": ANY})
    assert len((await tool.prepare("do", a="a" * 5995)).shown) == 6000
    for value in ("a" * 5996, "\u200b" * 1000, "a" * 100_000):
        assert "shorter" in (await tool.prepare("do", a=value)).message


async def test_a_command_gets_only_its_own_variables_and_secrets_are_masked(command, monkeypatch):
    token = secrets.token_hex(12)
    for name, value in {"SLACK_BOT_TOKEN": "ours", "OTHER": "x", "MINE": token}.items():
        monkeypatch.setenv(name, value)
    text = (await command("env", env=["MINE"], secrets=[token]).run("do")).text
    assert "MINE=[redacted]" in text and "SLACK" not in text and "OTHER" not in text


@pytest.mark.parametrize("repeats", [2000, 20_000])
def test_cutting_long_output_leaves_no_half_of_a_secret(repeats):
    token = "QZ" * 15
    text = Output(f"first {f'{token} ' * repeats}last".encode()).text([token])
    assert text.startswith("first") and text.endswith("last") and "left out" in text
    assert len(text) <= OUTPUT_CHARS and "Q" not in text and "Z" not in text


async def test_a_timeout_ends_the_children_too_and_keeps_what_was_printed(command, tmp_path, ended):
    outcome = await command("sh", "-c", WITH_CHILD + "wait", timeout_s=1).run("do")
    assert (outcome.ok, outcome.summary) == (False, "timed out after 1 s") and "begun" in outcome.text
    assert await ended((tmp_path / "child").read_text())


@pytest.mark.parametrize("busy_s", [0, 0.1], ids=["once it runs", "while a busy loop is still starting it"])
async def test_stopping_a_turn_ends_the_children_too(command, tmp_path, ended, busy_s):
    turn = asyncio.create_task(command("sh", "-c", WITH_CHILD + "wait").run("do"))
    while not (tmp_path / "child").exists():
        await asyncio.sleep(0 if busy_s else 0.02)
        time.sleep(busy_s)
    turn.cancel()
    with pytest.raises(asyncio.CancelledError):
        await turn
    assert await ended((tmp_path / "child").read_text())


async def test_a_child_left_behind_does_not_hold_up_the_result(command, tmp_path, ended):
    assert await command("sh", "-c", WITH_CHILD).run("do") == CallResult(True, "[exit 0]\nbegun", "exit 0")
    assert await ended((tmp_path / "child").read_text())


async def test_a_flood_is_stopped(command):
    outcome = await command("yes").run("do")
    assert outcome.summary == "stopped for too much output" and len(outcome.text) < OUTPUT_CHARS + 100


async def test_a_missing_program_is_an_outcome_and_doctor_names_it(command, tmp_path):
    tool = command("./health.sh")
    assert (await tool.run("do")).summary == "could not start"
    [(name, ok, detail)] = await tool.box.check()
    assert (name, ok) == ("do", False) and "./health.sh" in detail
    (tmp_path / "health.sh").write_text("#!/bin/sh\necho fine\n")
    (tmp_path / "health.sh").chmod(0o755)
    assert await tool.box.check() == [("do", True, "needs approval")]
    assert (await tool.run("do")).text == "[exit 0]\nfine"


def test_the_mcp_library_is_not_loaded_until_a_server_is_needed():
    script = """
import asyncio, pathlib, sys
from app.settings.tools import ToolsSettings
from app.tools.toolbox import Toolbox
box = Toolbox(ToolsSettings(mcp={"a": {"command": ["true"]}}), base_dir=pathlib.Path(), secrets=())
for names in ([], ["a"]):
    asyncio.run(box.offer(names))
    print("mcp" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=ROOT)
    assert [line for line in done.stdout.splitlines() if line in ("True", "False")] == ["False", "True"]
