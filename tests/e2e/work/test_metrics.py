"""What an operator's Prometheus sees, and what the bot clears away by itself."""

import asyncio
import re
import time
from contextlib import closing

from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import text

from adapters.sandbox import APPROVER, GUEST
from state.db.database import Database
from tests.support.model import calls, fails, says
from tests.support.paths import ROOT

MANUAL = ROOT / "docs" / "reference" / "http.md"


async def scrape(bot):
    status, page = await bot.get("/metrics")
    assert status == 200
    samples = [sample for family in text_string_to_metric_families(page) for sample in family.samples]
    return {" ".join([each.name.removeprefix("skillbook_"), *each.labels.values()]): each.value for each in samples}


async def test_turns_tokens_changes_and_slack_errors_are_counted(slack, model, bot):
    await bot.start()
    slack.faults.fail("chat.postMessage", 500)
    slack.faults.fail("chat.postMessage", 429)
    write = calls("skill_write", name="keys", description="Rotate the keys.", content="Do it.")

    for user, answers in ((APPROVER, [write, says("Saved.", tokens=(7, 3))]), (APPROVER, [fails(401)]), (GUEST, [])):
        model.script(*answers)
        await slack.mention("my private words", user=user)
        await bot.idle()

    counted = await scrape(bot)
    expected = {
        "turns_total answered": 1,
        "turns_total lookup": 1,
        "turns_total denied": 1,
        "turns_total failed": 0,
        "turn_seconds_count": 2,
        "tokens_total input": 107,
        "tokens_total output": 13,
        "changes_total create": 1,
        "slack_errors_total http_500": 1,
        "slack_errors_total ratelimited": 1,
    }
    assert {name: counted.get(name) for name in expected} == expected
    assert counted["turn_seconds_sum"] > 1  # the wait after the 429 is part of it
    assert not re.search(r"private|keys|U0|C0", " ".join(counted))


async def test_the_queues_depth_and_age_follow_the_backlog(slack, model, bot):
    release = asyncio.Event()
    model.answer_with(lambda _: says("OK").held(release))
    await bot.start({"limits": {"slots": 1}})
    began = time.time()
    await slack.mention("first")
    await slack.delivered()
    first_stored = time.time()
    for _ in range(2):
        await slack.mention("behind it")
    await slack.delivered()

    at_least = time.time() - first_stored
    waiting = await scrape(bot)
    assert waiting["queue_depth"] == 3
    assert at_least <= waiting["queue_age_seconds"] <= time.time() - began

    release.set()
    await bot.idle()
    assert (await scrape(bot))["queue_age_seconds"] == 0


async def test_every_metric_that_the_operations_page_names_is_served(bot):
    await bot.start()
    served = set(re.findall(r"# TYPE (skillbook_\w+)", (await bot.get("/metrics"))[1]))

    named = {name.removesuffix("_bucket") for name in re.findall(r"skillbook_\w+", MANUAL.read_text())}

    assert named == {name for name in served if not name.endswith("_created")}


async def test_old_keys_and_finished_jobs_are_pruned_but_not_what_is_recent_or_owed(slack, model, bot, monkeypatch):
    monkeypatch.setattr("app.housekeeping.PRUNE_S", 0.1)
    release = asyncio.Event()
    await bot.start()
    old, recent = await slack.mention("old"), await slack.mention("recent")
    await bot.idle()
    model.script(says("At last.").held(release))
    owed = await slack.mention("owed")
    await model.asked(3)

    with closing(Database.open(bot.database_url, bot.data)) as database:

        def ask(statement, **values):
            with database.transaction() as connection:
                result = connection.execute(text(statement), values)
                return result.returns_rows and sorted(result.scalars())

        for message, days in ((old, 8), (recent, 6), (owed, 8)):
            aged = {"key": f"%{message.ts}%", "by": days * 86_400}
            ask(
                "UPDATE inbox SET stored_at = stored_at - :by, finished_at = finished_at - :by WHERE key LIKE :key",
                **aged,
            )
            ask("UPDATE posts SET at = at - :by WHERE key LIKE :key", **aged)

        await slack.wait_for(lambda: ask("SELECT thread FROM inbox") == [recent.ts, owed.ts])
        assert ask("SELECT thread FROM posts") == [recent.ts]
        release.set()
        await slack.answer(owed, "At last.")
        for table in ("procrastinate_jobs", "procrastinate_events") if database.shared else ():
            await slack.wait_for(lambda table=table: not ask(f"SELECT id FROM {table}"))

    await slack.answer(await slack.say("the thread is still ours", thread=old))
