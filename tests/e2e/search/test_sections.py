"""Lookup mode on a long page: the section that fits, and no other problem's steps."""

import pytest

from adapters.sandbox import MEMBER
from tests.e2e.alerts.conftest import fire, settings
from tests.e2e.search.test_answers import reply
from tests.support.bot import SCOPE
from tests.support.handbook import BROKER, commands_in
from tests.support.model import calls, fails
from tests.support.review import page
from tests.support.talk import ask

SITE = "https://docs.example.com"
STALLED = "the broker log says E_PREFETCH_STALLED"


@pytest.fixture
def database_url():
    """Nothing here depends on the database, so SQLite is enough."""


@pytest.fixture
async def stocked(stocked, tmp_path):
    (tmp_path / "docs/mq").mkdir(parents=True)
    (tmp_path / "docs/mq/broker.md").write_text(BROKER)
    await stocked.cli("skills", "import", tmp_path / "docs", "--scope", SCOPE)
    return stocked


async def test_an_answer_is_one_problem_with_the_pages_warning_and_a_button_for_the_whole(slack, lookup):
    turn = await ask(lookup, STALLED)

    assert commands_in(turn.text) == ["prefetch", "scale"]
    assert "Slow consumer › Symptoms" in turn.text
    assert turn.text.index("never stop two nodes") < turn.text.index("The queue grows")
    assert "walctl" not in turn.text and "Contents" not in turn.text
    assert "Read: broker › Slow consumer (" in turn.text
    assert "brokerctl prefetch" in (await page(slack, turn.posts[-1], "Show", MEMBER)).text

    assert commands_in((await ask(lookup, "what does brokerctl --quorum-override do?")).text) == ["voters", "elect"]
    assert "Read: " not in (await ask(lookup, "walctl wipe")).text


async def test_a_follow_up_stays_in_its_section_until_it_names_another(lookup):
    first = await ask(lookup, STALLED)

    for text, commands in (
        ("what was step 2?", ["scale"]),
        ("and step 1?", ["prefetch"]),
        ("show me the lost quorum section", ["voters", "elect"]),
        ("what was step 2?", ["elect"]),
        ("what is step 1 of split brain?", ["fence", "rejoin"]),
        ("and the certificates section?", ["renew"]),
        ("what about the slow consumer?", ["prefetch", "scale"]),
        ("how do I fix it?", ["prefetch", "scale"]),
    ):
        assert commands_in((await reply(lookup, first, text)).text) == commands, text
    assert not (await reply(lookup, first, "that fixed it")).posts


async def test_a_heading_finds_its_section_with_no_thread_unless_another_subject_is_named(stocked):
    for name in ("wiki", "forum", "blog"):
        stocked.put(name, "This section shows where pages are kept.")
    await stocked.start({"model": None})

    assert commands_in((await ask(stocked, "show me the lost quorum section")).text) == ["voters", "elect"]
    other = await ask(stocked, "kafka zookeeper lost quorum")
    assert commands_in(other.text) == [] and other.buttons[0].startswith("broker › Lost quorum")


async def test_the_end_of_a_long_page_is_found_by_meaning_alone(slack, stocked, by_meaning):
    stocked.path("refund").unlink()
    stocked.configure(by_meaning)

    found = await stocked.records("skills", "search", "buyer wants money back", "--scope", SCOPE)

    assert (found[0]["name"], found[0]["section"], found[0]["anchor"]) == ("broker", "Leaving", "leaving")


async def test_every_search_names_the_section(slack, stocked):
    await stocked.start({"skills": {"catalog_chars": 400}})

    turn = await ask(stocked, "E_PREFETCH_STALLED", calls("skill_list", query="E_PREFETCH_STALLED"))
    await slack.slash("search E_PREFETCH_STALLED", user=MEMBER)
    printed = await stocked.cli("skills", "search", "E_PREFETCH_STALLED", "--scope", SCOPE)

    await slack.wait_for(lambda: slack.ephemerals(MEMBER))
    for text in (turn.requests[0].text, turn.results[0], slack.ephemerals(MEMBER)[-1].text, printed.stdout):
        assert "Slow consumer › Symptoms" in text
        assert "brokerctl" not in text
    assert "The queue grows" not in turn.requests[0].text


