"""Anyone proposes, and the card shows all that would change."""

import pytest

from adapters.sandbox import APPROVER, MEMBER, MEMBER2, ONCALL, SUPPORT, TEAM
from app.skills import policy
from tests.support.bot import SCOPE
from tests.support.model import calls, says
from tests.support.review import (
    BODY,
    ask,
    command,
    inbox_of,
    page,
    patch,
    pinged,
    press,
    propose,
    reject,
    said,
    story,
    token,
    write,
)


@pytest.fixture
def before(bot):
    return bot.put("disk-full", BODY).read_text()


async def test_a_card_shows_who_why_the_warnings_and_the_diff(slack, model, bot, before):
    await bot.start()

    asked, card = await propose(bot, patch("Tell the channel.", "Log in with password: hunter2", reason="It moved"))

    assert card.thread == asked.ts and card.buttons == ["Approve", "Reject", "Withdraw"]
    assert f"@{MEMBER} proposes to change disk-full" in card.text
    assert "Why: It moved" in card.text and "⚠️" in card.text
    assert "-3. Tell the channel.\n+3. Log in with password: hunter2" in card.text
    assert "not saved yet" in model.requests[-1].tool_results[0]
    assert bot.read("disk-full") == before


async def test_two_edits_to_one_skill_are_one_proposal_and_the_next_turn_reads_them(slack, model, bot, before):
    await bot.start()

    asked, card = await propose(bot, patch(reason="fix the verb"), patch("8080", "9090", reason="fix port number"))
    assert [each for each in slack.answers(asked) if "Approve" in each.buttons] == [card]
    assert "+1. Rotate" in card.text and "+2. Check the port 9090" in card.text
    await press(bot, card, "Approve")
    await ask(bot, calls("skill_read", name="disk-full"), user=MEMBER2)

    assert bot.read("disk-full") == before.replace("Vacuum", "Rotate").replace("8080", "9090")
    assert "9090" in model.requests[-1].tool_results[0]
    assert story(bot) == [("create", "disk", None), ("update", MEMBER, APPROVER)]


async def test_two_skills_get_a_card_each_and_edits_that_cancel_out_get_none(slack, bot, before):
    await bot.start()

    asked = await ask(bot, write("one") + write("two") + patch() + patch("Rotate", "Vacuum"))

    cards = [each.text for each in slack.answers(asked) if "Approve" in each.buttons]
    assert len(cards) == 2 and "add one" in cards[0] and "add two" in cards[1]


async def test_a_plan_saved_in_place_of_the_skill_is_warned_of_and_can_be_undone(slack, bot, before):
    await bot.start()

    asked, card = await propose(bot, calls("skill_read", name="disk-full"), write("disk-full", "I will add a step."))
    assert "Most of this skill's text would be removed" in card.text
    await press(bot, card, "Approve")
    await press(bot, await slack.answer(asked, button="Undo"), "Undo")

    assert bot.read("disk-full") == before


async def test_a_proposed_deletion_shows_all_that_would_go(bot, before):
    await bot.start()

    _, card = await propose(bot, calls("skill_delete", name="disk-full"))
    assert all(f"-{line}" in card.text for line in before.splitlines())
    await press(bot, card, "Approve")

    assert bot.read("disk-full") is None


async def test_text_in_a_diff_stays_text_and_lands_byte_for_byte(slack, bot, before):
    typed = f"<!channel> @here <@{MEMBER2}> ``` *bold* &amp; <https://example.com|click> echo $$ \\1"
    await bot.start()

    _, card = await propose(bot, patch(new=typed, reason=typed))
    assert card.text.count(typed) == 2
    await press(bot, card, "Approve")

    assert bot.read("disk-full") == before.replace("Vacuum", typed)
    assert pinged(slack) == {MEMBER, APPROVER}


@pytest.mark.parametrize("edit", [write("disk-full"), calls("skill_delete", name="disk-full")], ids=["write", "delete"])
async def test_a_card_does_not_publish_a_credential_that_was_put_on_disk(slack, bot, edit):
    bot.put("disk-full", f"1. Vacuum the journal.\n2. Use {token()}")
    await bot.start()

    _, card = await propose(bot, calls("skill_read", name="disk-full"), edit)
    review = await page(slack, await command(bot, "pending"), "Review")

    assert "-2. Use [credential, not shown]" in card.text and token() not in review.text
    assert token() not in repr([each.body for each in slack.posts])


async def test_a_credential_is_refused_not_proposed(slack, bot, before):
    await bot.start()

    asked = await ask(bot, patch(new=token()))

    assert "Not changed: disk-full" in said(slack, asked) and token() not in said(slack, asked)
    assert not any(each.buttons for each in slack.answers(asked))


