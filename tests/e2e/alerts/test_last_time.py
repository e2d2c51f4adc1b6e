"""What an alert's card says of the time before."""

import json

from sqlalchemy import update

from adapters.sandbox import MEMBER, MEMBER2, ONCALL, SUPPORT
from state.db.tables import runs
from tests.e2e.alerts.conftest import fire, settings
from tests.support.alerts import BOT, alertmanager, datadog, grafana, grafana_group
from tests.support.bot import SCOPE
from tests.support.runs import fill_in, open_window, press, run_cards, sql, start_run


async def card_for(bot, post, **where):
    [card] = bot.slack.answers(await fire(bot, post, **where))
    return card


async def run_from(bot, card, label="Run", *, note="Vacuumed the journal"):
    """Starts a run from an alert's card, and finishes it with this note, if any."""
    await press(bot, card, label)
    run = run_cards(bot.slack)[-1]
    if note:
        await fill_in(bot, run, "Finish", {"Last note": note})
    return run


async def test_the_next_card_says_who_ran_it_for_how_long_and_what_they_left(slack, stocked):
    await stocked.start(settings())
    first = await card_for(stocked, alertmanager("DiskFull"))
    assert "Last time" not in first.text
    run = await run_from(stocked, first, note=None)
    await fill_in(stocked, run, "Note", {"Note": "Re-enable Chef", "To-do": ["yes"]})
    await press(stocked, run, "Take over", user=MEMBER2)
    assert not slack.answers(await fire(stocked, alertmanager("DiskFull")))  # a repeat, while they work on it
    await fill_in(stocked, run, "Finish", {"Last note": "It was *the* <!channel> log"}, user=MEMBER2)
    await sql(stocked, update(runs).values(at=runs.c.ended_at - 65 * 60))

    card = await card_for(stocked, alertmanager("DiskFull"))  # within the quiet period, but the fix did not hold

    assert "Last time: it fired on 20" in card.text
    assert "@member and @member2 ran the runbook" in card.text
    assert "took 1 hour 5 minutes" in card.text
    assert "Still to do: Re-enable Chef" in card.text
    blocks = json.dumps(card.blocks)
    assert '"type": "text", "text": "\\nLast note: It was *the* <!channel> log"' in blocks
    assert f"/p{run.ts.replace('.', '')}" in blocks
    assert MEMBER not in blocks
    assert not slack.answers(await fire(stocked, alertmanager("DiskFull")))


async def test_it_is_the_same_alert_on_another_host_and_after_a_firing_with_no_run(stocked):
    await stocked.start(settings(quiet_s=0))
    await fire(stocked, datadog("Jobs are piling up on host:web-1"))
    second = await card_for(stocked, datadog("Jobs are piling up on host:web-2"))
    assert "No run is on record." in second.text
    await run_from(stocked, second, note="Restarted the worker")

    assert (
        "ran the runbook. The run took" in (await card_for(stocked, datadog("Jobs are piling up on host:web-3"))).text
    )
    later = await card_for(stocked, datadog("Jobs are piling up on host:web-4"))
    assert "ran the runbook on 20" in later.text
    assert "Last note: Restarted the worker" in later.text


async def test_a_run_is_not_told_of_for_another_alert_or_in_another_channel(stocked):
    both = settings(quiet_s=0)
    both["channels"][SUPPORT] = {"alerts": {"bots": [BOT]}, "also_read": [SCOPE]}
    await stocked.start(both)
    await run_from(stocked, await card_for(stocked, alertmanager("DiskFull")))

    for post, channel in (
        (alertmanager("DiskFull"), SUPPORT),
        (grafana("Inodes low", link="https://wiki.example.com/disk-full.md"), ONCALL),
    ):
        card = await card_for(stocked, post, channel=channel)
        assert "Read: disk-full" in card.text
        assert "Last time" not in card.text


async def test_each_runbook_of_a_group_has_its_own_last_time(stocked):
    await stocked.start(settings(quiet_s=0))
    group = grafana_group(["DiskFull", "QueueStuck"])
    await run_from(stocked, await card_for(stocked, group), "Run queue-stuck", note=None)

    disk, queue = [each for each in (await card_for(stocked, group)).text.splitlines() if "Last time" in each]

    assert "for disk-full" in disk
    assert "No run is on record" in disk
    assert "for queue-stuck" in queue
    assert "The run is still open" in queue


async def test_a_run_that_was_typed_counts_even_once_its_card_is_deleted(slack, stocked):
    await stocked.start(settings())
    run = await start_run(stocked)
    await fill_in(stocked, run, "Failed", {"Why": "df hangs"})
    await fill_in(stocked, run, "Finish")
    await slack.delete(run)
    await stocked.idle()

    card = await card_for(stocked, alertmanager("DiskFull"))

    assert "Last time: @member ran the runbook on 20" in card.text
    assert "Step 1 failed: df hangs" in card.text
    assert "df hangs" in (await open_window(stocked, card, "See the run")).text
