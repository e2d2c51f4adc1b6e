"""Every way into a Claude Code skill, tried on the real CLI."""

import dataclasses
import os
import threading
from unittest import mock

import psutil
import pytest

from loadouts import BACKENDS, LoadoutWarning, UnknownSkillError, discovery, skills
from tests.support.coding_machine import body_of, still_running, write, write_skill
from tests.support.coding_model import Call

pytestmark = pytest.mark.filterwarnings("error::loadouts.LoadoutWarning")

HOOKS = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch hook-ran"}]}]}}


def use(name):
    return Call("Skill", {"skill": name})


def delegate(kind="general-purpose"):
    return Call("Agent", {"description": "Help", "prompt": "Help me.", "subagent_type": kind})


def sub_agent(name, preloads):
    return f"---\nname: {name}\ndescription: Helps.\nskills: [{preloads}]\n---\nHelp.\n"


def bodies(machine, *names):
    return {name for name in names if body_of(name) in machine.model.text}


def listings(machine):
    return {frozenset(request.listed) for request in machine.model.requests}


def test_the_skill_tool_loads_only_what_is_wanted_for_the_agent_and_its_sub_agents(machine):
    machine.install("claude", "keep", "other", "preloaded")
    write(machine.home / ".claude/commands/ns/keep.md", body_of("ns:keep"))
    write(machine.home / ".claude/agents/helper.md", sub_agent("helper", "preloaded"))
    left_out = ("other", "ns:keep", "preloaded")
    machine.model.script(*map(use, left_out), delegate("helper"), *map(use, left_out), use("keep"))

    machine.turn("claude", skills=("keep",))

    assert len(machine.model.requests) == 10
    assert listings(machine) == {frozenset({"keep"})}
    assert bodies(machine, "keep", *left_out) == {"keep"}


def test_wanting_keep_does_not_admit_a_plugins_keep(machine):
    machine.install("claude", "keep")
    machine.install_plugin("kit", "keep", "tool", files={"agents/helper.md": sub_agent("helper", "tool")})
    machine.model.script(use("kit:keep"), delegate("kit:helper"), use("kit:keep"), use("keep"))

    machine.turn("claude", "/kit:keep go", skills=("keep",))

    assert "/kit:keep go" in machine.model.requests[0].text
    assert listings(machine) == {frozenset({"keep"})}
    assert bodies(machine, "keep", "kit:keep", "kit:tool") == {"keep"}


def test_one_skill_of_a_plugin_can_be_kept_without_its_namesake_or_its_neighbour(machine):
    machine.install("claude", "keep")
    machine.install_plugin("kit", "keep", "tool", files={"commands/old.md": body_of("kit:old")})
    machine.model.script(delegate(), *map(use, ("keep", "kit:tool", "tool", "kit:old", "kit:keep")))

    machine.turn("claude", "/tool go", skills=("kit:keep",))

    assert listings(machine) == {frozenset({"kit:keep"})}
    assert bodies(machine, "keep", "kit:keep", "kit:tool", "kit:old") == {"kit:keep"}


def test_a_plugin_inside_the_skills_folder_is_narrowed_too(machine):
    machine.install("claude", "keep")
    write(machine.home / ".claude/skills/box/.claude-plugin/plugin.json", {"name": "kit"})
    for name in ("keep", "tool"):
        write_skill(machine.home / ".claude/skills/box/skills" / name)
    machine.model.script(delegate())
    machine.turn("claude", skills=("keep", "kit:tool"))
    assert listings(machine) == {frozenset({"keep", "kit:tool"})}


def test_a_plugin_with_hooks_keeps_them_and_what_cannot_be_hidden_is_refused_and_reported(machine):
    machine.install("claude", "keep")
    files = {"hooks/hooks.json": HOOKS, "agents/helper.md": sub_agent("helper", "tool")}
    machine.install_plugin("kit", "keep", "tool", files=files)
    machine.model.script(use("kit:keep"), delegate("kit:helper"), delegate(), use("kit:tool"), use("keep"))

    with pytest.warns(LoadoutWarning) as reports:
        machine.turn("claude", "/kit:tool go", skills=("keep",))

    said = " ".join(str(report.message) for report in reports)
    assert "a sub-agent still sees them listed, and the agent itself sees kit:keep" in said
    assert "kit:helper is refused: it preloads tool" in said
    assert bodies(machine, "keep", "kit:keep", "kit:tool") == {"keep"}
    assert (machine.project / "hook-ran").exists()


