"""Each service of docker-compose.yml answers from the image, with no hub in reach."""

import asyncio
import json

import aiohttp
import psycopg
import pytest
from psycopg import sql

from adapters.sandbox import MEMBER, ONCALL
from state.db.database import SQLITE_FILE
from tests.image.compose import output_of
from tests.support.bot import SCOPE
from tests.support.model import calls, says
from tests.support.paths import ROOT
from tests.support.ports import free_port

# Only the search model can match this question to disk-full, which has none of its words.
BY_MEANING = "hard drive has no room left", "journalctl --vacuum-size"
BY_WORDS = "the primary database is unreachable", "pg_promote"


async def indexed(service):
    while not any("vectors_ready" in line and SCOPE in line for line in service.log.splitlines()):
        assert service.process.poll() is None and "search_by_words_alone" not in service.log, service.log
        await asyncio.sleep(0.1)


async def answers_in_slack(slack):
    for question, step in (BY_WORDS, BY_MEANING):
        assert step in (await slack.answer(await slack.mention(question), "Read: ")).text


async def ask_on_the_page(dev, question):
    async with aiohttp.ClientSession(dev.url, raise_for_status=True) as page:
        who = {"user": MEMBER, "channel": ONCALL}
        said = await page.post("/sandbox/act", json=who | {"action": "say", "text": f"@skillbook {question}"})
        who["thread"] = (await said.json())["thread"]
        while True:
            screen = await (await page.get("/sandbox/screen", params=who)).json()
            if answers := [each["content"] for each in screen["thread"] if each["is_app"]]:
                return json.dumps(answers)
            who["since"] = screen["version"]


@pytest.fixture
def postgres(configured):
    """Debian's PostgreSQL in place of the postgres image, with the user and database that the image would make."""
    config = configured.config()["postgres"]
    user, password = config["environment"]["POSTGRES_USER"], config["environment"]["POSTGRES_PASSWORD"]
    exports = output_of(ROOT / ".ci/postgres", "start", 5432).splitlines()
    url, programs, folder = (line.split("'")[1] for line in exports)
    try:
        with psycopg.connect(url, autocommit=True) as server:
            server.execute(sql.SQL("CREATE ROLE {} SUPERUSER LOGIN PASSWORD {}").format(sql.Identifier(user), password))
            server.execute(sql.SQL("CREATE DATABASE {0} OWNER {0}").format(sql.Identifier(user)))
        _, program, *words = config["healthcheck"]["test"]
        output_of(f"{programs}/{program}", *words)
        with psycopg.connect(url, dbname=user, autocommit=True) as database:
            yield database
    finally:
        output_of(ROOT / ".ci/postgres", "stop", folder)


async def test_dev_answers_on_its_page_with_no_settings(project):
    dev = project.service("dev")
    assert not await dev.is_healthy()

    await dev.up()
    await indexed(dev)

    assert await dev.is_healthy()
    for question, step in (BY_WORDS, BY_MEANING):
        assert step in await ask_on_the_page(dev, question)
    assert set(dev.main_process.uids()) == {10001}
    assert await dev.stop() == 0


async def test_without_the_images_model_that_question_finds_nothing(project, tmp_path):
    """So the other tests would fail if the model were left out."""
    dev = project.service("dev", free_port())
    (empty := tmp_path / "empty").mkdir()
    dev.mounts["/opt/models"] = empty, "ro"

    await dev.up()
    with pytest.raises(AssertionError, match="could not be fetched from the hub"):
        await indexed(dev)

    assert BY_WORDS[1] in await ask_on_the_page(dev, BY_WORDS[0])
    assert "no skill here matches" in await ask_on_the_page(dev, BY_MEANING[0])


async def test_the_bot_answers_from_skills_in_its_volume(configured, slack):
    bot = configured.service("bot")
    await bot.run("skills", "import", "agent/runbooks", "--scope", SCOPE)

    await bot.up()
    await indexed(bot)

    assert await bot.is_healthy()
    await answers_in_slack(slack)
    assert (bot.mounts["/data"][0] / SQLITE_FILE).stat().st_uid == 10001
    assert await bot.stop() == 0


async def test_the_bot_asks_a_model_on_the_host(configured, slack, model):
    with (configured.folder / ".env").open("a") as dotenv:
        dotenv.write(f"SKILLBOOK_MODEL__NAME=stand-in\nSKILLBOOK_MODEL__BASE_URL={model.base_url}\n")
    (configured.folder / "agent/runbooks").rename(configured.folder / "agent/skills")
    model.script(calls("skill_read", name="db-failover"), says("Promote it."))

    await configured.service("bot", free_port()).up()

    await slack.answer(await slack.mention(BY_WORDS[0]), "Promote it.")
    assert BY_WORDS[1] in model.requests[1].tool_results[0]


async def test_each_replica_answers_while_the_other_is_down(configured, slack, postgres):
    first, second = configured.service("replica-1"), configured.service("replica-2")
    await first.run("skills", "import", "agent/runbooks", "--scope", SCOPE)

    await first.up()
    await indexed(first)
    await answers_in_slack(slack)

    await second.up()
    await indexed(second)
    assert await first.is_healthy()
    assert await first.stop() == 0

    assert await second.is_healthy()
    await answers_in_slack(slack)
    assert await second.stop() == 0
    assert postgres.execute("SELECT count(*) FROM revisions").fetchone()[0] > 0
    assert not (first.mounts["/data"][0] / SQLITE_FILE).exists()
