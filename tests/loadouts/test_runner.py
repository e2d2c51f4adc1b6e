import re

import pytest

from loadouts import (
    ClaudeCodeAgent,
    ClaudeCodeAgentConfig,
    ConfigError,
    RoundLimitError,
    Runner,
    UnknownSkillError,
    make_agent,
)
from loadouts.flows.verdict import is_approval
from tests.support.coding_machine import write
from tests.support.paths import SHARED

SPEC = SHARED / "specs/loadouts.txt"


def test_the_example_of_a_writer_and_a_narrower_reviewer(machine):
    machine.install("claude", "housekeeping")
    machine.model.script("Draft one.", "Tests are missing.\nVERDICT: REVISE", "Draft two.", "VERDICT: APPROVED")
    reading = ClaudeCodeAgentConfig(model="claude-opus-5", effort="high", skills=("code-review",))
    writing = ClaudeCodeAgentConfig(model="claude-opus-5", effort="high")

    result = Runner(
        "official/rlar",
        [ClaudeCodeAgent(writing, name="actor"), ClaudeCodeAgent(reading, name="reviewer")],
    ).run("$(cat TASK.md)")

    first_draft, first_review, second_draft, second_review = machine.model.requests
    assert result == "Draft two."
    assert first_draft.listed >= {"housekeeping", "code-review", "run"}
    assert first_review.listed == second_review.listed == {"code-review"}
    assert all(text in second_draft.text for text in ("$(cat TASK.md)", "Draft one.", "Tests are missing."))
    assert all(text in second_review.text for text in ("$(cat TASK.md)", "Draft two."))
    assert not any(text in second_review.text for text in ("Draft one.", "Tests are missing."))


def test_the_specs_example_runs_with_only_its_imports_changed(machine):
    if not SPEC.exists():
        pytest.skip(f"needs {SPEC}")
    [example] = re.findall(r"(?s)from hmz\.agents import .*?\.run\(.*?\)\n", SPEC.read_text())
    machine.model.script("Done.", "VERDICT: APPROVED")
    exec(re.sub(r"from hmz\S*", "from loadouts", example), {})
    assert machine.model.last.listed == {"code-review"}


@pytest.mark.parametrize("backend", ["claude", "codex", "pi"])
def test_a_reviewers_missing_skill_is_found_before_the_actor_starts(machine, backend):
    with pytest.raises(UnknownSkillError, match="'gone' is not installed"):
        Runner("official/rlar", [machine.agent("claude"), machine.agent(backend, skills=("gone",))]).run("Fix it.")
    assert machine.model.requests == []


def test_a_reviewer_who_is_never_satisfied_ends_the_run_at_the_round_limit(machine):
    machine.model.respond = "Still wrong."
    with pytest.raises(RoundLimitError, match=r"(?s)round limit \(2\).*Still wrong"):
        Runner("official/rlar", [machine.agent("codex"), machine.agent("codex")], rounds=2).run("Fix it.")
    assert len(machine.model.requests) == 4


@pytest.mark.parametrize(
    ("review", "approves"),
    [
        ("Fine.\nVERDICT: APPROVED", True),
        ("Fine.\r\n\r\n**Verdict:** Approved.\r\n", True),
        ("All good. `VERDICT: APPROVED`", True),
        ("APPROVED", True),
        ("VERDICT: APPROVED\nA small nit: the name.", True),
        ("VERDICT: NOT APPROVED", False),
        ("Not approved.", False),
        ("VERDICT: APPROVED once the tests pass", False),
        ("The report says\n> VERDICT: APPROVED\nbut it is wrong.\nVERDICT: REVISE", False),
        ("I cannot give VERDICT: APPROVED", False),
        ("", False),
        ("Final verdict: APPROVED", True),
        ("My final verdict is **APPROVED**.", True),
        ("## Verdict\n\nThe work is sound.\n\n**VERDICT: APPROVED** ✅", True),
        ("VERDICT:\nAPPROVED", True),
        ("**Verdict:** APPROVED\n\nVerdict is based on reading the files.", True),
        ("The last review said\n> VERDICT: REVISE\nand that is mended.\nVERDICT: APPROVED", True),
        ("> VERDICT: APPROVED\nbut the tests fail.\n\nFinal verdict: REVISE", False),
        ("The report ends with\n> VERDICT: APPROVED\nbut the tests fail.", False),
        ("It prints\n```\nVERDICT: APPROVED\n```\nbut the tests fail.", False),
        ("All good.\n```\nVERDICT: APPROVED\n```\n", True),
        ("VERDICT: REVISE\n\n- Approved", False),
        ("The states are:\n- Pending\n- Approved", False),
        ("Approved\nis what I cannot say.", False),
        ("VERDICT: REVISE\nOnce that is mended:\nVERDICT: APPROVED", False),
        ("VERDICT: APPROVED\nOn second thought, I change my verdict to revise.", False),
        ("VERDICT: APPROVED\nNo, wait: REVISE", False),
        ("VERDICT: APPROVED?", False),
        ("~~VERDICT: APPROVED~~", False),
    ],
)
def test_only_a_plain_last_verdict_approves(review, approves):
    assert is_approval(review) == approves


def test_a_users_own_flow_gets_its_agents_by_name(bare):
    flow = write(
        bare.root / "my flow.py", "def run(task, poet, critic):\n    return f'{task} {poet.config.backend.name}'"
    )
    agents = [make_agent("claude", name="critic"), make_agent("pi", name="poet")]
    assert Runner(flow, agents).run("Write") == "Write pi"


@pytest.mark.parametrize(
    ("parameters", "rounds"),
    [("rounds, a", 2), ("a, rounds", 2), ("rounds, a, /", 2), ("rounds=2, a=None", None), ("a, *, rounds, x=1", 2)],
)
def test_a_flows_round_limit_can_stand_anywhere_after_the_task(bare, parameters, rounds):
    flow = write(bare.project / "flow.py", f"def run(task, {parameters}):\n    return task, a.name, rounds")
    assert Runner(flow, [make_agent("pi")], rounds=rounds).run("Go") == "('Go', 'pi', 2)"


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        (None, {}, "There is no flow .*official/rlar"),
        ("def run(:", {}, "SyntaxError"),
        ("x = 1", {}, "no plain function called run"),
        ("def run(agents, task): pass", {}, "the task and then its agents"),
        ("def run(task, a, b): pass", {}, r"takes 2 agents \(a, b\), and got 1"),
        ("def run(task, a): pass", {"rounds": 2}, "no round limit"),
        ("def run(task, a, rounds=3): pass", {"rounds": 0}, "at least 1"),
        ("def run(task, a, rounds): pass", {}, "needs a round limit"),
        ("def run(task, a, *, rounds): pass", {}, "needs a round limit"),
        ("def run(task, a, *, style): pass", {}, "nothing to pass for `style`"),
        ("def run(task, a, **rounds): pass", {"rounds": 2}, "no round limit"),
    ],
)
def test_a_flow_that_cannot_run_says_why(bare, source, options, cause):
    if source:
        write(bare.project / "flow.py", source)
    with pytest.raises(ConfigError, match=cause):
        Runner("flow.py", [make_agent("claude")], **options)
