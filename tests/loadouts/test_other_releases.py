"""A CLI that is missing, broken or too old. Small scripts give the replies that such releases give."""

import json
import sys

import pytest

from loadouts import CliMissingError, InexactError, TurnError
from tests.support.coding_machine import write

REPLIER = """\
import json, sys
for line in sys.stdin:
    open("heard", "a").write(line)
    message = json.loads(line)
    print(json.dumps({reply}), flush=True)
"""
# As 0.116.0 replies. It answers with the rules that it was given.
BY_PATH_ONLY = """\
import json, sys
def say(**message):
    print(json.dumps(message), flush=True)
skills = [{"name": name, "path": "/" + name, "scope": "user", "enabled": True} for name in ("keep", "other")]
for message in map(json.loads, sys.stdin):
    if message["method"] == "thread/start":
        rules = message["params"]["config"]["skills.config"]
        if not all("path" in rule for rule in rules):
            say(id=message["id"], error={"message": "failed to load configuration: missing field `path`"})
            continue
    say(id=message.get("id"), result={"data": [{"skills": skills}], "thread": {"id": "t"}})
    if message["method"] == "turn/start":
        item = {"type": "agentMessage", "text": json.dumps(rules)}
        say(method="item/completed", params={"threadId": "t", "item": item})
        say(method="turn/completed", params={"threadId": "t", "turn": {"status": "completed"}})
"""


def put(machine, command, source):
    write(machine.bin / command, f"#!{sys.executable}\n{source}").chmod(0o755)


@pytest.mark.parametrize("backend", ["claude", "codex", "pi"])
def test_a_missing_cli_is_named_with_the_way_to_install_it(bare, backend):
    with pytest.raises(CliMissingError, match=f"`{backend}` was not found on PATH.*npm install -g @"):
        bare.turn(backend, skills=())


@pytest.mark.parametrize("backend", ["claude", "codex", "pi"])
def test_a_cli_that_dies_is_quoted(bare, backend):
    put(bare, backend, "print('not JSON'); raise SystemExit('The licence has run out.')")
    with pytest.raises(TurnError, match=r"status 1 .*The licence has run out"):
        bare.turn(backend, "long " * 100_000, skills=())


@pytest.mark.parametrize(
    ("backend", "reply", "cause"),
    [
        (
            "claude",
            '{"type": "control_response", "response": {"subtype": "success", "response": {}}}',
            "ignores a list",
        ),
        ("claude", '{"type": "control_response", "response": {"subtype": "error", "error": "Bad list"}}', "Bad list"),
        (
            "codex",
            '{"id": message.get("id"), **({"error": {"message": "Unknown"}} if "skills" in line else {"result": {}})}',
            "cannot be given that loadout",
        ),
    ],
)
def test_a_release_that_cannot_keep_the_loadout_never_gets_the_prompt(bare, backend, reply, cause):
    put(bare, backend, REPLIER.format(reply=reply))
    with pytest.raises(InexactError, match=cause):
        bare.turn(backend, "The task itself", skills=())
    assert "The task itself" not in (bare.project / "heard").read_text()


def test_a_codex_that_knows_skills_only_by_path_gets_the_same_loadout(bare):
    put(bare, "codex", BY_PATH_ONLY)

    answer = bare.agent("codex", skills=("keep",))("Hello")

    assert json.loads(answer) == [{"path": "/keep", "enabled": True}, {"path": "/other", "enabled": False}]
