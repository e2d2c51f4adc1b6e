"""A click changes exactly what its card showed, once, and only for someone who has the right just then."""

import asyncio
import json

import pytest

from adapters.sandbox import APPROVER, GUEST, MEMBER, MEMBER2, SUPPORT
from state.records import inbox
from tests.support.model import calls, says
from tests.support.review import (
    BODY,
    ask,
    expire_all,
    inbox_of,
    opens,
    page,
    patch,
    press,
    propose,
    records,
    reject,
    said,
    send,
    story,
    submit,
    token,
    trail,
    write,
)

BOTH = {"slack": {"approvers": {"users": [APPROVER, MEMBER2]}}}


@pytest.fixture
def before(bot):
    return bot.put("disk-full", BODY).read_text()


async def test_no_one_but_an_approver_decides_not_even_a_listed_guest_or_outsider(slack, bot, before):
    outsider = slack.add_user("U0OUT", outsider=True)
    allow = {"guests": True, "external": True}
    await bot.start({"slack": {"approvers": {"users": [APPROVER, GUEST, outsider]}, "allow": allow}})
    _, card = await propose(bot)

    for user in (MEMBER, MEMBER2, GUEST, outsider):
        for label in ("Approve", "Reject"):
            assert "Only an approver" in await press(bot, card, label, user)
        assert slack.modal(user) is None

    assert bot.read("disk-full") == before and card.buttons
    assert ("click_refused", GUEST, None) in trail(bot)


@pytest.mark.parametrize(
    ("later", "why"),
    [
        ({"slack": {"approvers": None}}, "No one can approve"),
        ({"slack": {"allow": {"users": [MEMBER]}}}, "not allowed"),
        ({"slack": {"allow": {"channels": [SUPPORT]}}}, "Nothing was changed"),
        ({"skills": {"write_policy": "off"}}, "read-only"),
    ],
)
async def test_a_click_is_judged_by_the_settings_of_today(bot, before, later, why):
    await bot.start()
    _, card = await propose(bot)
    await bot.restart(later)

    assert why in await press(bot, card, "Approve")
    assert bot.read("disk-full") == before


async def test_leaving_the_group_ends_the_right_even_if_slack_never_tells_us(slack, bot, before):
    group = slack.add_group("S0LEADS", [MEMBER2])
    await bot.start({"slack": {"approvers": {"users": [], "groups": [group]}}})
    _, card = await propose(bot)

    slack.add_group(group, [])
    assert "Only an approver" in await press(bot, card, "Approve", MEMBER2)
    slack.add_group(group, [MEMBER2])
    slack.faults.fail("usergroups.users.list", "missing_scope", rate=1)
    assert "could not look up the user group" in await press(bot, card, "Approve", MEMBER2)
    assert bot.read("disk-full") == before

    slack.faults.clear()
    await press(bot, card, "Approve", MEMBER2)
    assert story(bot)[-1] == ("update", MEMBER, MEMBER2)


async def test_an_admin_approves_where_the_channel_has_its_own_approvers(bot, before):
    await bot.start({"slack": {"admins": {"users": [MEMBER2]}}, "channels": {"C0ONCALL": {"approvers": {"users": []}}}})
    _, card = await propose(bot)

    assert "Only an approver" in await press(bot, card, "Approve", APPROVER)
    await press(bot, card, "Approve", MEMBER2)

    assert story(bot)[-1] == ("update", MEMBER, MEMBER2)


async def test_many_clicks_at_once_and_a_replay_have_one_effect(slack, bot, before):
    await bot.start(BOTH)
    asked, card = await propose(bot)
    clicks = [slack.click_payload(card, "Approve", user=user) for user in (APPROVER, MEMBER2) * 2]
    late = slack.click_payload(card, "Reject", user=MEMBER2)

    await asyncio.gather(*(send(bot, each) for each in clicks))
    await send(bot, clicks[0])

    assert "Nothing was changed. Approved by" in await send(bot, late)
    assert len(story(bot)) == 2 and not card.buttons and "Approved by" in card.text
    assert said(slack, asked).count("Updated disk-full") == 1


