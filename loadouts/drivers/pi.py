"""A turn of pi, which has an allowlist of its own."""

import json
import re
from pathlib import Path
from typing import Any

from loadouts.backends import PI
from loadouts.discovery import pi as discovery
from loadouts.drivers.child import Child
from loadouts.drivers.turn import CliTurn, as_plain_text
from loadouts.skill import require

# pi has no sandbox, so a permission is a set of tools.
_PERMISSIONS = {
    "read": ("--tools", "read,grep,find,ls"),
    "edit": ("--tools", "read,grep,find,ls,edit,write"),
    "full": (),
}
_GUARD = Path(__file__).with_name("pi_guard.js")


def run(turn: CliTurn) -> str:
    wanted, prompt, variables = turn.config.skills, turn.prompt, {}
    arguments = ["-p", "--mode", "json", *_PERMISSIONS[turn.config.permission]]
    arguments += turn.options(model="--model", effort="--thinking")
    if turn.session:
        arguments += ["--session", turn.session]
    installed = discovery.find(turn.where) if wanted or turn.config.extra_skills else []
    named = turn.extras(installed)
    if wanted is not None:
        named += installed
        require(PI, wanted, named)
        (turn.scratch / "loadout.json").write_text(json.dumps(wanted))
        variables = {"LOADOUT_FILE": str(turn.scratch / "loadout.json")}
        arguments += ["--no-skills", "--extension", str(_GUARD)]
        if (called := re.match(r"\s*/skill:([^ ]*)", prompt)) and called[1].strip() not in wanted:
            prompt = as_plain_text(prompt)
    arguments += [word for skill in named if turn.wants(skill.name) for word in ("--skill", str(skill.path))]
    if not prompt:
        return ""
    child = turn.start(arguments, variables)
    child.write(prompt)
    child.end_input()
    return _answer(turn, child)


def _answer(turn: CliTurn, child: Child) -> str:
    session = None
    last: dict[str, Any] = {}
    for message in child.messages():
        match message:
            case {"type": "session", "id": str(key)}:
                session = key
            case {"type": "tool_execution_start", "toolName": str(name)}:
                turn.tell_of_tool(name, message.get("args"))
            case {"type": "message_end", "message": {"role": "assistant"}}:
                last, turn.session = message["message"], session
                if text := _text(last):
                    turn.tell("text", text)
    if last.get("stopReason") in ("error", "aborted"):  # pi exits with 0 even then
        raise turn.failure(last.get("errorMessage") or "it was aborted.")
    if last.get("stopReason") in (None, "toolUse"):
        raise turn.failure(child.exit_report())
    child.finish()
    return _text(last)


def _text(message: dict[str, Any]) -> str:
    return "".join(block["text"] for block in message["content"] if block["type"] == "text")
