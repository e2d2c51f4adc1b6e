"""`skillbook runs`."""

from adapters.sandbox import MEMBER, MEMBER2, ONCALL, SUPPORT, TEAM
from tests.support.runs import STEPS, fill_in, press, start_run


async def test_it_lists_each_run_with_its_steps_notes_and_to_dos(bot):
    bot.put("disk-full", STEPS)
    bot.put("refund", "# Refunds\n\n## By \x1b[2Jcard\n\n1. Pay it back.", scope=f"channel/{TEAM}/{SUPPORT}")
    await bot.start({"model": None})
    assert (await bot.cli("runs")).stderr == "There are no runs.\n"
    card = await start_run(bot)
    await press(bot, card, "Done")
    await fill_in(bot, card, "Failed", {"Why": "logrotate is missing"}, user=MEMBER2)
    await fill_in(bot, card, "Note", {"Note": "Install it", "To-do": ["yes"]})
    await fill_in(bot, card, "Finish", {"Last note": "Deleted them by hand"})
    await start_run(bot, "refund By \x1b[2Jcard", channel=SUPPORT)

    first, second = await bot.records("runs")

    assert (first["skill"], first["revision"], first["status"], first["channel"]) == (
        "disk-full",
        1,
        "finished",
        ONCALL,
    )
    assert [(step["text"], step["state"], step["by"], step["reason"]) for step in first["steps"]] == [
        ("Check the disk.", "done", MEMBER, None),
        ("Rotate the logs.", "failed", MEMBER2, "logrotate is missing"),
        ("Tell the team.", "open", None, None),
    ]
    assert [each["text"] for each in first["notes"]] == ["Deleted them by hand"]
    assert [(each["text"], each["by"], each["ticked_by"]) for each in first["to_dos"]] == [("Install it", MEMBER, None)]
    for only in (("--scope", "#support"), ("--skill", "refund"), ("--status", "open", "--days", 1)):
        assert await bot.records("runs", *only) == [second]
    table = (await bot.cli("runs")).stdout
    assert "1 done, 1 failed, 1 open" in table
    assert "#support" in table
    assert "\x1b" not in table