async def test_with_proposals_off_a_member_is_refused(slack, bot, before):
    await bot.start({"skills": {"proposals": False}})

    asked = await ask(bot, patch())

    assert "Only approvers" in said(slack, asked) and not any(each.buttons for each in slack.answers(asked))
    assert bot.read("disk-full") == before


async def test_a_person_and_a_channel_can_only_have_so_many_pending(slack, bot, monkeypatch):
    monkeypatch.setattr(policy, "PENDING_FOR_A_SCOPE", 11)
    await bot.start()

    many = await ask(bot, sum((write(f"step-{number}") for number in range(11)), says("")))
    cards = [each for each in slack.answers(many) if "Approve" in each.buttons]
    assert len(cards) == 10 and "already have 10 pending" in said(slack, many)
    await propose(bot, write("other"), user=MEMBER2)
    assert "11 proposals are already pending here" in said(slack, await ask(bot, write("more"), user=MEMBER2))

    await reject(bot, cards[0])
    await propose(bot, write("more"))


@pytest.mark.parametrize(
    ("confirm", "opener", "needs_click"),
    [
        ("untrusted", {"user": APPROVER}, False),
        ("untrusted", {"user": MEMBER}, True),
        ("untrusted", {"bot_id": "B0ALERTS"}, True),
        ("untrusted", {"user": APPROVER, "files": {"log.txt": "x"}}, True),
        ("always", {"user": APPROVER}, True),
        ("never", {"user": MEMBER}, False),
    ],
)
async def test_an_approvers_own_change_needs_a_click_as_confirm_says(slack, bot, before, confirm, opener, needs_click):
    await bot.start({"skills": {"confirm": confirm}})
    thread = await slack.say("the disk is full", **opener)

    asked = await ask(bot, patch(), user=APPROVER, thread=thread)

    assert (bot.read("disk-full") == before) == needs_click
    if needs_click:
        await press(bot, await slack.answer(asked, button="Approve"), "Approve")
    assert "Rotate" in bot.read("disk-full") and await slack.answer(asked, button="Undo")


async def test_confirm_does_not_act_under_auto(slack, bot, before):
    await bot.start({"skills": {"confirm": "always", "write_policy": "auto"}})

    await ask(bot, patch())

    assert story(bot)[-1] == ("update", MEMBER, None)


async def test_from_a_dm_only_the_change_goes_to_the_approvers(slack, bot):
    await bot.start()
    dm = slack.dm(MEMBER)

    asked = await ask(bot, write("notes"), channel=dm, text="my private worry")
    (card,) = inbox_of(slack, APPROVER)
    assert "Only the change went" in said(slack, asked) and "worry" not in card.text
    assert not any(each.buttons for each in slack.answers(asked)) and not slack.messages(ONCALL)
    await press(bot, card, "Approve")

    assert bot.read("notes", f"channel/{TEAM}/{dm}") and "Saved notes" in said(slack, asked)
    assert not card.buttons


async def test_a_change_to_someones_own_skills_is_reviewed_by_dm(slack, bot):
    await bot.start({"scope": "user"})

    asked = await ask(bot, write("notes"))
    await press(bot, inbox_of(slack, APPROVER)[0], "Approve")
    assert story(bot, "notes", f"user/{TEAM}/{MEMBER}") == [("create", MEMBER, APPROVER)]

    receipt = await slack.answer(asked, button="Undo")
    assert "Only an approver" in await press(bot, receipt, "Undo", MEMBER2)
    await press(bot, receipt, "Undo")
    assert bot.read("notes", f"user/{TEAM}/{MEMBER}") is None


async def test_an_incident_channel_proposes_back_and_the_owners_decide(slack, bot, before):
    await bot.start({"channels": {"inc-*": {"propose_to": SCOPE}, ONCALL: {"approvers": {"users": [MEMBER2]}}}})
    incident = slack.add_channel("C0INC", "inc-42", with_bot=False)
    slack.invite(incident)
    await bot.idle()

    asked = await ask(bot, patch(), user=APPROVER, channel=incident, text="the customer is angry")
    (card,) = slack.messages(ONCALL)
    assert f"went to #{ONCALL}" in said(slack, asked) and "angry" not in card.text
    assert "Only an approver" in await press(bot, card, "Approve", APPROVER)
    await press(bot, card, "Approve", MEMBER2)

    assert story(bot)[-1] == ("update", APPROVER, MEMBER2)
    assert "Updated disk-full" in said(slack, asked) and await slack.answer(card, button="Undo")
    assert not slack.messages(SUPPORT)


async def test_a_card_is_posted_once_when_slack_fails_after_taking_it(slack, bot, before):
    await bot.start()
    slack.faults.fail("chat.postMessage", 500, after=True)

    asked, card = await propose(bot)

    assert [each for each in slack.answers(asked) if each.buttons] == [card]
