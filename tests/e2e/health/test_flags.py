"""Wrong asks why, tells the right people, and stays on the skill until someone acts."""

import time

import pytest

from adapters.sandbox import APPROVER, GUEST, MEMBER, MEMBER2, ONCALL, SUPPORT, TEAM
from state.cleanup import retention
from tests.support.bot import SCOPE
from tests.support.health import DAY, found, with_metadata, wrong
from tests.support.model import calls
from tests.support.review import (
    BODY,
    ask,
    command,
    form,
    inbox_of,
    opens,
    page,
    patch,
    pinged,
    press,
    records,
    said,
    stored,
    submit,
    token,
    trail,
)

WHY = "The port is 9090 now"
LOOKUP = {"model": None}


@pytest.fixture(autouse=True)
def before(bot):
    return bot.put("disk-full", BODY, "Free space on a full disk.").read_text()


async def answer_to(bot, text="the disk is full", **where):
    return await bot.slack.answer(await bot.slack.mention(text, **where), button="Wrong")


async def is_flagged(bot):
    return "is flagged" in (await answer_to(bot)).text


async def test_the_approvers_get_the_reason_and_their_edit_ends_the_flag(slack, bot):
    await bot.start(LOOKUP)
    answer = await answer_to(bot)
    assert "flagged" not in answer.text

    assert "I told the approvers" in await wrong(bot, answer, f"{WHY} <!here> {token()}")
    await bot.restart()

    (card,) = inbox_of(slack, APPROVER)
    assert WHY in card.text and f"/p{answer.ts.replace('.', '')}" in repr(card.body)
    assert not pinged(slack) - {MEMBER} and token() not in stored(bot)
    later = await answer_to(bot, user=MEMBER2)
    assert "disk-full is flagged" in later.text and WHY not in later.text
    await page(slack, card, "Edit", APPROVER)
    await submit(bot, {"Steps": BODY.replace("8080", "9090")})
    await slack.wait_for(lambda: inbox_of(slack, MEMBER))
    assert "Fixed" in card.text and not card.buttons and "Fixed" in inbox_of(slack, MEMBER)[0].text
    assert not await is_flagged(bot)


async def test_only_an_approver_dismisses_and_one_click_ends_every_flag_on_the_skill(slack, bot, before):
    await bot.start(LOOKUP)
    answer = await answer_to(bot)
    await wrong(bot, answer, WHY)
    assert "already said so" in await wrong(bot, answer, WHY)
    await wrong(bot, answer, "Step 3 too", MEMBER2)
    (card,) = inbox_of(slack, APPROVER)
    assert WHY in card.text and "Step 3 too" in card.text

    await press(bot, card, "Dismiss", MEMBER)  # a forged click, since the card is in someone else's DM
    assert "Only an approver" in inbox_of(slack, MEMBER)[0].text and card.buttons
    await press(bot, card, "Dismiss")

    assert "Dismissed" in card.text and not await found(bot, "flagged")
    assert not await is_flagged(bot) and bot.read("disk-full") == before
    assert {("dismissed", MEMBER, APPROVER), ("dismissed", MEMBER2, APPROVER)} <= set(trail(bot))


async def test_a_flag_outlasts_a_proposal_a_new_owner_a_rename_and_retention(slack, bot):
    await bot.start(LOOKUP)
    await wrong(bot, await answer_to(bot), WHY)

    await form(slack, "edit disk-full", MEMBER)
    await submit(bot, {"Steps": "Nothing."}, MEMBER)
    await form(slack, "edit disk-full")
    await submit(bot, {"Owner": "storage team"})
    await command(bot, "rename disk-full full-disk", APPROVER)
    with records(bot) as connection:
        retention.prune(connection, time.time() + 400 * DAY)

    assert [(each["name"], each["detail"]) for each in await found(bot, "flagged")] == [("full-disk", WHY)]
    assert (await page(slack, inbox_of(slack, APPROVER)[0], "Edit", APPROVER)).title == "full-disk"


async def test_an_answer_from_before_a_rename_flags_the_skill_and_a_purge_erases_the_reason(slack, bot):
    await bot.start(LOOKUP)
    answer = await answer_to(bot)
    await command(bot, "rename disk-full full-disk", APPROVER)
    await wrong(bot, answer, WHY)
    assert "full-disk is flagged" in (await answer_to(bot)).text

    await bot.cli("skills", "purge", "full-disk", "--scope", SCOPE, "--yes")

    await slack.wait_for(lambda: WHY not in inbox_of(slack, APPROVER)[0].text)
    assert WHY not in stored(bot)


async def test_reasons_are_shown_to_approvers_alone(slack, bot):
    await bot.start(LOOKUP)
    await wrong(bot, await answer_to(bot), WHY)

    for text in ("health", "show disk-full"):
        theirs, approvers = await command(bot, text, MEMBER2), await command(bot, text, APPROVER)
        assert "marked as wrong" in theirs.text and WHY not in theirs.text and "Dismiss" not in theirs.buttons
        assert WHY in approvers.text
    await press(bot, approvers, "Dismiss")

    assert not await is_flagged(bot)


async def test_a_cancelled_form_a_guest_and_an_unknown_answer_flag_nothing(slack, bot):
    await bot.start(LOOKUP)
    answer = await answer_to(bot)
    forged = slack.click_payload(answer, "Wrong")
    forged["actions"][0]["value"] = "C0NOWHERE:1.0"

    assert "Guests are not allowed" in (await page(slack, answer, "Wrong", GUEST)).text
    assert "no one was told" in (await opens(slack, MEMBER, slack.deliver(forged))).text
    await page(slack, answer, "Wrong")
    await slack.close_modal()

    assert not await is_flagged(bot) and not inbox_of(slack, APPROVER)


