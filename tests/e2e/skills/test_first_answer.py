"""What a start makes ready, and what a first answer does not wait for."""

import asyncio
import threading

import pytest

from adapters.sandbox import APPROVER
from app.model.model import Model
from app.skills.library import Library
from skills_store.disk.cache import WORTH_SAVING
from skills_store.search.index import postings
from state.records import revisions
from tests.support.bot import SCOPE
from tests.support.model import fails
from tests.support.review import propose, records, story, trail, write
from tests.support.talk import ask, patches, reads, writes

CREATED = [("create", "disk", None)]
SMALL_CATALOG = {"skills": {"catalog_chars": 1000}}


def stock(bot):
    for number in range(WORTH_SAVING):
        bot.put(f"skill-{number}", "Look around. " * 30 + f"Then ask marmalade{number}x.", f"About quince{number}x.")


def recorded(bot):
    with records(bot) as connection:
        return revisions.count(connection, SCOPE)


@pytest.fixture
def catch_up(monkeypatch):
    """Nothing is done behind the answers until this is set."""
    allowed, real = asyncio.Event(), Library.catch_up

    async def held(library):
        await allowed.wait()
        await real(library)

    monkeypatch.setattr(Library, "catch_up", held)
    monkeypatch.setattr(postings, "_HURRY_FROM", WORTH_SAVING)
    return allowed


async def test_it_is_not_ready_until_the_models_library_has_loaded_but_takes_messages(bot, slack, monkeypatch):
    loaded, build = threading.Event(), Model._build
    monkeypatch.setattr(Model, "_build", lambda model: loaded.wait(60) and build(model))
    starting = asyncio.create_task(bot.start())
    await slack.connected()

    asked = await slack.mention("hello?")
    await slack.delivered()
    assert await bot.get("/readyz") == (503, "not ready: warming up\n")

    loaded.set()
    await starting
    assert await bot.get("/readyz") == (200, "ready\n")
    assert "OK" in (await slack.answer(asked)).text


async def test_many_new_files_get_their_revisions_behind_the_answer(bot, slack, catch_up):
    stock(bot)
    await bot.start()

    assert "Read: skill-7 (revision 1," in (await ask(bot, "quince7x", reads("skill-7"))).text
    assert recorded(bot) == 1

    catch_up.set()
    await slack.wait_for(lambda: recorded(bot) == WORTH_SAVING)
    assert story(bot, "skill-7") == story(bot, "skill-8") == CREATED
    assert trail(bot) == CREATED * WORTH_SAVING


async def test_a_change_counts_the_new_files_and_continues_their_history(bot, catch_up):
    stock(bot)
    await bot.start({"skills": {"max_skills": WORTH_SAVING, "confirm": "never"}})

    one_more = await ask(bot, "save it", writes("one-more"), user=APPROVER)
    await ask(bot, "change it", patches("skill-8", "Then ask", "Now ask"), user=APPROVER)

    assert "reached its limit" in one_more.text
    assert story(bot, "skill-8") == [*CREATED, ("update", APPROVER, None)]


async def test_a_new_file_outdates_a_proposal_of_the_same_name(bot, slack, catch_up):
    await bot.start()
    asked, _ = await propose(bot, write("skill-8"))

    stock(bot)
    await bot.history("skill-8")

    await slack.wait_for(lambda: not any("Approve" in post.buttons for post in slack.answers(asked)))


async def test_a_first_catalog_goes_by_descriptions_and_later_ones_by_bodies_too(bot, slack, catch_up):
    stock(bot)
    await bot.start(SMALL_CATALOG)

    assert (await ask(bot, "quince77x")).matches[0] == "skill-77"
    assert "skill-77" not in (await ask(bot, "marmalade77x")).matches

    catch_up.set()
    await slack.wait_for(lambda: recorded(bot) == WORTH_SAVING)
    assert (await ask(bot, "marmalade77x")).matches[0] == "skill-77"


async def test_lookup_mode_never_answers_from_part_of_an_index(bot, model, catch_up):
    stock(bot)
    await bot.start(SMALL_CATALOG)

    answer = await ask(bot, "marmalade77x", fails(400))

    assert "Read: skill-77 (" in answer.text or "skill-77" in answer.buttons


async def test_a_start_reads_only_the_skills_that_changed_since_another_process_indexed_them(bot, monkeypatch):
    stock(bot)
    await bot.cli("skills", "search", "anything", "--scope", SCOPE)
    bot.put("skill-5", "Now it is damson.")
    bot.path("skill-6").unlink()
    read, indexed = [], postings.weighed
    monkeypatch.setattr(postings, "weighed", lambda skill, *how: read.append(skill.name) or indexed(skill, *how))

    await bot.start(SMALL_CATALOG)

    assert read == ["skill-5"]
    assert (await ask(bot, "marmalade77x")).matches[0] == "skill-77"
    assert (await ask(bot, "damson")).matches[0] == "skill-5"
    assert not {"skill-5", "skill-6"} & set((await ask(bot, "marmalade5x marmalade6x")).matches)
