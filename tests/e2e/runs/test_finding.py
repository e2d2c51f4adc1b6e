"""What someone needs in a run is within their reach: an alert's section, the warnings, and the latest output."""

from adapters.sandbox import APPROVER, MEMBER2
from tests.e2e.alerts.conftest import fire, settings
from tests.e2e.runs.test_step_calls import program, started  # noqa: F401
from tests.support.alerts import grafana
from tests.support.model import calls
from tests.support.runs import STEPS, fill_in, open_window, press, run_cards, start_run
from tests.support.talk import ask


async def test_a_card_that_lists_headings_runs_one_or_all_with_the_alerts_labels(bot, slack):
    bot.put("full", "\n\n".join(f"## {it}IsFull\n\n1. Run `trim {it} <severity>`." for it in ("Disk", "Queue", "Pool")))
    await bot.start(settings())
    card = await slack.answer(await fire(bot, grafana("Slow", link="https://wiki.example.com/full.md")))
    assert "I cannot tell which section" in card.text

    await press(bot, card, "QueueIsFull", nth=1)
    await press(bot, card, "Run")

    one, every = run_cards(slack)
    assert "Run of full › QueueIsFull" in one.text and "trim Queue warning" in one.text
    assert "Step 1 of 3" in every.text and "may be for different problems" in every.text


async def test_run_leads_to_the_open_run_after_its_skill_is_renamed(bot, slack):
    bot.put("disk-full", STEPS)
    await bot.start(settings())
    card = await slack.answer(await fire(bot, grafana("DiskFull")))
    await press(bot, card, "Run")
    await ask(bot, "rename it", calls("skill_rename", name="disk-full", new_name="no-space"), user=APPROVER)

    await press(bot, card, "Run", user=MEMBER2)

    assert bot.read("no-space") and len(run_cards(slack)) == 1
    assert "running already" in slack.ephemerals(MEMBER2)[-1].text


async def test_whoever_takes_over_later_reads_what_came_before_the_first_step(bot, slack):
    bot.put("disk-full", f"> **Warning:** never restart the primary.\n\n{STEPS}")
    await bot.start()
    card = await start_run(bot)
    await press(bot, card, "Done")

    await press(bot, card, "Take over", user=MEMBER2)

    assert "never restart the primary" in slack.ephemerals(MEMBER2)[-1].text


async def test_whole_output_opens_at_the_latest_among_many_outputs_and_notes(bot):
    card = await started(bot, "./ctl status web")
    for number in range(6):
        (bot.folder / "says").write_text(f"try {number}\n" * 40)
        await press(bot, card, "Run again" if number else "Run step")
    for number in range(5):
        await fill_in(bot, card, "Note", {"Note": f"Remark {number}"})

    assert "try 5\n" * 39 in (await open_window(bot, card, "Whole output")).text
