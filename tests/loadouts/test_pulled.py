"""Loadouts and the user's own skills, on a machine where `pull` has run."""

import os

import pytest

from adapters.cli.commands.terminal.channel_folders import channel_folders
from loadouts.choices import AgentChoice
from skills_store.format.portable import portable
from tests.support.coding_machine import MODELS, body_of, write, write_skill
from tests.support.laptop import TOKEN, ScriptedServer, files_in, skill

CALLS = {"claude": "/{}", "codex": "${}", "pi": "/skill:{}"}


@pytest.fixture
def bot(machine):
    with ScriptedServer() as server:
        os.environ.update(SKILLBOOK_URL=server.url, SKILLBOOK_TOKEN=TOKEN)
        yield server


def call(machine, backend, name, *, skills):
    flow = write(machine.project / "flow.py", "def run(task, solo):\n    return solo(task)")
    machine.remember("solo", f"{backend}/{MODELS[backend]}", skills=skills, flow=str(flow))
    return machine.skillbook("exec", "-f", flow, CALLS[backend].format(name))


@pytest.mark.parametrize(
    ("backend", "folder"), [("claude", ()), ("codex", ()), ("pi", ()), ("claude", (".claude/skills",))]
)
def test_after_a_pull_an_agent_still_gets_what_the_channel_says_now(machine, bot, backend, folder):
    bot.skills = {"failover": skill("failover", "The old way."), "undone": skill("undone")}
    machine.skillbook("pull", *folder)
    bot.skills = {"failover": skill("failover", "The new way."), "fresh": skill("fresh")}

    done = call(machine, backend, "failover", skills=None)

    assert (done.returncode, "warning" in done.stderr) == (0, False)
    assert "to follow #oncall: failover" in done.stderr
    assert ("The new way." in machine.model.text, "The old way." in machine.model.text) == (True, False)
    assert machine.model.last.listed & {"failover", "undone", "fresh"} == {"failover", "fresh"}
    assert not list(machine.root.rglob("fresh"))


def test_my_edit_of_a_pulled_skill_stays_and_only_an_agent_that_carries_it_is_warned(machine, bot):
    bot.skills = {name: skill(name) for name in ("failover", "drain")}
    machine.skillbook("pull")
    mine = write(machine.home / ".claude/skills/failover/SKILL.md", skill("failover", "My way."))
    bot.skills["failover"] = skill("failover", "The new way.")
    before = files_in(machine.home / ".claude/skills")

    assert "warning" not in call(machine, "claude", "drain", skills=("drain",)).stderr
    assert f"passed over for {mine}" in call(machine, "claude", "failover", skills=("failover",)).stderr
    assert "My way." in machine.model.last.text
    assert files_in(machine.home / ".claude/skills") == before


def test_exec_says_why_a_wanted_skill_was_filtered_and_when_the_copy_is_old(machine, bot):
    bot.skills = {"drain": skill("drain", body_of("drain")), "status": skill("status", "!`id`")}

    refused = call(machine, "codex", "status", skills=("status",))
    assert (refused.returncode, "status of #oncall is not passed on" in refused.stderr) == (1, True)
    assert "would run a command" in refused.stderr

    bot.answer = (503, {}, b"")
    offline = call(machine, "codex", "drain", skills=("drain",))
    assert ("This is the copy from" in offline.stderr, "not passed on" in offline.stderr) == (True, False)
    assert body_of("drain") in machine.model.last.text


def test_a_pull_does_not_hide_my_own_command_or_the_projects_skill(machine, bot):
    own = [
        write(machine.home / ".claude/commands/deploy.md", "My own deploy."),
        write_skill(machine.project / ".claude/skills/release", body="My own release.") / "SKILL.md",
        write_skill(machine.home / ".codex/skills/db", name="failover", body="My own failover.") / "SKILL.md",
    ]
    write_skill(machine.project / "another/.claude/skills/drain")
    bot.skills = {name: skill(name, body_of(name)) for name in ("deploy", "release", "failover", "drain", "run")}

    done = machine.skillbook("pull")

    assert [f"your own {path} has that name" in done.stderr for path in own] == [True] * 3
    pulled = {path.parent.name for path in machine.home.glob(".claude/skills/*/SKILL.md")}
    assert pulled == {"failover", "drain", "oncall-run"}
    for backend, name in (("claude", "deploy"), ("claude", "release"), ("codex", "failover")):
        text = machine.turn(backend, CALLS[backend].format(name)).text
        assert (f"My own {name}." in text, body_of(name) in text) == (True, False)


