"""A turn of Codex, on an app server of its own: what the server has and the loadout does not name is disabled."""

import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from loadouts.backends import CODEX
from loadouts.discovery import codex as discovery
from loadouts.discovery import files
from loadouts.drivers.turn import CliTurn
from loadouts.errors import InexactError, TurnError
from loadouts.skill import Skill, require

_SANDBOXES = {"read": "read-only", "edit": "workspace-write", "full": "danger-full-access"}


class _Rule(NamedTuple):
    name: str
    path: str
    enabled: bool | None  # none leaves it to the user's settings


class _Server:
    def __init__(self, turn: CliTurn) -> None:
        self._turn = turn
        self._ids = itertools.count(1)
        self._backlog: list[dict[str, Any]] = []
        self.had_sub_agent = False
        self.last_error = ""  # in Codex's words
        self.child = turn.start(["app-server"])

    def call(self, method: str, **params: object) -> dict[str, Any]:
        key = next(self._ids)
        self.child.send({"id": key, "method": method, "params": params})
        for message in self._messages():
            if "method" in message:
                self._backlog.append(message)
            elif message.get("id") != key:
                continue
            elif "error" not in message:
                return files.table(message.get("result"))
            elif method.startswith("skills/"):
                cause = message["error"]["message"].partition(", expected one of")[0]
                raise InexactError(f"This release of Codex cannot be given that loadout ({cause}). Update it.")
            else:
                self.last_error = message["error"]["message"]
                raise self._turn.failure(self.last_error)
        raise self._turn.failure(self.child.exit_report())

    def notifications(self) -> Iterator[dict[str, Any]]:
        return itertools.chain(self._backlog, self._messages())

    def listing(self) -> list[dict[str, Any]]:
        # A thread keeps the list that it started with, so only a sub-agent's makes it worth reading the disk again.
        reply = self.call("skills/list", cwds=[str(self._turn.where)], forceReload=self.had_sub_agent)
        listed = files.tables(reply["data"][0]["skills"])
        return listed + _unlisted(listed)

    def _messages(self) -> Iterator[dict[str, Any]]:
        for message in self.child.messages():
            if "id" in message and "method" in message:
                self.child.send({"id": message["id"], "error": {"code": -32601, "message": "There is nobody to ask."}})
            else:
                yield message


