import contextlib
import os
import re
from unittest import mock

import pytest

from adapters.cli.commands.terminal.channel_folders import channel_folders
from loadouts import BACKENDS, LoadoutWarning
from loadouts.choices import AgentChoice, Choices
from loadouts.flows import load_flow
from loadouts.sheet.app import Sheet
from tests.support.coding_machine import write, write_skill
from tests.support.laptop import TOKEN, ScriptedServer, skill

TO_PI = ("down", "enter", "down", "down", "enter")  # the reviewer, then the third backend


@pytest.fixture
def choices(bare):
    bare.install("pi", "code-review", "dataviz")
    write_skill(bare.project / ".pi/skills/housekeeping")
    return Choices("official/rlar", bare.project)


@contextlib.asynccontextmanager
async def sheet(choices, marks=None, installed=None):
    """Gives a function that presses keys and returns the screen."""
    app = Sheet(load_flow("official/rlar"), choices, marks or {}, installed)
    async with app.run_test(size=(80, 24)) as pilot:

        async def press(*keys):
            await pilot.press(*keys)
            await pilot.pause()
            return "\n".join(strip.text.rstrip() for strip in app.screen._compositor.render_strips())

        yield press


async def test_every_box_starts_ticked_space_switches_and_enter_stores_a_tuple(choices):
    async with sheet(choices) as press:
        assert "◉ every skill · ctrl+s to choose" in await press(*TO_PI, *"a/b", "down")
        assert "[ ]" not in await press("ctrl+s")
        assert (
            "   ❯ 1. [✔] code-review     About code-review. (yours)\n"
            "     2. [ ] dataviz         About dataviz. (yours)\n"
            "     3. [✔] housekeeping    About housekeeping. (this project)\n"
        ) in await press("down", "space", "up")
        assert "◉ 2 skills" in await press("enter")
        assert "reviewer    pi/a/b:off · 2 skills" in await press("enter")
    assert choices.read() == {"reviewer": AgentChoice("pi", "a/b", "off", ("code-review", "housekeeping"))}


async def test_esc_changes_nothing_and_all_ticked_is_still_exact_until_it_is_reset(choices):
    async with sheet(choices) as press:
        assert "◉ every skill" in await press(*TO_PI, "ctrl+s", "space", "escape")
        assert choices.read() == {}
        await press("ctrl+s", "enter", "ctrl+s", "ctrl+a", "escape", "enter")
        assert choices.read()["reviewer"].skills == ("code-review", "dataviz", "housekeeping")
        await press("enter", "enter", "ctrl+s", "ctrl+a", "enter", "enter")
        assert choices.read()["reviewer"].skills == ()
        await press("enter", "enter", "ctrl+r", "enter")
        assert choices.read()["reviewer"].skills is None


async def test_looking_at_another_backend_and_backing_out_leaves_the_agent_as_it_was(choices):
    choices.remember("actor", mine := AgentChoice("claude", "claude-opus-5", "high", ("run",)))
    async with sheet(choices) as press:
        assert "not saved yet" in await press("enter", "enter", "x", "down", "ctrl+r")
        assert "not saved yet" in await press("escape", "down", "down", "enter", "ctrl+s", "space", "enter")
        assert "claude/claude-opus-5:high · 1 skill" in await press("escape", "escape")
    assert choices.read() == {"actor": mine}


async def test_a_chosen_skill_that_is_switched_off_or_broken_says_so(bare, choices):
    write(bare.home / ".claude/settings.json", {"skillOverrides": {"dataviz": "off", "loop": "off"}})
    bare.install("claude", "synced")
    choices.remember("actor", AgentChoice("claude", skills=("dataviz", "synced")))
    async with sheet(choices) as press:
        screen = await press("enter", "enter", "ctrl+s")
    assert re.search(r"✔\] dataviz +Design.* \(built in, off unless chosen\)", screen)
    assert re.search(r"✔\] synced +it keeps that.* \(cannot be loaded\)", screen)
    assert "] loop" not in screen


