"""What the model is told of the skills and of the channel, before it reads any."""

import json

import pytest

from adapters.sandbox import APPROVER, MEMBER, SUPPORT
from tests.support.bot import SCOPE
from tests.support.model import calls, says
from tests.support.talk import ask, reads, writes

ONLY_NAMES = {"skills": {"catalog_chars": 5000}}
NOT_EVEN_NAMES = {"skills": {"catalog_chars": 2200}}
KAFKA = "## Symptoms\n\nThe log has NotEnoughReplicasException.\nProducers stall.\n\n## Fix\n\nRestart the broker."
LONG_PAGE = "".join(f"## Case {n}\n\n{f'Look at gauge{n} and wait. ' * 25}\n\n" for n in range(30))


@pytest.fixture
def stocked(bot):
    for n in range(150):
        bot.put(f"service-{n:03}", f"Restart worker{n}.", f"What to do when service {n} stops taking requests.")
    bot.put("kafka-isr", KAFKA, "A partition has too few replicas in sync.")
    bot.put("zz-rotate-keys", "Turn them.", "Rotate the signing keys.")
    return bot


async def test_every_name_comes_first_and_ten_matches_come_after_the_thread(stocked):
    await stocked.start(ONLY_NAMES)

    turn = await ask(stocked, "producers get NotEnoughReplicasException, and a service stops")

    request = turn.requests[0]
    assert turn.catalog == sorted(turn.catalog) and len(turn.catalog) == 152
    assert turn.matches[0] == "kafka-isr" and len(turn.matches) == 10
    after = request.last_user.partition("a service stops")[2]
    assert "- kafka-isr: A partition has too few replicas in sync.\n  Sections: Symptoms\n" in after
    assert "…" not in after
    assert "Producers stall" not in request.text


async def test_a_threads_second_request_starts_with_its_first_but_for_the_matches(stocked):
    await stocked.start(ONLY_NAMES)

    first = await ask(stocked, "how do I rotate the keys?", reads("zz-rotate-keys"), says("Turn them."))
    await stocked.slack.say("and kafka?", thread=first.asked)
    await stocked.idle()

    one, other = first.requests[0], stocked.model.requests[-1]
    start, asked, _ = json.dumps(one.body["messages"]).partition("how do I rotate the keys?")
    assert asked and json.dumps(other.body["messages"]).startswith(start + asked)
    assert one.tools == other.tools


@pytest.mark.parametrize("settings", [ONLY_NAMES, NOT_EVEN_NAMES])
async def test_the_threads_runbook_stays_among_the_matches_whatever_is_said_later(stocked, settings):
    await stocked.start(settings)
    first = await ask(stocked, "hello", reads("zz-rotate-keys"), says("Turn them."))
    for n in range(3):
        await ask(stocked, f"service {n} stops taking requests", thread=first.asked)

    turn = await ask(stocked, "and when a service stops?", thread=first.asked)

    assert "- zz-rotate-keys: Rotate the signing keys." in turn.requests[0].last_user


async def test_a_skill_that_the_thread_saved_is_its_own_too(stocked):
    await stocked.start(ONLY_NAMES)
    first = await ask(stocked, "hello", writes("quokka"), user=APPROVER)

    assert (await ask(stocked, "a service stops", thread=first.asked)).matches[0] == "quokka"


async def test_the_threads_runbook_stays_under_its_new_name(slack, stocked):
    await stocked.start(ONLY_NAMES)
    first = await ask(stocked, "hello", reads("zz-rotate-keys"), says("Turn them."))
    await slack.slash("rename zz-rotate-keys signing", user=APPROVER)
    await slack.wait_for(lambda: stocked.path("signing").exists())
    await stocked.idle()  # the file is there before the rename is on record

    assert (await ask(stocked, "a service stops", thread=first.asked)).matches[0] == "signing"


@pytest.mark.parametrize("settings", [ONLY_NAMES, NOT_EVEN_NAMES])
async def test_the_sixth_message_of_38_names_the_error(slack, stocked, settings):
    await stocked.start(settings)
    thread = await slack.say("checkout is failing")
    for n in range(2, 38):
        await slack.say("I see NotEnoughReplicasException" if n == 6 else f"still taking a look ({n}m)", thread=thread)

    turn = await ask(stocked, "is there a runbook for this?", thread=thread)

    assert "- kafka-isr: " in turn.requests[0].last_user