async def test_a_close_skills_button_names_its_section_and_gives_it(slack, stocked):
    await stocked.start({"model": None})
    turn = await ask(stocked, "the kafka zookeeper voters keep flapping")

    assert commands_in(turn.text) == []
    await slack.click(turn.posts[0], "broker › Lost quorum › Fix", user=MEMBER)
    await stocked.idle()

    assert commands_in(slack.answers(turn.asked)[-1].text) == ["voters", "elect"]


async def test_a_pasted_link_gets_its_section_and_a_dead_one_no_steps(stocked):
    await stocked.start({"model": None})
    alert = f"[FIRING:1] BrokerUnwell\nRunbook: {SITE}/mq/broker.html"

    assert commands_in((await ask(stocked, f"{alert}#split-brain")).text) == ["fence", "rejoin"]
    for link in (alert, f"{alert}#gone"):
        turn = await ask(stocked, link)
        assert commands_in(turn.text) == []
        assert "Its sections are: Split brain; Slow consumer; Lost quorum" in turn.text


async def test_a_name_alone_gives_the_whole_and_with_a_question_its_section(stocked):
    await stocked.start({"model": None})

    assert len(commands_in((await ask(stocked, "$broker")).text)) == 8
    assert commands_in((await ask(stocked, "$broker two nodes think they lead")).text) == ["fence", "rejoin"]
    assert commands_in((await ask(stocked, "$broker#certificates")).text) == ["renew"]


async def test_a_word_that_a_heading_has_takes_neither_from_a_short_skill_nor_from_a_better_section(stocked):
    stocked.put("pooler", "## Drain\n\n1. Pause the pool.\n\n## Restart PgBouncer\n\n1. Bounce it.")
    stocked.put("broker", BROKER.replace("## Split brain", "## Restart RabbitNode"))
    await stocked.start({"model": None})

    short = await ask(stocked, "PgBouncer hangs, see $pooler")
    assert "Pause the pool" in short.text and "Bounce it" in short.text and "Show" not in short.buttons
    assert commands_in((await ask(stocked, "RabbitNode says E_PREFETCH_STALLED $broker")).text) == [
        "prefetch",
        "scale",
    ]


async def test_when_the_model_fails_the_section_that_it_read_is_given(stocked):
    await stocked.start()

    turn = await ask(stocked, "help us", calls("skill_read", name="broker", section="Lost quorum"), fails(400))

    assert commands_in(turn.text) == ["voters", "elect"]


@pytest.mark.parametrize(("anchor", "commands"), [("#lost-quorum", ["voters", "elect"]), ("", [])])
async def test_investigate_with_the_model_down_gives_only_the_alerts_section(slack, stocked, anchor, commands):
    await stocked.start(settings())
    alert = await fire(stocked, {"text": f"[FIRING:1] BrokerUnwell\nRunbook: {SITE}/mq/broker.html{anchor}"})
    stocked.model.script(fails(400))

    await slack.click(slack.answers(alert)[0], "Investigate", user=MEMBER)
    await stocked.idle()

    _, answer = slack.answers(alert)
    assert commands_in(answer.text) == commands and "Read: broker" in answer.text


async def test_a_heading_with_a_credential_reaches_no_button_and_no_catalog(slack, stocked):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"
    stocked.put("broker", BROKER.replace("## Split brain", f"## Use {token}"))
    await stocked.start({"skills": {"catalog_chars": 400}})

    turn = await ask(stocked, "the kafka zookeeper leader will not rejoin", fails(400))

    assert "Sections: Use " in turn.requests[0].text
    assert token[4:].lower() not in f"{turn.requests[0].text} {[post.blocks for post in turn.posts]}".lower()
