"""A history belongs to a skill, not to a name."""

import pytest

from adapters.sandbox import APPROVER, GUEST, MEMBER, TEAM
from state.records import revisions
from tests.support.bot import SCOPE
from tests.support.model import calls
from tests.support.review import ask, command, page, patch, press, propose, records, stored, write

PRIVATE = "C0PRIVATE"
ITS_SCOPE = f"channel/{TEAM}/{PRIVATE}"


@pytest.fixture(autouse=True)
async def started(slack, bot):
    slack.add_channel(PRIVATE, "private", private=True, members=[APPROVER])
    await bot.start({"slack": {"allow": {"guests": True}}})


async def make(bot, name, text, **where):
    await ask(bot, write(name, text), user=APPROVER, **where)


async def delete(bot, name, **where):
    return await bot.slack.answer(await ask(bot, calls("skill_delete", name=name), user=APPROVER, **where))


def texts(bot, name, scope=SCOPE):
    """Each revision's number, and the last line of its text."""
    with records(bot) as connection:
        found = [
            (each.number, revisions.content(connection, each)) for each in revisions.history(connection, scope, name)
        ]
    return [(number, raw and raw.decode().splitlines()[-1]) for number, raw in found]


async def test_a_move_and_its_undo_take_nothing_out_of_a_private_channel(slack, bot):
    await make(bot, "deploy-check", "Secret.", channel=PRIVATE)
    await delete(bot, "deploy-check", channel=PRIVATE)
    await make(bot, "deploy-check", "Public.")

    await command(bot, "move deploy-check #private", APPROVER)
    assert texts(bot, "deploy-check", ITS_SCOPE) == [(1, "Public."), (2, "Public.")]
    await press(bot, slack.messages()[-1], "Undo")

    first = await page(slack, await command(bot, "history deploy-check", GUEST), "View", GUEST, nth=-1)
    assert "Public." in first.text and "Secret." not in first.text
    assert texts(bot, "deploy-check") == [(1, "Public."), (2, "Public."), (3, "Public.")]
    assert texts(bot, "deploy-check", ITS_SCOPE) == [(1, "Secret."), (2, None)]


async def test_a_new_skill_under_a_deleted_name_moves_without_the_old_text(bot):
    await make(bot, "deploy-check", "Secret.", channel=PRIVATE)
    await delete(bot, "deploy-check", channel=PRIVATE)
    await make(bot, "deploy-check", "Public.", channel=PRIVATE)

    await command(bot, "move deploy-check #oncall", APPROVER, PRIVATE)

    assert texts(bot, "deploy-check") == [(3, "Public."), (4, "Public.")]
    assert texts(bot, "deploy-check", ITS_SCOPE) == [(1, "Secret."), (2, None)]
    assert "+Public." in (await bot.cli("skills", "history", "deploy-check", "--scope", SCOPE, "--diff", 3)).stdout


@pytest.mark.parametrize("user", [APPROVER, MEMBER])
async def test_an_old_undo_brings_back_its_own_skill_and_not_a_later_namesake(slack, bot, user):
    await make(bot, "alpha", "First.")
    deletion = await delete(bot, "alpha")
    await make(bot, "alpha", "Second.")
    await delete(bot, "alpha")

    await press(bot, deletion, "Undo", user)
    if user == MEMBER:
        await press(bot, await slack.answer(deletion, button="Approve"), "Approve")
    await command(bot, "rename alpha beta", APPROVER)

    assert texts(bot, "beta") == [(1, "First."), (2, None), (5, "First."), (6, "First.")]
    assert texts(bot, "alpha") == [(3, "Second."), (4, None)]


async def test_a_deleted_skill_is_restored_after_a_rename_onto_it_was_undone(slack, bot):
    await make(bot, "alpha", "First.")
    await delete(bot, "alpha")
    await make(bot, "beta", "Second.")
    await command(bot, "rename beta alpha", APPROVER)
    await press(bot, slack.messages()[-1], "Undo")

    await bot.cli("skills", "restore", "alpha", 1, "--scope", SCOPE)

    assert texts(bot, "alpha") == [(1, "First."), (2, None), (3, "First.")]
    assert texts(bot, "beta") == [(1, "Second."), (2, "Second."), (3, "Second.")]


async def test_a_skill_whose_name_was_taken_can_be_viewed_and_comes_back_once_the_name_is_free(slack, bot):
    await make(bot, "alpha", "First.")
    await delete(bot, "alpha")
    await make(bot, "beta", "Second.")
    await command(bot, "rename beta alpha", APPROVER)

    async def restore_the_first():
        earlier = await page(slack, await command(bot, "history alpha", APPROVER), "Earlier skill", APPROVER)
        return await press(bot, await page(slack, earlier, "View", APPROVER, nth=-1), "Restore")

    assert "Another skill is called alpha now" in await restore_the_first()
    await slack.close_modal(user=APPROVER)
    await delete(bot, "alpha")
    await restore_the_first()
    assert texts(bot, "alpha") == [(1, "First."), (2, None), (3, "First.")]


async def test_a_purge_finds_proposals_under_an_earlier_name_and_spares_its_new_holders(bot):
    await make(bot, "alpha", "Leaked.")
    await propose(bot, patch("Leaked.", "Leaked twice.", "alpha"))
    await command(bot, "rename alpha beta", APPROVER)
    _, card = await propose(bot, write("alpha", "Unrelated."))

    await bot.cli("skills", "purge", "beta", "--scope", SCOPE)

    assert "Leaked" not in stored(bot)
    await press(bot, card, "Approve")
    assert texts(bot, "alpha") == [(1, "Unrelated.")]


async def test_an_import_follows_a_skill_that_was_renamed_onto_a_deleted_one(bot):
    (folder := bot.folder / "runbooks").mkdir()
    for name in ("alpha", "beta"):
        (folder / f"{name}.md").write_text(f"All about {name}.")
    await bot.cli("skills", "import", folder, "--scope", SCOPE)
    await delete(bot, "beta")
    await command(bot, "rename alpha beta", APPROVER)

    again = await bot.cli("skills", "import", folder, "--scope", SCOPE, "--replace", check=False)

    assert "another skill has its name" in again.stdout + again.stderr
    assert [path.parent.name for path in bot.data.rglob("SKILL.md")] == ["beta"] and "about alpha" in bot.read("beta")
