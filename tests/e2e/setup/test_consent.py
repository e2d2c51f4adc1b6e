"""A channel reads another's skills only for as long as that one consents."""

import json

import pytest

from adapters.sandbox import APPROVER, MEMBER, ONCALL, SUPPORT, TEAM
from tests.support.bot import merged
from tests.support.review import press, send
from tests.support.runs import start_run
from tests.support.setups import (
    ADMIN,
    LEAD,
    READERS,
    READS,
    SETTINGS,
    card_with,
    forged,
    reach,
    save,
    second_team,
    set_up,
    setup_form,
)

NOTHING, THEIRS = ([], []), (["disk-full"], [])


async def test_a_card_asks_an_approver_who_is_in_the_source_and_says_who_will_read(slack, bot, room):
    await bot.start(SETTINGS)
    await set_up(bot, {READS: ["#oncall"]})
    card = await card_with(slack, "Allow")
    assert "everyone in this workspace" in card.text and "has asked" in slack.messages(room)[-1].text
    assert "waits for consent" in json.dumps((await setup_form(bot)).body)

    slack.leave(ONCALL, ADMIN)
    slack.invite(ONCALL, LEAD)
    for user in (MEMBER, LEAD):
        assert "Only an approver who is in" in await press(bot, card, "Allow", user)
    await press(bot, card, "Allow", ADMIN)  # from a preview of the channel
    assert await reach(bot) == NOTHING
    await press(bot, card, "Allow")

    assert await reach(bot) == THEIRS
    assert card.buttons == ["Take back"] and "I now read" in slack.messages(room)[-2].text
    assert not await save(bot, {"Instructions": "The consent did not outdate my form."})
    trail = await bot.records("audit", "--scope", ONCALL)
    assert [(it["event"], it["actor"]) for it in trail if it["name"] == room] == [
        ("reader_asked", LEAD),
        ("reader_live", APPROVER),
    ]


async def test_an_approver_of_both_needs_no_card_and_the_source_is_told(slack, bot, room):
    await bot.start(SETTINGS)

    await set_up(bot, {READS: ["#oncall"]}, ADMIN)

    assert await reach(bot) == THEIRS
    await press(bot, await card_with(slack, "Take back"), "Take back")
    assert await reach(bot) == NOTHING


async def test_a_refused_or_withdrawn_request_cannot_be_allowed_from_an_old_screen(slack, bot, room):
    await bot.start(SETTINGS)
    await set_up(bot, {READS: ["#oncall"]})
    card = await card_with(slack, "Allow")
    allow = slack.click_payload(card, "Allow", user=APPROVER)
    await press(bot, card, "Refuse")
    await set_up(bot, {READS: ["#oncall"]})

    assert "no longer" in await send(bot, allow)

    await set_up(bot, {READS: []})
    assert await reach(bot) == NOTHING and not any(each.buttons for each in slack.messages(ONCALL))


async def test_the_source_takes_consent_back_in_its_own_form_which_names_no_private_reader(slack, bot):
    room = second_team(bot, private=True)
    slack.leave(room, APPROVER)
    await bot.start(SETTINGS)
    await set_up(bot, {READS: ["#oncall"]}, ADMIN)
    assert "its 4 members" in (await card_with(slack, "Take back")).text
    form = await setup_form(bot, APPROVER, ONCALL)
    assert room not in json.dumps(form.body) and "payments" not in json.dumps(form.body)
    await save(bot, {"Instructions": "Something else."}, APPROVER)
    assert await reach(bot) == THEIRS

    await set_up(bot, {READERS: []}, APPROVER, ONCALL)

    assert await reach(bot) == NOTHING
    assert any("I do not read" in each.text for each in slack.messages(room))


