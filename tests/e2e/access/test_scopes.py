"""Who shares a set of skills, and what the bot carries: scopes, bundled skills, instructions and loadouts."""

import pytest

from adapters.sandbox import APPROVER, MEMBER, ONCALL, SUPPORT, TEAM
from tests.support.bot import SCOPE, skill_text
from tests.support.model import calls
from tests.support.talk import ask, bundle, deletes, patches, reads, writes

TOOLS = [f"skill_{verb}" for verb in ("list", "read", "history", "write", "patch", "rename", "restore", "delete")]


@pytest.fixture
def database_url():
    """Nothing here depends on the database, so SQLite is enough."""


async def test_skills_are_off_until_they_are_enabled(bot):
    bot.put("disk-full", "Vacuum the journal.")
    await bot.start({"skills": None})

    turn = await ask(bot, "save this", writes("new"), reads("disk-full"), user=APPROVER)

    assert not set(turn.requests[0].tool_names) & set(TOOLS)
    assert "disk-full" not in turn.requests[0].text
    assert "Vacuum" not in turn.requests[-1].text
    assert bot.read("new") is None


@pytest.mark.parametrize(
    ("settings", "folder", "colleague_sees", "seen_elsewhere"),
    [
        ({}, SCOPE, True, False),
        ({"scope": "user"}, f"user/{TEAM}/{APPROVER}", False, True),
        ({"scope": "agent", "skills": {"scope": "channel"}}, SCOPE, True, False),
        ({"skills": {"scope": "adapter", "writePolicy": "approvers"}}, "adapter/slack", True, True),
        ({"scope": "agent", "skills": {"write_policy": "approvers"}}, "agent", True, True),
    ],
)
async def test_a_saved_skill_is_shared_as_far_as_its_scope(bot, settings, folder, colleague_sees, seen_elsewhere):
    await bot.start(settings)

    await ask(bot, "save", writes("deploy-check", "Run the check.", "Check deployment health."), user=APPROVER)

    assert bot.read("deploy-check", folder) == skill_text("deploy-check", "Run the check.", "Check deployment health.")
    colleague = await ask(bot, "how?", reads("deploy-check"), user=MEMBER)
    elsewhere = await ask(bot, "how?", reads("deploy-check"), user=APPROVER, channel=SUPPORT)
    for turn, sees in ((colleague, colleague_sees), (elsewhere, seen_elsewhere)):
        assert turn.catalog == (["deploy-check"] if sees else [])
        assert ("Run the check." in turn.results[0]) is sees


async def test_the_model_gets_names_and_descriptions_and_a_body_only_when_it_reads(bot):
    bot.put("disk-full", "Vacuum the journal.", "Free space on a full disk.")
    await bot.start({"skills": {"write_policy": "off"}})

    first, second = await ask(bot, "hello"), await ask(bot, "another matter", user=APPROVER)
    empty = await ask(bot, "hello", channel=SUPPORT)

    assert first.requests[0].tool_names[:8] == empty.requests[0].tool_names[:8] == TOOLS
    assert "- disk-full: Free space on a full disk." in first.requests[0].system
    assert "Vacuum" not in first.requests[0].text
    assert first.requests[0].system == second.requests[0].system
    assert "skill_catalog" not in empty.requests[0].system
    assert "No skill read" in first.text


async def test_a_bundled_skill_is_read_everywhere_and_changed_nowhere(bot):
    text = skill_text("house-style", "Be brief.")
    path = bundle(bot, "house-style", text)
    (bot.folder / "agent" / "instructions.md").write_bytes(b"\xef\xbb\xbfWe are the payments team.\r\n")
    await bot.start()

    edits = writes("house-style"), patches("house-style", "brief", "long"), deletes("house-style")
    turn = await ask(bot, "change it", reads("house-style"), *edits, user=APPROVER, channel=SUPPORT)

    assert "\nWe are the payments team.\n" in turn.requests[0].system
    assert "Be brief." in turn.results[0]
    assert ["read-only" in result for result in turn.results[1:]] == [True] * 3
    assert "house-style (bundled)" in turn.text
    assert path.read_text() == text
    assert not list(bot.data.rglob("SKILL.md"))


async def test_bundled_skills_are_read_while_managed_ones_are_off(bot):
    bundle(bot, "house-style", skill_text("house-style", "Be brief."))
    await bot.start({"skills": None})

    turn = await ask(bot, "how?", reads("house-style"))

    assert [name for name in turn.requests[0].tool_names if name in TOOLS] == TOOLS[:2]
    assert "Be brief." in turn.results[0]


@pytest.mark.parametrize("settings", [{"agent": {"skills": ["kept"]}}, {"channels": {ONCALL: {"skills": ["kept"]}}}])
async def test_a_skill_outside_the_loadout_is_not_listed_found_read_or_written(bot, settings):
    bot.put("kept", "Stay.")
    before = bot.put("kept-back", "Zebra stripes.", "About zebras.").read_text()
    bot.put("kept-inherited", "Zebra stripes.", scope="agent")
    bot.put("kept-broken", "").write_bytes(b"\x00\xff\x00")
    bundle(bot, "kept-bundled", skill_text("kept-bundled", "Zebra stripes."))
    await bot.start(settings | {"skills": {"also_read": ["agent"]}})

    looking = calls("skill_list") + calls("skill_list", query="zebra") + reads("kept-bak") + deletes("kept-bak")
    looked = await ask(bot, "zebra", looking, user=APPROVER)
    changing = reads("kept-back") + writes("other") + patches("kept-back", "stripes", "spots") + deletes("kept-back")
    changed = await ask(bot, "$kept-back", changing, user=APPROVER)

    assert looked.catalog == ["kept"]
    for name in ("kept-back", "kept-inherited", "kept-bundled", "kept-broken"):
        assert name not in looked.requests[-1].text
    assert "Zebra" not in changed.requests[-1].text
    assert ["loadout" in result for result in changed.results[1:]] == [True] * 3
    assert (bot.read("kept-back"), bot.read("other")) == (before, None)


async def test_a_channels_loadout_replaces_the_general_one_and_an_empty_one_is_none(slack, bot):
    third = slack.add_channel("C0THIRD")
    for name in ("one", "two"):
        bot.put(name, "Go.", scope="agent")
    loadouts = {SUPPORT: {"skills": ["two"]}, third: {"skills": []}}
    await bot.start({"scope": "agent", "agent": {"skills": ["one"]}, "channels": loadouts})

    assert [(await ask(bot, channel=each)).catalog for each in (ONCALL, SUPPORT, third)] == [["one"], ["two"], []]


async def test_lookup_mode_keeps_to_the_loadout_too(bot):
    bot.put("kept", "Stay.")
    bot.put("disk-full", "Vacuum the journal.", "Free space on a full disk.")
    await bot.start({"model": None, "agent": {"skills": ["kept"]}})

    for text in ("the disk is full", "$disk-full"):
        assert "no skill" in (await ask(bot, text)).text