async def test_with_no_one_to_tell_it_is_still_flagged(bot):
    await bot.start(LOOKUP | {"slack": {"approvers": None}})

    assert "no approver to tell" in await wrong(bot, await answer_to(bot)) and await is_flagged(bot)


async def test_of_several_skills_only_the_chosen_one_is_flagged_and_its_own_approvers_told(slack, bot):
    bot.put("refund", "Pay it back.", scope=f"channel/{TEAM}/{SUPPORT}")
    await bot.start({"channels": {ONCALL: {"approvers": {"users": [MEMBER2]}}, SUPPORT: {"also_read": [SCOPE]}}})
    reads = calls("skill_read", name="disk-full") + calls("skill_read", name="refund")
    answer = await slack.answer(await ask(bot, reads, channel=SUPPORT), button="Wrong")

    await wrong(bot, answer, WHY, more={"In which skill?": "disk-full"})

    assert "disk-full" in inbox_of(slack, MEMBER2)[0].text and not inbox_of(slack, APPROVER)


async def test_a_private_channels_flag_reaches_no_approver_or_owner_outside_it(slack, bot):
    outsider = slack.add_user("U0OUTSIDE1")
    hr = slack.add_channel("C0HR", "hr", private=True, members=[MEMBER, MEMBER2])
    with_metadata(bot, "layoff-plan", f"owner: {outsider}", scope=f"channel/{TEAM}/{hr}")
    await bot.start(LOOKUP | {"slack": {"approvers": {"users": [APPROVER, MEMBER2]}}})

    await wrong(bot, await answer_to(bot, "$layoff-plan", channel=hr), WHY)

    (card,) = inbox_of(slack, MEMBER2)
    assert "layoff-plan" in card.text and not inbox_of(slack, APPROVER) and not inbox_of(slack, outsider)
    await press(bot, card, "Dismiss", APPROVER)
    assert "no such proposal" in inbox_of(slack, APPROVER)[0].text and card.buttons


@pytest.mark.parametrize("owner", ["U0OLGA", '"<@U0OLGA>"', "@olga", "Olga", "@storage-oncall", "S0STORE1"])
async def test_an_owner_is_told_but_their_edit_is_a_proposal(slack, bot, owner):
    olga = slack.add_user("U0OLGA")
    slack.add_group("S0STORE1", [olga, GUEST], "storage-oncall")
    before = with_metadata(bot, "disk-full", f"owner: {owner}").read_text()
    await bot.start(LOOKUP)

    assert "the approvers and its owner" in await wrong(bot, await answer_to(bot, "$disk-full"), WHY)

    (card,) = inbox_of(slack, olga)
    assert WHY in card.text and "Only an approver" in await press(bot, card, "Dismiss", olga)
    await page(slack, card, "Edit", olga)
    await submit(bot, {"Steps": "Mine."}, olga)
    assert "Approve" in slack.messages(ONCALL)[-1].buttons and bot.read("disk-full") == before
    assert not inbox_of(slack, GUEST)


@pytest.mark.parametrize("shares", [False, True])
async def test_from_a_dm_there_is_no_link_and_the_asker_chooses_what_to_share(slack, bot, shares):
    await bot.start(LOOKUP)
    asked = await slack.say("the disk is full, marmalade", channel=slack.dm(MEMBER))
    answer = await slack.answer(asked, button="Wrong")

    await wrong(bot, answer, WHY, more={"Your question": ["yes"] * shares})

    (card,) = inbox_of(slack, APPROVER)
    assert WHY in card.text and "/archives/" not in repr(card.body) and "Vacuum" not in card.text
    assert ("marmalade" in card.text) == ("marmalade" in stored(bot)) == shares
    await slack.delete(asked)
    await slack.wait_for(lambda: "marmalade" not in card.text + stored(bot))


async def test_the_askers_fix_from_a_dm_goes_to_the_channel_as_a_proposal(slack, bot):
    await bot.start(LOOKUP)
    await wrong(bot, await answer_to(bot, channel=slack.dm(MEMBER)), WHY)

    assert "goes to" in (await page(slack, slack.ephemerals(MEMBER)[-1], "Edit")).text
    await submit(bot, {"Steps": BODY.replace("8080", "9090")}, MEMBER)
    await press(bot, slack.messages(ONCALL)[0], "Approve")

    assert "9090" in bot.read("disk-full") and not await is_flagged(bot)


async def test_a_change_in_words_from_a_dm_is_a_proposal_even_an_approvers_and_only_for_members(slack, bot, before):
    await bot.start({"skills": {"confirm": "never"}})
    slack.room(ONCALL).members.discard(MEMBER2)

    await ask(bot, patch(), user=MEMBER2, channel=slack.dm(MEMBER2))
    asked = await ask(bot, patch(), user=APPROVER, channel=slack.dm(APPROVER), text="say rotate, marmalade")

    (card,) = slack.messages(ONCALL)
    assert "+1. Rotate" in card.text and "marmalade" not in card.text and bot.read("disk-full") == before
    assert "for review" in said(slack, asked)


async def test_the_answer_that_fixes_a_skill_does_not_call_it_flagged(slack, bot):
    await bot.start()
    read = calls("skill_read", name="disk-full")
    await wrong(bot, await slack.answer(await ask(bot, read), button="Wrong"))

    assert "is flagged" in said(slack, await ask(bot, read))
    assert "is flagged" not in said(slack, await ask(bot, read, patch(), user=APPROVER))


async def test_with_proposals_off_a_dm_is_no_way_round(slack, bot):
    await bot.start({"skills": {"proposals": False}})

    asked = await ask(bot, patch(), channel=slack.dm(MEMBER))

    assert "Only approvers" in said(slack, asked) and not slack.messages(ONCALL)