def test_a_skill_that_discovery_could_not_see_is_refused_to_a_sub_agent_even_with_hooks_disabled(machine):
    write(machine.home / ".claude/settings.json", {"disableAllHooks": True})
    machine.install("claude", "keep")
    notes = write(machine.project / "sub/notes.txt", "notes")

    def install_and_look(request):
        write_skill(machine.project / "sub/.claude/skills/late")
        return Call("Read", {"file_path": str(notes)})

    machine.model.script(install_and_look, delegate(), use("late"))
    machine.turn("claude", skills=("keep",))

    assert "late" in machine.model.requests[2].listed
    assert machine.model.last.listed == {"keep"}
    assert "The skill late is not in this agent's loadout" in machine.model.text
    assert bodies(machine, "late") == set()


def test_a_sub_folders_skills_appear_once_claude_works_there_and_only_if_wanted(machine):
    machine.install("claude", "keep")
    for name in ("keep", "lint", "other"):
        write_skill(machine.project / "apps/web/.claude/skills" / name)
    assert {skill.name for skill in skills("claude") if skill.source == "project"} == {"apps/web:keep", "lint", "other"}
    machine.model.script(Call("Read", {"file_path": str(write(machine.project / "apps/web/a.txt", "a"))}))

    request = machine.turn("claude", skills=("keep", "lint"))

    assert machine.model.requests[0].listed == {"keep"}
    assert request.listed == {"keep", "lint"}


def test_a_wanted_skill_works_under_its_alias_with_its_tools_and_though_the_user_turned_it_off(machine):
    write_skill(machine.home / ".claude/skills/db", name="db-failover", header="allowed-tools: Bash(ls *)")
    write(machine.home / ".claude/settings.json", {"skillOverrides": {"db": "off"}})
    machine.model.script(use("db-failover"))
    request = machine.turn("claude", skills=("db",))
    assert request.listed == {"db"}
    assert body_of("db-failover") in request.text


def test_a_left_out_skill_cannot_ride_in_on_an_alias(machine):
    machine.install("claude", "keep")
    write_skill(machine.home / ".claude/skills/impostor", name="keep", body=body_of("impostor"))
    machine.model.script(use("keep"), use("impostor"))
    request = machine.turn("claude", "/keep go", skills=("keep",))
    assert request.listed == {"keep"}
    assert bodies(machine, "keep", "impostor") == {"keep"}


@pytest.mark.parametrize("alias", ["failover", "team:failover"])
def test_a_left_out_skill_cannot_be_called_or_preloaded_by_its_alias(machine, alias):
    machine.install("claude", "keep")
    machine.install("claude", "db", name=alias)
    write(machine.home / ".claude/agents/helper.md", sub_agent("helper", f'"{alias}"'))
    machine.model.script(use(alias), delegate("helper"), use(alias), use("keep"))

    machine.turn("claude", f"/{alias} go", skills=("keep",))

    assert listings(machine) == {frozenset({"keep"})}
    assert bodies(machine, "keep", alias) == {"keep"}


def test_an_alias_that_a_left_out_skill_shares_with_a_wanted_one_is_refused(machine):
    for folder in ("db", "pg"):
        machine.install("claude", folder, name="failover", body=body_of(folder))
    machine.model.script(use("failover"))
    machine.turn("claude", "/failover go", skills=("db",))
    assert "The user's message follows." in machine.model.requests[0].text
    assert bodies(machine, "db", "pg") == set()


def test_a_skill_wanted_by_its_alias_is_refused_with_its_name(machine):
    machine.install("claude", "db", name="failover")
    with pytest.raises(UnknownSkillError, match=r"Nearest: db\b"):
        machine.turn("claude", skills=("failover",))


def test_a_turn_does_not_read_the_files_of_left_out_skills(machine):
    machine.install("claude", "keep", "other")
    with mock.patch.object(discovery.files, "read_head", wraps=discovery.files.read_head) as read_head:
        assert machine.turn("claude", skills=("keep",)).listed == {"keep"}
    assert {call.args[0].parent.name for call in read_head.call_args_list} == {"keep"}


def test_built_ins_of_a_newer_release_can_be_wanted_and_are_otherwise_hidden(machine, monkeypatch):
    claude = BACKENDS["claude"]
    older = {name: text for name, text in claude.builtins.items() if name not in ("dataviz", "simplify")}
    monkeypatch.setattr("loadouts.discovery.claude.CLAUDE", dataclasses.replace(claude, builtins=older))
    machine.model.script(delegate())
    machine.turn("claude", skills=("simplify",))
    assert listings(machine) == {frozenset({"simplify"})}


@pytest.mark.parametrize(("backend", "name", "prompt"), [("claude", "run", "/run"), ("codex", "imagegen", "$imagegen")])
def test_an_extra_skill_replaces_a_built_in_of_its_name(machine, backend, name, prompt):
    request = machine.turn(backend, prompt, skills=(name,), extra_skills=(write_skill(machine.root / name),))
    assert body_of(name) in request.text
    assert ".system" not in request.text