def _unlisted(listed: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The built-ins that Codex keeps off its list, though `$name` loads them. They lie beside the rest."""
    paths = {Path(entry["path"]) for entry in listed if entry["scope"] == "system"}
    beside = (skill for folder in {path.parents[1] for path in paths} for skill in discovery.unpacked(folder))
    return [
        {"name": skill.name, "path": str(skill.path), "scope": "system", "enabled": None}
        for skill in beside
        if skill.path not in paths and not skill.problem
    ]


def run(turn: CliTurn) -> str:
    config = turn.config
    server = _Server(turn)
    server.call("initialize", clientInfo={"name": "skillbook", "version": "1"})
    server.child.send({"method": "initialized"})
    rules = _rules(turn, server)
    if not turn.prompt:
        return ""
    # No `cwd`: with one, Codex writes a trust entry to the user's config.toml.
    thread = {"model": config.model, "sandbox": _SANDBOXES[config.permission], "approvalPolicy": "never"}
    try:
        key = _open_thread(turn, server, thread, _by_name(rules))
    except TurnError:
        if "missing field `path`" not in server.last_error:
            raise
        key = _open_thread(turn, server, thread, _by_path(rules))  # an older release, which knows no names
    server.call("turn/start", threadId=key, input=[{"type": "text", "text": turn.prompt}], effort=config.effort)
    turn.session = key
    answer = _answer(turn, server)
    if config.skills is not None:
        _report_newcomers(turn, server, rules)
    server.child.finish()
    return answer


def _open_thread(turn: CliTurn, server: _Server, thread: Mapping[str, object], entries: list[dict[str, object]]) -> str:
    thread = {**thread, "config": {"skills.config": entries} if entries else {}}
    if turn.session:
        server.call("thread/resume", threadId=turn.session, excludeTurns=True, **thread)
    return turn.session or str(server.call("thread/start", **thread)["thread"]["id"])


def _by_path(rules: list[_Rule]) -> list[dict[str, object]]:
    return [{"path": rule.path, "enabled": rule.enabled} for rule in rules if rule.enabled is not None]


def _by_name(rules: list[_Rule]) -> list[dict[str, object]]:
    """The rules, by name where its copies are treated alike. A thousand paths cost Codex half a second."""
    states = {rule.name: rule.enabled for rule in rules}
    mixed = {rule.name for rule in rules if rule.enabled != states[rule.name]}
    alike = ((name, state) for name, state in states.items() if name not in mixed and state is not None)
    named: list[dict[str, object]] = [{"name": name, "enabled": state} for name, state in alike]
    return named + _by_path([rule for rule in rules if rule.name in mixed])


def _rules(turn: CliTurn, server: _Server) -> list[_Rule]:
    wanted = turn.config.skills
    extras = turn.extras(discovery.find(turn.where)) if turn.config.extra_skills else []
    if wanted is None and not extras:
        return []
    added = {skill.name: skill.path for skill in extras if skill.path and turn.wants(skill.name)}
    for number, path in enumerate(added.values()):
        _stage(turn, path, turn.scratch / str(number) / path.parent.name)
    if added:
        server.call("skills/extraRoots/set", extraRoots=[str(turn.scratch)])
    listed = server.listing()
    known = [Skill(entry["name"], "", "user") for entry in listed]
    if not {skill.name for skill in known}.issuperset(wanted or ()):
        broken = [skill for skill in discovery.find(turn.where) if skill.problem]
        require(CODEX, wanted or (), known + extras + broken)
    is_on = {entry["name"] for entry in listed if entry["enabled"]}

    def enabled(entry: dict[str, Any]) -> bool | None:
        if not turn.wants(entry["name"]) or (entry["scope"] == "system" and entry["name"] in added):
            return False
        # Naming a skill revives it, unless the user has only chosen between two copies.
        return (wanted is not None and entry["name"] not in is_on) or entry["enabled"]

    return [_Rule(entry["name"], entry["path"], enabled(entry)) for entry in listed]


def _stage(turn: CliTurn, path: Path, to: Path) -> None:
    # Codex would take a SKILL.md deeper in the folder for one more skill.
    turn.copy(path.parent, to, without=path.parent.glob(f"*/**/{files.SKILL_FILE}"))
    is_manual = files.header_of(path).text_of("disable-model-invocation").lower() == "true"
    policy = to / "agents/openai.yaml"
    if is_manual and not policy.exists():  # Codex ignores that key, and reads this file
        policy.parent.mkdir(exist_ok=True)
        policy.write_text("policy:\n  allow_implicit_invocation: false\n")


def _answer(turn: CliTurn, server: _Server) -> str:
    answer = ""
    for message in server.notifications():
        params = files.table(message.get("params"))
        is_ours = params.get("threadId") == turn.session
        server.had_sub_agent |= bool(params.get("threadId")) and not is_ours
        match message.get("method"), params:
            case "item/completed", {"item": {"type": "agentMessage", "text": str(text)}} if is_ours:
                answer = text
                turn.tell("text", text)
            case "item/started", {"item": {"type": "commandExecution"} as item}:
                turn.tell_of_tool("run", item)
            case "item/started", {"item": {"type": "fileChange", "changes": [change, *_]}}:
                turn.tell_of_tool("edit", change)
            case "item/started", {"item": {"tool": str(tool)} as item}:
                turn.tell_of_tool(tool, item.get("arguments"))
            case "turn/completed", {"turn": {"status": "completed"}} if is_ours:
                return answer
            case "turn/completed", {"turn": ended} if is_ours:
                server.child.finish()
                raise turn.failure(files.table(ended.get("error")).get("message") or f"it was {ended['status']}.")
    raise turn.failure(server.child.exit_report())


def _report_newcomers(turn: CliTurn, server: _Server, rules: list[_Rule]) -> None:
    ruled = {(rule.name, rule.path) for rule in rules}
    now = {(entry["name"], entry["path"]) for entry in server.listing()}
    late = {name for name, _ in now - ruled if not turn.wants(name)}
    if late:
        turn.warn(
            "Codex has no allowlist, so a sub-agent may have been offered what was installed or renamed during "
            f"this turn: {', '.join(sorted(late))}. The next turn leaves that out."
        )
