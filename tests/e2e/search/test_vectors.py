"""Search by meaning with the real model: where it is used, how its vectors are kept, and doing without it."""

import shutil
import threading
from contextlib import closing

import pytest
from sqlalchemy import select, update
from structlog.testing import capture_logs

from adapters.sandbox import MEMBER, SUPPORT, TEAM
from app.search.embedder import Embedder
from skills_store.format.document import digest
from state.db import tables
from state.db.database import Database
from tests.support.bot import SCOPE, BotInLoop
from tests.support.handbook import BROKER
from tests.support.model import calls
from tests.support.search import indexed, model_folder, stored_vectors
from tests.support.talk import ask

NO_SHARED_WORD = "a buyer wants their money back"


@pytest.fixture
def embedded(monkeypatch):
    """Every text that the model is given. It waits to embed a text with `held` while `go` is clear."""

    class Texts(list):
        go = threading.Event()
        held = "refund: "

    texts, embed = Texts(), Embedder.embed

    def recording(self, text):
        texts.append(text)
        if texts.held in text:
            texts.go.wait(60)
        return embed(self, text)

    monkeypatch.setattr(Embedder, "embed", recording)
    texts.go.set()
    yield texts
    texts.go.set()


async def test_meaning_serves_the_catalog_the_tool_the_slash_command_and_the_cli(slack, stocked, by_meaning):
    await stocked.start({"skills": {"catalog_chars": 300}, **by_meaning})
    await indexed(stocked)

    turn = await ask(stocked, NO_SHARED_WORD, calls("skill_list", query=NO_SHARED_WORD))
    await slack.slash(f"search {NO_SHARED_WORD}", user=MEMBER)
    found = await stocked.records("skills", "search", NO_SHARED_WORD, "--scope", SCOPE)

    assert turn.matches[0] == found[0]["name"] == "refund"
    assert turn.results[0].splitlines()[1].startswith("- refund:")
    await slack.wait_for(lambda: any("refund" in each.text for each in slack.ephemerals(MEMBER)))


async def test_a_turn_goes_by_words_until_the_vectors_are_there(slack, stocked, by_meaning, embedded):
    embedded.go.clear()
    await stocked.start({"model": None, **by_meaning})
    await slack.wait_for(lambda: any(text.startswith("refund: ") for text in embedded), 60)

    assert "no skill here matches" in (await ask(stocked, NO_SHARED_WORD)).text
    assert "Read: refund (" in (await ask(stocked, "how do I refund a customer?")).text
    assert "no vectors are stored for 6 skills" in (await stocked.cli("doctor", check=False)).stdout

    embedded.go.set()
    await indexed(stocked)
    assert "refund" in (await ask(stocked, NO_SHARED_WORD)).text


async def test_another_replica_and_a_later_run_embed_only_what_has_changed(slack, stocked, by_meaning, embedded):
    await stocked.start({"model": None, **by_meaning})
    await indexed(stocked)
    await stocked.stop()
    embedded.clear()

    stocked.put("restart-web", "Ask first.", "Bounce the site.")
    other = BotInLoop(stocked.folder, slack, stocked.model, stocked.database_url, "other")
    await other.start({"model": None, **by_meaning})
    try:
        await indexed(other)
        assert "refund" in (await ask(other, NO_SHARED_WORD)).text
    finally:
        await other.stop()
    assert [text for text in embedded if ": " in text] == ["restart web: Bounce the site.", "restart web: Ask first."]


async def test_an_edit_to_a_long_page_embeds_only_the_passage_that_changed(stocked, by_meaning, embedded):
    stocked.put("broker", BROKER)
    await stocked.start({"model": None, **by_meaning})
    await indexed(stocked)
    embedded.clear()

    stocked.put("broker", BROKER.replace("Writes are refused.", "Publishers time out."))
    await ask(stocked, "publishers")
    await indexed(stocked)

    assert [text for text in embedded if ": " in text] == ["Broker, Lost quorum, Symptoms: Publishers time out."]


async def test_every_skill_has_its_first_vectors_before_any_has_more_and_answers_use_them(
    slack, stocked, by_meaning, embedded
):
    stocked.put("broker", BROKER)
    stocked.put("broker", BROKER.replace("# Broker", "# Relay broker"), scope=f"channel/{TEAM}/{SUPPORT}")
    embedded.held = "roker, Split brain"
    embedded.go.clear()
    await stocked.start({"model": None, **by_meaning})
    await slack.wait_for(lambda: any(embedded.held in text for text in embedded), 60)

    assert len(stored_vectors(stocked, first_too=True)) == 8
    assert "refund" in (await ask(stocked, NO_SHARED_WORD)).text

    embedded.go.set()
    await indexed(stocked)
    assert "brokerctl credit" in (await ask(stocked, f"$broker {NO_SHARED_WORD}")).text