async def test_my_own_copy_of_a_channels_skill_is_marked_with_its_channel_until_i_edit_it(bare, choices):
    marks = {write_skill(bare.root / "channel" / name): "#oncall" for name in ("drain", "failover")}
    write_skill(bare.home / ".agents/skills/drain")
    write_skill(bare.home / ".agents/skills/failover", body="My way.")
    with pytest.warns(LoadoutWarning, match="'failover' is passed over"):
        async with sheet(choices, marks) as press:
            screen = await press(*TO_PI, "ctrl+s")
    assert "About drain. (#oncall)" in screen
    assert "About failover. (yours)" in screen


async def test_a_pulled_skill_has_its_channel_even_when_edited_or_stale_and_a_channel_filters_the_list(bare, choices):
    root = bare.home / ".agents/skills"
    with ScriptedServer() as oncall, ScriptedServer() as database, ScriptedServer() as gone:
        oncall.skills = {name: skill(name) for name in ("drain", "failover")}
        database.skills = {"drain": skill("drain"), "vacuum": "---\ndescription: Ask in #oncall\n---\nVacuum."}
        database.channel, gone.channel, gone.skills = "#oncall-db", "#old", {"retired": skill("retired")}
        bare.skillbook("connect", oncall.url, stdin=TOKEN)
        bare.skillbook("connect", database.url, stdin=TOKEN)
        bare.skillbook("pull", root)
        with mock.patch.dict(os.environ, SKILLBOOK_URL=gone.url, SKILLBOOK_TOKEN=TOKEN):
            bare.skillbook("pull", root)
        write_skill(root / "failover", body="My way.")
        with (
            channel_folders([AgentChoice("pi")]) as found,
            pytest.warns(LoadoutWarning, match="'failover' is passed over"),
        ):
            async with sheet(choices, found.extra, found.installed) as press:
                screens = [await press(*TO_PI, "ctrl+s"), await press(*"#oncall"), await press(*"-d")]

    everything, one, other = (dict(re.findall(r"\] (\S+) .*\((.+)\)", screen)) for screen in screens)
    assert one == {"drain": "#oncall", "failover": "#oncall, edited"}
    assert other == {"oncall-db-drain": "#oncall-db", "vacuum": "#oncall-db"}
    assert (everything["retired"], everything["dataviz"]) == ("#old, stale", "yours")


async def test_typing_filters_a_long_list_and_hidden_boxes_keep_their_ticks(bare, choices):
    bare.install("pi", *(f"filler-{number:03}" for number in range(300)))
    async with sheet(choices) as press:
        assert "❯  31. [✔] filler-028" in await press(*TO_PI, "ctrl+s", *["pagedown"] * 3)
        assert "none shown" in await press(*"HOUx", "space")
        screen = await press("backspace", "space")
        assert "❯ 1. [ ] housekeeping" in screen
        assert "filler" not in screen
        await press("enter", "enter")
    kept = choices.read()["reviewer"].skills
    assert (len(kept), "housekeeping" in kept) == (302, False)


async def test_a_channels_skill_is_marked_and_one_that_has_gone_can_be_unticked(bare, choices):
    choices.remember("reviewer", AgentChoice("pi", skills=("retired", "failover")))
    text = '---\nname: failover\ndescription: "[red]Fail\\e[2J\\nover' + " and so on" * 20 + '"\n---\n'
    folder = write(bare.root / "channel/failover/SKILL.md", text).parent
    async with sheet(choices, {folder: "#oncall"}) as press:
        lines = (await press("down", "enter", "enter", "ctrl+s", "space")).splitlines()
        await press("enter", "enter")
    assert any("[ ] retired" in line and line.endswith("(not installed)") for line in lines)
    assert any(
        "[✔] failover" in line and "[red]Fail [2J over" in line and line.endswith("… (#oncall)") for line in lines
    )
    assert choices.read()["reviewer"].skills == ("failover",)


async def test_no_picker_is_offered_for_a_backend_that_cannot_act_on_it(choices):
    async with sheet(choices) as press:
        screen = await press("enter", *["down"] * list(BACKENDS).index("kimi"), "enter", "ctrl+s")
    assert "❯ 4. kimi      offers no choice of skills" in screen
    assert "ctrl+s" not in screen
