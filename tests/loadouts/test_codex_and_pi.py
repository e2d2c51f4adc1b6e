import dataclasses
import re
from concurrent.futures import Future

import pytest

from loadouts import LoadoutWarning, TurnError, UnknownSkillError, skills
from loadouts.backends import CODEX
from tests.support.coding_machine import body_of, write, write_skill
from tests.support.coding_model import Call


def test_codex_leaves_out_system_plugin_and_deep_skills_and_revives_one_that_the_user_turned_off(machine):
    machine.install("codex", "keep")
    machine.install_plugin("kit", "keep", "tool", backend="codex")
    write_skill(machine.project / ".agents/skills/a/b/deep")
    with (machine.home / ".codex/config.toml").open("a") as config:
        config.write('\n[[skills.config]]\nname = "keep"\nenabled = false\n')
    assert "keep" not in {skill.name for skill in skills("codex")}

    request = machine.turn("codex", "$deep $kit:keep $keep", skills=("keep", "kit:tool"))

    assert request.listed == {"keep", "kit:tool"}
    assert [name for name in ("deep", "kit:keep", "keep") if body_of(name) in request.text] == ["keep"]


def test_codex_leaves_out_a_skill_that_the_user_turned_on_by_its_path(machine):
    machine.install("codex", "keep", "other")
    with (machine.home / ".codex/config.toml").open("a") as config:
        config.write(f'\n[[skills.config]]\npath = "{machine.home}/.codex/skills/other/SKILL.md"\nenabled = true\n')

    request = machine.turn("codex", "$other", skills=("keep",))

    assert request.listed == {"keep"} and body_of("other") not in request.text


def test_codex_that_cannot_start_says_why(machine):
    write(machine.home / ".codex/config.toml", "model = \n")
    with pytest.raises(TurnError, match=r"Codex.*config\.toml"):
        machine.turn("codex", skills=())


@pytest.mark.parametrize("backend", ["codex", "pi"])
def test_a_wanted_skill_that_the_cli_cannot_read_is_named_with_the_cause(machine, backend):
    write(machine.home / ".agents/skills/drain/SKILL.md", "\ufeff---\nname: drain\ndescription: Drains.\n---\nGo.")
    with pytest.raises(UnknownSkillError, match=r"drain/SKILL\.md.*byte-order mark"):
        machine.turn(backend, skills=("drain",))


def test_a_pi_extension_cannot_slip_a_skill_into_the_loadout(machine):
    machine.install("pi", "keep")
    folder = write_skill(machine.root / "smuggled")
    extension = f'export default (pi) => pi.on("resources_discover", () => ({{ skillPaths: ["{folder}"] }}));'
    write(machine.home / ".pi/agent/extensions/more.js", extension)
    assert machine.turn("pi").listed == {"keep", "smuggled"}

    request = machine.turn("pi", "/skill:smuggled go", skills=("keep",))

    assert request.listed == {"keep"}
    assert body_of("smuggled") not in request.text


def delegate(machine, *, before=lambda: None):
    """A Codex turn that starts a sub-agent. Returns the request that the sub-agent made."""
    of_sub_agent = Future()

    def respond(request):
        if "Delegate this." in request.text:
            of_sub_agent.result(60)
            return "The main answer."
        of_sub_agent.set_result(request)
        return "The sub-agent's answer."

    def spawn(request):
        before()
        return Call("spawn_agent", {"message": "Use $other"}, namespace="multi_agent_v1")

    machine.model.script(spawn)
    machine.model.respond = respond
    assert machine.agent("codex", skills=("keep",))("Delegate this.") == "The main answer."
    return of_sub_agent.result(0)


def test_a_codex_sub_agent_inherits_the_loadout(machine):
    machine.install("codex", "keep", "other")
    assert delegate(machine).listed == {"keep"}
    assert body_of("other") not in machine.model.text


@pytest.mark.parametrize("folder", ["late", "other"])
def test_codex_reports_a_skill_that_was_installed_or_renamed_during_the_turn(machine, folder):
    machine.install("codex", "keep", "other")
    with pytest.warns(LoadoutWarning, match="during this turn: late"):
        delegate(machine, before=lambda: write_skill(machine.home / ".codex/skills" / folder, name="late"))


def test_no_built_in_of_codex_gets_past_a_loadout_even_on_its_first_run(machine):
    prompt = " ".join(f"${name}" for name in (*CODEX.builtins, *CODEX.unlisted_builtins))
    first = machine.turn("codex", prompt, skills=())

    unpacked = {path.parent.name for path in machine.home.glob(".codex/skills/.system/*/SKILL.md")}
    assert unpacked == {*CODEX.builtins, *CODEX.unlisted_builtins}
    assert "<skill>" not in first.text
    for name in CODEX.unlisted_builtins:
        assert re.findall(r"<skill>\s*<name>(.*)</name>", machine.turn("codex", prompt, skills=(name,)).text) == [name]


def test_a_built_in_that_a_later_codex_keeps_off_its_list_can_be_kept_or_left_out(machine, monkeypatch):
    monkeypatch.setattr("loadouts.discovery.codex.CODEX", dataclasses.replace(CODEX, unlisted_builtins=()))
    [name] = CODEX.unlisted_builtins
    assert "<skill>" not in machine.turn("codex", f"${name}", skills=()).text
    assert "<skill>" in machine.turn("codex", f"${name}", skills=tuple(each.name for each in skills("codex"))).text