async def test_vectors_that_other_code_made_are_used_again_and_then_replaced(stocked, by_meaning, embedded):
    stocked.configure(by_meaning)
    await stocked.cli("skills", "search", "refund", "--scope", SCOPE)
    with closing(Database.open(stocked.database_url, stocked.data)) as database:
        with database.transaction() as connection:
            connection.execute(update(tables.vectors).values(model=tables.vectors.c.model + "0"))

        await stocked.start(by_meaning)
        await indexed(stocked)

        assert [text for text in embedded if ": " in text] == []
        with database.transaction(writes=False) as connection:
            assert len(connection.execute(select(tables.vectors)).all()) == 6


async def test_a_turn_whose_whole_catalog_fits_embeds_nothing(stocked, by_meaning, embedded):
    await stocked.start(by_meaning)
    await indexed(stocked)
    embedded.clear()

    assert len((await ask(stocked, NO_SHARED_WORD)).catalog) == 6
    assert embedded == []


async def test_purge_erases_the_vectors_of_every_revision(stocked, by_meaning):
    await stocked.start(by_meaning)
    first = digest(stocked.path("refund").read_bytes())
    await indexed(stocked)
    second = digest(stocked.put("refund", "Ask finance.").read_bytes())
    await stocked.cli("skills", "list", "--scope", SCOPE)
    before = await indexed(stocked)

    await stocked.cli("skills", "purge", "refund", "--scope", SCOPE, "--yes")

    assert before.keys() - stored_vectors(stocked).keys() == {first, second}
    assert not any(before[first][:64] in file.read_bytes() for file in stocked.data.glob("skillbook.db*"))


async def test_import_leaves_search_ready_and_json_says_what_would_be_given(bot, by_meaning, tmp_path):
    (tmp_path / "refunds.md").write_text("# Refunds\n\nRefund a customer who was charged by mistake.\n")
    bot.configure(by_meaning)

    await bot.cli("skills", "import", tmp_path / "refunds.md", "--scope", SCOPE)

    assert list(stored_vectors(bot)) == [digest(bot.path("refunds").read_bytes())]
    for text, confident in (("we charged a customer by mistake", True), ("a customer wants a demo", False)):
        (found,) = await bot.records("skills", "search", text, "--scope", SCOPE)
        assert (found["name"], found["confident"]) == ("refunds", confident)


async def test_another_model_gets_vectors_of_its_own(stocked, by_meaning, tmp_path):
    stocked.configure(by_meaning)
    await stocked.cli("skills", "search", "refund", "--scope", SCOPE)
    assert "By words and by meaning" in (await stocked.cli("doctor", check=False)).stdout

    other = shutil.copytree(model_folder(), tmp_path / "other")
    (other / "tokenizer.json").write_bytes((other / "tokenizer.json").read_bytes() + b"\n")
    stocked.configure({"search": {"model": "other"}})

    assert "no vectors are stored for 6 skills" in (await stocked.cli("doctor", check=False)).stdout


@pytest.mark.parametrize("database_url", [None])
@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "is not a folder"),
        ({"tokenizer.json": "{}"}, "has no onnx/model.onnx"),
        ({"tokenizer.json": "{}", "onnx/model.onnx": "version https://git-lfs"}, "does not run"),
    ],
)
async def test_a_model_that_cannot_be_had_leaves_words_and_doctor_says_so(slack, stocked, tmp_path, files, cause):
    for name, text in files.items():
        (tmp_path / "mine" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "mine" / name).write_text(text)
    with capture_logs() as logs:
        await stocked.start({"model": None, "search": {"model": "mine"}})
        await slack.wait_for(lambda: any(cause in each.get("cause", "") for each in logs), 60)

    assert "Read: refund (" in (await ask(stocked, "how do I refund a customer?")).text
    searched = await stocked.cli("skills", "search", "refund", "--scope", SCOPE)
    assert "refund" in searched.stdout
    for said in (searched.stderr, (await stocked.cli("doctor", check=False)).stdout):
        assert "by words alone" in " ".join(said.split())
        assert cause in " ".join(said.split())