async def test_approve_and_reject_at_once_leave_the_card_and_the_file_agreeing(slack, bot, before):
    await bot.start(BOTH)
    _, card = await propose(bot)
    await page(slack, card, "Reject", APPROVER)

    await asyncio.gather(submit(bot, {}), press(bot, card, "Approve", MEMBER2))

    assert ("Rejected by" in card.text) == (bot.read("disk-full") == before) != ("Approved by" in card.text)


async def test_reject_asks_first_so_cancel_leaves_the_card_waiting(slack, bot, before):
    await bot.start()
    asked, card = await propose(bot)

    await page(slack, card, "Reject", APPROVER)
    await slack.close_modal(user=APPROVER)
    await bot.idle()
    assert card.buttons
    await reject(bot, card)

    assert "about your change to disk-full: Rejected" in said(slack, asked) and not card.buttons
    assert ("rejected", MEMBER, APPROVER) in trail(bot) and bot.read("disk-full") == before


async def test_the_author_gets_the_whole_reason_as_text(slack, bot, before):
    await bot.start()
    asked, card = await propose(bot)
    long = "we vacuum, " * 250 + "and that is all"

    await reject(bot, card, f"<!here> {token()} {long}")

    assert "Reason: <!here> [redacted] we vacuum" in card.text and "Vacuum the journal" in card.text
    assert f"@{MEMBER}, about" in (news := slack.answers(asked)[-1].text) and long in news


async def test_a_rejection_that_comes_second_says_that_it_changed_nothing(slack, bot, before):
    await bot.start(BOTH)
    _, card = await propose(bot)
    assert "Rejected" not in (await page(slack, card, "Reject", APPROVER)).text
    await press(bot, card, "Approve", MEMBER2)

    await submit(bot, {"Reason": "No."})

    assert "Nothing was changed. Approved by" in slack.ephemerals(APPROVER)[-1].text and "Rejected" not in card.text


async def test_a_reason_from_a_form_that_the_first_release_opened_still_reaches_the_author(slack, bot, before):
    await bot.start()
    asked, card = await propose(bot)
    approval = slack.click_payload(card, "Reject")["actions"][0]["value"]
    await reject(bot, card)
    await bot.stop()
    with records(bot) as connection:
        work = {"approval": approval, "user": APPROVER, "text": "Too vague", "kind": "reason"}
        inbox.store(connection, "form", "approvals", approval, json.dumps(work))

    await bot.start()

    await slack.answer(asked, "Too vague")


async def test_the_reason_reaches_an_author_who_cannot_see_the_card(slack, bot):
    await bot.start()
    asked = await ask(bot, write("notes"), channel=slack.dm(MEMBER))

    await page(slack, inbox_of(slack, APPROVER)[0], "Reject", APPROVER)
    await submit(bot, {"Reason": "Too vague"})

    assert "Too vague" in said(slack, asked)


async def test_approving_one_of_two_proposals_makes_the_other_stale_at_once(slack, bot, before):
    await bot.start()
    _, first = await propose(bot)
    asked, second = await propose(bot, patch(new="Trim"), user=MEMBER2)
    late = slack.click_payload(second, "Approve", user=APPROVER)

    await press(bot, first, "Approve")

    await slack.answer(asked, "about your change to disk-full: Stale")
    assert not second.buttons and "+1. Trim" in second.text
    assert "Stale" in await send(bot, late)
    assert bot.read("disk-full") == before.replace("Vacuum", "Rotate")


@pytest.mark.parametrize("edit", [patch(), write("fresh")], ids=["changed", "created"])
async def test_an_edit_by_hand_makes_a_proposal_stale_and_is_kept(bot, before, edit):
    await bot.start()
    _, card = await propose(bot, edit)
    name = "disk-full" if "disk-full" in card.text else "fresh"
    by_hand = bot.put(name, "Written by hand.").read_text()

    assert "Stale" in await press(bot, card, "Approve")

    assert bot.read(name) == by_hand and not card.buttons and story(bot, name)[-1][1] == "disk"


