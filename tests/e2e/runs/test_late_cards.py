"""A card ends true although Slack's answer, or the replica that draws it, comes late."""

from sqlalchemy import update

from state.db.tables import inbox
from tests.support.runs import STEPS, press, run_cards, start_run


async def test_a_run_that_is_finished_before_its_card_is_on_record_loses_its_buttons(bot, slack):
    bot.put("disk-full", "1. Check the disk.")
    await bot.start({"model": None})
    slack.faults.fail("chat.postMessage", 500, after=True)
    slack.faults.fail("conversations.history", 503, rate=1)

    await slack.slash("run disk-full")
    [card] = await slack.wait_for(lambda: run_cards(slack))
    await slack.click(card, "Done")
    await slack.click(card, "Finish")
    await slack.wait_for(lambda: slack.calls["conversations.history"] > 4)  # its work has begun again
    slack.faults.clear()
    await bot.idle()

    assert run_cards(slack) == [card]
    assert "Finished by" in card.text


async def test_a_redraw_that_was_taken_over_does_not_count(bot, slack, database):
    bot.put("disk-full", STEPS)
    await bot.start({"model": None})
    card = await start_run(bot)
    slack.faults.fail("chat.update", 429, rate=1, retry_after=0.2)
    await slack.click(card, "Done")
    await slack.wait_for(lambda: slack.calls["chat.update"])

    taken_over = update(inbox).where(inbox.c.key.startswith("draw:")).values(owner="another", finished_at=1)
    await database.write(lambda connection: connection.execute(taken_over))
    slack.faults.clear()
    await slack.wait_for(lambda: "Step 2 of 3" in card.text)
    late = card.body

    await slack.wait_for(lambda: card.body is not late)
    assert "Step 2 of 3" in card.text


async def test_a_click_that_changes_nothing_still_mends_the_card(bot, slack):
    bot.put("disk-full", STEPS)
    await bot.start({"model": None})
    card = await start_run(bot)
    old = card.body
    await press(bot, card, "Done")

    card.body = old  # as a replica leaves it that drew late and then died
    await press(bot, card, "Done")

    assert "Step 2 of 3" in card.text
