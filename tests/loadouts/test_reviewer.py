"""The default flow's reviewer may only read."""

import pytest

from loadouts import Runner
from tests.support.coding_machine import MODELS, write
from tests.support.coding_model import Call


def writing(backend, path):
    return {
        "claude": Call("Write", {"file_path": str(path), "content": "hi"}),
        "codex": Call("exec_command", {"cmd": f"echo hi > {path.name}", "login": False}),
        "pi": Call("write", {"path": str(path), "content": "hi"}),
    }[backend]


@pytest.mark.parametrize(("backend", "options"), [*((each, []) for each in MODELS), ("pi", ["--permission", "full"])])
def test_execs_actor_changes_a_file_and_its_reviewer_cannot(machine, backend, options):
    work, review = machine.project / "work.txt", machine.project / "review.txt"
    machine.model.script(writing(backend, work), "Done.", writing(backend, review), "VERDICT: APPROVED")
    agent = ["-a", f"{backend}/{MODELS[backend]}"]

    done = machine.skillbook("exec", *agent, *agent, *options, "Write it.")

    assert (done.stdout, work.exists(), review.exists()) == ("Done.\n", True, False)


def test_one_agent_can_still_play_both_parts(machine):
    work, review = machine.project / "work.txt", machine.project / "review.txt"
    machine.model.script("Done.", writing("pi", review), "VERDICT: REVISE", writing("pi", work), "Done.", "APPROVED")
    agent, events = machine.agent("pi"), []

    Runner("official/rlar", [agent, agent], watch=events.append).run("Write it.")

    assert (work.exists(), review.exists()) == (True, False)
    assert [event.agent for event in events if event.kind == "end"] == [agent] * 4


@pytest.mark.parametrize("skills", [None, ("code-review",)])
@pytest.mark.parametrize("settings", ["home/.claude/settings.json", "project/.claude/settings.local.json"])
def test_a_command_that_i_always_allow_claude_is_not_allowed_to_the_reviewer(machine, skills, settings):
    write(machine.root / settings, {"permissions": {"allow": ["Bash(touch:*)", "Bash(git status:*)"]}})
    write(machine.project / "work.txt", "hi")
    commands = (Call("Bash", {"command": each}) for each in ("touch review.txt", "git status --short"))
    machine.model.script("Done.", *commands, "VERDICT: APPROVED")

    Runner("official/rlar", [machine.agent("pi"), machine.agent("claude", skills=skills)]).run("Write it.")

    assert not (machine.project / "review.txt").exists()
    assert "?? work.txt" in machine.model.last.text