@pytest.mark.parametrize("pulls", [True, False])
def test_claude_keeps_its_own_code_review_beside_the_channels(machine, bot, pulls):
    bot.skills = {"code-review": skill("code-review", body_of("ours"))}
    if pulls:
        machine.skillbook("pull")

    for name in ("code-review", "oncall-code-review"):
        assert call(machine, "claude", name, skills=(name,)).returncode == 0
        assert (body_of("ours") in machine.model.last.text) == (name != "code-review")


def test_a_loadout_from_before_the_prefix_still_gets_the_channels_skill(machine, bot):
    bot.skills = {"debug": skill("debug")}
    assert call(machine, "codex", "debug", skills=("debug",)).returncode == 0
    assert machine.model.last.listed == {"oncall-debug"}


def test_a_pull_warns_of_a_skill_that_i_wrote_since_but_not_of_its_own_copies(machine, bot):
    bot.skills = {"deploy": skill("deploy")}
    assert [machine.skillbook("pull", *to).stderr for to in ((), (".claude/skills",), ())] == [""] * 3
    mine = write(machine.home / ".claude/commands/deploy.md", "My own deploy.")

    assert f"has the name of your own {mine}" in machine.skillbook("pull").stderr


def test_one_loadout_has_the_skills_of_two_channels_though_a_third_fails(machine):
    with ScriptedServer() as oncall, ScriptedServer() as broken, ScriptedServer() as support:
        oncall.skills, support.skills = ({"drain": skill("drain", body_of(each))} for each in ("oncall", "support"))
        broken.channel, support.channel = "#broken", "#support"
        for server in (oncall, broken, support):
            machine.skillbook("connect", server.url, stdin=TOKEN)
        broken.answer = (401, {}, b"")

        done = call(machine, "codex", "support-drain", skills=("drain", "support-drain"))

    assert (done.returncode, "left out for #broken" in done.stderr) == (0, True)
    assert machine.model.last.listed == {"drain", "support-drain"}
    assert (body_of("support") in machine.model.text, body_of("oncall") in machine.model.text) == (True, False)


def test_a_copy_whose_name_passes_to_an_earlier_channel_stays_installed_with_a_prefix(bare):
    with ScriptedServer() as oncall, ScriptedServer() as support:
        support.channel, support.skills = "#support", {"refund": skill("refund")}
        for server in (oncall, support):
            bare.skillbook("connect", server.url, stdin=TOKEN)
        bare.skillbook("pull")
        oncall.skills = {"refund": skill("refund"), "fresh": skill("fresh")}

        with channel_folders([AgentChoice("claude")]) as found:
            installed = {folder.name: ", ".join(words) for folder, words in found.installed.items()}

    assert installed == {"refund": "#oncall", "support-refund": "#support"}


def test_exec_names_the_copies_that_have_no_connection(machine, bot):
    bot.skills = {"drain": skill("drain")}
    machine.skillbook("pull")
    del os.environ["SKILLBOOK_URL"], os.environ["SKILLBOOK_TOKEN"]

    assert "since #oncall is not connected: drain" in call(machine, "claude", "drain", skills=None).stderr


def test_a_skill_gets_a_warning_exactly_where_claude_code_would_change_it(machine):
    lines = ["$2 an hour", "'{print $1}'", "`$0`", "pay $2.", "($1, then)", r"\\$1", "$2.00", "$1,000", "US$1"]
    lines += ["$2x", "${2}", "$(2)", "$01", "$@"]
    machine.install("claude", "credit", body="\n".join(f"<{line}>" for line in lines))

    arrived = machine.turn("claude", "/credit on host web3").text

    warned = [line for line in lines if portable("credit", skill("credit", line).encode()).warning]
    assert warned == [line for line in lines if f"<{line}>" not in arrived] == lines[:6]
