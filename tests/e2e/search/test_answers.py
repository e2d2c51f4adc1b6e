"""Lookup mode's three answers, and the conversation that follows one."""

import pytest

from adapters.sandbox import GUEST, MEMBER
from tests.support.model import calls, says
from tests.support.talk import Exchange, ask, reads

DISK = "the disk on web-3 is almost full"


@pytest.fixture
def database_url():
    """Nothing here depends on the database, so SQLite is enough."""


async def reply(bot, to, text, *script, **who):
    """Says it in the thread, with no mention."""
    before = len(bot.model.requests)
    bot.model.script(*script)
    said = await bot.slack.say(text, thread=to.asked, **who)
    await bot.idle()
    return Exchange(said, bot.slack.answers(said), bot.model.requests[before:])


async def test_a_sure_match_is_given_with_or_without_typos(lookup):
    for question in ("our TLS certificate has expired", "our TLS certifcate has expierd"):
        turn = await ask(lookup, question)
        assert "certbot renew" in turn.text
        assert "Read: renew-certificate (" in turn.text


async def test_a_doubtful_match_is_on_a_button_which_shows_it_once(slack, lookup):
    turn = await ask(lookup, "redis is unreachable")
    assert "not sure" in turn.text
    assert "patronictl" not in turn.text
    assert "No skill read" in turn.text
    assert turn.buttons[0] == "promote-standby"

    for _ in range(2):
        await slack.click(turn.posts[0], "promote-standby", user=MEMBER)
    await lookup.idle()

    _, shown = slack.answers(turn.asked)
    assert "patronictl" in shown.text
    assert "Read: promote-standby (" in shown.text


async def test_a_button_shows_nothing_to_a_guest_and_says_when_its_skill_is_gone(slack, stocked):
    await stocked.start({"model": None})
    turn = await ask(stocked, "redis is unreachable")

    await slack.click(turn.posts[0], "promote-standby", user=GUEST)
    await stocked.idle()
    assert slack.ephemerals(GUEST)
    assert slack.answers(turn.asked) == turn.posts

    stocked.path("promote-standby").unlink()
    await slack.click(turn.posts[0], "promote-standby", user=MEMBER)
    await slack.answer(turn.asked, "no skill called")


async def test_no_more_than_three_skills_are_offered(bot):
    for name in ("web", "worker", "mail", "cron", "api"):
        bot.put(f"restart-{name}", "Run it.", f"Restart the {name} service.")
    await bot.start({"model": None})

    turn = await ask(bot, "restart the service")

    assert sum(label.startswith("restart-") for label in turn.buttons) + ("Read: " in turn.text) == 3


async def test_no_match_comes_with_a_way_to_write_one(slack, lookup):
    turn = await ask(lookup, "who is bringing cake on friday?")
    assert "no skill here matches" in turn.text
    assert turn.buttons == ["New skill"]

    await slack.click(turn.posts[0], "New skill", user=MEMBER)
    await slack.wait_for(lambda: slack.modal(MEMBER))


async def test_an_alert_is_never_matched_by_likeness(slack, lookup):
    title = "[FIRING:1] MysqlPrimaryUnreachable"
    alert = await slack.say(bot_id="B0ALERTS", attachments=[{"title": title, "text": "The primary database is down"}])

    for question in ("", "is there a runbook for this?", "the database again, why?"):
        turn = await ask(lookup, question, thread=alert)
        assert "Read: " not in turn.text
    assert turn.buttons[0] == "promote-standby"
    assert "Read: refund (" in (await ask(lookup, "how do I refund a customer?", thread=alert)).text
    assert "metadata.finds" in (await ask(lookup, f"{title} The primary database is unreachable")).text


async def test_a_model_may_keep_quiet_only_where_it_was_not_called(stocked):
    await stocked.start()
    first = await ask(stocked, DISK)

    aside = await reply(stocked, first, "I am heading to lunch after this", reads("disk-full"), says("NO_REPLY"))
    assert "NO_REPLY" in aside.requests[0].text
    assert not aside.posts
    assert "NO_REPLY" not in (await ask(stocked, "I am heading to lunch", thread=first.asked)).requests[0].text


async def test_what_a_quiet_model_has_done_is_still_reported(stocked):
    await stocked.start()
    first = await ask(stocked, DISK)

    turn = await reply(stocked, first, "that one is old", calls("skill_delete", name="refund"), says("NO_REPLY"))

    assert "refund" in turn.text
    assert "NO_REPLY" not in turn.text


@pytest.mark.parametrize("question", ["Shall I show the steps?", "Reply ok to see the steps."])
async def test_ok_answers_the_models_question(stocked, question):
    await stocked.start()
    first = await ask(stocked, DISK, says(question))

    assert "Here" in (await reply(stocked, first, "ok", says("Here they are."))).text