async def test_an_attached_log_names_the_error_now_and_in_later_turns(stocked):
    await stocked.start(ONLY_NAMES)

    first = await ask(stocked, "what is this?", files={"out.log": "ERROR NotEnoughReplicasException"})
    later = await ask(stocked, "and now?", thread=first.asked)

    assert first.matches == later.matches == ["kafka-isr"]


async def test_a_link_to_a_pages_source_puts_it_first(stocked, tmp_path):
    (tmp_path / "docs/ops").mkdir(parents=True)
    (tmp_path / "docs/ops/x9.md").write_text("# Quiet hours\n\nDo nothing.\n")
    await stocked.start(ONLY_NAMES)
    await stocked.cli("skills", "import", tmp_path / "docs", "--scope", SCOPE)

    turn = await ask(stocked, "a service stops, see https://git.example.com/runbooks/blob/main/ops/x9.md")

    assert turn.matches[0] == "x9"


async def test_a_skill_saved_meanwhile_is_matched_by_an_earlier_message(slack, stocked):
    await stocked.start(ONLY_NAMES)
    first = await ask(stocked, "the quokka feeder is jammed")
    assert (await ask(stocked, "hm?", thread=first.asked)).matches == []
    write = calls("skill_write", name="feeder", description="For a jammed quokka feeder.", content="Shake it.")
    await ask(stocked, "save it", write, user=APPROVER)

    assert (await ask(stocked, "hm?", thread=first.asked)).matches == ["feeder"]


async def test_a_long_pages_matching_headings_lead_straight_to_their_sections(stocked):
    stocked.put("handbook", LONG_PAGE, "Everything.")
    await stocked.start(ONLY_NAMES)

    turn = await ask(stocked, "gauge17 or gauge23?", calls("skill_read", name="handbook", section="Case 17"))

    assert "- handbook: Everything.\n  Sections: Case 17 | Case 23\n" in turn.requests[0].last_user
    assert "gauge17" in turn.results[0] and "gauge3" not in turn.results[0]


async def test_a_search_gives_a_few_with_their_lines_and_says_which_words_no_skill_has(stocked):
    await stocked.start(ONLY_NAMES)
    queries = ("Stripe key rotation", "NotEnoughReplicasException", "service stops")
    one, two, three = (calls("skill_list", query=each) for each in queries)

    stripe, error, broad = (await ask(stocked, "please", one + two + three)).results

    assert stripe.splitlines()[0] == "Skills here: 152. No skill has the words: Stripe."
    assert "\n  > The log has NotEnoughReplicasException." in error
    assert "Producers stall" not in error and "No skill has" not in error
    assert broad.count("\n- ") == 5 and broad.endswith("ask for page 2.")


async def test_a_word_of_a_skill_outside_the_loadout_is_unknown(stocked):
    await stocked.start({"channels": {SCOPE.rpartition("/")[2]: {"skills": ["kafka-isr"]}}})

    turn = await ask(stocked, "please", calls("skill_list", query="signing broker"))

    assert "No skill has the words: signing." in turn.results[0]


async def test_what_is_overdue(stocked):
    path = stocked.path("zz-rotate-keys")
    path.write_text(path.read_text().replace("\n---", "\nreview_in: 1 month\nlast_reviewed_on: 2020-01-01\n---", 1))
    await stocked.start(ONLY_NAMES)

    listed = (await ask(stocked, "what is overdue?", calls("skill_list"))).results[0].splitlines()

    assert listed[0].endswith("Flagged, in conflict, or overdue by their review_days: the first 1.")
    assert listed[2].startswith("  zz-rotate-keys is overdue for review. It was last checked")


async def test_the_model_is_told_who_approves_here_and_what_people_can_do(bot):
    await bot.start({"channels": {SUPPORT: {"approvers": {"users": [MEMBER]}}}})

    here = (await ask(bot, "who can approve?")).requests[0].system
    there = (await ask(bot, "who can approve?", channel=SUPPORT)).requests[0].system

    assert "Approvers here: approver. Others' changes to skills wait for an approver's click." in here
    assert "Approvers here: member." in there
    assert all(each in here for each in ("`finds`", "/skillbook list", "general knowledge, labelled"))
