"""A turn of Claude Code, over its stream-json protocol."""

import json
from typing import Any

from loadouts.backends import CLAUDE
from loadouts.discovery import files
from loadouts.discovery.claude import survey
from loadouts.drivers.child import Child
from loadouts.drivers.claude_loadout import Loadout
from loadouts.drivers.claude_permission import permission_settings
from loadouts.drivers.turn import CliTurn
from loadouts.errors import InexactError
from loadouts.skill import Skill

_HEADLESS = ("-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose")
_PERMISSIONS = {
    "read": ("--permission-mode", "dontAsk", "--disallowedTools", "Edit,Write,NotebookEdit"),
    "edit": ("--permission-mode", "acceptEdits"),
    "full": ("--permission-mode", "bypassPermissions"),
}


def run(turn: CliTurn) -> str:
    arguments = [*_HEADLESS, *_PERMISSIONS[turn.config.permission], *turn.options(model="--model", effort="--effort")]
    if turn.session:
        arguments += ["--resume", turn.session]
    loadout = None
    if turn.config.skills is not None or turn.config.extra_skills:
        found = survey(turn.where, only_read=turn.config.skills or ())
        extras = turn.extras(found.skills)
        arguments += _staged(turn, extras)
        if turn.config.skills is not None:
            loadout = Loadout(turn, turn.config.skills, found, extras)
            arguments += loadout.arguments
    if settings := loadout.settings if loadout else permission_settings(turn):
        file = turn.scratch / "settings.json"  # a thousand names would not fit in one argument
        file.write_text(json.dumps(settings))
        arguments += ["--settings", str(file)]
    child = turn.start(arguments, {"CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS": "1"})
    if loadout:
        _enforce(loadout, turn, child)
    if not turn.prompt:
        return ""
    prompt = loadout.prompt(turn.prompt) if loadout else turn.prompt
    child.send({"type": "user", "message": {"role": "user", "content": prompt}})
    return _answer(turn, child, loadout)


def _staged(turn: CliTurn, extras: list[Skill]) -> list[str]:
    """Copies the wanted extra skills to the turn's scratch folder, and returns the arguments that name them."""
    folder = turn.scratch / "extra"
    for skill in extras:
        if skill.path and turn.wants(skill.name):
            turn.copy(skill.path.parent, folder / ".claude/skills" / skill.name)
    return ["--add-dir", str(folder)] if folder.exists() else []


def _enforce(loadout: Loadout, turn: CliTurn, child: Child) -> None:
    """Sets the allowlist before any prompt, since Claude runs with every skill if it rejects or ignores one."""
    hooks = {"PreToolUse": [{"matcher": "Skill", "hookCallbackIds": ["loadout"]}]}
    reply = _ask(turn, child, "initialize", skills=loadout.wanted, hooks=hooks)
    if "claude_code_version" not in reply:
        raise InexactError(
            "This release of Claude Code ignores a list of skills, so the turn was not started. "
            f"Update it: `npm install -g {CLAUDE.package}`."
        )
    commands = files.tables(reply.get("commands"))
    if loadout.learn(commands):
        _ask(turn, child, "apply_flag_settings", settings=loadout.settings)
    loadout.require()
    loadout.report_missing(commands)


def _ask(turn: CliTurn, child: Child, subtype: str, **fields: object) -> dict[str, Any]:
    child.send({"type": "control_request", "request_id": subtype, "request": {"subtype": subtype, **fields}})
    for message in child.messages():
        if message.get("type") == "result":
            raise turn.failure(_cause(message))
        if message.get("type") == "control_response":
            reply = message["response"]
            if reply.get("subtype") != "success":
                raise InexactError(
                    f"Claude Code refused the loadout, so the turn was not started: {reply.get('error')}"
                )
            return files.table(reply.get("response"))
    raise turn.failure(child.exit_report())


def _answer(turn: CliTurn, child: Child, loadout: Loadout | None) -> str:
    """The last result of the turn. There can be several, since each sub-agent wakes the agent again."""
    result: dict[str, Any] = {}
    tells_state = False
    for message in child.messages():
        match message:
            case {"type": "control_request", "request_id": key, "request": request}:
                child.send({"type": "control_response", "response": {"request_id": key, **_decide(request, loadout)}})
            case {"type": "assistant", "message": {"content": list(blocks)}} if not message.get("error"):
                turn.session = message.get("session_id", turn.session)
                for block in blocks:
                    if block["type"] == "tool_use":
                        turn.tell_of_tool(block["name"], block["input"])
                    elif block["type"] == "text" and not message.get("parent_tool_use_id"):
                        turn.tell("text", block["text"])
            case {"subtype": "session_state_changed", "state": state}:
                tells_state = True
                if result and state == "idle":
                    break
            case {"type": "result"}:
                result = message
                if not tells_state or result.get("is_error"):
                    break
    else:
        raise turn.failure(child.exit_report())
    child.finish()
    if result.get("is_error"):  # its subtype says "success" even then
        raise turn.failure(_cause(result))
    turn.session = result["session_id"]
    return str(result.get("result") or "")


def _decide(request: dict[str, Any], loadout: Loadout | None) -> dict[str, object]:
    if request.get("subtype") != "hook_callback" or not loadout:
        return {"subtype": "error", "error": "There is nobody to ask."}
    name = str(request["input"]["tool_input"].get("skill"))
    decision = {"hookEventName": "PreToolUse", "permissionDecision": "deny"}
    refusal = decision | {"permissionDecisionReason": f"The skill {name} is not in this agent's loadout."}
    return {"subtype": "success", "response": {} if loadout.admits(name) else {"hookSpecificOutput": refusal}}


def _cause(result: dict[str, Any]) -> str:
    return str(result.get("result") or " ".join(files.strings(result.get("errors"))) or result.get("subtype"))