async def test_the_form_names_no_private_source_that_its_user_is_not_in_and_keeps_it(slack, bot, room):
    secret = slack.add_channel("C0SECRET", "layoffs", private=True, members=[ADMIN])
    bot.put("hush", "Hush.", scope=f"channel/{TEAM}/{secret}")
    await bot.start(SETTINGS)
    assert "layoffs" not in json.dumps((await setup_form(bot)).body)
    assert "Choose among" in await forged(bot, LEAD, {"also_read": secret})
    await set_up(bot, {READS: ["#layoffs (private)"]}, ADMIN)

    body = json.dumps((await setup_form(bot)).body)
    await save(bot, {"Instructions": "Be brief."})

    assert "layoffs" not in body and secret not in body
    assert await reach(bot) == (["hush"], [])


@pytest.mark.parametrize("change", ["public", "public, with no event", "shared"])
async def test_consent_lapses_for_good_when_the_reader_opens_up(slack, bot, change):
    room = second_team(bot, private=True)
    await bot.start(SETTINGS)
    await set_up(bot, {READS: ["#oncall"]}, ADMIN)
    card = await card_with(slack, "Take back")
    assert await reach(bot) == THEIRS

    if change == "public, with no event":
        slack.room(room).kind = "channel"
        assert await reach(bot) == NOTHING
    elif change == "public":
        slack.convert(room, private=False)
    else:
        slack.share(room)
    await bot.idle()
    slack.share(room, shared=False)
    slack.convert(room, private=True)

    assert await reach(bot) == NOTHING
    await slack.wait_for(lambda: "public or shared" in card.text and not card.buttons)


async def test_a_card_that_spoke_of_a_private_reader_cannot_allow_a_public_one(slack, bot):
    room = second_team(bot, private=True)
    await bot.start(SETTINGS)
    await set_up(bot, {READS: ["#oncall"]})
    slack.room(room).kind = "channel"

    assert "no longer" in await press(bot, await card_with(slack, "Allow"), "Allow")
    assert await reach(bot) == NOTHING


async def test_a_shared_channel_cannot_ask(slack, bot, room):
    await bot.start(SETTINGS)
    await setup_form(bot, ADMIN)
    slack.room(room).shared = True

    assert "shared" in (await save(bot, {READS: ["#oncall"]}, ADMIN))["also_read"]
    assert READS not in (await setup_form(bot, ADMIN)).values


async def test_consent_is_not_passed_on_and_gives_no_more_than_the_source_reads(bot, room):
    bot.put("left-out", "No.")
    bot.put("refunds", "Pay.", scope=f"channel/{TEAM}/{room}")
    await bot.start(merged(SETTINGS, {"channels": {ONCALL: {"skills": ["disk-full"]}}}))

    await set_up(bot, {READS: ["#oncall"]}, ADMIN)
    await set_up(bot, {READS: ["#payments"]}, ADMIN, SUPPORT)

    assert await reach(bot) == (["disk-full", "refunds"], [])
    assert await reach(bot, SUPPORT) == (["refunds"], [])


async def test_an_open_run_shows_no_further_step_once_consent_is_gone(slack, bot, room):
    await bot.start(SETTINGS)
    await set_up(bot, {READS: ["#oncall"]}, ADMIN)
    run = await start_run(bot, channel=room)
    await press(bot, await card_with(slack, "Take back"), "Take back")

    assert "no longer reads" in await press(bot, run, "Done", MEMBER)
    assert "Step 1 of 2" in run.text


async def test_the_reader_hears_when_no_one_in_the_source_can_decide(slack, bot, room):
    slack.leave(ONCALL, APPROVER)
    slack.leave(ONCALL, ADMIN)
    await bot.start(SETTINGS)

    await set_up(bot, {READS: ["#oncall"]})

    assert "No approver is with me in" in slack.messages(room)[-1].text


async def test_a_form_that_was_opened_before_a_consent_does_not_take_it_back(slack, bot, room):
    await bot.start(SETTINGS)
    await set_up(bot, {READS: ["#oncall"]}, ADMIN, SUPPORT)
    await set_up(bot, {READS: ["#oncall"]})
    await setup_form(bot, ADMIN, ONCALL)
    await press(bot, await card_with(slack, "Allow"), "Allow")

    await save(bot, {"Instructions": "Be brief."}, ADMIN)

    assert await reach(bot) == THEIRS
