"""What holds for every backend, judged by what the model received from the real CLI."""

import json
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from loadouts import TurnError, TurnTimeoutError, UnknownSkillError, skills
from tests.support.coding_machine import body_of, write, write_skill
from tests.support.coding_model import HANG, Call, Refusal

pytestmark = pytest.mark.parametrize("backend", ["claude", "codex", "pi"])

CALL = {"claude": "/{} go", "codex": "${} go", "pi": "/skill:{} go"}
SETTINGS = (".claude/settings.json", ".codex/config.toml", ".pi/agent/settings.json", ".pi/agent/models.json")


def test_two_agents_side_by_side_each_carry_their_own_skills(machine, backend):
    machine.install(backend, "build", "review", "other")
    loadouts = {"builder": ("build",), "bystander": (), "newcomer": None}
    machine.model.respond = lambda request: json.dumps(sorted(request.listed))

    with ThreadPoolExecutor() as pool:
        answers = pool.map(lambda chosen: machine.agent(backend, skills=chosen)("Hello"), loadouts.values())
    builder, bystander, newcomer = map(json.loads, answers)

    assert builder == ["build"]
    assert bystander == []
    assert set(newcomer) >= {"build", "review", "other"}
    assert "<<the body" not in machine.model.text


def test_a_resumed_conversation_keeps_out_a_skill_installed_since_and_no_setting_is_written(machine, backend):
    machine.install(backend, "keep", "other")
    write(machine.home / ".claude/settings.json", '{ "env": {"A": "1"} }\n')
    before = [(machine.home / path).read_bytes() for path in SETTINGS]
    conversation = machine.agent(backend, skills=("keep",)).new()
    machine.model.script("First answer.", "Second answer.")

    assert conversation(CALL[backend].format("keep")) == "First answer."
    machine.install(backend, "tomorrow")
    assert conversation(CALL[backend].format("tomorrow")) == "Second answer."

    assert "First answer." in machine.model.last.text
    assert [request.listed for request in machine.model.requests] == [{"keep"}, {"keep"}]
    assert body_of("keep") in machine.model.text
    assert body_of("tomorrow") not in machine.model.text
    assert [(machine.home / path).read_bytes() for path in SETTINGS] == before
    assert [path.name for path in machine.project.iterdir()] == [".git"]
    assert not list((machine.root / "tmp").glob("loadout-*"))


def test_odd_names_can_be_kept_and_left_out(machine, backend):
    kept, dropped = ("a,b", "two words", "ship 🚀", "a b) c"), ("c,d", "left out", "fire 🔥", "d e) f")
    machine.install(backend, *kept, *dropped)
    assert machine.turn(backend, skills=kept).listed == set(kept)


def test_an_extra_skill_is_there_for_that_run_and_only_within_the_loadout(machine, backend):
    machine.install(backend, "keep")
    for name in ("runbook", "unwanted"):
        write_skill(machine.root / "extra" / name)
    (machine.root / "extra/runbook/loop").symlink_to(machine.root / "extra")
    extra = (machine.root / "extra",)

    request = machine.turn(backend, CALL[backend].format("runbook"), skills=("runbook",), extra_skills=extra)
    assert request.listed == {"runbook"}
    assert body_of("runbook") in request.text
    assert machine.turn(backend, extra_skills=extra).listed >= {"keep", "runbook", "unwanted"}
    assert "runbook" not in {skill.name for skill in skills(backend)}


def test_a_manual_only_extra_is_not_listed_even_when_its_file_is_a_link(machine, backend):
    real = write_skill(machine.root / "real/manual", header="disable-model-invocation: true")
    (machine.root / "manual").mkdir()
    (machine.root / "manual/SKILL.md").symlink_to(real / "SKILL.md")
    prompt = CALL[backend].format("manual")
    request = machine.turn(backend, prompt, skills=("manual",), extra_skills=(machine.root / "manual",))
    assert request.listed == set()
    assert body_of("manual") in request.text


def test_a_misspelt_skill_stops_the_turn_before_the_model_is_asked(machine, backend):
    machine.install(backend, "deploy-check")
    with pytest.raises(UnknownSkillError, match=r"'deploy-chek' is not installed.*Nearest: deploy-check"):
        machine.turn(backend, skills=("deploy-chek",))
    assert machine.model.requests == []


def test_a_failed_turn_gives_the_models_reason(machine, backend):
    machine.model.respond = Refusal(400, "The quota is used up.")
    with pytest.raises(TurnError, match="The quota is used up"):
        machine.turn(backend)


def test_a_turn_that_hangs_times_out_and_leaves_no_process(machine, backend):
    machine.model.respond = HANG
    before = set(psutil.Process().children(recursive=True))
    with pytest.raises(TurnTimeoutError, match="reviewer's turn timed out after 1 s"):
        machine.agent(backend, name="reviewer", timeout_s=1)("Hello")
    assert set(psutil.Process().children(recursive=True)) <= before


def test_the_model_the_effort_and_a_long_prompt_arrive(machine, backend):
    prompt = "--help é🚀 " + "many words " * 20_000 + "end"
    request = machine.turn(backend, prompt, effort="low")
    assert prompt in request.text
    assert request.body["model"] == {"claude": "claude-opus-5", "codex": "gpt-5.5", "pi": "small"}[backend]
    key, field, value = {
        "claude": ("output_config", "effort", "low"),
        "codex": ("reasoning", "effort", "low"),
        "pi": ("thinking", "budget_tokens", 2048),
    }[backend]
    assert request.body[key][field] == value


@pytest.mark.parametrize(("permission", "may_write"), [("read", False), ("edit", True)])
def test_only_an_agent_that_may_edit_changes_a_file(machine, backend, permission, may_write):
    note = machine.project / "note.txt"
    write_it = {
        "claude": Call("Write", {"file_path": str(note), "content": "hi"}),
        "codex": Call("exec_command", {"cmd": "echo hi > note.txt", "login": False}),
        "pi": Call("write", {"path": str(note), "content": "hi"}),
    }[backend]
    machine.model.script(write_it)
    agent, events = machine.agent(backend, permission=permission), []
    with agent.watched(events.append):
        agent("Write a note.")
    assert note.exists() == may_write
    if may_write:
        assert [event.kind for event in events] == ["start", "tool", "text", "end"]
        assert "note.txt" in events[1].text
