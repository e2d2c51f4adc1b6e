"""Working a run from its card."""

from adapters.sandbox import MEMBER, MEMBER2
from tests.support.runs import STEPS, fill_in, press, start_run


async def test_a_run_is_one_card_from_start_to_finish(bot, slack):
    bot.put("disk-full", STEPS)
    await bot.start({"model": None})

    card = await start_run(bot)
    assert {"Done", "Skip", "Failed", "Note", "Take over", "Finish"} <= set(card.buttons)
    assert "Step 1 of 3" in card.text

    await press(bot, card, "Done")
    await fill_in(bot, card, "Failed", {"Why": "logrotate is missing"}, user=MEMBER2)
    await fill_in(bot, card, "Skip", {"Why": "They know"})
    await press(bot, card, "Finish")

    assert "1 done, 1 skipped, 1 failed" in card.text
    assert "logrotate is missing" in card.text
    assert card.buttons == ["All steps"]
    assert slack.modal(MEMBER) is None
