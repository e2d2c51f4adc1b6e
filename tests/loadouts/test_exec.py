"""`skillbook exec` and `skillbook agents`, as a user runs them."""

import os
import signal
import subprocess
import time

import psutil
import pytest

from loadouts.choices import AgentChoice, Choices
from tests.support.coding_machine import SKILLBOOK, body_of, still_running, write
from tests.support.coding_model import HANG, Call
from tests.support.laptop import TOKEN, ScriptedServer, skill

IN_THREADS = """\
from concurrent.futures import ThreadPoolExecutor

def run(task, first, second):
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda agent: agent(task), (first, second)))
"""


def test_exec_uses_the_remembered_skills_with_the_models_on_the_command_line(machine):
    machine.install("codex", "review", "other")
    machine.remember("reviewer", "codex/an-older-model", skills=("review",))
    machine.model.script(Call("ls", {"path": "src"}), "Built \x1b[2Jit.", "VERDICT: APPROVED")

    done = machine.skillbook("exec", "-a", "pi/mock/small", "-a", "codex/gpt-5.5:low", "-", stdin="Build it.")

    assert (done.returncode, done.stdout) == (0, "Built \ufffd[2Jit.\n")
    assert "actor      · ls src" in done.stderr
    assert "reviewer ▶ codex/gpt-5.5:low · 1 skill" in done.stderr
    assert (machine.model.last.listed, machine.model.last.body["model"]) == ({"review"}, "gpt-5.5")


def test_a_channels_skill_reaches_an_agent_for_that_run_and_is_missed_once_it_has_gone(machine):
    machine.remember("actor", "claude/claude-opus-5", skills=("failover",))
    machine.remember("reviewer", "codex/gpt-5.5", skills=("failover",))
    machine.model.script(Call("Skill", {"skill": "failover"}), "Done.", "VERDICT: APPROVED")
    with ScriptedServer() as bot:
        os.environ.update(SKILLBOOK_URL=bot.url, SKILLBOOK_TOKEN=TOKEN)
        bot.skills = {name: skill(name, body_of(name)) for name in ("failover", "fallover")}
        done = machine.skillbook("exec", "Fail over.")
        del bot.skills["failover"]
        gone = machine.skillbook("exec", "Fail over.")

    assert done.stdout == "Done.\n"
    assert [request.listed for request in machine.model.requests] == [{"failover"}] * 3
    assert body_of("failover") in machine.model.text
    assert body_of("fallover") not in machine.model.text
    assert gone.returncode == 1
    assert "'failover' is not installed for Codex. Nearest: fallover" in gone.stderr
    assert not [path for path in machine.root.rglob("SKILL.md") if ".system" not in path.parts]


def test_a_lapsed_connection_and_skills_chosen_for_another_backend_are_reported(bare):
    flow = write(bare.project / "flow.py", "def run(task, solo):\n    return solo.config.skills")
    bare.remember("solo", "claude", skills=("run",), flow=str(flow))
    with ScriptedServer() as bot:
        os.environ.update(SKILLBOOK_URL=bot.url, SKILLBOOK_TOKEN=TOKEN)
        bot.answer = (401, {}, b"{}")
        done = bare.skillbook("exec", "-f", "flow.py", "-a", "codex", "Go.")
    assert done.returncode == 0
    assert "Channel skills are left out" in done.stderr
    assert "chosen for claude, so on codex it has every skill" in done.stderr


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_ctrl_c_leaves_no_child_behind_even_of_turns_in_threads(machine, number, status):
    write(machine.project / "flow.py", IN_THREADS)
    sleep = Call("Bash", {"command": "touch started && sleep 250"})
    machine.model.respond = lambda request: sleep if "messages" in request.body else HANG
    arguments = ["exec", "-f", "flow.py", "-a", "claude", "-a", "codex/gpt-5.5", "--permission", "full", "Wait."]
    with psutil.Popen(
        [*SKILLBOOK, *arguments], env=os.environ | {"IS_SANDBOX": "1"}, stderr=subprocess.PIPE
    ) as command:
        while len(machine.model.requests) < 2 or not (machine.project / "started").exists():
            assert command.poll() is None, command.stderr.read()
            time.sleep(0.05)
        family = command.children(recursive=True)
        command.send_signal(number)
        assert b"Traceback" not in command.communicate(timeout=30)[1]

    assert command.returncode == status
    assert len(family) >= 4
    assert still_running(family) == []
    assert not list((machine.root / "tmp").glob("loadout-*"))


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ([], 2, "needs -a once for each of its agents (actor, reviewer)"),
        (["-a", "claude", "-a", "kimi/k2:high"], 2, "kimi offers no choice of skills"),
        (["-a", "claude", "-a", "claude/opus:hgih"], 2, "no effort called 'hgih'"),
        (["-a", "claude", "-a", "claude/opus,skills=run"], 2, "Skills are chosen with `skillbook agents`"),
        (["-a", "claude", "-a", "claude"], 1, "`claude` was not found on PATH"),
    ],
)
def test_exec_refuses_with_the_cause(bare, arguments, status, cause):
    done = bare.skillbook("exec", *arguments, "Go.")
    assert (done.returncode, done.stdout) == (status, "")
    assert cause in done.stderr


@pytest.mark.parametrize("errors", ["strict", "surrogateescape"])
def test_a_task_that_is_not_text_is_refused_rather_than_garbled(bare, errors):
    os.environ["PYTHONIOENCODING"] = f"utf-8:{errors}"
    command = [*SKILLBOOK, "exec", "-a", "pi", "-a", "pi", "-"]
    done = subprocess.run(command, input="Café".encode("latin-1"), capture_output=True)
    assert (done.returncode, b"is not UTF-8 text" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("spelling", "choice"),
    [
        ("claude", AgentChoice("claude")),
        ("codex:low", AgentChoice("codex", None, "low")),
        ("pi/ollama/qwen3:8b", AgentChoice("pi", "ollama/qwen3:8b")),
        ("pi/ollama/qwen3:8b:high", AgentChoice("pi", "ollama/qwen3:8b", "high")),
        ("pi/ollama/qwen3:latest:", AgentChoice("pi", "ollama/qwen3:latest")),
    ],
)
def test_an_agent_is_spelled_backend_model_effort(spelling, choice):
    assert AgentChoice.parse(spelling) == choice


def test_a_choice_belongs_to_one_agent_of_one_flow_in_one_project(bare):
    bare.remember("reviewer", "claude:high", skills=("a,b", "ship 🚀"))
    (bare.project / "src").mkdir()
    os.chdir(bare.project / "src")
    assert bare.skillbook("agents").stdout == "actor: not set up\nreviewer: claude:high · 2 skills: a,b, ship 🚀\n"
    assert Choices("official/rlar", bare.home).read() == Choices("another.py", bare.project).read() == {}


def test_damaged_choices_stop_the_run_rather_than_widen_the_loadout(bare):
    bare.remember("actor", "claude", skills=())
    [path] = bare.home.glob(".config/skillbook/agents/*.json")
    path.write_text(path.read_text()[:-9])
    done = bare.skillbook("exec", "-a", "claude", "-a", "claude", "Go.")
    assert done.returncode == 2
    assert f"{path} cannot be read" in done.stderr
