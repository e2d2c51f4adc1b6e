"""A flag and a review belong to a text. They go when it goes, and come back with it."""

import asyncio
import time

import pytest

from adapters.sandbox import APPROVER, MEMBER, MEMBER2, ONCALL
from state.cleanup import retention
from tests.support.health import DAY, age, found, with_metadata, wrong
from tests.support.review import command, form, inbox_of, page, press, records, submit

YAML = "1. Apply this:\n\n```yaml\nspec:\nreplicas: 3\n```"
MENDED = YAML.replace("replicas", "  replicas")
LOOKUP = {"model": None}


@pytest.fixture(autouse=True)
def path(bot):
    return with_metadata(bot, "scale", "review_days: 90", body=YAML)


async def answer_to(bot, **where):
    return await bot.slack.answer(await bot.slack.mention("$scale", **where), button="Wrong")


async def edit(bot, steps):
    """Gives its receipt."""
    await form(bot.slack, "edit scale")
    await submit(bot, {"Steps": steps})
    return bot.slack.messages(ONCALL)[-1]


async def delete(bot, steps):
    await command(bot, "delete scale", APPROVER)
    return bot.slack.messages(ONCALL)[-1]


async def heard(slack, user, count):
    await slack.wait_for(lambda: len(inbox_of(slack, user)) >= count)
    return inbox_of(slack, user)[count - 1].text


@pytest.mark.parametrize(("change", "news"), [(edit, "Fixed"), (delete, "was deleted")])
async def test_undo_brings_back_the_flag_and_the_overdue_review(slack, bot, change, news):
    await bot.start(LOOKUP)
    await wrong(bot, await answer_to(bot), "It does not parse")
    age(bot, 400)
    (card,) = inbox_of(slack, APPROVER)

    receipt = await change(bot, MENDED)
    assert news in await heard(slack, MEMBER, 1) and news in card.text
    await press(bot, receipt, "Undo")

    assert "Open again" in await heard(slack, MEMBER, 2) and "Dismiss" in card.buttons
    for told in (slack.messages(ONCALL)[-1], await answer_to(bot)):
        assert "scale is flagged" in told.text and "400 days ago" in told.text
    await edit(bot, MENDED)
    assert "Fixed" in await heard(slack, MEMBER, 3) and inbox_of(slack, APPROVER) == [card]
    assert "⚠️" not in (await answer_to(bot)).text


async def test_a_flag_comes_back_a_year_later_by_hand_unless_it_was_dismissed(slack, bot, path):
    text = path.read_bytes()
    await bot.start(LOOKUP)
    await wrong(bot, await answer_to(bot))
    await edit(bot, MENDED)
    await heard(slack, MEMBER, 1)
    with records(bot) as connection:
        retention.prune(connection, time.time() + 400 * DAY)

    path.write_bytes(text.replace(b"\n", b"\r\n"))
    assert "is flagged" in (await answer_to(bot)).text
    await press(bot, await command(bot, "show scale", APPROVER), "Dismiss")
    await press(bot, await edit(bot, MENDED), "Undo")

    assert "is flagged" not in (await answer_to(bot)).text


async def test_still_correct_comes_back_with_its_text(bot):
    await bot.start(LOOKUP)
    await answer_to(bot)
    age(bot, 400)
    await press(bot, await command(bot, "show scale", APPROVER), "Still correct")
    age(bot, 100)

    await press(bot, await edit(bot, MENDED), "Undo")

    assert "100 days ago" in (await answer_to(bot)).text


async def test_wrong_on_an_older_text_flags_that_text_and_says_that_the_skill_has_changed(slack, bot):
    await bot.start(LOOKUP)
    answer = await answer_to(bot)
    receipt = await edit(bot, MENDED)

    assert "has changed since" in await wrong(bot, answer, "It does not parse")
    assert "is flagged" not in (await answer_to(bot)).text and not inbox_of(slack, APPROVER)

    await press(bot, receipt, "Undo")
    assert "It does not parse" in await heard(slack, APPROVER, 1)


@pytest.mark.parametrize("way_out", ["delete scale", "rename scale old-scale"])
async def test_wrong_does_not_flag_another_skill_that_has_taken_the_name(bot, way_out):
    bot.put("grow", MENDED)
    await bot.start(LOOKUP)
    answer = await answer_to(bot)
    for text in (way_out, "rename grow scale"):
        await command(bot, text, APPROVER)

    await wrong(bot, answer)

    assert [each["name"] for each in await found(bot, "flagged")] == way_out.split()[2:]


async def test_wrong_on_a_deleted_skill_counts_when_it_comes_back(bot):
    await bot.start(LOOKUP)
    answer = await answer_to(bot)
    receipt = await delete(bot, None)

    assert "deleted since" in await wrong(bot, answer)
    await press(bot, receipt, "Undo")

    assert "is flagged" in (await answer_to(bot)).text


async def test_many_flags_make_one_card_and_one_notice_for_each_person(slack, bot):
    await bot.start(LOOKUP)
    answer = await answer_to(bot)
    for number in range(6):
        for user in (MEMBER, MEMBER2):
            await page(slack, answer, "Wrong", user)
        await asyncio.gather(*(submit(bot, {"What was wrong?": f"Reason {number}"}, it) for it in (MEMBER, MEMBER2)))

    (card,) = inbox_of(slack, APPROVER)
    assert "Reason 5" in card.text and "And 2 earlier" in card.text
    await edit(bot, MENDED)
    await heard(slack, MEMBER, 1)
    await bot.idle()

    assert "Fixed" in card.text and [len(inbox_of(slack, it)) for it in (APPROVER, MEMBER, MEMBER2)] == [1, 1, 1]


async def test_a_card_does_not_follow_its_skill_into_a_private_channel(slack, bot):
    hr = slack.add_channel("C0HR", "hr", private=True, members=[APPROVER, MEMBER])
    await bot.start(LOOKUP | {"slack": {"approvers": {"users": [APPROVER, MEMBER2]}}})
    await wrong(bot, await answer_to(bot), "It does not parse")
    await command(bot, f"move scale <#{hr}>", APPROVER)

    await wrong(bot, await answer_to(bot, channel=hr), "It names the layoffs")

    assert "layoffs" in inbox_of(slack, APPROVER)[-1].text
    assert ["layoffs" in each.text for each in inbox_of(slack, MEMBER2)] == [False]
