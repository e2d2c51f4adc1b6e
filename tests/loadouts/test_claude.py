"""Every way into a Claude Code skill, tried on the real CLI."""

import dataclasses

import pytest

from loadouts import BACKENDS, LoadoutWarning, skills
from tests.support.coding_machine import body_of, write, write_skill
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
