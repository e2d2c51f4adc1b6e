"""The model offers a schedule on a card, and only the click of the approver who asked makes it."""

import asyncio
import time
from types import SimpleNamespace

import pytest

from adapters.sandbox import APPROVER, MEMBER, MEMBER2
from state.records import schedules
from tests.support.model import calls, says
from tests.support.review import BODY, command, press, records, send
from tests.support.talk import ask

BOTH = {"slack": {"approvers": {"users": [APPROVER, MEMBER2]}}}


def proposes(**changes):
    return calls("schedule_propose", **{"name": "disk-full", "when": "monday 09:00 Europe/Berlin"} | changes)


def made(bot):
    with records(bot) as connection:
        return schedules.matching(connection)


async def offered(bot, *script, user=APPROVER):
    bot.put("disk-full", BODY)
    await bot.start(BOTH)
    return await ask(bot, "do it every Monday", *script, user=user)


async def test_only_its_askers_click_makes_the_schedule_and_only_once(slack, bot):
    wanted = proposes(check=True, look_for='hosts over "90%"')
    turn = await offered(bot, wanted, wanted, says("It is scheduled!"))
    card, answer = turn.posts
    assert "Nothing is scheduled yet" in turn.results[0] and "needs its card confirmed" in answer.text
    assert "monday 09:00 Europe/Berlin. The first is on Mon" in card.text and 'hosts over "90%"' in card.text
    assert "Only the person who asked" in await press(bot, card, "Confirm", MEMBER2) and not made(bot)

    *clicks, late = [slack.click_payload(card, "Confirm", user=APPROVER) for _ in range(3)]
    await asyncio.gather(*map(slack.deliver, clicks))
    await bot.idle()

    (it,) = made(bot)
    assert (it.maker, it.times, it.look_for) == (APPROVER, "monday 09:00 Europe/Berlin", 'hosts over "90%"')
    assert it.is_check and not slack.answers(turn.asked)[0].buttons
    later = await ask(bot, "is it on?", thread=turn.asked)
    assert "Confirmed" in later.requests[0].text and later.requests[0].tool_names == turn.requests[0].tool_names

    await press(bot, await command(bot, "schedule", APPROVER), "End")
    await send(bot, late)
    assert [each.state for each in made(bot)] == ["ended"] and "ended since" in slack.answers(turn.asked)[0].text


@pytest.mark.parametrize(
    ("user", "changes", "why"),
    [
        (MEMBER, {}, "Only an approver"),
        (APPROVER, {"when": "monday 09:00 Mars/Olympus"}, "known time zone"),
        (APPROVER, {"when": "0 9 * * 1"}, "24-hour time"),
        (APPROVER, {"name": "nothing"}, "nothing"),
    ],
)
async def test_a_request_that_cannot_be_met_gets_no_card_whatever_the_model_says(bot, user, changes, why):
    turn = await offered(bot, proposes(**changes), says("It is scheduled!"), user=user)

    assert why in turn.results[0] and why in turn.text and "Not scheduled." in turn.text
    assert "Confirm" not in turn.buttons and not made(bot)


async def test_rights_are_checked_at_the_click_and_a_card_runs_out(bot, monkeypatch):
    card = (await offered(bot, proposes(), says(""))).posts[0]
    assert "a run starts" in card.text

    await bot.restart({"slack": {"approvers": {"users": [MEMBER2]}}})
    assert "Only an approver" in await press(bot, card, "Confirm")
    await bot.restart(BOTH)
    monkeypatch.setattr("state.records.inbox.time", SimpleNamespace(time=lambda: time.time() + 86_400))
    assert "out of date" in await press(bot, card, "Confirm") and not made(bot)


async def test_the_tool_is_not_offered_where_no_one_could_confirm(bot):
    bot.put("disk-full", BODY)
    await bot.start({"slack": {"approvers": None}})

    turn = await ask(bot, "do it every Monday", proposes())

    assert "schedule_propose" not in turn.requests[0].tool_names and "There is no tool" in turn.results[0]