async def test_a_skill_that_moves_on_during_the_turn_gets_a_stale_card(slack, model, bot, before):
    await bot.start()

    def meanwhile(request):
        bot.put("disk-full", "Written by hand.")
        return says("Proposed.")

    model.script(patch(), meanwhile)
    card = await slack.answer(await slack.mention("say rotate"), "Stale")
    await bot.idle()

    assert not any(each.buttons for each in slack.thread(card))


async def test_a_card_works_after_a_restart(bot, before):
    await bot.start()
    _, card = await propose(bot)
    await bot.restart()

    await press(bot, card, "Approve")

    assert "Rotate" in bot.read("disk-full") and not card.buttons


async def test_an_expired_card_changes_nothing_and_one_that_no_one_clicks_expires_too(slack, bot, before):
    await bot.start()
    _, clicked = await propose(bot)
    asked, forgotten = await propose(bot, write("other"))
    expire_all(bot)

    assert "Expired" in await press(bot, clicked, "Approve")
    await bot.restart()

    await slack.answer(asked, "about your change to other: Expired")
    assert not clicked.buttons and not forgotten.buttons and bot.read("disk-full") == before


async def test_a_forged_click_changes_nothing_and_is_answered(slack, bot, before):
    await bot.start()
    asked, card = await propose(bot)

    def forged(value, action="approve"):
        payload = slack.click_payload(card, "Approve", user=APPROVER)
        payload["actions"][0] |= {"value": value, "action_id": action}
        return payload

    assert "no such proposal" in await send(bot, forged("0" * 24))
    assert "not here" in await send(bot, forged(f"{asked.channel} {10**16}", "undo"))
    for value, action in [
        ("", "approve"),
        ("a b", "reject"),
        ("\0\ud83d", "approve"),
        (f"{asked.channel} y", "undo"),
        ("", "show"),
    ]:
        assert "do not know that button" in (await opens(slack, APPROVER, slack.deliver(forged(value, action)))).text

    assert bot.read("disk-full") == before and card.buttons


async def test_an_approver_cannot_decide_for_a_private_channel_that_they_are_not_in(slack, bot):
    secret = slack.add_channel("C0SECRET", private=True, members=[MEMBER])
    await bot.start()
    _, hidden = await propose(bot, write("plans"), channel=secret)
    _, card = await propose(bot, write("other"))
    payload = slack.click_payload(card, "Approve", user=APPROVER)
    payload["actions"][0]["value"] = slack.click_payload(hidden, "Approve")["actions"][0]["value"]

    assert "no such proposal" in await send(bot, payload)
    assert hidden.buttons


async def test_a_click_does_not_wait_for_the_threads_running_turn(slack, model, bot, before):
    await bot.start()
    asked, card = await propose(bot)
    model.script(says("Later.").held(gate := asyncio.Event()))
    await slack.mention("and another thing", thread=asked)
    await model.asked(3)

    await slack.click(card, "Approve", user=APPROVER)

    await slack.answer(asked, button="Undo")
    gate.set()


async def test_a_full_channel_refuses_the_click_and_the_card_waits(slack, bot, before):
    await bot.start({"skills": {"max_skills": 2}})
    _, card = await propose(bot, write("second"))
    await ask(bot, write("third"), user=APPROVER)

    assert "limit of 2 skills" in await press(bot, card, "Approve")
    await ask(bot, calls("skill_delete", name="third"), user=APPROVER)
    await press(bot, card, "Approve")

    assert bot.read("second")


async def test_a_refusal_shows_where_the_clicker_is_looking(slack, bot, before):
    await bot.start()
    await slack.slash("delete disk-full")
    card = (await slack.wait_for(slack.messages))[0]
    await slack.say("why?", thread=card)

    await press(bot, card, "Approve", MEMBER2)

    assert "thread_ts" not in slack.ephemerals(MEMBER2)[-1].body