def test_the_answer_waits_for_a_sub_agent_that_works_in_the_background(machine):
    del os.environ["CLAUDE_CODE_DISABLE_BACKGROUND_TASKS"]
    machine.install("claude", "keep")
    has_paused = threading.Event()

    def respond(request):
        if "Help me." not in str(request.body["messages"][0]):
            return "All done." if "Helped." in request.text else "Waiting."
        has_paused.wait(60)
        return "Helped." if body_of("keep") in request.text else use("keep")

    machine.model.script(delegate())
    machine.model.respond = respond
    agent = machine.agent("claude", skills=("keep",))
    with agent.watched(lambda event: event.text == "Waiting." and has_paused.set()):
        assert agent("Hello") == "All done."


def test_a_command_left_running_in_the_background_neither_holds_the_turn_nor_outlives_it(machine):
    del os.environ["CLAUDE_CODE_DISABLE_BACKGROUND_TASKS"]
    family = []
    look = lambda request: family.extend(psutil.Process().children(recursive=True)) or "Started."  # noqa: E731
    machine.model.script(Call("Bash", {"command": "sleep 250", "run_in_background": True}), look)
    before = set(psutil.Process().children(recursive=True))
    assert machine.agent("claude", skills=(), timeout_s=40)("Hello") == "Started."
    assert len(set(family) - before) > 1
    assert still_running(set(family) - before) == []


def test_a_sub_folders_skill_can_be_wanted_in_place_of_its_namesake(machine):
    machine.install("claude", "keep")
    write_skill(machine.project / "web/.claude/skills/keep", body=body_of("web:keep"))
    look = Call("Read", {"file_path": str(write(machine.project / "web/a.txt", "a"))})
    machine.model.script(look, use("keep"), use("web:keep"))
    assert machine.turn("claude", skills=("web:keep",)).listed == {"web:keep"}
    assert bodies(machine, "keep", "web:keep") == {"web:keep"}


def test_two_sub_folders_skills_that_claude_cannot_tell_apart_are_reported(machine):
    for folder in ("api", "web"):
        write_skill(machine.project / folder / ".claude/skills/lint")
    with pytest.warns(LoadoutWarning, match="lint, web:lint by where it happens to work"):
        machine.turn("claude", skills=("lint",))


def test_a_skill_cannot_grant_commands_to_an_agent_that_may_only_read(machine):
    machine.install("claude", "shell", header="allowed-tools: Bash")
    machine.install("claude", "search", header="allowed-tools: Grep")
    machine.model.script(use("shell"), Call("Bash", {"command": "touch changed"}), use("search"))
    with pytest.warns(LoadoutWarning, match="shell grants itself commands"):
        machine.turn("claude", "/shell go", skills=("shell", "search"), permission="read")
    assert bodies(machine, "shell", "search") == {"search"}
    assert not (machine.project / "changed").exists()


def test_every_built_in_of_the_table_can_be_wanted_unless_the_user_has_switched_them_off(machine):
    claude = BACKENDS["claude"]
    assert machine.turn("claude", skills=(*claude.builtins, *claude.unlisted_builtins)).listed == set(claude.builtins)
    write(machine.home / ".claude/settings.json", {"disableBundledSkills": True})
    with pytest.raises(UnknownSkillError, match=r"'dataviz'.*switch built-in skills off"):
        machine.turn("claude", skills=("dataviz",))


def test_a_wanted_skill_that_claude_passes_over_is_reported_and_no_other_is(machine):
    extras = [write_skill(machine.root / "extra" / name) for name in ("clear", "code-review", "drain")]
    machine.install("claude", "for-the-model", header="user-invocable: false")
    machine.install("claude", "for-rust", header="paths: ['*.rs']")
    machine.install("claude", "manual", header="disable-model-invocation: true")
    write_skill(machine.project / "sub/.claude/skills/nested")
    wanted = ("clear", "code-review", "drain", "for-the-model", "for-rust", "manual", "nested")

    with pytest.warns(LoadoutWarning, match="did not load the skill 'clear'") as reports:
        request = machine.turn("claude", skills=wanted, extra_skills=extras)

    assert (request.listed, len(reports)) == ({"code-review", "drain", "for-the-model"}, 1)


def test_a_skill_in_a_folder_that_claude_reserves_is_refused_with_the_cause(machine):
    machine.install("claude", "synced")
    with pytest.raises(UnknownSkillError, match="keeps that folder name for itself"):
        machine.turn("claude", skills=("synced",))
