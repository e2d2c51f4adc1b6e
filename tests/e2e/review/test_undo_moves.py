"""Undo of a rename or a move: the very bytes come back, and only for those who could have made the move."""

import pytest

from adapters.sandbox import APPROVER, GUEST, MEMBER2, ONCALL, SUPPORT, TEAM
from tests.support.bot import SCOPE
from tests.support.review import BODY, command, press

HR = "C0HR"
IN_HR, IN_SUPPORT = f"channel/{TEAM}/{HR}", f"channel/{TEAM}/{SUPPORT}"


def put(bot, name_line):
    path = bot.put("disk-full", BODY)
    path.write_text(path.read_text().replace("name: disk-full", name_line))
    return path.read_text()


async def done(bot, text, channel=ONCALL):
    """Gives the command's receipt."""
    await command(bot, text, APPROVER, channel)
    return bot.slack.messages(channel)[-1]


@pytest.mark.parametrize(
    "name_line", ['name: "disk-full"  # note', "name: Disk Full", "Name:   'disk-full'", "name: >-\n  disk-full"]
)
async def test_two_renames_are_undone_to_the_very_bytes(bot, name_line):
    before = put(bot, name_line)
    await bot.start()
    first = await done(bot, "rename disk-full full-disk")
    between = bot.read("full-disk")
    second = await done(bot, "rename full-disk 503")
    assert first.text.startswith("Renamed")
    assert "has changed since" in await press(bot, first, "Undo")

    await press(bot, second, "Undo")
    assert bot.read("full-disk") == between
    await press(bot, first, "Undo")

    assert bot.read("disk-full") == before
    assert "has changed since" in await press(bot, first, "Undo")


async def test_an_old_name_leads_to_the_history_and_an_unknown_channel_is_named(bot):
    put(bot, "name: disk-full")
    await bot.start()
    await done(bot, "rename disk-full full-disk")

    page = await command(bot, "history disk-full")
    assert "now called full-disk" in page.text and "Revision 2" in page.text
    assert [each["action"] for each in await bot.history("disk-full")] == ["create", "move"]
    assert "no channel #nowhere" in (await command(bot, "move full-disk #nowhere", APPROVER)).text.replace("`", "")


@pytest.mark.parametrize("renamed", [False, True])
async def test_no_one_outside_a_private_channel_takes_a_skill_out_of_it_or_learns_its_name(slack, bot, renamed):
    slack.add_channel(HR, "hr", private=True, members=[APPROVER])
    slack.room(SUPPORT).members.add(GUEST)
    bot.put("old", BODY, scope=IN_SUPPORT)
    await bot.start({"slack": {"approvers": {"users": [APPROVER, MEMBER2]}, "allow": {"guests": True}}})
    rename = await done(bot, "rename old refunds", SUPPORT)
    move = await done(bot, f"move refunds <#{HR}>", SUPPORT)
    name = "layoff-refunds" if renamed else "refunds"
    await done(bot, f"rename refunds {name}", HR)

    for user in (GUEST, MEMBER2):
        for receipt in (rename, move):
            told = await press(bot, receipt, "Undo", user)
            assert "Nothing was changed" in told and "layoff" not in told
    assert bot.read(name, IN_HR) and not bot.read("refunds", IN_SUPPORT)

    await press(bot, move, "Undo")
    assert bool(bot.read("refunds", IN_SUPPORT)) is not renamed


async def test_no_one_outside_a_private_channel_puts_a_skill_back_into_it(slack, bot):
    slack.add_channel(HR, "hr", private=True, members=[APPROVER])
    bot.put("refunds", BODY, scope=IN_HR)
    await bot.start({"slack": {"approvers": {"users": [APPROVER, MEMBER2]}}})
    await done(bot, f"move refunds <#{ONCALL}>", HR)

    assert "in both channels" in await press(bot, slack.messages(ONCALL)[-1], "Undo", MEMBER2)
    assert bot.read("refunds", SCOPE)
